/* OpenCV's 8-bit bilinear arithmetic, written once for the host and for devices. This header is also CUDA C++. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/anywhere.h"

enum { TC_TAP_ONE = 2048 };

/* Two neighbours along one axis, whose weights add up to about TC_TAP_ONE. Rows count lines, and columns bytes. */
typedef struct {
    int32_t first, second;
    int16_t first_weight, second_weight;
} tc_image_tap;

TC_ANYWHERE int tc_blend_across(const uint8_t *row, tc_image_tap column) {
    return (column.first_weight * row[column.first] + column.second_weight * row[column.second]) >> 4;
}

TC_ANYWHERE uint8_t tc_blend_bytes(const uint8_t *upper, const uint8_t *lower, tc_image_tap row, tc_image_tap column) {
    const int above = row.first_weight * tc_blend_across(upper, column) >> 16;
    const int below = row.second_weight * tc_blend_across(lower, column) >> 16;
    return (uint8_t)((above + below + 2) >> 2);
}

/* Picks pixels from an image of three bytes a pixel. All of it lies in device memory. */
typedef struct {
    const uint8_t *pixels;
    int64_t row_stride, height, width;
    const tc_image_tap *rows, *columns;
    uint32_t row_count, column_count;
    bool reverse_channels;
    uint8_t *out;
} tc_image_sampling;
