/* The tracker's networks. Each is a graph of its own, since how often it runs depends on a frame's objects. Each takes
 * the root scope, and adds its ports in the order of its enum. N is the number of the grid's cells, and W the width. */
#pragma once

#include "models/sam3/layers.h"

enum { TC_SAM3_MEMORY_WIDTH = 64, TC_SAM3_CANDIDATES = 4 };

static inline int64_t tc_sam3_cells(const tc_sam3_config *config) { return (int64_t)config->grid * config->grid; }

/* ---- For each image (image_graph.c) */

enum { TC_NECK_TOKENS };
enum {
    TC_NECK_FEATURES, /* [N, W] */
    TC_NECK_FINER,    /* [4 N, W / 4] */
    TC_NECK_FINEST,   /* [16 N, W / 8] */
    TC_NECK_QUERIES,  /* [N, W], only if it `tracks`: memory attention, as far as it is the same for all objects */
};
void tc_sam3_build_tracker_neck(tc_sam3_scope root, bool tracks);

/* ---- For each object (decoder_graph.c) */

/* Adds the embedding of a mask, [1, 1, 4 grid, 4 grid], to the features. */
enum { TC_MASK_PROMPT_FEATURES, TC_MASK_PROMPT_MASK };
void tc_sam3_build_mask_prompt(tc_sam3_scope root);

/* What is added to each cell of the decoder's image. */
typedef enum { TC_SHIFT_NO_MASK, TC_SHIFT_NO_MASK_NO_MEMORY, TC_SHIFT_NONE } tc_sam3_shift;

/* What a token is. A point's is its label. The first tokens are always the six that the outputs are read from. */
enum { TC_TOKEN_TOP_LEFT = 2, TC_TOKEN_BOTTOM_RIGHT, TC_TOKEN_NO_POINT, TC_TOKEN_FIRST_OUTPUT };
enum { TC_OUTPUT_TOKENS = 2 + TC_SAM3_CANDIDATES };

enum {
    TC_DECODER_IMAGE,
    TC_DECODER_FINER,
    TC_DECODER_FINEST,
    TC_DECODER_SHIFT,   /* int32 [1] */
    TC_DECODER_KINDS,   /* int32 [tokens] */
    TC_DECODER_PLACES,  /* [tokens, (x, y, 1)] from -1 to 1; zeros for a token without a place */
    TC_DECODER_PADDING, /* [1, tokens]: 0, or minus infinity for no token */
};
enum { TC_DECODER_MASKS, TC_DECODER_IOUS, TC_DECODER_PRESENCE, TC_DECODER_POINTERS }; /* of each candidate */
void tc_sam3_build_mask_decoder(tc_sam3_scope root, int token_count);

/* ---- For each tracked object (memory_graph.c) */

/* Gives a memory, bfloat16 [N, 64], from a mask of [1, 1, 16 grid, 16 grid] from 0 to 1, and 1 if it is absent. */
enum { TC_ENCODER_FEATURES, TC_ENCODER_MASK, TC_ENCODER_ABSENT };
void tc_sam3_build_memory_encoder(tc_sam3_scope root);

/* Gives the features in the light of an object's past. It has room for K memories and P pointers. */
enum {
    TC_RECALL_QUERIES,
    TC_RECALL_MEMORIES, /* bfloat16 [K, N, 64] */
    TC_RECALL_TIMES,    /* int32 [K]: rows of the temporal table */
    TC_RECALL_POINTERS, /* [P, W] */
    TC_RECALL_AGES,     /* [P, 1]: 1 is the age of the oldest recent pointer */
    TC_RECALL_PADDING,  /* [1, K N + P W / 64] */
};
void tc_sam3_build_memory_attention(tc_sam3_scope root, int memory_count);

/* ---- Shared by those */

tc_value *tc_sam3_attend_to_self(tc_sam3_scope layer, tc_value *x);

tc_value *tc_sam3_input(tc_sam3_scope scope, const char *name, tc_dtype dtype, tc_shape shape);

/* The length of a weight's first axis. */
int64_t tc_sam3_rows_of(tc_sam3_scope scope, const char *name, int rank);

/* A layer norm with the smaller epsilon that convolutions have here, then Gelu, over the channels of a square map. */
tc_value *tc_sam3_activate_map(tc_sam3_scope norm, tc_value *map);
tc_value *tc_sam3_fine_norm(tc_sam3_scope norm, tc_value *cells);

/* A 1x1 convolution of cells. */
tc_value *tc_sam3_project(tc_sam3_scope scope, tc_value *cells, int64_t width);
