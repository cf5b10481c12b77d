/* OpenCV's 8-bit INTER_AREA resize, bit for bit, for images that are at least as large as the result. */
#pragma once

#include "base/memory.h"
#include "base/pool.h"
#include "vision/image.h"

typedef struct tc_shrinker tc_shrinker;

/* It lives in `arena`, and borrows the pool. NULL without memory. */
tc_shrinker *tc_shrinker_create(tc_arena *arena, tc_pool *pool, int width, int height, int image_count);

/* Writes [image, row, column, (red, green, blue)]. An image without pixels comes out black. Allocates nothing. */
void tc_shrinker_run(tc_shrinker *shrinker, const tc_image *images, uint8_t *out);

/* The source samples that one sample of the result covers, along one axis. */
typedef struct {
    int first, count;
    float first_weight, weight, last_weight;
} tc_area_span;

tc_area_span tc_area_span_at(int index, int source_size, int size);
