#include "accuracy/gates.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/sorting.h"
#include "base/text.h"

/* ---- Bounds */

tc_status tc_gates_find(tc_gates gates, const char *name, tc_gate **gate, tc_error *err) {
    const char **names = tc_alloc(gates.count + 1, sizeof *names);
    if (!names) return tc_out_of_memory(err);
    for (int i = 0; i < gates.count; i++) names[i] = gates.at[i].name;
    const int found = tc_find_name(name, names, gates.count);
    const tc_status status = found < 0 ? tc_unknown_name(err, "gate", name, names, gates.count) : TIERCEL_OK;
    tc_free(names);
    if (found >= 0) *gate = &gates.at[found];
    return status;
}

tc_status tc_gate_set_bound(tc_gate *gate, double bound, tc_error *err) {
    const bool is_share = gate->measure->more_is_better;
    if (is_share ? !(bound > 0 && bound <= 1) : !(bound >= 0 && isfinite(bound))) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "gate '%s' takes a bound %s, not %g", gate->name,
                       is_share ? "above 0 and up to 1" : "that is finite and not negative", bound);
    }
    gate->bound = bound;
    return TIERCEL_OK;
}

tc_status tc_gates_adjust(tc_gates gates, const char *text, tc_error *err) {
    for (char item[512]; text && tc_next_item(&text, ',', item, sizeof item);) {
        char *equals = strrchr(item, '=');
        double bound = NAN;
        const bool off = equals && !strcmp(equals + 1, "off");
        if (!equals || (!off && !tc_parse_number(equals + 1, &bound)))
            return tc_fail(err, TIERCEL_BAD_INPUT, "expected NAME=BOUND or NAME=off, found '%s'", item);
        *equals = '\0';
        tc_gate *gate;
        TC_TRY(tc_gates_find(gates, item, &gate, err));
        if (!off) TC_TRY(tc_gate_set_bound(gate, bound, err));
        gate->bound = bound;
    }
    return TIERCEL_OK;
}

/* ---- Judging */

static tc_status check_comparable(const tc_gate *gate, const tc_tensor *reference, const tc_tensor *got,
                                  tc_error *err) {
    if (!got) return tc_fail(err, TIERCEL_BAD_INPUT, "the reference has '%s', and this run has not", gate->output);
    tc_shape shape = got->shape;
    if (gate->measure->of_lists) shape.dim[0] = reference->shape.dim[0];
    if (reference->dtype == got->dtype && tc_shape_equal(&reference->shape, &shape)) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_INPUT, "'%s' is %s %s, but in the reference %s %s", gate->output,
                   tc_dtype_name(got->dtype), tc_shape_text(&got->shape).text, tc_dtype_name(reference->dtype),
                   tc_shape_text(&reference->shape).text);
}

static bool is_worse(const tc_gate *gate, double figure, double than) {
    return gate->measure->more_is_better ? figure < than : figure > than;
}

static tc_status measure_frame(const tc_record *reference, const tc_record *got, int frame, tc_figures *figures,
                               tc_gate_finding *finding, tc_error *err) {
    const tc_gate *gate = finding->gate;
    const tc_tensor *wanted = tc_entries_find(&reference->outputs, gate->output);
    const tc_tensor *found = tc_entries_find(&got->outputs, gate->output);
    if (!wanted) return TIERCEL_OK;
    TC_TRY_IN(check_comparable(gate, wanted, found, err), err, "%s", got->name);
    const int first = figures->list.count;
    gate->measure->compare(wanted, found, figures);
    for (int i = first; i < figures->list.count; i++) {
        if (i && !is_worse(gate, figures->list.at[i], finding->value)) continue;
        finding->value = figures->list.at[i];
        finding->worst_frame = frame;
    }
    finding->frames += figures->list.count > first;
    return figures->lacked_memory ? tc_out_of_memory(err) : TIERCEL_OK;
}

static tc_status apply_gate(const tc_recording *reference, const tc_recording *got, int first_frame, tc_arena *scratch,
                            tc_gate_finding *finding, tc_error *err) {
    const tc_gate *gate = finding->gate;
    tc_figures figures = {scratch};
    for (int f = first_frame; f < got->frame_count; f++)
        TC_TRY(measure_frame(&reference->frames[f], &got->frames[f], f, &figures, finding, err));
    if (figures.list.count && gate->measure->by_median) finding->value = tc_median(figures.list.at, figures.list.count);
    finding->state = !figures.list.count                           ? TC_GATE_EMPTY
                     : is_worse(gate, finding->value, gate->bound) ? TC_GATE_FAILED
                                                                   : TC_GATE_PASSED;
    return TIERCEL_OK;
}

tc_status tc_judge(tc_gates gates, const tc_recording *reference, const tc_recording *got, int first_frame,
                   tc_arena *arena, tc_verdict *verdict, tc_error *err) {
    if (got->fault) {
        *verdict =
            (tc_verdict){.fault = tc_arena_format(arena, "%s", got->fault), .failing_frame = got->frame_count - 1};
        return verdict->fault ? TIERCEL_OK : tc_out_of_memory(err);
    }
    *verdict = (tc_verdict){TC_NEW(arena, tc_gate_finding, gates.count + 1), gates.count, .failing_frame = -1};
    if (!verdict->findings) return tc_out_of_memory(err);
    for (int i = 0; i < gates.count; i++) {
        tc_gate_finding *finding = &verdict->findings[i];
        *finding = (tc_gate_finding){&gates.at[i], TC_GATE_OFF};
        tc_arena scratch = {0};
        const tc_status status =
            isnan(gates.at[i].bound) ? TIERCEL_OK : apply_gate(reference, got, first_frame, &scratch, finding, err);
        tc_arena_release(&scratch);
        TC_TRY(status);
        verdict->tally[finding->state]++;
        if (finding->state == TC_GATE_FAILED && verdict->failing_frame < 0)
            verdict->failing_frame = finding->worst_frame;
    }
    return TIERCEL_OK;
}

/* ---- Reporting */

const char *tc_gate_state_name(tc_gate_state state) {
    static const char *const names[TC_GATE_STATES] = {"passed", "failed", "nothing to compare", "off"};
    return names[state];
}

json_t *tc_figure_json(double figure) { return isfinite((float)figure) ? tc_json_float((float)figure) : json_null(); }

static json_t *finding_json(const tc_gate_finding *finding, const char *const *frame_names) {
    const tc_gate *gate = finding->gate;
    return json_pack(
        "{s:o, s:s, s:o, s:o, s:i, s:o}", "name", tc_json_text(gate->name), "result",
        tc_gate_state_name(finding->state), "value", tc_figure_json(finding->frames ? finding->value : NAN),
        gate->measure->more_is_better ? "at_least" : "at_most", tc_figure_json(gate->bound), "frames", finding->frames,
        "worst_frame", tc_json_text(finding->frames ? frame_names[finding->worst_frame] : NULL));
}

json_t *tc_verdict_json(const tc_verdict *verdict, const char *const *frame_names) {
    json_t *gates = json_array();
    for (int i = 0; i < verdict->count; i++)
        gates = tc_json_append(gates, finding_json(&verdict->findings[i], frame_names));
    return json_pack("{s:b, s:o, s:o*}", "passed", tc_verdict_passes(verdict), "gates", gates, "fault",
                     verdict->fault ? tc_json_text(verdict->fault) : NULL);
}
