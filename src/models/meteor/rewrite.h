/* Editing the imported network: its inputs, the two repairs of its export, and its regions. */
#pragma once

#include "models/meteor/signature.h"

#define TC_METEOR_PIXELS "tiercel/pixels"

/* The regions, as the graph numbers them. The last holds what tail.h appends. */
enum { TC_METEOR_IMAGE = 1, TC_METEOR_BEV, TC_METEOR_DECODE };

/* Where the engine takes each input. */
typedef struct {
    int pixels;   /* uint8 [cameras, rows, columns, (red, green, blue)] */
    int presence; /* float32 [cameras]: 1, or 0 for an absent camera */
    int intrinsics, poses, speed;
    int intent; /* float32 [modes]: one-hot, or zeros for no command; -1 if the file takes none */
} tc_meteor_inputs;

typedef struct {
    bool imagenet_norm, linear_depth_bins;
} tc_meteor_repairs;

/* Finds the repairs that this file needs and allows. */
tc_meteor_repairs tc_meteor_find_repairs(const tc_graph *graph, const tc_meteor_signature *signature);

tc_status tc_meteor_rewrite(tc_graph *graph, const tc_meteor_signature *signature, tc_meteor_repairs repairs,
                            tc_meteor_inputs *inputs, tc_error *err);
