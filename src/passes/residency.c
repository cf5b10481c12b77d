/* A buffer starts as hot as its uses are frequent. That can leave a long chain of layers in slow memory for the sake of
 * one neighbour, so each large buffer is then tried first and last, and stays where the whole takes least time. */
#include "passes/residency.h"

#include <math.h>

#include "base/numbers.h"
#include "graph/cost.h"

/* A trial packs every buffer again, in time that grows with the square of their count. */
static const double most_steps = 2e8;

/* A buffer that takes less than this share of the fast memory is not worth a trial. */
static const double least_share = 1.0 / 32;

enum { ROUNDS = 3 };

typedef struct {
    const tc_graph *graph;
    const tc_target *target;
    const tc_plan *plan;
    tc_buffer *const *homes;
} search;

static double slow_bytes(const search *s, const tc_value *value) {
    if (!value || tc_is_constant(value)) return 0;
    const tc_buffer *home = s->homes[value->id];
    const double bytes = (double)tc_stored_bytes(value);
    if (!home || home->offset >= s->target->fast_bytes) return bytes;
    return bytes * fmax(1 - (double)(s->target->fast_bytes - home->offset) / (double)home->bytes, 0);
}

/* In the time of one slow byte. A node's arithmetic hides most of any shorter traffic. */
static double run_time(const search *s) {
    double sum = 0;
    for (int n = 0; n < s->graph->nodes.count; n++) {
        const tc_node *node = s->graph->nodes.at[n];
        double bytes = 0;
        if (s->plan->elided[n]) continue;
        for (int i = 0; i < node->input_count; i++) bytes += slow_bytes(s, node->inputs[i]);
        for (int i = 0; i < node->output_count; i++) bytes += slow_bytes(s, node->outputs[i]);
        const double arithmetic = tc_node_cost(node).flop / s->target->flop_per_slow_byte;
        sum += fmax(bytes, arithmetic) + 0.1 * fmin(bytes, arithmetic);
    }
    return sum;
}

size_t tc_pack_for_residency(const tc_graph *graph, const tc_target *target, const tc_plan *plan,
                             tc_buffer *const *homes, tc_buffer **buffers, int count) {
    const search s = {graph, target, plan, homes};
    for (int i = 0; i < count; i++)
        buffers[i]->heat = (double)buffers[i]->uses / (buffers[i]->last - buffers[i]->first + 1);
    const size_t total = tc_pack_buffers(&plan->order, buffers, count);
    if (total <= target->fast_bytes) return total;

    double least = run_time(&s), trials = most_steps / count / count, extreme = 1e3;
    for (int round = 0; round < ROUNDS; round++) {
        for (int id = 0; id < graph->values.count && trials >= 1; id++) {
            tc_buffer *b = homes[id];
            if (!b || b->id != id || (double)b->bytes < least_share * (double)target->fast_bytes) continue;
            extreme++; /* so that a later trial goes beyond all earlier ones */
            const double heats[] = {extreme, 1 / extreme};
            for (int i = 0; i < TC_COUNT(heats); i++, trials--) {
                const double before = b->heat;
                b->heat = heats[i];
                tc_pack_buffers(&plan->order, buffers, count);
                const double time = run_time(&s);
                if (time >= least) b->heat = before;
                least = fmin(least, time);
            }
        }
    }
    return tc_pack_buffers(&plan->order, buffers, count);
}
