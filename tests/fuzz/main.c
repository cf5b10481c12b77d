/* libFuzzer's entry points: fuzz --target=NAME [libFuzzer's arguments]. */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/numbers.h"
#include "base/path.h"
#include "targets.h"

static const struct {
    const char *flag;
    fuzz_target *run;
} targets[] = {
    {"--target=onnx", fuzz_onnx},           {"--target=safetensors", fuzz_safetensors},
    {"--target=torch", fuzz_torch},         {"--target=npy", fuzz_npy},
    {"--target=mcap", fuzz_mcap},           {"--target=frame", fuzz_frame},
    {"--target=photo", fuzz_photo},         {"--target=policy", fuzz_policy},
    {"--target=tokenizer", fuzz_tokenizer}, {"--target=live", fuzz_live},
};

static fuzz_target *target;
static char folder[] = "/dev/shm/tiercel-fuzz-XXXXXX"; /* A disk would set the pace. */

static _Noreturn void stop(const char *what, const char *why) {
    fprintf(stderr, "%s: %s\n", what, why);
    abort();
}

const char *fuzz_file(const char *name, tc_file input) {
    static tc_path path;
    snprintf(path.text, sizeof path.text, "%s/%s", folder, name);
    const int file = open(path.text, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    if (file < 0 || write(file, input.bytes, input.size) != (ssize_t)input.size) stop(path.text, strerror(errno));
    close(file);
    return path.text;
}

void fuzz_touch(const void *bytes, size_t size) {
    static char sink[4096];
    for (size_t at = 0; at < size; at += sizeof sink) {
        memcpy(sink, (const char *)bytes + at, tc_min(size - at, sizeof sink));
        __asm__ volatile("" : : "r"(sink) : "memory");
    }
}

bool fuzz_starts_with(tc_file input, const char *start) {
    return input.size >= strlen(start) && !memcmp(input.bytes, start, strlen(start));
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

static void remove_folder(void) { nftw(folder, remove_entry, 2, FTW_DEPTH | FTW_PHYS); }

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    for (int i = 0; i < TC_COUNT(targets) && *argc > 1; i++) {
        if (!strcmp((*argv)[1], targets[i].flag)) target = targets[i].run;
    }
    if (!target) stop("usage", "fuzz --target=NAME [FILE | FOLDER]...");
    if (!mkdtemp(folder)) stop(folder, strerror(errno));
    return atexit(remove_folder);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    tc_error err = {0};
    tc_arena arena = {0};
    const tc_status status = target((tc_file){bytes, size}, &arena, &err);
    tc_arena_release(&arena);
    if (status != TIERCEL_OK && (status != err.status || !*err.message))
        stop("a failure is not described", err.message);
    return 0;
}
