#include "base/memory.h"

#include <limits.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/numbers.h"

#ifdef TIERCEL_SANITIZE_ADDRESS
#define MAP_FROM ((size_t)1 << 30) /* The sanitizer guards only what comes from the heap, */
#define SHARE_BELOW 0              /* and only at the ends of each block. */
#else
#define MAP_FROM ((size_t)1 << 20)
#define SHARE_BELOW (ARENA_BLOCK / 4)
#endif

enum { ARENA_BLOCK = 64 << 10 };

typedef struct {
    alignas(TC_ALIGNMENT) size_t mapped; /* 0 for a block from the heap, */
    void *start;                         /* which the heap knows by this address */
} block_header;

struct tc_arena_block {
    alignas(TC_ALIGNMENT) struct tc_arena_block *previous;
};

static bool total_size(size_t count, size_t size, size_t *bytes) {
    return !__builtin_mul_overflow(count, size, bytes) && *bytes <= PTRDIFF_MAX / 2;
}

/* glibc may never reuse a block that posix_memalign() gave (its bug 14581), and then the heap of a long run would keep
 * growing. The sanitizer needs the block to end where its guard begins. */
static block_header *from_heap(size_t bytes) {
#ifdef TIERCEL_SANITIZE_ADDRESS
    void *start;
    if (posix_memalign(&start, TC_ALIGNMENT, bytes)) return NULL;
#else
    void *start = malloc(bytes + TC_ALIGNMENT);
    if (!start) return NULL;
#endif
    block_header *header = memset((char *)start + (-(uintptr_t)start & (TC_ALIGNMENT - 1)), 0, bytes);
    header->start = start;
    return header;
}

void *tc_alloc(size_t count, size_t size) {
    size_t bytes;
    if (!total_size(count, size, &bytes)) return NULL;
    bytes += sizeof(block_header);

    void *block;
    if (bytes < MAP_FROM) {
        if (!(block = from_heap(bytes))) return NULL;
    } else {
        block = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (block == MAP_FAILED) return NULL;
        madvise(block, bytes, MADV_HUGEPAGE); /* Kernels stride over megabytes; small pages would thrash the TLB. */
        ((block_header *)block)->mapped = bytes;
    }
    return (block_header *)block + 1;
}

void tc_free(void *block) {
    if (!block) return;
    block_header *header = (block_header *)block - 1;
    if (header->mapped) {
        munmap(header, header->mapped);
    } else {
        free(header->start);
    }
}

static char *add_block(tc_arena *arena, size_t bytes) {
    struct tc_arena_block *block = tc_alloc(1, sizeof *block + bytes);
    if (!block) return NULL;
    block->previous = arena->blocks;
    arena->blocks = block;
    return (char *)(block + 1);
}

void *tc_arena_alloc(tc_arena *arena, size_t count, size_t size) {
    size_t bytes;
    if (!total_size(count, size, &bytes)) return NULL;
    if ((int64_t)bytes >= SHARE_BELOW) return add_block(arena, bytes);

    const size_t alignment = bytes >= TC_ALIGNMENT ? TC_ALIGNMENT : alignof(max_align_t);
    size_t gap = -(uintptr_t)arena->next & (alignment - 1);
    if (gap + bytes >= arena->left) {
        char *fresh = add_block(arena, ARENA_BLOCK);
        if (!fresh) return NULL;
        arena->next = fresh;
        arena->left = ARENA_BLOCK;
        gap = 0;
    }
    char *start = arena->next + gap;
    arena->next = start + bytes;
    arena->left -= gap + bytes;
    return start;
}

void *tc_arena_copy(tc_arena *arena, const void *bytes, size_t size) {
    void *copy = tc_arena_alloc(arena, 1, size);
    if (copy && size) memcpy(copy, bytes, size);
    return copy;
}

char *tc_arena_text(tc_arena *arena, const char *text, size_t length) {
    char *copy = tc_arena_alloc(arena, 1, length + 1);
    if (copy && length) memcpy(copy, text, length);
    return copy;
}

char *tc_arena_format(tc_arena *arena, const char *format, ...) {
    va_list args;
    va_start(args, format);
    const int length = vsnprintf(NULL, 0, format, args);
    va_end(args);
    char *text = length < 0 ? NULL : tc_arena_alloc(arena, 1, (size_t)length + 1);
    if (!text) return NULL;
    va_start(args, format);
    vsnprintf(text, (size_t)length + 1, format, args);
    va_end(args);
    return text;
}

void tc_arena_release(tc_arena *arena) {
    for (struct tc_arena_block *block = arena->blocks, *previous; block; block = previous) {
        previous = block->previous;
        tc_free(block);
    }
    *arena = (tc_arena){0};
}

void *tc_arena_grow(tc_arena *arena, void *items, int count, int *capacity, size_t size) {
    if (count < *capacity) return items;
    if (count > INT_MAX / 2) return NULL;
    const int wanted = (int)tc_max(2 * count, 16);
    void *larger = tc_arena_alloc(arena, wanted, size);
    if (!larger) return NULL;
    if (count) memcpy(larger, items, count * size);
    *capacity = wanted;
    return larger;
}
