/* Antialiased bilinear resizing of an image of any size: torchvision's result for bytes on a CPU, bit for bit. */
#pragma once

#include "base/memory.h"
#include "base/pool.h"
#include "vision/image.h"

typedef struct tc_stretcher tc_stretcher;

/* It lives in `arena`, and borrows the pool. NULL without memory. */
tc_stretcher *tc_stretcher_create(tc_arena *arena, tc_pool *pool, int width, int height);

/* Writes [row, column, (red, green, blue)]. The image must be in host memory. Allocates nothing. */
void tc_stretcher_run(tc_stretcher *stretcher, const tc_image *image, uint8_t *out);
