/* Image preparation: from cameras' images of any size to a network's input, in one sampling of their pixels. An image
 * is resized with the model's own filter, or else remapped. The tables of recent cameras are kept. */
#pragma once

#include "base/memory.h"
#include "base/pool.h"
#include "engine/sampling.h"
#include "vision/image.h"
#include "vision/reprojection.h"

typedef struct {
    int size;         /* of the resized image, or of the ideal camera's */
    int count;        /* of the network's input */
    const int *picks; /* its indices in that image; NULL for all. The area and antialiased filters take none */
} tc_input_axis;

static inline int tc_axis_pick(const tc_input_axis *axis, int index) {
    return axis->picks ? axis->picks[index] : index;
}

/* A network's input: uint8 [images, rows, columns, 3]. */
typedef struct {
    tc_filter_kind resize; /* TC_FILTER_AREA takes no image that is smaller than the result */
    tiercel_pixel_format format;
    tc_input_axis rows, columns;
    int images;
} tc_input_form;

static inline size_t tc_input_image_bytes(const tc_input_form *form) {
    return (size_t)form->rows.count * form->columns.count * 3;
}

typedef struct {
    tc_image image; /* without pixels it comes out black */
    bool remapped;
    tc_reprojection reprojection; /* if so */
} tc_source_image;

/* How the images of one size and camera are sampled. */
typedef struct {
    tc_image_sampling sampling; /* without pixels; its tables lie in one block of host memory, from `rows` on */
    size_t table_bytes;
    uint64_t serial; /* never 0, and no other table has had it */
    int place;       /* below tc_preparer_capacity() */
} tc_image_plan;

typedef struct tc_preparer tc_preparer;

/* It lives in `arena`, borrows the pool and the picks, and keeps the tables of `rigs` inputs. NULL without memory. */
tc_preparer *tc_preparer_create(tc_arena *arena, tc_pool *pool, const tc_input_form *form, int rigs);

int tc_preparer_capacity(const tc_preparer *preparer);
size_t tc_preparer_table_room(const tc_preparer *preparer); /* the most that `table_bytes` can be */

/* Finds or makes a plan for each image that has pixels, and gives NULL for the rest. They hold until the next call. */
tc_status tc_preparer_plan(tc_preparer *preparer, const tc_source_image *sources, const tc_image_plan **plans,
                           tc_error *err);

/* One image's work, with `out` as the whole input. */
tc_image_sampling tc_preparer_describe(const tc_preparer *preparer, const tc_image_plan *plan, const tc_image *image,
                                       int index, uint8_t *out);

/* Does all of the work on the host. Allocates nothing. */
void tc_preparer_run(const tc_preparer *preparer, const tc_source_image *sources, const tc_image_plan *const *plans,
                     uint8_t *out);
