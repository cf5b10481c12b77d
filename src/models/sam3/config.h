/* SAM 3's sizes. What a tensor's shape shows is read from it; the rest comes from the config.json beside the weights,
 * or else is the released model's, given in the comments. */
#pragma once

#include "models/sam3/checkpoint.h"
#include "models/sam3/tracker/config.h"

/* The two published implementations are not quite one function. */
typedef enum { TC_SAM3_META, TC_SAM3_TRANSFORMERS } tc_sam3_reference;

enum { TC_SAM3_MAX_LAYERS = 64 };

/* `heads` divides `width`. */
typedef struct {
    int layers, heads, width, mlp_width;
} tc_sam3_stack;

typedef struct {
    tc_sam3_stack vit;      /* 32, 16, 1024, 4736 */
    tc_sam3_stack text;     /* 24, 16, 1024, 4096 */
    tc_sam3_stack geometry; /* 3, 8, 256, 2048 */
    tc_sam3_stack fusion;   /* 6, 8, 256, 2048 */
    tc_sam3_stack decoder;  /* 6, 8, 256, 2048 */
    int mask_heads;         /* 8 */
    int image_size;         /* 1008 */
    int patch_size;         /* 14 */
    int grid;               /* 72 patches a side */
    int position_grid;      /* 24: the side of the position table */
    int window;             /* 24, which divides the grid */
    uint64_t global_layers; /* bit i: the ViT's layer i attends over the whole grid; 7, 15, 23 and 31 */
    float rope_theta;       /* 10000 */
    float vit_epsilon;      /* 1e-6, for transformers' function; Meta's has 1e-5 */
    int vocabulary;         /* 49408 */
    int context;            /* 32 tokens */
    int queries;            /* 200 */
    int roi_size;           /* 7 */
    tc_sam3_tracker_config tracker;
} tc_sam3_config;

tc_status tc_sam3_config_read(const char *weights, const tc_sam3_checkpoint *checkpoint, tc_sam3_config *config,
                              tc_error *err);
