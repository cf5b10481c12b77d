/* One thread decodes a frame while another runs the model on the one before. Each has room for one frame before it, and
 * a newer frame takes an older one's place. So nothing queues, however slow the model is. */
#pragma once

#include <pthread.h>

#include "live/intake/frame.h"

/* The counts only rise, and the times are sums over the results. */
typedef struct {
    int64_t results, dropped, failed;
    double latency_ms; /* from the last image's arrival until all messages were sent */
    double decode_ms, model_ms;
    double longest_ms; /* latency, since the counts were last read */
    double result_ms;  /* when the last was sent, by tc_now_ms() */
    int64_t unsent;    /* messages */
    int64_t time_ns;   /* the last result's stamp */
    tc_error failure;  /* the last frame's that failed */
} tc_live_counts;

/* It runs the model and sends the result. TIERCEL_BAD_INPUT costs the frame; any other failure ends the pipeline. */
typedef tc_status tc_live_run_fn(void *user, tc_live_frame *frame, double *model_ms, int *unsent, tc_error *err);

typedef struct tc_live_pipeline tc_live_pipeline;

/* The caller ends `*out` with tc_live_pipeline_stop(), also after a failure. */
tc_status tc_live_pipeline_start(tc_live_run_fn *run, void *user, int cameras, bool parity, tc_live_pipeline **out,
                                 tc_error *err);

/* Lets the frame that is running finish, and drops the others. Accepts NULL. */
void tc_live_pipeline_stop(tc_live_pipeline *pipeline, tc_live_counts *counts);

void tc_live_pipeline_offer(tc_live_pipeline *pipeline, tc_live_frame *frame); /* Takes it. */

/* Fails once the pipeline has. */
tc_status tc_live_pipeline_check(tc_live_pipeline *pipeline, tc_error *err);
tc_live_counts tc_live_pipeline_read(tc_live_pipeline *pipeline);
