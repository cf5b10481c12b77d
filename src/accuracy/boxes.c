/* The measures of boxes. A box that fell just short of a threshold is missing like any other. */
#include <math.h>
#include <stdlib.h>

#include "accuracy/measures.h"

static const double match_radius_m = 0.5;

typedef struct {
    double distance;
    int reference, got;
} pair;

static int box_count(const tc_tensor *boxes) { return (int)boxes->shape.dim[0]; }

static double distance_between(const float *a, const float *b) {
    if (a[TC_BOX_CLASS] != b[TC_BOX_CLASS]) return INFINITY;
    double squares = 0;
    for (int axis = TC_BOX_X; axis <= TC_BOX_Z; axis++) squares += pow((double)a[axis] - b[axis], 2);
    return sqrt(squares);
}

/* Returns how many there are. `pairs` may be NULL. */
static size_t list_near_pairs(const tc_tensor *reference, const tc_tensor *got, pair *pairs) {
    const float(*wanted)[TC_BOX_FIELDS] = reference->data, (*found)[TC_BOX_FIELDS] = got->data;
    size_t count = 0;
    for (int r = 0; r < box_count(reference); r++) {
        for (int g = 0; g < box_count(got); g++) {
            const double distance = distance_between(wanted[r], found[g]);
            if (pairs && distance <= match_radius_m) pairs[count] = (pair){distance, r, g};
            count += distance <= match_radius_m;
        }
    }
    return count;
}

static int nearest_first(const void *a, const void *b) {
    const pair *x = a, *y = b;
    if (x->distance != y->distance) return x->distance < y->distance ? -1 : 1;
    return x->reference != y->reference ? x->reference - y->reference : x->got - y->got;
}

/* A figure for each match. */
static void match(const tc_tensor *reference, const tc_tensor *got, tc_figures *distances) {
    const size_t count = list_near_pairs(reference, got, NULL);
    pair *pairs = TC_NEW(distances->arena, pair, count + 1);
    bool *wanted_taken = TC_NEW(distances->arena, bool, box_count(reference) + 1);
    bool *found_taken = TC_NEW(distances->arena, bool, box_count(got) + 1);
    if (!pairs || !wanted_taken || !found_taken) {
        distances->lacked_memory = true;
        return;
    }
    list_near_pairs(reference, got, pairs);
    qsort(pairs, count, sizeof *pairs, nearest_first);
    for (const pair *p = pairs; p < pairs + count; p++) {
        if (wanted_taken[p->reference] || found_taken[p->got]) continue;
        wanted_taken[p->reference] = found_taken[p->got] = true;
        tc_figures_add(distances, p->distance);
    }
}

static void add_matched_share(const tc_tensor *reference, const tc_tensor *got, int of, tc_figures *figures) {
    tc_figures distances = {figures->arena};
    match(reference, got, &distances);
    figures->lacked_memory |= distances.lacked_memory;
    if (of) tc_figures_add(figures, (double)distances.list.count / of);
}

static void recall(const tc_tensor *reference, const tc_tensor *got, tc_figures *figures) {
    add_matched_share(reference, got, box_count(reference), figures);
}

static void precision(const tc_tensor *reference, const tc_tensor *got, tc_figures *figures) {
    add_matched_share(reference, got, box_count(got), figures);
}

const tc_measure tc_box_recall = {recall, .more_is_better = true, .of_lists = true};
const tc_measure tc_box_precision = {precision, .more_is_better = true, .of_lists = true};
const tc_measure tc_box_distance = {match, .by_median = true, .of_lists = true};
