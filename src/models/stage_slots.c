#include "models/stage_slots.h"

#include <string.h>

tc_status tc_stage_slots_begin(tc_stage_slots *slots, tc_arena *arena, tc_error *err) {
    slots->keys = tc_arena_alloc(arena, slots->count, slots->key_size);
    slots->last_use = TC_NEW(arena, uint64_t, slots->count);
    slots->loaded = -1;
    return slots->keys && slots->last_use ? TIERCEL_OK : tc_out_of_memory(err);
}

static void use(tc_stage_slots *slots, int slot) {
    slots->last_use[slot] = ++slots->clock;
    slots->loaded = slot;
}

tc_status tc_stage_slots_load(tc_stage_slots *slots, const void *key, int *slot, tc_error *err) {
    const int before = slots->loaded;
    *slot = slots->loaded = -1; /* until it is certain what the engine holds */
    for (int i = 0; i < slots->count; i++) {
        if (!tc_engine_has_saved(slots->engine, slots->rate, i)) slots->last_use[i] = 0; /* lost to a fault */
        if (!slots->last_use[i] || memcmp(slots->keys + i * slots->key_size, key, slots->key_size) != 0) continue;
        if (i != before) TC_TRY(tc_engine_restore(slots->engine, slots->rate, i, err));
        use(slots, *slot = i);
        break;
    }
    return TIERCEL_OK;
}

tc_status tc_stage_slots_keep(tc_stage_slots *slots, const void *key, tc_error *err) {
    int oldest = 0;
    for (int i = 1; i < slots->count; i++) {
        if (slots->last_use[i] < slots->last_use[oldest]) oldest = i;
    }
    slots->last_use[oldest] = 0;
    TC_TRY(tc_engine_save(slots->engine, slots->rate, oldest, err));
    memcpy(slots->keys + oldest * slots->key_size, key, slots->key_size);
    use(slots, oldest);
    return TIERCEL_OK;
}
