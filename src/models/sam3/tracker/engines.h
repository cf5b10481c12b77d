/* The tracker's graphs, compiled for the model's device when they are first needed. */
#pragma once

#include <sys/stat.h>

#include "models/sam3/network.h"

/* Shapes are static, so memory attention is compiled for three sizes of bank: a young object's, that of one with a
 * single anchor, and the fullest. */
enum { TC_SAM3_BANK_SIZES = 3, TC_SAM3_MASK_STRIDE = 4 };

typedef enum {
    TC_ENGINE_NECK,
    TC_ENGINE_DECODER,
    TC_ENGINE_MASK_PROMPT, /* This and the rest are for tracking alone. */
    TC_ENGINE_ENCODER,
    TC_ENGINE_ATTENTION,
    TC_SAM3_ENGINES = TC_ENGINE_ATTENTION + TC_SAM3_BANK_SIZES
} tc_sam3_engine;

typedef struct {
    tc_runtime *runtime;
    const tc_sam3_network *network;
    const char *weights;   /* an absolute path */
    struct stat as_opened; /* of that file */
    int max_points;
    tc_engine *_Atomic at[TC_SAM3_ENGINES]; /* The first click compiles them, while another thread may describe them. */

    /* The few weights that the host applies. */
    float no_object_pointer[TC_SAM3_MAX_WIDTH];
    float mask_filter[TC_SAM3_MASK_STRIDE][TC_SAM3_MASK_STRIDE], mask_bias;
} tc_sam3_engines;

/* Notes which file the detector is being read from, and loads nothing. */
tc_status tc_sam3_engines_open(tc_runtime *runtime, const char *weights, const tc_sam3_network *network,
                               tc_sam3_engines *engines, tc_error *err);
void tc_sam3_engines_close(tc_sam3_engines *engines); /* Accepts a zeroed struct. */

/* Compiles those that are missing. It refuses a file that has changed since it was opened. */
tc_status tc_sam3_engines_load(tc_sam3_engines *engines, tc_error *err);

/* The memories that attention engine `size` has room for. */
int tc_sam3_bank_size(const tc_sam3_tracker_config *config, int size);

int tc_sam3_engines_faults(const tc_sam3_engines *engines);
json_t *tc_sam3_engines_json(const tc_sam3_engines *engines);
