/* Measures that compare a tensor with its reference. Each gives any number of figures, or none. */
#pragma once

#include "graph/graph.h"

typedef struct {
    tc_arena *arena;
    TC_LIST(double) list;
    bool lacked_memory;
} tc_figures;

typedef struct {
    /* The two have one type and shape, but that lists may differ in length. No figure is NaN. */
    void (*compare)(const tc_tensor *reference, const tc_tensor *got, tc_figures *figures);
    bool more_is_better;
    bool by_median; /* of all frames' figures; otherwise the worst counts */
    bool of_lists;
} tc_measure;

/* Boxes are rows of these, in float32. Pairs of one class within half a metre are matched one to one, nearest first. */
enum { TC_BOX_CLASS, TC_BOX_X, TC_BOX_Y, TC_BOX_Z, TC_BOX_FIELDS };
extern const tc_measure tc_box_recall, tc_box_precision, tc_box_distance;

extern const tc_measure tc_agreement;      /* the share of elements that are equal */
extern const tc_measure tc_difference;     /* of each element */
extern const tc_measure tc_relative_error; /* the largest difference, over the reference's largest magnitude */
extern const tc_measure tc_point_distance; /* of each row along the last axis */

/* These measure each row along the last axis. */
extern const tc_measure tc_mask_overlap; /* intersection over union of what is not 0 */
extern const tc_measure tc_correlation;  /* Pearson's; a constant reference has none */

/* The mean difference over the reference's mean magnitude: unlike a largest or a squared one, a few flipped choices
 * hardly move it. */
double tc_mean_error(const tc_tensor *reference, const tc_tensor *got);

void tc_figures_add(tc_figures *figures, double figure);
