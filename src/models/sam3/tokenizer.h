/* CLIP's byte-level BPE. */
#pragma once

#include "models/sam3/config.h"

typedef struct tc_sam3_tokenizer tc_sam3_tokenizer;

/* Reads the merges.txt beside `weights`: as many of its merges as a vocabulary of this size has, which is all but the
 * 512 ids of single bytes and the last two, the marks of start and end. It lives in `arena`. */
tc_status tc_sam3_tokenizer_open(const char *weights, int vocabulary, tc_arena *arena, tc_sam3_tokenizer **out,
                                 tc_error *err);

/* Writes `*count` ids, with the two marks and no padding. A prompt of boxes alone is "visual". One that is empty once
 * it is cleaned, or that needs more than `context` ids, is TIERCEL_BAD_INPUT. */
tc_status tc_sam3_tokenize(const tc_sam3_tokenizer *tokenizer, const tiercel_prompt *prompt,
                           tc_sam3_reference reference, int context, int32_t *ids, int *count, tc_error *err);
