/* Shared by the files that implement engine.h. */
#pragma once

#include "engine/capture.h"
#include "engine/timeline.h"

enum { TC_STAGES = TC_RATE_ALL + 1 };

typedef struct {
    tc_program program;
    const tc_node *node;
    int stream;
    void *done; /* an event, for other streams to wait for */

    /* Timings of the last profiled run. */
    void *start, *end; /* timed events */
    double start_ms, end_ms;
    int launches;
} tc_step;

/* Steps that are timed together: one region's run within a stage. */
typedef struct {
    tc_step *steps;
    int count;
    void *start, *end; /* timed events */
    double ms;
} tc_span;

typedef struct {
    tc_span *spans;
    int span_count;
    void *recording, *timed_recording; /* on a device with a queue */
    double start_ms;                   /* of a profiled engine's last run */
} tc_trace;

typedef struct {
    tc_tensor host; /* on a device without a queue, the same memory as `device` */
    void *device;
    bool pending; /* written and not yet uploaded */
    bool stays;   /* an output that is not brought down */
} tc_binding;

/* A second home for one input, where the next frame's arrives while this frame runs. */
typedef struct {
    int input;
    tc_binding binding;
    void *taken; /* an event: the frame before has copied it away */
} tc_ahead;

typedef struct {
    char *memory;
    bool *filled;
    int count;
} tc_slots;

enum { TC_MARK_START, TC_MARK_UPLOADED, TC_MARK_COMPUTED, TC_MARK_DOWNLOADED, TC_MARKS };

typedef struct {
    void *event; /* on a device with a queue */
    double host_ms;
} tc_mark;

struct tc_engine {
    tc_graph *graph;
    tc_device *device;
    const tc_queue_ops *queue;
    tc_capture capture;
    tc_step *steps; /* one stage after another */
    int step_count;
    tc_trace traces[TC_STAGES];
    void *scratch[TC_MAX_STREAMS];
    size_t scratch_bytes; /* of all streams */
    tc_binding *inputs, *outputs;
    tc_ahead ahead;
    tc_slots slots[TC_STAGES];
    unsigned stale; /* bit r: the stage whose rates are r must run again */
    unsigned due;   /* those of them that this run includes */
    tc_mark marks[TC_MARKS];
    tc_engine_times times;
    tc_timeline *timeline; /* NULL unless it is profiled */
    struct tc_node_findings *findings;
    int faults;
};

/* ---- trace.c */

tc_status tc_traces_capture(tc_engine *engine, tc_error *err);

/* The one place that launches programs, but for an audit. */
tc_status tc_step_launch(tc_engine *engine, const tc_step *step, tc_error *err);

/* Records what `enqueue` queues. Sets `*recording`, which the engine holds, only if all goes well. */
typedef tc_status tc_enqueue_fn(tc_engine *engine, const tc_trace *trace, tc_error *err);
tc_status tc_trace_record(tc_engine *engine, const tc_trace *trace, tc_enqueue_fn *enqueue, void **recording,
                          tc_error *err);
tc_status tc_signal_new(tc_engine *engine, bool timed, void **event, tc_error *err);

/* ---- replay.c */

tc_status tc_trace_replay(tc_engine *engine, unsigned rates, tc_error *err);

/* Once the replay has finished, adds its launches and times to the engine's. */
tc_status tc_trace_account(tc_engine *engine, unsigned rates, tc_error *err);

/* ---- timed_trace.c */

tc_status tc_timed_trace_replay(tc_engine *engine, unsigned rates, tc_error *err);

/* Once the replay has finished, adds its programs to the timeline and sets the times of its spans. */
tc_status tc_timed_trace_read(tc_engine *engine, const tc_trace *trace, tc_error *err);

/* ---- findings.c */

tc_status tc_findings_begin(const tc_engine *engine, tc_error *err);
tc_status tc_compared_trace_replay(tc_engine *engine, unsigned rates, tc_error *err);

/* ---- overflow.c */

bool tc_weights_overflow(const tc_node *node);
void tc_overflow_clear(tc_engine *engine);                                          /* before a run */
tc_status tc_overflow_watch(tc_engine *engine, const tc_node *node, tc_error *err); /* after a launch */
tc_status tc_overflow_check(const tc_engine *engine, tc_error *err);                /* after the run */

/* ---- timeline.c */

/* These enclose work for the device, and do nothing unless the engine is profiled. */
tc_status tc_device_work_begin(tc_engine *engine, tc_interval interval, tc_error *err);
tc_status tc_device_work_end(tc_engine *engine, tc_error *err);

void tc_timeline_begin(tc_timeline *timeline);
void tc_timeline_add_run(tc_timeline *timeline, tc_program_run run);

/* ---- ports.c */

tc_status tc_ports_bind(tc_engine *engine, const char *ahead_input, tc_error *err);
tc_status tc_ports_upload(tc_engine *engine, tc_error *err);
tc_status tc_ports_download(tc_engine *engine, tc_error *err);

/* Under any policy but fp32, an output that is not finite is an error. */
tc_status tc_ports_check(const tc_engine *engine, tc_error *err);

static inline unsigned tc_stages_with(unsigned rate) {
    unsigned stages = 0;
    for (unsigned rates = 0; rates < TC_STAGES; rates++) stages |= rates & rate ? 1U << rates : 0;
    return stages;
}
