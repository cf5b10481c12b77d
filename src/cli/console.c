#include "cli/console.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>
#include <utf8proc.h>

#include "base/clock.h"
#include "cli/command.h"

static bool progress_line_is_open;
static int64_t progress_shown = -1;

void tc_console_open(void) {
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY); /* takes the lowest free number */
    }
}

/* Whether it would end a line, steer a terminal, or reorder the text around it. */
static bool steers(utf8proc_int32_t code) {
    const utf8proc_property_t *facts = utf8proc_get_property(code);
    const bool reorders = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return facts->category == UTF8PROC_CATEGORY_CC || facts->category == UTF8PROC_CATEGORY_ZL ||
           facts->category == UTF8PROC_CATEGORY_ZP || reorders;
}

static void write_visibly(FILE *stream, const char *text, const char *end) {
    while (text < end) {
        utf8proc_int32_t code;
        const utf8proc_ssize_t size = utf8proc_iterate((const uint8_t *)text, end - text, &code);
        if (size > 0 && !steers(code)) {
            fwrite(text, 1, size, stream);
            text += size;
        } else {
            fprintf(stream, "\\x%02x", (uint8_t)*text++);
        }
    }
}

void tc_console_write(FILE *stream, const char *text) { write_visibly(stream, text, text + strlen(text)); }

/* A message is one line, but for the list of a graph's faults. That is indented, so no item can pass for a message. */
static void write_message(const char *message) {
    for (const char *item = strstr(message, " faults:\n  "); item && (item = strstr(item, "\n  "));) {
        write_visibly(stderr, message, item);
        fputc('\n', stderr);
        message = ++item;
    }
    tc_console_write(stderr, message);
}

void tc_console_log(void *unused, tiercel_log_level level, const char *message) {
    (void)unused;
    const char *kind = level == TIERCEL_LOG_ERROR ? "error: " : level == TIERCEL_LOG_WARNING ? "warning: " : "";
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* A server's threads all speak. */
    pthread_mutex_lock(&lock);
    fprintf(stderr, "%stiercel: %s", progress_line_is_open ? "\n" : "", kind);
    write_message(message);
    fputc('\n', stderr);
    progress_line_is_open = false;
    progress_shown = -1;
    pthread_mutex_unlock(&lock);
}

void tc_console_say(const char *format, ...) {
    char message[2 * PATH_MAX];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    tc_console_log(NULL, TIERCEL_LOG_INFO, message);
}

int tc_console_report(tc_status status, const tc_error *err) {
    if (status == TIERCEL_OK) return TC_EXIT_DONE;
    tc_console_log(NULL, TIERCEL_LOG_ERROR, err->message);
    const bool users_to_fix =
        status == TIERCEL_BAD_INPUT || status == TIERCEL_BAD_MODEL || status == TIERCEL_UNSUPPORTED;
    return users_to_fix ? TC_EXIT_BAD_INPUT : TC_EXIT_FAILED;
}

tc_status tc_console_flush(tc_error *err) {
    if (fflush(stdout) == 0 && !ferror(stdout)) return TIERCEL_OK;
    clearerr(stdout);
    return tc_fail(err, TIERCEL_IO_FAILED, "cannot write to standard output: %s", strerror(errno));
}

tc_status tc_console_json(json_t *value, tc_error *err) {
    char *text;
    TC_TRY(tc_json_write(value, &text, err));
    puts(text);
    tc_free(text);
    return TIERCEL_OK;
}

tc_status tc_console_result(const tiercel_result *result, tc_error *err) {
    char *json;
    TC_TRY(tiercel_result_json(result, &json, err));
    puts(json);
    const tc_status status = tc_console_flush(err);
    tiercel_text_free(json);
    return status;
}

void tc_console_progress(int64_t done, int64_t total, const char *format, ...) {
    enum { BAR_WIDTH = 20 };
    const bool terminal = isatty(STDERR_FILENO);
    const int percent = (int)(100 * done / total);
    const int64_t step = terminal ? (int64_t)(tc_now_ms() / 100) : percent / 10;
    if (step == progress_shown && done < total) return;
    progress_shown = done < total ? step : -1;
    progress_line_is_open = terminal && done < total;
    if (terminal) fprintf(stderr, "\r[%-*.*s]", BAR_WIDTH, percent * BAR_WIDTH / 100, "####################");
    fprintf(stderr, "  %3d%%  ", percent);
    va_list args;
    va_start(args, format);
    vfprintf(stderr, format, args);
    va_end(args);
    fprintf(stderr, "%s%s", terminal ? "\033[K" : "", progress_line_is_open ? "" : "\n");
    fflush(stderr);
}

static void show_progress(void *unused, int64_t bytes, int64_t total) {
    (void)unused;
    tc_console_progress(bytes, total, "%.1f of %.1f MB", (double)bytes * 1e-6, (double)total * 1e-6);
}

const tc_hub_listener tc_console_listener = {.log = {.write = tc_console_log}, .progress = show_progress};
