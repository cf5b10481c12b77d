/* A call's programs, each held against the least time that the device's limits allow it. */
#include <stdlib.h>

#include "graph/cost.h"
#include "models/profile_parts.h"

enum { SINKS = 10 };

typedef struct {
    int launches;
    double ms, flop, bytes;
    double limit_ms, excess_ms; /* A program that beats its limit does not make up for one that does not. */
} work;

typedef struct {
    tc_program_facts facts;
    tc_cost cost;
    bool compute_bound;
    work work;
    json_t *runs; /* NULL if it did not run */
} program;

typedef struct {
    const tc_graph *graph;
    program *programs;
    int count;
    work classes[TC_CLASSES], regions[TC_MAX_REGIONS], all, on_host;
    double gaps_ms;
} tally;

static void add_to(work *sum, const work *part) {
    sum->launches += part->launches;
    sum->ms += part->ms;
    sum->flop += part->flop;
    sum->bytes += part->bytes;
    sum->limit_ms += part->limit_ms;
    sum->excess_ms += part->excess_ms;
}

static bool count_run(tally *t, const tc_runtime *runtime, const tc_program_run *run, double origin_ms) {
    program *p = &t->programs[run->program];
    if (!p->runs) {
        const tc_program_facts facts = tc_engine_program(runtime->engine, run->program);
        *p = (program){facts, tc_node_cost(facts.node), .runs = json_array()};
    }
    const double compute_ms = p->facts.flop / runtime->limits.flop_per_ms[tc_arithmetic_of(p->facts.node)];
    const double memory_ms = p->cost.bytes / runtime->limits.bytes_per_ms, limit_ms = fmax(compute_ms, memory_ms);
    const work done = {run->launches, run->ms, p->facts.flop, p->cost.bytes, limit_ms, fmax(run->ms - limit_ms, 0)};
    p->compute_bound = compute_ms > memory_ms;
    add_to(&p->work, &done);
    add_to(&t->classes[p->cost.op_class], &done);
    add_to(&t->regions[p->facts.node->region], &done);
    add_to(&t->all, &done);
    if (p->facts.on_host) add_to(&t->on_host, &done);
    t->gaps_ms += run->gap_ms;
    p->runs = tc_json_append(p->runs, json_pack("[o, o]", tc_json_ms(run->start_ms - origin_ms), tc_json_ms(run->ms)));
    return p->runs;
}

static json_t *share_json(double part, double whole) { return tc_json_float(whole > 0 ? (float)(part / whole) : 0); }

static json_t *work_json(const char *name, const work *w) {
    return json_pack("{s:o, s:i, s:o, s:I, s:I, s:o, s:o, s:o}", "name", tc_json_text(name), "launches", w->launches,
                     "ms", tc_json_ms(w->ms), "flop", (json_int_t)w->flop, "bytes", (json_int_t)w->bytes, "limit_ms",
                     tc_json_ms(w->limit_ms), "share_of_limit", share_json(w->limit_ms, w->ms), "excess_ms",
                     tc_json_ms(w->excess_ms));
}

static json_t *shapes_json(tc_value *const *values, int count) {
    json_t *list = json_array();
    for (int i = 0; i < count; i++) {
        if (values[i]) list = tc_json_append(list, tc_json_integers(values[i]->shape.dim, values[i]->shape.rank));
    }
    return list;
}

json_t *tc_profile_node_json(const tc_graph *graph, const tc_program_facts *facts) {
    const tc_node *node = facts->node;
    return json_pack("{s:s, s:s, s:s, s:s, s:o, s:o}", "op", node->op->name, "kernel", facts->kernel, "region",
                     graph->regions[node->region], "precision", tc_precision_name(tc_arithmetic_of(node)), "inputs",
                     shapes_json(node->inputs, node->input_count), "outputs",
                     shapes_json(node->outputs, node->output_count));
}

static json_t *program_json(const tally *t, const program *p) {
    const tc_node *node = p->facts.node;
    json_t *facts = json_pack("{s:s, s:s, s:s, s:O}", "class", tc_op_class_name(p->cost.op_class), "phase",
                              tc_name_phase(TC_PHASE_STAGE + node->rates).text, "bound",
                              p->compute_bound ? "compute" : "bandwidth", "runs", p->runs);
    return tc_json_merge(tc_json_merge(work_json(node->name, &p->work), tc_profile_node_json(t->graph, &p->facts)),
                         facts);
}

static json_t *append_sum(json_t *list, const char *name, const work *w) {
    return w->launches || w->ms > 0 ? tc_json_append(list, work_json(name, w)) : list;
}

static json_t *sums_json(const tally *t) {
    json_t *classes = json_array(), *regions = json_array();
    for (int i = 0; i < TC_CLASSES; i++) classes = append_sum(classes, tc_op_class_name(i), &t->classes[i]);
    for (int i = 0; i < t->graph->region_count; i++)
        regions = append_sum(regions, t->graph->regions[i], &t->regions[i]);
    return json_pack("{s:o, s:o, s:o, s:o, s:o}", "programs_ms", tc_json_ms(t->all.ms), "gaps_ms",
                     tc_json_ms(t->gaps_ms), "movement_share", share_json(t->classes[TC_CLASS_MOVEMENT].ms, t->all.ms),
                     "classes", classes, "regions", regions);
}

static json_t *fallbacks_json(const tally *t) {
    json_t *names = json_array();
    for (const program *p = t->programs; p < t->programs + t->count; p++) {
        if (p->facts.on_host) names = tc_json_append(names, tc_json_text(p->facts.node->name));
    }
    return json_pack("{s:i, s:o, s:o}", "host_fallbacks", t->on_host.launches, "host_fallback_ms",
                     tc_json_ms(t->on_host.ms), "host_fallback_nodes", names);
}

static int by_excess(const void *a, const void *b) {
    const double x = ((const program *)a)->work.excess_ms, y = ((const program *)b)->work.excess_ms;
    return (x < y) - (x > y);
}

/* Leaves the programs in the order of the sinks. */
static json_t *lists_json(tally *t) {
    json_t *all = json_array(), *sinks = json_array();
    for (const program *p = t->programs; p < t->programs + t->count; p++) {
        if (p->runs) all = tc_json_append(all, program_json(t, p));
    }
    qsort(t->programs, t->count, sizeof *t->programs, by_excess);
    for (int i = 0; i < t->count && i < SINKS && t->programs[i].work.excess_ms > 0; i++)
        sinks = tc_json_append(sinks, program_json(t, &t->programs[i]));
    return json_pack("{s:o, s:o}", "sinks", sinks, "programs", all);
}

json_t *tc_profile_programs_json(const tc_runtime *runtime, const tc_timeline *timeline, double origin_ms) {
    const int count = tc_engine_describe(runtime->engine).program_count;
    tally t = {tc_engine_graph(runtime->engine), tc_alloc(count, sizeof(program)), count};
    if (!t.programs) return NULL;
    bool counted = true;
    for (int i = 0; counted && i < timeline->runs.count; i++)
        counted = count_run(&t, runtime, &timeline->runs.at[i], origin_ms);
    json_t *members = counted ? tc_json_merge(fallbacks_json(&t), sums_json(&t)) : NULL;
    if (members) members = tc_json_merge(members, lists_json(&t));
    for (int i = 0; i < count; i++) json_decref(t.programs[i].runs);
    tc_free(t.programs);
    return members;
}
