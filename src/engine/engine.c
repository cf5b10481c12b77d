/* An engine's life, and the course of one run. */
#include <limits.h>

#include "base/clock.h"
#include "engine/internal.h"
#include "graph/cost.h"
#include "passes/passes.h"

#define EVERY_STAGE (~0U)
_Static_assert(TC_STAGES == sizeof(unsigned) * CHAR_BIT, "a set of stages is one word");

static tc_status make_slots(tc_engine *engine, tc_rate rate, int count, tc_error *err) {
    void *memory;
    TC_TRY(tc_capture_memory(&engine->capture, count * engine->capture.plan.bytes[rate], true, &memory, err));
    engine->slots[rate] = (tc_slots){memory, TC_NEW(&engine->graph->arena, bool, count), count};
    return engine->slots[rate].filled ? TIERCEL_OK : tc_out_of_memory(err);
}

static tc_status build(tc_engine *engine, const tc_engine_options *options, tc_error *err) {
    TC_TRY(tc_run_passes(engine->graph, &engine->device->target, err));
    TC_TRY(tc_capture_begin(&engine->capture, engine->graph, engine->device, err));
    engine->findings = options->findings;
    engine->capture.keeps_wrong = options->findings;
    TC_TRY(tc_traces_capture(engine, err));
    TC_TRY(tc_ports_bind(engine, options->ahead_input, err));
    TC_TRY(make_slots(engine, TC_RATE_RIG, options->rig_slots, err));
    TC_TRY(make_slots(engine, TC_RATE_PROMPT, options->prompt_slots, err));
    if (engine->queue) {
        for (int i = 0; i < TC_MARKS; i++)
            TC_TRY(tc_capture_event(&engine->capture, true, &engine->marks[i].event, err));
        TC_TRY(engine->queue->wait(engine->device, err));
    }
    if (engine->findings) return tc_findings_begin(engine, err); /* The references will need the constants. */
    tc_graph_drop_constants(engine->graph);
    tc_capture_fault_in(&engine->capture);
    return TIERCEL_OK;
}

tc_status tc_engine_create(tc_graph *graph, tc_device *device, const tc_engine_options *options, tc_engine **out,
                           tc_error *err) {
    *out = NULL;
    tc_engine *engine = tc_alloc(1, sizeof *engine);
    if (!engine) {
        tc_graph_free(graph);
        return tc_out_of_memory(err);
    }
    *engine = (tc_engine){.graph = graph, .device = device, .queue = device->ops->queue, .stale = EVERY_STAGE};
    const tc_status status = build(engine, options, err);
    if (status == TIERCEL_OK) {
        *out = engine;
    } else {
        tc_engine_free(engine);
    }
    return status;
}

void tc_engine_drain(tc_engine *engine) {
    tc_error ignored;
    if (engine->queue) engine->queue->wait(engine->device, &ignored);
}

void tc_engine_free(tc_engine *engine) {
    if (!engine) return;
    tc_engine_drain(engine);
    tc_capture_release(&engine->capture);
    tc_graph_free(engine->graph);
    tc_free(engine);
}

const tc_graph *tc_engine_graph(const tc_engine *engine) { return engine->graph; }

static tc_status mark(tc_engine *engine, int which, tc_error *err) {
    engine->marks[which].host_ms = tc_now_ms();
    return engine->queue ? engine->queue->signal(engine->device, engine->marks[which].event, true, err) : TIERCEL_OK;
}

static tc_status since_mark_before(const tc_engine *engine, int which, double *ms, tc_error *err) {
    const tc_mark *from = &engine->marks[which - 1], *to = &engine->marks[which];
    *ms = to->host_ms - from->host_ms;
    return engine->queue ? engine->queue->elapsed(engine->device, from->event, to->event, ms, err) : TIERCEL_OK;
}

static tc_status enqueue(tc_engine *engine, tc_error *err) {
    TC_TRY(mark(engine, TC_MARK_START, err));
    TC_TRY(tc_ports_upload(engine, err));
    TC_TRY(mark(engine, TC_MARK_UPLOADED, err));
    for (unsigned rates = 0; rates < TC_STAGES; rates++) {
        if (engine->due >> rates & 1) TC_TRY(tc_trace_replay(engine, rates, err));
    }
    TC_TRY(mark(engine, TC_MARK_COMPUTED, err));
    TC_TRY(tc_ports_download(engine, err));
    return mark(engine, TC_MARK_DOWNLOADED, err);
}

static tc_status settle(tc_engine *engine, tc_status status) {
    if (status == TIERCEL_OK) return status;
    tc_engine_drain(engine);
    if (status == TIERCEL_BAD_INPUT) return status;
    engine->faults++;
    engine->stale = EVERY_STAGE;
    for (const tc_slots *slots = engine->slots; slots < engine->slots + TC_STAGES; slots++) {
        for (int i = 0; i < slots->count; i++) slots->filled[i] = false;
    }
    return status;
}

static const unsigned without_choice = TC_RATE_ALL & ~(TC_RATE_CHOICE | TC_RATE_DEFERRED);

static tc_status start(tc_engine *engine, unsigned rates, tc_error *err) {
    tc_engine_host_phase(engine, TC_NO_PHASE);
    engine->due = engine->stale & ~tc_stages_with(~rates);
    engine->times = (tc_engine_times){0};
    tc_overflow_clear(engine);
    return settle(engine, enqueue(engine, err));
}

tc_status tc_engine_start(tc_engine *engine, tc_error *err) {
    engine->stale |= tc_stages_with(TC_RATE_FRAME);
    return start(engine, without_choice, err);
}

static tc_status await_times(tc_engine *engine, tc_error *err) {
    if (engine->queue) TC_TRY(engine->queue->wait(engine->device, err));
    TC_TRY(since_mark_before(engine, TC_MARK_UPLOADED, &engine->times.upload_ms, err));
    TC_TRY(since_mark_before(engine, TC_MARK_COMPUTED, &engine->times.device_ms, err));
    TC_TRY(since_mark_before(engine, TC_MARK_DOWNLOADED, &engine->times.download_ms, err));
    for (unsigned rates = 0; rates < TC_STAGES; rates++) {
        if (engine->due >> rates & 1) TC_TRY(tc_trace_account(engine, rates, err));
    }
    return TIERCEL_OK;
}

tc_status tc_engine_finish(tc_engine *engine, tc_error *err) {
    TC_TRY(settle(engine, await_times(engine, err)));
    tc_engine_host_phase(engine, TC_PHASE_POSTPROCESS);
    TC_TRY(tc_overflow_check(engine, err));
    TC_TRY(tc_ports_check(engine, err));
    engine->stale &= ~engine->due;
    return TIERCEL_OK;
}

tc_status tc_engine_run(tc_engine *engine, tc_error *err) {
    TC_TRY(tc_engine_start(engine, err));
    return tc_engine_finish(engine, err);
}

tc_status tc_engine_update(tc_engine *engine, bool with_choice, tc_error *err) {
    return tc_engine_update_only(engine, with_choice ? TC_RATE_ALL : without_choice, err);
}

tc_status tc_engine_update_only(tc_engine *engine, unsigned rates, tc_error *err) {
    TC_TRY(start(engine, rates, err));
    return tc_engine_finish(engine, err);
}

static tc_status find_slot(const tc_engine *engine, tc_rate rate, int slot, char **memory, tc_error *err) {
    if (slot < 0 || slot >= engine->slots[rate].count)
        return tc_fail(err, TIERCEL_BAD_INPUT, "there is no slot %d", slot);
    *memory = engine->slots[rate].memory + slot * engine->capture.plan.bytes[rate];
    return TIERCEL_OK;
}

tc_status tc_engine_save(tc_engine *engine, tc_rate rate, int slot, tc_error *err) {
    char *memory;
    TC_TRY(find_slot(engine, rate, slot, &memory, err));
    if (engine->stale >> rate & 1) return tc_fail(err, TIERCEL_BAD_INPUT, "a stage must run before it can be saved");
    engine->slots[rate].filled[slot] = true;
    return tc_engine_copy(engine, TC_PHASE_DEVICE_COPY, rate == TC_RATE_RIG ? "save rig" : "save prompt", memory,
                          engine->capture.segments[rate], engine->capture.plan.bytes[rate], err);
}

tc_status tc_engine_restore(tc_engine *engine, tc_rate rate, int slot, tc_error *err) {
    char *memory;
    TC_TRY(find_slot(engine, rate, slot, &memory, err));
    if (!engine->slots[rate].filled[slot]) return tc_fail(err, TIERCEL_BAD_INPUT, "nothing was saved in slot %d", slot);
    engine->stale = (engine->stale | tc_stages_with(rate)) & ~(1U << rate);
    for (int i = 0; i < engine->graph->inputs.count; i++)
        engine->inputs[i].pending &= engine->graph->inputs.at[i].value->rates != rate;
    return tc_engine_copy(engine, TC_PHASE_DEVICE_COPY, rate == TC_RATE_RIG ? "restore rig" : "restore prompt",
                          engine->capture.segments[rate], memory, engine->capture.plan.bytes[rate], err);
}

bool tc_engine_has_saved(const tc_engine *engine, tc_rate rate, int slot) { return engine->slots[rate].filled[slot]; }

int tc_engine_faults(const tc_engine *engine) { return engine->faults; }

tc_status tc_engine_reserve(tc_engine *engine, size_t bytes, void **memory, tc_error *err) {
    return tc_capture_memory(&engine->capture, bytes, false, memory, err);
}

const tc_engine_times *tc_engine_last_run(const tc_engine *engine) { return &engine->times; }

tc_engine_facts tc_engine_describe(const tc_engine *engine) {
    const size_t *bytes = engine->capture.plan.bytes;
    tc_engine_facts facts = {engine->step_count, engine->capture.weight_bytes, engine->scratch_bytes,
                             bytes[TC_SEGMENT_STATE]};
    for (int segment = 0; segment <= TC_SEGMENT_TRANSIENT; segment++) facts.activation_bytes += bytes[segment];
    return facts;
}

tc_program_facts tc_engine_program(const tc_engine *engine, int index) {
    const tc_step *step = &engine->steps[index];
    const double flop = step->program.flop > 0 ? step->program.flop : tc_node_cost(step->node).flop;
    return (tc_program_facts){step->node, step->program.kernel,  step->stream,
                              flop,       step->program.on_host, step->program.placement};
}
