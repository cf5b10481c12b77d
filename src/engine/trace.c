/* From nodes to traces. A device with a queue records each stage once, with independent branches in
 * streams of their own; any other is handed the same programs one by one. */
#include "base/numbers.h"
#include "engine/audit.h"
#include "engine/internal.h"
#include "engine/made_up.h"
#include "graph/lazy.h"

enum { EVICTION_BYTES = 16 << 20 };

static tc_status compile_node(tc_capture *capture, const tc_node *node, tc_program *program, tc_error *err) {
    tc_device *device = capture->device;
    capture->weights_overflow[node->position] = tc_weights_overflow(node);
    if (!node->kernel) return tc_fail(err, TIERCEL_UNSUPPORTED, "the device has no kernel for it");
    TC_TRY(device->ops->compile(device, capture, node, program, err));
    if (!program->kernel) program->kernel = node->kernel->name;
    if (!program->launch || program->audited || !*device->identity || capture->keeps_wrong) return TIERCEL_OK;
    return tc_audit_once(capture, node, program, err);
}

/* Lazy weights exist only until the device has its own copy, unless every run is to be compared with the references. */
static tc_status compile_with_weights(tc_capture *capture, const tc_node *node, tc_program *program, tc_error *err) {
    tc_arena weights = {0};
    tc_status status = tc_lazy_make_inputs(node, capture->keeps_wrong ? &capture->graph->constants : &weights, err);
    if (!status) status = compile_node(capture, node, program, err);
    if (!capture->keeps_wrong) tc_lazy_drop_inputs(node, &weights);
    return status;
}

static tc_status compile_nodes(tc_engine *engine, tc_error *err) {
    tc_graph *graph = engine->graph;
    engine->steps = TC_NEW(&graph->arena, tc_step, graph->nodes.count);
    if (!engine->steps) return tc_out_of_memory(err);
    size_t evicted_at = 0;
    for (int n = 0; n < graph->nodes.count; n++) {
        const tc_node *node = graph->nodes.at[n];
        if (engine->capture.plan.elided[n] || tc_node_is_empty(node)) continue;
        tc_step next = {.node = node};
        TC_TRY_IN(compile_with_weights(&engine->capture, node, &next.program, err), err, "node '%s' (%s)", node->name,
                  node->op->name);
        if (next.program.launch) engine->steps[engine->step_count++] = next;
        /* The device has its own copy of these weights now, so the file never needs to be in memory all at once. */
        if (engine->capture.weight_bytes - evicted_at < EVICTION_BYTES) continue;
        evicted_at = engine->capture.weight_bytes;
        for (int i = 0; i < graph->files.count; i++) tc_file_evict(&graph->files.at[i]);
    }
    return tc_wipe_made_up(&engine->capture, err);
}

static tc_status cut_spans(tc_engine *engine, tc_error *err) {
    tc_span *span = TC_NEW(&engine->graph->arena, tc_span, engine->step_count);
    if (!span) return tc_out_of_memory(err);
    for (tc_step *step = engine->steps, *end = step + engine->step_count; step < end; step += span++->count) {
        const tc_node *first = step->node;
        *span = (tc_span){step, 1};
        for (const tc_step *next = step + 1; next < end; next++, span->count++) {
            if (next->node->rates != first->rates || next->node->region != first->region) break;
        }
        tc_trace *trace = &engine->traces[first->rates];
        if (!trace->span_count++) trace->spans = span;
    }
    return TIERCEL_OK;
}

static bool must_follow(const tc_engine *engine, const tc_step *step, const tc_step *earlier) {
    return tc_precedes(&engine->capture.plan.order, earlier->node->position, step->node->position);
}

/* A step continues a stream whose last step it must follow anyway, or else takes the one that has idled longest. */
static void choose_streams(const tc_engine *engine, const tc_span *span) {
    int last[TC_MAX_STREAMS] = {0}; /* one more than the index of each stream's last step */
    for (int i = 0; i < span->count; i++) {
        int idlest = 0, continued = -1;
        for (int stream = 0; stream < engine->device->target.streams; stream++) {
            if (last[stream] < last[idlest]) idlest = stream;
            if (continued < 0 && last[stream] && must_follow(engine, &span->steps[i], &span->steps[last[stream] - 1]))
                continued = stream;
        }
        span->steps[i].stream = continued < 0 ? idlest : continued;
        last[span->steps[i].stream] = i + 1;
    }
}

static tc_status allocate_scratch(tc_engine *engine, tc_error *err) {
    for (int stream = 0; stream < engine->device->target.streams; stream++) {
        size_t bytes = 0;
        for (int i = 0; i < engine->step_count; i++) {
            if (engine->steps[i].stream == stream) bytes = tc_max(bytes, engine->steps[i].program.scratch_bytes);
        }
        engine->scratch_bytes += bytes;
        TC_TRY(tc_capture_memory(&engine->capture, bytes, false, &engine->scratch[stream], err));
    }
    return TIERCEL_OK;
}

tc_status tc_step_launch(tc_engine *engine, const tc_step *step, tc_error *err) {
    TC_TRY_IN(step->program.launch(engine->device, step->program.args, engine->scratch[step->stream], err), err,
              "node '%s' (%s)", step->node->name, step->node->op->name);
    return tc_overflow_watch(engine, step->node, err);
}

tc_status tc_signal_new(tc_engine *engine, bool timed, void **event, tc_error *err) {
    TC_TRY(tc_capture_event(&engine->capture, timed, event, err));
    return engine->queue->signal(engine->device, *event, timed, err);
}

/* Makes the stream in use wait for the last step of each `forked` stream that `step` follows. NULL follows all. */
static tc_status await_streams(tc_engine *engine, const tc_span *span, const tc_step *step, unsigned forked,
                               tc_error *err) {
    unsigned settled = ~forked | 1U << (step ? step->stream : 0);
    for (int i = (int)(step ? step - span->steps : span->count) - 1; i >= 0 && ~settled; i--) {
        const tc_step *earlier = &span->steps[i];
        if (settled >> earlier->stream & 1 || (step && !must_follow(engine, step, earlier))) continue;
        settled |= 1U << earlier->stream;
        TC_TRY(engine->queue->await(engine->device, earlier->done, err));
    }
    return TIERCEL_OK;
}

static tc_status record_span(tc_engine *engine, tc_span *span, tc_error *err) {
    void *fork;
    TC_TRY(tc_signal_new(engine, false, &fork, err));
    unsigned forked = 1;
    for (tc_step *step = span->steps; step < span->steps + span->count; step++) {
        engine->queue->use_stream(engine->device, step->stream);
        if (!(forked >> step->stream & 1)) TC_TRY(engine->queue->await(engine->device, fork, err));
        forked |= 1U << step->stream;
        TC_TRY(await_streams(engine, span, step, forked, err));
        TC_TRY(tc_step_launch(engine, step, err));
        TC_TRY(tc_signal_new(engine, false, &step->done, err));
    }
    engine->queue->use_stream(engine->device, 0);
    TC_TRY(await_streams(engine, span, NULL, forked, err));
    return tc_signal_new(engine, true, &span->end, err);
}

static tc_status record_spans(tc_engine *engine, const tc_trace *trace, tc_error *err) {
    TC_TRY(tc_signal_new(engine, true, &trace->spans[0].start, err));
    for (int i = 0; i < trace->span_count; i++) {
        if (i) trace->spans[i].start = trace->spans[i - 1].end;
        TC_TRY(record_span(engine, &trace->spans[i], err));
    }
    return TIERCEL_OK;
}

tc_status tc_trace_record(tc_engine *engine, const tc_trace *trace, tc_enqueue_fn *enqueue, void **recording,
                          tc_error *err) {
    TC_TRY(engine->queue->begin_trace(engine->device, err));
    const tc_status recorded = enqueue(engine, trace, err);
    void *made;
    tc_error later; /* The first failure is the one to report. */
    tc_status ended = engine->queue->end_trace(engine->device, &made, recorded ? &later : err);
    if (!ended) ended = tc_capture_hold(&engine->capture, TC_HOLD_TRACE, made, recorded ? &later : err);
    if (!recorded && !ended) *recording = made;
    return recorded ? recorded : ended;
}

tc_status tc_traces_capture(tc_engine *engine, tc_error *err) {
    TC_TRY(compile_nodes(engine, err));
    TC_TRY(cut_spans(engine, err));
    for (const tc_trace *trace = engine->traces; trace < engine->traces + TC_STAGES; trace++) {
        for (int i = 0; i < trace->span_count; i++) choose_streams(engine, &trace->spans[i]);
    }
    TC_TRY(allocate_scratch(engine, err));
    for (tc_trace *trace = engine->traces; engine->queue && trace < engine->traces + TC_STAGES; trace++) {
        if (trace->span_count) TC_TRY(tc_trace_record(engine, trace, record_spans, &trace->recording, err));
    }
    return TIERCEL_OK;
}
