/* A trace's commands are written to the chip once, and the Tensix cores then run through them while the host only
 * waits. Work for the host cuts that into several runs. Every call is done when it returns, so events only keep times.
 */
#include "base/clock.h"
#include "devices/blackhole/device.h"

/* An entry holds work, or else an event. */
typedef struct {
    const tc_bh_work *work;
    double *event;
} entry;

typedef struct tc_bh_trace {
    tc_arena arena;
    TC_LIST(entry) entries;
    int work_count;
    void *commands; /* on the chip: one for each work, in their order */
} trace;

static tc_status append(trace *t, entry next, tc_error *err) {
    entry *room = tc_arena_grow(&t->arena, t->entries.at, t->entries.count, &t->entries.capacity, sizeof *room);
    if (!room) return tc_out_of_memory(err);
    t->entries.at = room;
    room[t->entries.count++] = next;
    t->work_count += next.work != NULL;
    return TIERCEL_OK;
}

tc_status tc_bh_launch(tc_device *device, const void *args, void *scratch, tc_error *err) {
    (void)scratch;
    for (const tc_bh_work *work = args; work; work = work->next)
        TC_TRY(append(((tc_blackhole *)device)->recording, (entry){work}, err));
    return TIERCEL_OK;
}

void tc_bh_trace_free(tc_blackhole *device, trace *t) {
    if (t->commands) tc_bh_space_give(&device->space, t->commands);
    tc_arena_release(&t->arena);
    tc_free(t);
}

static tc_status begin_trace(tc_device *device, tc_error *err) {
    tc_blackhole *b = (tc_blackhole *)device;
    tc_free(b->workshop);
    b->workshop = NULL;
    b->recording = tc_alloc(1, sizeof(trace));
    return b->recording ? TIERCEL_OK : tc_out_of_memory(err);
}

static tc_status load_commands(tc_blackhole *b, trace *t, tc_error *err) {
    tc_bh_command *commands = TC_NEW(&t->arena, tc_bh_command, t->work_count), *next = commands;
    if (!commands) return tc_out_of_memory(err);
    for (const entry *e = t->entries.at; e < t->entries.at + t->entries.count; e++) {
        if (e->work) *next++ = e->work->command;
    }
    const size_t bytes = t->work_count * sizeof *commands;
    TC_TRY(tc_bh_space_take(&b->space, TC_BH_LASTING, bytes, &t->commands, err));
    return tc_bh_write(&b->chip, tc_bh_offset(&b->space, t->commands), commands, bytes, err);
}

static tc_status end_trace(tc_device *device, void **made, tc_error *err) {
    tc_blackhole *b = (tc_blackhole *)device;
    trace *t = b->recording;
    b->recording = NULL;
    const tc_status status = load_commands(b, t, err);
    if (status) tc_bh_trace_free(b, t);
    *made = status ? NULL : t;
    return status;
}

static tc_status count_recorded(tc_device *device, int *nodes, tc_error *err) {
    (void)err;
    *nodes = ((tc_blackhole *)device)->recording->work_count;
    return TIERCEL_OK;
}

static tc_status blame(const entry *first, const entry *end, uint32_t culprit, tc_error *err) {
    for (const entry *e = first; e < end; e++) {
        if (e->work && !culprit--) tc_error_prefix(err, "node '%s' (%s)", e->work->node->name, e->work->node->op->name);
    }
    return err->status;
}

/* The run's time is shared out by the chip's own clock. That wraps after three seconds, so it is read step by step. */
static void time_events(const entry *first, const entry *end, const uint32_t *clocks, uint32_t count, double start_ms) {
    const double ms = tc_now_ms() - start_ms;
    double all = 0, so_far = 0;
    for (uint32_t i = 0; i < count; i++) all += clocks[i + 1] - clocks[i];
    for (const entry *e = first; e < end; e++) {
        if (e->work) so_far += clocks[1] - clocks[0], clocks++;
        if (e->event) *e->event = start_ms + (all > 0 ? ms * so_far / all : 0);
    }
}

static tc_status take_outcomes(const entry *first, const entry *end, const uint8_t *outcomes, tc_error *err) {
    for (const entry *e = first; e < end; e++) {
        const uint8_t outcome = e->work ? *outcomes++ : 0;
        if (outcome == TC_BH_OVERFLOWED) *e->work->overflow = 1;
        if (outcome != TC_BH_REFUSED) continue;
        tc_error_set(err, TIERCEL_BAD_INPUT, "an index is out of range");
        return blame(e, end, 0, err);
    }
    return TIERCEL_OK;
}

/* Runs the entries from `*next` on, up to any work for the host. */
static tc_status run_on_chip(tc_blackhole *b, const entry **next, const entry *end, tc_bh_order *order, tc_error *err) {
    const entry *first = *next;
    for (order->count = 0; *next < end && order->count < TC_BH_MOST_COMMANDS; ++*next) {
        if ((*next)->work && (*next)->work->on_host) break;
        order->count += (*next)->work != NULL;
    }
    tc_bh_report report = {.culprit = UINT32_MAX};
    const double start_ms = tc_now_ms();
    if (order->count && tc_bh_run(&b->chip, *order, &report, err)) return blame(first, *next, report.culprit, err);
    time_events(first, *next, report.clocks, order->count, start_ms);
    order->commands += order->count * sizeof(tc_bh_command);
    return take_outcomes(first, *next, report.outcomes, err);
}

static tc_status replay(tc_device *device, void *recording, tc_error *err) {
    tc_blackhole *b = (tc_blackhole *)device;
    const trace *t = recording;
    tc_bh_order order = {tc_bh_offset(&b->space, t->commands)};
    for (const entry *next = t->entries.at, *end = next + t->entries.count; next < end;) {
        if (!next->work || !next->work->on_host) {
            TC_TRY(run_on_chip(b, &next, end, &order, err));
            continue;
        }
        if (next->work->on_host(b, next->work, err)) return blame(next, next + 1, 0, err);
        order.commands += sizeof(tc_bh_command);
        next++;
    }
    return TIERCEL_OK;
}

static tc_status alloc_host(tc_device *device, size_t bytes, void **memory, tc_error *err) {
    (void)device;
    *memory = tc_alloc(1, bytes);
    return *memory ? TIERCEL_OK : tc_out_of_memory(err);
}

static tc_status new_event(tc_device *device, bool timed, void **event, tc_error *err) {
    (void)timed;
    return alloc_host(device, sizeof(double), event, err);
}

static tc_status signal_event(tc_device *device, void *event, bool timed, tc_error *err) {
    trace *t = ((tc_blackhole *)device)->recording;
    if (t) return timed ? append(t, (entry){.event = event}, err) : TIERCEL_OK;
    *(double *)event = tc_now_ms();
    return TIERCEL_OK;
}

static tc_status elapsed(tc_device *device, void *from, void *to, double *ms, tc_error *err) {
    (void)device, (void)err;
    *ms = *(double *)to - *(double *)from;
    return TIERCEL_OK;
}

static tc_status sample_image(tc_device *device, const tc_image_sampling *sampling, tc_error *err) {
    (void)device, (void)sampling;
    return tc_fail(err, TIERCEL_UNSUPPORTED, "a Blackhole needs it in the host's memory");
}

static void use_stream(tc_device *device, int stream) { (void)device, (void)stream; }

static tc_status wait_for_all(tc_device *device, tc_error *err) {
    (void)device, (void)err;
    return TIERCEL_OK;
}

static tc_status await_event(tc_device *device, void *event, tc_error *err) {
    (void)event;
    return wait_for_all(device, err);
}

const tc_queue_ops tc_bh_queue = {alloc_host,  use_stream, new_event,      signal_event, await_event,  elapsed,
                                  begin_trace, end_trace,  count_recorded, replay,       sample_image, wait_for_all};
