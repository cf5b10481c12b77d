/* The parts of SAM 3's network, in the order of its flow. Each takes the root scope. The grid's tokens go row by row.
 */
#pragma once

#include "models/sam3/layers.h"

/* ---- The image (backbone.c, neck.c) */

/* From uint8 [row, column, colour] to the grid's tokens. */
tc_value *tc_sam3_backbone(tc_sam3_scope root, tc_value *pixels);

typedef struct {
    tc_value *finer[2];  /* maps of twice and of four times the grid's side */
    tc_value *tokens;    /* the grid's */
    tc_value *positions; /* their sines: a constant */
} tc_sam3_features;

tc_sam3_features tc_sam3_neck(tc_sam3_scope root, tc_value *backbone);

/* One map of a neck, the detector's or the tracker's. `then` is optional, and is multiplied into it at load. */
tc_value *tc_sam3_neck_level(tc_sam3_scope neck, tc_value *backbone, int doublings, const tc_sam3_affine *then);

/* A transposed 2x2 convolution at stride 2, from the cells of a grid of this side to those of one twice as fine. */
tc_value *tc_sam3_double_grid(tc_sam3_scope scope, tc_value *cells, int side, int64_t width);

/* ---- The prompt (prompt.c) */

/* From the embeddings of a phrase's tokens. */
tc_value *tc_sam3_text_encoder(tc_sam3_scope root, tc_value *embeddings);

/* Room for B boxes, of which a region of interest has R bins a side. A padding is 0 for what is there, and minus
 * infinity for the rest. */
typedef struct {
    tc_value *boxes;       /* [B, (x, y, width, height)], centred, from 0 to 1 */
    tc_value *labels;      /* int32 [B] */
    tc_value *padding;     /* [1, B] */
    tc_value *row_taps;    /* [B R, grid]: the weight of each of the grid's rows in each row of bins */
    tc_value *column_taps; /* [B R, R, grid]: likewise, and the same for each of a box's rows of bins */
} tc_sam3_examples;

/* The class token, and then one for each box. */
tc_value *tc_sam3_geometry_encoder(tc_sam3_scope root, const tc_sam3_examples *examples, const tc_sam3_features *image);

/* ---- Both (decoder.c, masks.c) */

typedef struct {
    tc_value *queries;  /* [Q, width] */
    tc_value *corners;  /* [1, Q, (x0, y0, x1, y1)] */
    tc_value *presence; /* [1, 1] */
} tc_sam3_objects;

tc_sam3_objects tc_sam3_decoder(tc_sam3_scope root, tc_value *fused, tc_value *positions, tc_sam3_memory prompt);

/* [1, Q] */
tc_value *tc_sam3_logits(tc_sam3_scope root, tc_value *queries, tc_sam3_memory prompt);

static inline int tc_sam3_mask_size(const tc_sam3_config *config) { return 4 * config->grid; }

typedef struct {
    tc_value *all, *chosen, *semantic; /* each [1, count, side, side] */
} tc_sam3_masks;

/* `choice` lists some of the queries. */
tc_sam3_masks tc_sam3_mask_decoder(tc_sam3_scope root, tc_value *fused, const tc_sam3_features *image,
                                   tc_sam3_memory prompt, tc_value *queries, tc_value *choice);
