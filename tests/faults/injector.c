#include "injector.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name): others' names. */
#ifdef TIERCEL_SANITIZE_ADDRESS
#define REAL(name) __interceptor_##name
size_t __sanitizer_get_current_allocated_bytes(void);
#define HEAP_HELD __sanitizer_get_current_allocated_bytes() /* Its strdup() does not come through here. */
#else
#define REAL(name) __libc_##name
#define HEAP_HELD blocks
#endif
#define EXPORTED __attribute__((visibility("default")))

void *REAL(malloc)(size_t size), *REAL(calloc)(size_t count, size_t size), *REAL(realloc)(void *block, size_t size);
void *REAL(memalign)(size_t alignment, size_t size);
void REAL(free)(void *block);
__typeof__(mmap) __real_mmap, __wrap_mmap;
__typeof__(munmap) __real_munmap, __wrap_munmap;

enum { DEEPEST = 48, PATHS = 1 << 18 };

static enum { IDLE, LEARNING, INJECTING, FAILED } mode;
static int most_per_path, depth;
static void *calls[DEEPEST], *spared;
static size_t blocks, mapped, largest;
static injector_counts counts;

static int *visits_to_this_path(void) {
    static struct {
        uint64_t hash;
        int visits;
    } paths[PATHS];
    uint64_t hash = 0;
    depth = backtrace(calls, DEEPEST);
    for (int i = 0; i < depth; i++) hash = (hash ^ (uintptr_t)calls[i] ^ hash >> 29) * 0x9E3779B97F4A7C15;
    size_t slot = (hash >> 32) % PATHS;
    while (paths[slot].hash && paths[slot].hash != hash) slot = (slot + 1) % PATHS;
    paths[slot].hash = hash;
    return &paths[slot].visits;
}

static bool must_fail(size_t size, void *caller) {
    if (mode == LEARNING && size > largest) largest = size, spared = caller;
    if (mode != INJECTING || caller == spared) return false;
    counts.allocations++;
    if (++*visits_to_this_path() > most_per_path) return false;
    const int callers_errno = errno;
    mode = IDLE;
    const pid_t child = fork();
    if (child == 0) {
        mode = FAILED;
        errno = ENOMEM;
        return true;
    }
    int outcome;
    if (child < 0 || waitpid(child, &outcome, 0) != child) abort();
    counts.failed++;
    counts.mishandled += outcome != 0;
    if (outcome) backtrace_symbols_fd(calls, depth, STDERR_FILENO);
    mode = INJECTING;
    errno = callers_errno;
    return false;
}

#define UNLESS_FAILED(size, call) (must_fail(size, __builtin_return_address(0)) ? NULL : (call))

static void *counted(void *block) {
    blocks += block != NULL;
    return block;
}

EXPORTED void *malloc(size_t size) { return counted(UNLESS_FAILED(size, REAL(malloc)(size))); }
EXPORTED void *calloc(size_t count, size_t size) { return counted(UNLESS_FAILED(size, REAL(calloc)(count, size))); }

EXPORTED void *realloc(void *block, size_t size) {
    return block ? UNLESS_FAILED(size, REAL(realloc)(block, size)) : malloc(size);
}

EXPORTED int posix_memalign(void **block, size_t alignment, size_t size) {
    *block = counted(UNLESS_FAILED(size, REAL(memalign)(alignment, size)));
    return *block ? 0 : ENOMEM;
}

EXPORTED void free(void *block) {
    blocks -= block != NULL;
    REAL(free)(block);
}

void *__wrap_mmap(void *address, size_t size, int access, int flags, int file, off_t offset) {
    if (must_fail(size, __builtin_return_address(0))) return MAP_FAILED;
    void *start = __real_mmap(address, size, access, flags, file, offset);
    if (start != MAP_FAILED) mapped += size;
    return start;
}

int __wrap_munmap(void *address, size_t size) {
    mapped -= size;
    return __real_munmap(address, size);
}
/* NOLINTEND(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name) */

void injector_spare(void (*work)(void)) {
    backtrace(calls, DEEPEST); /* Its first call allocates. */
    mode = LEARNING;
    work();
    mode = IDLE;
}

void injector_start(int per_path) { most_per_path = per_path, mode = INJECTING; }

void injector_stop(void) {
    if (mode == INJECTING) mode = IDLE;
}

bool injector_has_failed(void) { return mode == FAILED; }

size_t injector_holdings(void) {
    while (dlerror()) continue; /* The loader keeps its last message until it has been read. */
    const int lowest_free_descriptor = dup(STDERR_FILENO);
    close(lowest_free_descriptor);
    return HEAP_HELD + mapped + lowest_free_descriptor;
}

injector_counts injector_count(void) { return counts; }
