/* What happened during a call, and when. While an engine is profiled it waits for each transfer and each stage, so that
 * no two intervals overlap and one clock measures them all. Time that lies in no interval is nobody's. */
#pragma once

#include "engine/engine.h"

typedef enum {
    TC_NO_PHASE,
    TC_PHASE_DECODE,
    TC_PHASE_PREPARE,
    TC_PHASE_UPLOAD,
    TC_PHASE_DEVICE_COPY,
    TC_PHASE_SAMPLE,
    TC_PHASE_STAGE, /* plus the stage's rates */
    TC_PHASE_READBACK = TC_PHASE_STAGE + TC_RATE_ALL + 1,
    TC_PHASE_POSTPROCESS,
    TC_PHASE_PROFILER,
    TC_PHASES
} tc_phase;

typedef struct {
    tc_phase phase;
    const char *what; /* of a transfer; it lives as long as the engine */
    size_t bytes;
    int launches;
    double start_ms, ms;
} tc_interval;

/* One run of one program, inside the interval of its stage. */
typedef struct {
    int program;  /* for tc_engine_program() */
    int launches; /* on a device with a queue, the nodes that it added to the recording */
    double start_ms, ms;
    double gap_ms; /* since the end of the program before it in its stage */
} tc_program_run;

/* A zeroed struct is an empty timeline. Release its arena to end it. */
typedef struct {
    tc_arena arena;
    TC_LIST(tc_interval) intervals;
    TC_LIST(tc_program_run) runs;
    tc_interval open;
    tc_phase interrupted; /* by the open interval, if that is the device's */
    bool out_of_memory;
} tc_timeline;

/* Until tc_engine_end_profile(), all that the engine does is added to `timeline`. It allocates: the first time, a
 * device with a queue records its traces again, with a timer around each program. */
tc_status tc_engine_begin_profile(tc_engine *engine, tc_timeline *timeline, tc_error *err);
void tc_engine_end_profile(tc_engine *engine);
bool tc_engine_is_profiled(const tc_engine *engine);

/* The host's work from now on is of this phase. A run ends that and leaves TC_PHASE_POSTPROCESS behind, so only a
 * model that runs the engine twice in a call need say TC_PHASE_PREPARE. Does nothing unless the engine is profiled. */
void tc_engine_host_phase(tc_engine *engine, tc_phase phase);

/* The device's `copy` and `sample_image`. Once the engine is built, these are the only ways to them. */
tc_status tc_engine_copy(tc_engine *engine, tc_phase phase, const char *what, void *to, const void *from, size_t bytes,
                         tc_error *err);
tc_status tc_engine_sample_image(tc_engine *engine, const tc_image_sampling *sampling, tc_error *err);
