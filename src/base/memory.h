/* Every host allocation of the library goes through here. All memory comes zeroed; NULL means there is none left. */
#pragma once

#include <stddef.h>

#include "base/error.h"

enum { TC_ALIGNMENT = 64 }; /* a cache line, and the widest vector */

/* The block is aligned to TC_ALIGNMENT. A large one is mapped, so its pages cost nothing until they are touched. */
void *tc_alloc(size_t count, size_t size);
void tc_free(void *block); /* Accepts NULL. */

/* Many allocations with one lifetime. A zeroed struct is an empty arena. */
typedef struct {
    struct tc_arena_block *blocks;
    char *next;
    size_t left;
} tc_arena;

/* The block is aligned for any scalar type, and to TC_ALIGNMENT from that size up. */
void *tc_arena_alloc(tc_arena *arena, size_t count, size_t size);
void *tc_arena_copy(tc_arena *arena, const void *bytes, size_t size);
char *tc_arena_text(tc_arena *arena, const char *text, size_t length); /* Adds the terminator. */
char *tc_arena_format(tc_arena *arena, const char *format, ...) TC_PRINTF(2);
void tc_arena_release(tc_arena *arena); /* Leaves it empty and usable. */

#define TC_NEW(arena, type, count) ((type *)tc_arena_alloc(arena, count, sizeof(type)))

/* Returns `items` if it has room for item number `count`, else a copy of twice the capacity. */
void *tc_arena_grow(tc_arena *arena, void *items, int count, int *capacity, size_t size);
