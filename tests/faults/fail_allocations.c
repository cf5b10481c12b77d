/* fail_allocations PER_PATH MODEL NAME=VALUE... FRAME.json...
 *
 * Opens a model and runs frames through the public API, once undisturbed, and then with each allocation failing in
 * turn. The call must say that it is out of memory, or else get by. A model whose frame failed must give the
 * undisturbed results when it is tried again, and in the end nothing may be left behind. Prints the counts. */
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "injector.h"
#include "tiercel.h"

enum { MOST_WORDS = 16 };

typedef struct {
    tiercel_options *options;
    tiercel_model *model;
    tiercel_frame *frame;
    tiercel_result *result;
    char *text;
} holdings;

static tiercel_error err;
static char *undisturbed[MOST_WORDS];

static void require(bool condition, const char *what, const char *detail) {
    if (condition) return;
    fprintf(stderr, "\n%s: %.300s\n", what, detail);
    _exit(1);
}

static bool succeeds(tiercel_status status) {
    require(status == TIERCEL_OK || (injector_has_failed() && status == TIERCEL_NO_MEMORY && err.status == status),
            "a wrong error", err.message);
    return status == TIERCEL_OK;
}

static void cut_object(char *text, const char *key) {
    char *start = strstr(text, key);
    if (start) memmove(start, strchr(start, '}'), strlen(strchr(start, '}')) + 1);
}

static void check_text(holdings *held, int number) {
    cut_object(held->text, "\"timing_ms\"");
    cut_object(held->text, "\"cached\""); /* A second try may find what the first computed. */
    if (!undisturbed[number]) undisturbed[number] = strdup(held->text);
    size_t same = 0;
    while (held->text[same] && held->text[same] == undisturbed[number][same]) same++;
    require(held->text[same] == undisturbed[number][same], "a wrong result", held->text + (same > 40 ? same - 40 : 0));
    tiercel_text_free(held->text);
    held->text = NULL;
}

static bool run_frame(holdings *held, const char *path, int number) {
    tiercel_frame_free(held->frame);
    if (!succeeds(tiercel_frame_load(path, &held->frame, &err))) return false;
    tiercel_result_free(held->result);
    if (!succeeds(tiercel_model_run(held->model, held->frame, &held->result, &err))) {
        require(tiercel_model_run(held->model, held->frame, &held->result, &err) == TIERCEL_OK, "again", err.message);
    }
    if (!succeeds(tiercel_result_json(held->result, &held->text, &err))) return false;
    check_text(held, number);
    return true;
}

static bool set_option(tiercel_options *options, const char *word) {
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word, "="), word);
    return succeeds(tiercel_options_set(options, name, strchr(word, '=') + 1, &err));
}

static void use_model(holdings *held, char **words, int count) {
    if (!succeeds(tiercel_options_create(&held->options, &err)) || !set_option(held->options, "threads=1")) return;
    int next = 1;
    for (; next < count && strchr(words[next], '='); next++) {
        if (!set_option(held->options, words[next])) return;
    }
    if (!succeeds(tiercel_model_open(words[0], held->options, &held->model, &err))) return;
    for (; next < count; next++) {
        if (!run_frame(held, words[next], next)) return;
    }
    if (!succeeds(tiercel_model_info_json(held->model, &held->text, &err))) return;
    check_text(held, 0);
    if (succeeds(tiercel_model_streams_json(held->model, &held->text, &err))) check_text(held, count);
}

static void use_and_end(char **words, int count) {
    holdings held = {0};
    use_model(&held, words, count);
    tiercel_result_free(held.result);
    tiercel_frame_free(held.frame);
    tiercel_model_close(held.model);
    tiercel_options_free(held.options);
}

/* jansson 2.14 does not notice when the buffer of its lexer fails to grow: see docs/limits.md. */
static void grow_janssons_token(void) {
    static char number[5000] = "0.";
    memset(number + 2, '0', sizeof number - 3);
    json_decref(json_loads(number, JSON_DECODE_ANY, NULL));
}

int main(int argc, char **argv) {
    require(argc > 3 && argc < MOST_WORDS, "usage", "fail_allocations PER_PATH MODEL NAME=VALUE... FRAME.json...");
    injector_spare(grow_janssons_token);
    use_and_end(argv + 2, argc - 2);

    const size_t before = injector_holdings();
    injector_start((int)strtol(argv[1], NULL, 10));
    use_and_end(argv + 2, argc - 2);
    injector_stop();
    require(injector_holdings() == before, "a leak", "memory or a file is left behind");
    if (injector_has_failed()) _exit(0);

    const injector_counts counts = injector_count();
    printf("{\"allocations\": %ld, \"failed\": %ld, \"mishandled\": %ld}\n", counts.allocations, counts.failed,
           counts.mishandled);
    fflush(stdout);
    _exit(counts.mishandled > 0); /* Behind the injector, LeakSanitizer takes the loader's own blocks for leaks. */
}
