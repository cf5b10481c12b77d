/* The labels above what was found in one view, each only where it covers no earlier one. */
#pragma once

#include "render/canvas.h"

enum { TC_MAX_TAGS = 64 };

typedef struct {
    tc_rect area; /* of the view */
    tc_rect drawn[TC_MAX_TAGS];
    int count;
} tc_tags;

void tc_tags_add(tc_tags *tags, cairo_t *cr, tc_rect object, tc_color color, const char *label, float score);
