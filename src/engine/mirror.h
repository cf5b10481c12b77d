/* Boxes of a value, read on the host. Only the pages that they touch leave the device, and each page once. */
#pragma once

#include "engine/capture.h"
#include "engine/excerpt.h"

typedef struct {
    tc_dtype dtype; /* the value's own, and not that which it is stored in */
    tc_view view;
    tc_device *device; /* NULL if the view is of host memory */
    char *copy;
    bool *fetched;
} tc_mirror;

/* A constant's mirror shows the graph's own copy. */
tc_status tc_mirror_of(tc_capture *capture, const tc_value *value, tc_arena *arena, tc_mirror *mirror, tc_error *err);

tc_status tc_mirror_read(const tc_mirror *mirror, const tc_box *box, tc_arena *arena, tc_tensor *tensor, tc_error *err);
