/* The layer of the prompts' instances: masks, boxes and scores, in a colour for each prompt, or for each track. */
#pragma once

#include "base/memory.h"
#include "render/plot.h"

typedef struct {
    const tiercel_result *result;
    const tiercel_frame *frame; /* optional: its clicks are drawn too */
    uint8_t *owners; /* for each pixel, 0 or a number for the instance that shows there; NULL if there are no masks */
    int width, height;
    tc_color colors[256]; /* by those numbers */
} tc_instances;

/* Borrows the result. Where masks overlap, the smaller shows. */
tc_status tc_instances_gather(const tiercel_result *result, tc_arena *arena, tc_instances *instances, tc_error *err);

tc_plot_layer tc_instances_layer(const tc_instances *instances);

size_t tc_instance_count(const tiercel_result *result, size_t answer);

/* How a prompt is named to people. */
const char *tc_answer_label(const tiercel_answer *answer);
