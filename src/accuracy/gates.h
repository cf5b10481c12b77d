/* Gates: bounds on how far a recording may lie from its reference, and the verdict that they give. */
#pragma once

#include "accuracy/measures.h"
#include "accuracy/recording.h"

typedef struct {
    const char *name;
    const char *output; /* of a record */
    const tc_measure *measure;
    double bound; /* which itself passes; NaN turns the gate off */
} tc_gate;

typedef struct {
    tc_gate *at;
    int count;
} tc_gates;

tc_status tc_gates_find(tc_gates gates, const char *name, tc_gate **gate, tc_error *err);

/* Reads text such as "depth=0.995,lane=off". */
tc_status tc_gates_adjust(tc_gates gates, const char *text, tc_error *err);

/* Refuses a bound that nothing could meet, or that everything would. */
tc_status tc_gate_set_bound(tc_gate *gate, double bound, tc_error *err);

typedef enum { TC_GATE_PASSED, TC_GATE_FAILED, TC_GATE_EMPTY, TC_GATE_OFF, TC_GATE_STATES } tc_gate_state;

typedef struct {
    const tc_gate *gate;
    tc_gate_state state;
    double value;
    int frames;      /* that had something to compare */
    int worst_frame; /* of those */
} tc_gate_finding;

typedef struct {
    tc_gate_finding *findings; /* parallels the gates; none after a fault */
    int count;
    int tally[TC_GATE_STATES];
    const char *fault; /* the recording's */
    int failing_frame; /* of the fault, or the first failed gate's worst; else -1 */
} tc_verdict;

/* Judges the frames of `got` from `first_frame` on. The verdict lies in `arena`, and borrows the gates. */
tc_status tc_judge(tc_gates gates, const tc_recording *reference, const tc_recording *got, int first_frame,
                   tc_arena *arena, tc_verdict *verdict, tc_error *err);

/* Where no gate had anything to compare, nothing has passed. */
static inline bool tc_verdict_passes(const tc_verdict *verdict) {
    return verdict->failing_frame < 0 && verdict->tally[TC_GATE_PASSED];
}

const char *tc_gate_state_name(tc_gate_state state);

/* {"passed", "gates": [...]}, and "fault" if there was one. */
json_t *tc_verdict_json(const tc_verdict *verdict, const char *const *frame_names);

json_t *tc_figure_json(double figure); /* null unless it is finite */
