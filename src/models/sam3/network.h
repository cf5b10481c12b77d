/* SAM 3's whole image model as one graph. */
#pragma once

#include "models/outputs.h"
#include "models/sam3/config.h"

enum {
    TC_SAM3_WANT_INSTANCES,
    TC_SAM3_WANT_MASKS,
    TC_SAM3_WANT_POLYGONS,
    TC_SAM3_WANT_MASK_LOGITS,
    TC_SAM3_WANT_COUNT
};
enum { TC_SAM3_CHOICE = 16 }; /* how many queries' masks one run makes */

enum {
    TC_SAM3_TEXT,
    TC_SAM3_BACKBONE,
    TC_SAM3_NECK,
    TC_SAM3_GEOMETRY,
    TC_SAM3_FUSION,
    TC_SAM3_DECODER,
    TC_SAM3_SCORING,
    TC_SAM3_MASKS,
    TC_SAM3_REGIONS
};
extern const char *const tc_sam3_regions[TC_SAM3_REGIONS]; /* the graph's, after its "rest" */

/* The network's ports, but for its raw outputs. */
typedef struct {
    int pixels;
    int embeddings, text_padding;
    int boxes, labels, box_padding, class_padding, row_taps, column_taps; /* see tc_sam3_examples */
    int choice;
    int logits, corners, presence, chosen_masks; /* those that the decoded outputs need */
    int tokens; /* the backbone's, for the tracker; -1 if the file has no tracker, or no instances are wanted */
} tc_sam3_ports;

typedef struct {
    tc_sam3_config config;
    tc_sam3_reference reference;
    int max_boxes;
    bool tracks;
    int box_room; /* at least that */
    tc_outputs outputs;
    tc_sam3_ports ports;
} tc_sam3_network;

/* Builds `runtime->graph`, with the outputs that the settings choose. Completes a network whose first four fields are
 * set. */
tc_status tc_sam3_build(tc_runtime *runtime, const tc_sam3_checkpoint *checkpoint, tc_sam3_network *network,
                        tc_error *err);

static inline bool tc_sam3_wants(const tc_sam3_network *network, int part) {
    return network->outputs.chosen >> part & 1;
}
