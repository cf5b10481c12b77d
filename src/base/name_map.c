/* A trie on the bits of a name's hash. It never moves an entry, and so suits an arena. */
#include "base/name_map.h"

#include <string.h>

#include "base/fnv.h"

struct tc_name_entry {
    const char *name;
    int index;
    struct tc_name_entry *below[4];
};

/* Finds where the name's entry is, or would go. */
static struct tc_name_entry **place_of(struct tc_name_entry **place, const char *name) {
    uint64_t hash = tc_text_digest(name) * 0x9E3779B97F4A7C15; /* so that the last letter reaches the first bits */
    for (; *place && strcmp((*place)->name, name) != 0; hash <<= 2) place = &(*place)->below[hash >> 62];
    return place;
}

tc_status tc_name_map_put(tc_name_map *map, const char *name, int index, tc_arena *arena, tc_error *err) {
    struct tc_name_entry **place = place_of(&map->root, name);
    if (!*place) *place = TC_NEW(arena, struct tc_name_entry, 1);
    if (!*place) return tc_out_of_memory(err);
    (*place)->name = name;
    (*place)->index = index;
    return TIERCEL_OK;
}

int tc_name_map_find(const tc_name_map *map, const char *name) {
    struct tc_name_entry *root = map->root;
    const struct tc_name_entry *entry = *place_of(&root, name);
    return entry ? entry->index : -1;
}
