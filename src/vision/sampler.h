/* OpenCV's 8-bit INTER_LINEAR resize, bit for bit, computed only at chosen rows and columns of the resized image. */
#pragma once

#include "base/memory.h"
#include "base/pool.h"
#include "engine/sampling.h"
#include "vision/image.h"

typedef struct {
    int size;         /* of the resized image along this axis */
    const int *picks; /* the indices that are wanted, each below `size` */
    int count;
} tc_sampler_axis;

typedef struct tc_sampler tc_sampler;

/* It lives in `arena`, and borrows the picks. NULL without memory. */
tc_sampler *tc_sampler_create(tc_arena *arena, tc_sampler_axis rows, tc_sampler_axis columns, int image_count);

/* Writes [image, row, column, (blue, green, red)]. Each image may have any size. Allocates nothing. */
void tc_sampler_run(tc_sampler *sampler, tc_pool *pool, const tc_image *images, uint8_t *out);

/* Image `index`'s part of the same work, for a device to do. The taps are in host memory, in one block, rows first. */
tc_image_sampling tc_sampler_describe(tc_sampler *sampler, int index, const tc_image *image, uint8_t *out);
size_t tc_sampler_tap_count(const tc_sampler *sampler); /* of one image */
