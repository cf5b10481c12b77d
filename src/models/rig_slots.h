/* The calibrations whose rig stage the engine keeps, and which of them it is set up for. */
#pragma once

#include "engine/engine.h"

enum { TC_RIG_SLOTS = 16 };

typedef struct {
    tc_engine *engine;
    size_t key_size;
    char *keys;                      /* a model's own description of each slot's rig */
    uint64_t last_use[TC_RIG_SLOTS]; /* 0 for an empty slot */
    uint64_t clock;
    int loaded; /* the slot that the engine is set up for, or -1 */
} tc_rig_slots;

tc_status tc_rig_slots_create(tc_engine *engine, size_t key_size, tc_arena *arena, tc_rig_slots *slots, tc_error *err);

/* Sets the engine up for the rig whose key has the same bytes. If there is none, `*slot` is -1, and the caller writes
 * all of the rig's inputs. */
tc_status tc_rig_slots_load(tc_rig_slots *slots, const void *key, int *slot, tc_error *err);

/* After a run with a rig that was in no slot: puts it in place of the least recently used, which becomes `loaded`. */
tc_status tc_rig_slots_keep(tc_rig_slots *slots, const void *key, tc_error *err);
