/* The memory plan of every graph of the suite, played through byte by byte: nothing is overwritten while it is needed,
 * in any order that a device with several streams may take, nor when the frame's stages run again. */
#include "base/numbers.h"
#include "graph/maps.h"
#include "passes/passes.h"
#include "passes/plan.h"
#include "support/suite.h"
#include "support/suite_parts.h"

typedef struct {
    const tc_graph *graph;
    const tc_plan *plan;
    tc_arena *arena;
    uint32_t *memory[TC_SEGMENTS]; /* for each byte, the number of the write that it holds */
    uint32_t **written;            /* by value id: those numbers for its elements, once it was complete */
    uint32_t writes;
    int clashes;
} playing;

static bool is_placed(const playing *p, const tc_value *value) {
    return value && !tc_is_constant(value) && p->plan->places[value->id].segment != TC_NO_SEGMENT;
}

static size_t size_of(const tc_value *value) { return tc_dtype_size(tc_stored_dtype(value)); }

static uint32_t *element(const playing *p, const tc_value *value, int64_t index) {
    const tc_place *place = &p->plan->places[value->id];
    size_t offset = place->offset;
    for (int axis = value->shape.rank - 1; axis >= 0; index /= value->shape.dim[axis--]) {
        offset += index % value->shape.dim[axis] * place->stride[axis] * size_of(value);
    }
    check(offset + size_of(value) <= p->plan->bytes[place->segment], "'%s' lies past its segment", value->name);
    return p->memory[place->segment] + offset;
}

static void check_whole(playing *p, const tc_value *value) {
    for (int64_t i = 0; is_placed(p, value) && i < tc_shape_count(&value->shape); i++) {
        const uint32_t *bytes = element(p, value, i), wanted = p->written[value->id][i];
        for (size_t b = 0; b < size_of(value); b++) p->clashes += !wanted || bytes[b] != wanted;
    }
}

/* Whether this element of a Concat's result is the very element of the part that belongs there. */
static bool is_in_place(const playing *p, const tc_node *concat, int64_t index) {
    const tc_value *whole = concat->outputs[0];
    const int axis = ((const tc_axis_params *)concat->params)->axis;
    const int64_t inner = tc_shape_product(&whole->shape, axis + 1, whole->shape.rank);
    int64_t along = index / inner % whole->shape.dim[axis];
    tc_value *const *part = concat->inputs;
    for (; along >= (*part)->shape.dim[axis]; part++) along -= (*part)->shape.dim[axis];
    const int64_t own =
        (index / inner / whole->shape.dim[axis] * (*part)->shape.dim[axis] + along) * inner + index % inner;
    return is_placed(p, *part) && element(p, *part, own) == element(p, whole, index);
}

static void write_value(playing *p, const tc_value *value) {
    if (!is_placed(p, value)) return;
    const tc_node *concat = tc_producer(value, TC_OP_CONCAT);
    const bool elided = value->producer && p->plan->elided[value->producer->position];
    const int64_t count = tc_shape_count(&value->shape);
    if (!p->written[value->id]) p->written[value->id] = TC_NEW(p->arena, uint32_t, count);
    for (int64_t i = 0; i < count; i++) {
        uint32_t *bytes = element(p, value, i);
        const bool is_there = concat ? is_in_place(p, concat, i) : elided;
        p->clashes += elided && !is_there;
        p->writes++;
        for (size_t b = 0; !is_there && b < size_of(value); b++) bytes[b] = p->writes;
        p->written[value->id][i] = *bytes;
    }
}

/* A kernel writes while it reads, so its inputs must outlast its writes; all but the residual, which is the last. */
static void play_node(playing *p, const tc_node *node) {
    const tc_opcode code = node->op->code;
    const int kept = code == TC_OP_CONV         ? TC_CONV_RESIDUAL
                     : code == TC_OP_RESIZE_ADD ? TC_RESIZE_RESIDUAL
                                                : node->input_count;
    for (int i = 0; i < node->input_count; i++) check_whole(p, node->inputs[i]);
    for (int i = 0; i < node->output_count; i++) write_value(p, node->outputs[i]);
    for (int i = 0; i < kept; i++) check_whole(p, node->inputs[i]);
}

/* Plays the nodes that depend on one of `rates`, each time picking any that may start. */
static void play(playing *p, unsigned rates, uint64_t *seed) {
    const int count = p->graph->nodes.count;
    bool *waiting = TC_NEW(p->arena, bool, count);
    int left = 0;
    for (int n = 0; n < count; n++) left += waiting[n] = rates == TC_RATE_ALL || p->graph->nodes.at[n]->rates & rates;
    while (left) {
        const int n = random_int(seed, 0, count - 1);
        bool ready = waiting[n];
        for (int other = 0; ready && other < n; other++)
            ready = !waiting[other] || !tc_precedes(&p->plan->order, other, n);
        if (!ready) continue;
        play_node(p, p->graph->nodes.at[n]);
        waiting[n] = false;
        left--;
    }
    for (int i = 0; i < p->graph->outputs.count; i++) check_whole(p, p->graph->outputs.at[i].value);
}

/* The plan is made for `planned_streams`, and played on `streams`. */
static int count_clashes(sketch_fn *draw, uint64_t seed, tc_target target, int planned_streams, int streams) {
    sketch s = sketch_draw(draw, seed);
    tc_plan plan;
    target.streams = planned_streams;
    check_ok(tc_run_passes(s.graph, &target, &test_error));
    check_ok(tc_plan_memory(s.graph, &target, &plan, &test_error));
    if (streams != planned_streams) check_ok(tc_order_find(s.graph, &plan.order, &test_error));

    playing p = {s.graph, &plan, &s.arena, .written = TC_NEW(&s.arena, uint32_t *, s.graph->values.count)};
    for (int i = 0; i < TC_SEGMENTS; i++) p.memory[i] = TC_NEW(&s.arena, uint32_t, plan.bytes[i]);
    for (int i = 0; i < s.graph->values.count; i++) {
        if (s.graph->values.at[i]->kind != TC_VALUE_COMPUTED) write_value(&p, s.graph->values.at[i]);
    }
    play(&p, TC_RATE_ALL, &seed);
    play(&p, TC_RATE_FRAME, &seed);
    sketch_free(&s);
    return p.clashes;
}

enum { MOST_KERNELS = 64 };

typedef struct {
    tc_op_kernel base;
    tc_storage_fn *own_storage;
} widened_kernel;

static tc_storage any_type_storage(const tc_node *node, int operand) {
    return (tc_storage){TC_NO_DTYPE, ((const widened_kernel *)node->kernel)->own_storage(node, operand).layout};
}

/* The same kernels, as if they could read and write 16 bits. */
static const tc_op_kernel *const *in_any_type(const tc_op_kernel *const *kernels) {
    static widened_kernel widened[MOST_KERNELS];
    static const tc_op_kernel *table[MOST_KERNELS + 1];
    for (int i = 0; kernels[i]; i++) {
        assert_true(i < MOST_KERNELS);
        widened[i] = (widened_kernel){*kernels[i], kernels[i]->storage};
        widened[i].base.storage = any_type_storage;
        table[i] = &widened[i].base;
    }
    return table;
}

static void no_plan_overlaps_live_values(void **state) {
    skip_if_emulated();
    enum { SEEDS_OF_A_CASE = 3, NETWORKS = 1000 };
    const tc_target cpu = ((test_device *)*state)->device->target;
    tc_target targets[] = {cpu, cpu};
    targets[1].policy.whole = TC_FP16; /* as on a GPU, where values are stored in 16 bits */
    targets[1].precisions |= 1U << TC_FP16;
    targets[1].kernels = in_any_type(cpu.kernels);
    tc_target with_l1 = targets[1]; /* as on a Blackhole, where buffers vie for it */
    with_l1.fast_bytes = 4096;
    with_l1.flop_per_slow_byte = 10;
    int plans = 0;
    for (const suite_case *row = suite_cases; row->name; row++) {
        for (int seed = 0; seed < (row->draw == draw_network ? NETWORKS : SEEDS_OF_A_CASE); seed++, plans += 3) {
            check_context("%s, seed %d", row->name, seed);
            check(!count_clashes(row->draw, seed, targets[seed % 2], 1, 1), "a clash on one stream");
            check(!count_clashes(row->draw, seed, targets[seed % 2], TC_MAX_STREAMS, TC_MAX_STREAMS),
                  "a clash on several");
            check(!count_clashes(row->draw, seed, with_l1, 1, 1), "a clash with fast memory");
        }
    }
    print_message("%d plans\n", plans);
}

static void a_plan_for_one_stream_is_caught_out_on_several(void **state) {
    int caught = 0;
    for (int seed = 0; seed < 100; seed++) {
        caught += count_clashes(draw_network, seed, ((test_device *)*state)->device->target, 1, TC_MAX_STREAMS) > 0;
    }
    check(caught > 10, "only %d of 100 were", caught);
}

/* The first map is as large as the fast memory, and short-lived. The blocks' sum is seldom used for the length
 * of its life, since it waits for a deeper branch, as in a feature pyramid. */
static void draw_stem_and_blocks(sketch *s) {
    tc_value *x = conv(s, conv(s, input(s, TC_SHAPE(1, 16, 32, 32)), 16, 1, 1), 16, 3, 2);
    for (int block = 0; block < 6; block++) x = APPLY(s, TC_OP_ADD, conv(s, conv(s, x, 16, 3, 1), 16, 3, 1), x);
    tc_value *deep = conv(s, x, 16, 3, 4);
    for (int layer = 0; layer < 20; layer++) deep = conv(s, deep, 16, 3, 1);
    output(s, APPLY(s, TC_OP_MUL, APPLY(s, TC_OP_GLOBAL_AVERAGE_POOL, deep), x));
}

static void a_chain_of_layers_gets_the_fast_memory(void **state) {
    tc_target target = ((test_device *)*state)->device->target;
    target.fast_bytes = sizeof(float[16][32][32]);
    target.flop_per_slow_byte = 500;
    sketch s = sketch_draw(draw_stem_and_blocks, 0);
    tc_plan plan;
    check_ok(tc_run_passes(s.graph, &target, &test_error));
    check_ok(tc_plan_memory(s.graph, &target, &plan, &test_error));
    int sums = 0;
    for (int n = 0; n < s.graph->nodes.count; n++) {
        const tc_node *node = s.graph->nodes.at[n];
        if (node->op->code != TC_OP_CONV || node->input_count <= TC_CONV_RESIDUAL || !node->inputs[TC_CONV_RESIDUAL])
            continue;
        check(plan.places[node->outputs[0]->id].end <= target.fast_bytes, "block %d is in slow memory", sums);
        sums++;
    }
    assert_int_equal(sums, 6);
    sketch_free(&s);
}

/* Its outputs are a frame's, that and a prompt's together, and a prompt's. */
static void draw_three_stages(sketch *s) {
    s->rate = TC_RATE_PROMPT;
    tc_value *prompt = APPLY(s, TC_OP_SOFTMAX, input(s, TC_SHAPE(64, 64)));
    s->rate = TC_RATE_FRAME;
    tc_value *frame = input(s, TC_SHAPE(64, 64));
    for (int i = 0; i < 3; i++) frame = APPLY(s, TC_OP_SOFTMAX, frame);
    output(s, frame);
    output(s, APPLY(s, TC_OP_MATMUL, frame, prompt));
    output(s, prompt);
}

static void only_the_last_outputs_take_no_memory_of_their_own(void **state) {
    const tc_target *target = &((test_device *)*state)->device->target;
    sketch s = sketch_draw(draw_three_stages, 0);
    tc_plan plan;
    check_ok(tc_run_passes(s.graph, target, &test_error));
    check_ok(tc_plan_memory(s.graph, target, &plan, &test_error));
    const int segments[] = {TC_RATE_FRAME, TC_SEGMENT_TRANSIENT, TC_RATE_PROMPT};
    for (int i = 0; i < TC_COUNT(segments); i++)
        assert_int_equal(plan.places[s.graph->outputs.at[i].value->id].segment, segments[i]);
    assert_int_equal(plan.bytes[TC_RATE_FRAME | TC_RATE_PROMPT], 0);
    assert_int_equal(plan.bytes[TC_SEGMENT_TRANSIENT], 2 * sizeof(float[64][64]));
    sketch_free(&s);
}

int main(void) {
    test_device cpu = open_test_cpu(1, NULL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(no_plan_overlaps_live_values, &cpu),
        cmocka_unit_test_prestate(a_plan_for_one_stream_is_caught_out_on_several, &cpu),
        cmocka_unit_test_prestate(a_chain_of_layers_gets_the_fast_memory, &cpu),
        cmocka_unit_test_prestate(only_the_last_outputs_take_no_memory_of_their_own, &cpu)};
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    close_test_device(&cpu);
    return failed;
}
