/* A slot is a buffer in the workspace, which remembers who last wrote and read it. A core that declares its use of a
 * slot waits for those, and no longer. So B runs ahead as far as there are free slots. */
#pragma once

#include "devices/blackhole/assembler/assembler.h"

enum { TC_BH_MOST_SLOTS = 256 };

typedef struct {
    uint32_t address;
    uint64_t key;   /* of what it holds; 0 for nothing */
    uint64_t zeros; /* names the padding that is still in place, if any */
    int64_t used_at;
    int written[TC_BH_CORES], read[TC_BH_CORES]; /* marks */
} tc_bh_slot;

typedef struct {
    int count;
    int64_t bytes; /* of a slot */
    tc_bh_slot slots[TC_BH_MOST_SLOTS];
} tc_bh_ring;

/* Takes `count` slots from the workspace, or with 0 all that is left. Sizes are multiples of TC_BH_LINE. */
void tc_bh_make_ring(tc_bh_assembler *a, tc_bh_ring *ring, int64_t count, int64_t bytes);

/* Returns true if a slot holds `key`. Otherwise it gives the key to the slot that was used longest ago. */
bool tc_bh_find_slot(tc_bh_assembler *a, tc_bh_ring *ring, uint64_t key, tc_bh_slot **slot);

/* The slot that was used longest ago. */
tc_bh_slot *tc_bh_next_slot(tc_bh_assembler *a, tc_bh_ring *ring);

/* These cover the core's operations from here to its next declaration. Several in a row cover the same ones.
 * Without a slot, the caller keeps the order by other means. */
void tc_bh_will_read(tc_bh_assembler *a, tc_bh_core core, tc_bh_slot *slot);
void tc_bh_will_write(tc_bh_assembler *a, tc_bh_core core, tc_bh_slot *slot);

/* B reads a range of the chip's address space, and NC writes one. `near` is in L1. */
void tc_bh_read_range(tc_bh_assembler *a, uint32_t near, uint64_t far, int64_t bytes);
void tc_bh_write_range(tc_bh_assembler *a, uint64_t far, uint32_t near, int64_t bytes);
