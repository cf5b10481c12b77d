#include "drives/replay/line_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/path.h"

static const double sync_every_ms = 5000; /* the work that a power loss can cost */

static tc_status refuse(const tc_line_file *lines, const char *verb, int cause, tc_error *err) {
    return tc_fail(err, TIERCEL_IO_FAILED, "cannot %s '%s': %s", verb, lines->path, strerror(cause));
}

tc_status tc_line_file_open(const char *path, tc_line_file *lines, tc_error *err) {
    *lines = (tc_line_file){path, .synced_ms = tc_now_ms()};
    tc_path place;
    TC_TRY(tc_path_format(&place, err, "%s", path));
    TC_TRY(tc_path_make_parents(&place, err));
    lines->file = fopen(path, "a+be");
    if (!lines->file) return refuse(lines, "write", errno, err);
    /* Any other failure is that of a file system without locks, which is no reason to stop. */
    if (flock(fileno(lines->file), LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "another replay is writing '%s'", path);
    }
    tc_line_file_rewind(lines);
    return TIERCEL_OK;
}

void tc_line_file_close(tc_line_file *lines) {
    if (lines->file) fclose(lines->file);
    lines->file = NULL;
}

/* A kill leaves the start of a line, and a power loss may leave zeros. Anything else is not ours to drop. */
static bool is_torn(const char *text, size_t size) {
    static const char start[] = "{\"replay\"";
    return text[size - 1] != '\n' && !strncmp(text, start, tc_min(strlen(text), sizeof start - 1));
}

static tc_status parse(tc_line_file *lines, const char *text, size_t size, json_t **line, tc_error *err) {
    if (is_torn(text, size)) return TIERCEL_OK;
    lines->size += (int64_t)size;
    lines->line_count++;
    TC_TRY_IN(tc_json_parse(text, size, line, err), err, "'%s', line %d", lines->path, lines->line_count);
    if (text[size - 1] == '\n') return TIERCEL_OK;
    json_decref(*line);
    *line = NULL;
    return tc_fail(err, TIERCEL_BAD_INPUT, "'%s', line %d: a replay did not write this", lines->path,
                   lines->line_count);
}

tc_status tc_line_file_read(tc_line_file *lines, json_t **line, tc_error *err) {
    *line = NULL;
    char *text = NULL;
    const ssize_t size = getline(&text, &(size_t){0}, lines->file);
    tc_status status = TIERCEL_OK;
    if (ferror(lines->file) || (size < 0 && !feof(lines->file))) {
        status = refuse(lines, "read", errno, err);
    } else if (size > 0) {
        status = parse(lines, text, size, line, err);
    }
    free(text);
    return status;
}

void tc_line_file_rewind(tc_line_file *lines) {
    rewind(lines->file);
    lines->size = lines->line_count = 0;
}

tc_status tc_line_file_cut(tc_line_file *lines, tc_error *err) {
    return ftruncate(fileno(lines->file), lines->size) ? refuse(lines, "write", errno, err) : TIERCEL_OK;
}

static tc_status append(tc_line_file *lines, const char *text, size_t size, tc_error *err) {
    for (size_t done = 0; done < size;) {
        const ssize_t count = write(fileno(lines->file), text + done, size - done);
        if (count < 0 && errno == EINTR) continue;
        if (count < 0) {
            const int cause = errno;
            TC_TRY(tc_line_file_cut(lines, err));
            return refuse(lines, "write", cause, err);
        }
        done += count;
    }
    lines->size += (int64_t)size;
    lines->line_count++;
    return tc_now_ms() - lines->synced_ms > sync_every_ms ? tc_line_file_sync(lines, err) : TIERCEL_OK;
}

tc_status tc_line_file_add(tc_line_file *lines, json_t *line, tc_error *err) {
    char *text;
    TC_TRY(tc_json_write(line, &text, err));
    const size_t length = strlen(text);
    text[length] = '\n'; /* in place of the terminator, so that one write takes it all */
    const tc_status status = append(lines, text, length + 1, err);
    tc_free(text);
    return status;
}

tc_status tc_line_file_sync(tc_line_file *lines, tc_error *err) {
    lines->synced_ms = tc_now_ms();
    return fdatasync(fileno(lines->file)) ? refuse(lines, "write", errno, err) : TIERCEL_OK;
}
