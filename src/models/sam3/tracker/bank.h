/* What one object keeps of its past frames, and which of those the next frame reads. An anchor is a frame on which the
 * object was born, clicked or refreshed; the references call it a conditioning frame. */
#pragma once

#include "models/sam3/config.h"

enum { TC_SAM3_NO_SLOT = -1, TC_SAM3_BANK_SIZE = TC_SAM3_MAX_POINTERS + TC_SAM3_MAX_MEMORIES / 2 + 1 };

typedef struct {
    int64_t frame;
    int slot; /* of its memory on the device; TC_SAM3_NO_SLOT once only its pointer is of use */
    bool is_anchor;
    bool is_sound; /* the object was seen well enough for Meta's rules to keep the frame */
    float pointer[TC_SAM3_MAX_WIDTH];
} tc_sam3_entry;

typedef struct {
    int count;
    tc_sam3_entry entries[TC_SAM3_BANK_SIZE]; /* oldest first */
} tc_sam3_bank;

/* It borrows from the bank. */
typedef struct {
    int memory_count, pointer_count;
    int slots[TC_SAM3_MAX_MEMORIES];
    int32_t times[TC_SAM3_MAX_MEMORIES]; /* rows of the temporal table */
    const float *pointers[TC_SAM3_MAX_POINTERS];
    float ages[TC_SAM3_MAX_POINTERS];
} tc_sam3_recollection;

/* The most memories that a bank holds. */
static inline int tc_sam3_bank_memories(const tc_sam3_tracker_config *config) {
    return config->anchors + config->memory_frames - 1;
}

/* Chooses what the frame after the bank's last reads. */
tc_sam3_recollection tc_sam3_bank_recall(const tc_sam3_bank *bank, const tc_sam3_tracker_config *config,
                                         tc_sam3_reference reference);

/* Adds that frame, and drops whatever no later one will read. */
void tc_sam3_bank_add(tc_sam3_bank *bank, const tc_sam3_entry *entry, const tc_sam3_tracker_config *config,
                      tc_sam3_reference reference);
