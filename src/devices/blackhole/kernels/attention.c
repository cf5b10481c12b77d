/* This file writes the streams of attention: see attention.h. An item is two blocks of one head's queries.
 *
 * Keys and values are fetched in runs of blocks. If a head has more runs than L1 holds, a batch of items goes through
 * each group of runs in turn, and what their halves of Dst hold waits in L1 meanwhile. */
#include "devices/blackhole/kernels/attention.h"

enum { HALVES = 2, MOST_FACES = 4, RUN_BYTES = 24 << 10, MOST_RUN_KEYS = 256, MOST_RUNS = 16, BATCH_ITEMS = 6 };
enum { FACE_NUMBERS = TC_PLANE * TC_PLANE, ROW_BYTES = TC_PLANE * sizeof(float), BIAS_SLOTS = 4, RESULT_SLOTS = 2 };

typedef struct {
    int64_t batch, head, first, count; /* It may have no queries. */
    int64_t plane, planes;             /* of the values */
    tc_bh_slot *saved;
} query_block;

typedef struct {
    tc_bh_assembler *a;
    const tc_bh_attention_plan *t;
    tc_bh_ring queries, weights, ones, states, biases, results, runs;
    int64_t blocks, run_blocks, group_blocks;
} worker;

static int64_t value_parts(const tc_bh_attention_plan *t) {
    return tc_ceil_div(tc_bh_planes_in(&t->values), TC_BH_VALUE_PLANES);
}

static int64_t head_items(const tc_bh_attention_plan *t) {
    return tc_ceil_div(t->p.queries, HALVES * t->block_queries);
}
static int64_t items_of(const tc_bh_attention_plan *t) {
    return t->p.batch * t->p.heads * value_parts(t) * head_items(t);
}

static query_block query_block_at(const tc_bh_attention_plan *t, int64_t item, int half) {
    const int64_t first = (item % head_items(t) * HALVES + half) * t->block_queries, rest = item / head_items(t);
    const int64_t plane = rest % value_parts(t) * TC_BH_VALUE_PLANES, head = rest / value_parts(t);
    return (query_block){head / t->p.heads,
                         head % t->p.heads,
                         first,
                         tc_clamp(t->p.queries - first, 0, t->block_queries),
                         plane,
                         tc_min(TC_BH_VALUE_PLANES, tc_bh_planes_in(&t->values) - plane)};
}

static tc_bh_keys keys_at(const tc_bh_attention_plan *t, int64_t block) {
    const int64_t across = tc_ceil_div(t->p.columns, t->block_keys), x = block % across * t->block_keys;
    return (tc_bh_keys){block / across * t->p.columns + x, tc_min(t->block_keys, t->p.columns - x)};
}

/* The keys of the run that holds a block. `reach` takes in the rest of its last face. */
static tc_bh_keys run_around(const worker *w, int64_t block, int64_t *reach) {
    const int64_t start = block - block % w->run_blocks, first = keys_at(w->t, start).first;
    const tc_bh_keys last = keys_at(w->t, tc_min(start + w->run_blocks, w->blocks) - 1);
    *reach = last.first - first + tc_bh_key_faces(last) * TC_PLANE;
    return (tc_bh_keys){first, last.first + last.count - first};
}

static tc_bh_patch fetch_block(worker *w, const tc_bh_map *map, const query_block *q, int64_t block, int64_t plane,
                               int64_t planes) {
    int64_t reach;
    const tc_bh_keys run = run_around(w, block, &reach);
    const tc_bh_piece piece = {q->head, 0, q->batch * w->t->p.keys + run.first, run.count, plane, planes};
    if (w->t->block_keys == TC_PANEL_ROWS && w->t->p.columns % TC_PANEL_ROWS == 0)
        return tc_bh_patch_from(tc_bh_fetch_panels(w->a, &w->runs, map, piece), 0, block % w->run_blocks * planes);
    const tc_bh_patch patch = tc_bh_fetch_run(w->a, &w->runs, map, piece, reach);
    return tc_bh_patch_from(patch, keys_at(w->t, block).first - run.first, 0);
}

/* Coprocessor semaphores order the uses of the weights, so they have no slot. */
static tc_bh_patch weights_of(const worker *w) {
    const tc_bh_map *like = &w->t->values;
    return (tc_bh_patch){NULL, w->weights.slots->address, like->dtype, like->pixel_step,
                         w->t->block_queries * like->pixel_step};
}

/* Within a group, Dst still holds what the turn before had. */
static void load_bias(worker *w, const query_block *q, int64_t block, int index) {
    const tc_bh_attention_plan *t = w->t;
    const tc_bh_bias *bias = &t->biases[index];
    const tc_bh_keys keys = keys_at(t, block);
    const bool of_rows = bias->input == TC_ATTENTION_ROW_BIAS,
               of_keys = bias->input == TC_ATTENTION_BIAS && bias->by_key;
    if (block % w->group_blocks && !of_keys && !(of_rows && keys.first % t->p.columns == 0)) return;
    tc_bh_map map = bias->map;
    int64_t reach, column = of_rows ? keys.first / t->p.columns : 0;
    map.address += q->batch * bias->batch_step + q->head * bias->head_step;
    if (of_keys) {
        const tc_bh_keys run = run_around(w, block, &reach);
        map.address += run.first * sizeof(float), map.channels = run.count;
        column = keys.first - run.first;
    }
    const tc_bh_piece piece = {0, 0, q->first, q->count, 0, tc_bh_planes_in(&map)};
    tc_bh_patch patch = tc_bh_fetch_broadcast(w->a, &w->biases, &map, piece);
    patch.address += column * sizeof(float);
    const int64_t faces = of_keys ? tc_bh_key_faces(keys) : tc_bh_bias_faces(t, bias);
    tc_bh_load(w->a, &patch, (tc_bh_faces){tc_bh_bias_row(t, index), t->block_queries, faces});
}

/* T1 makes the scores of one block of keys, and adds the values of another. Either may be -1. */
static void multiply(worker *w, const query_block *q, int64_t scored, int64_t weighed) {
    const tc_bh_attention_plan *t = w->t;
    tc_bh_assembler *a = w->a;
    const int64_t depth = tc_bh_planes_in(&t->keys), rows = t->block_queries;
    const int64_t faces = scored < 0 ? 0 : tc_bh_key_faces(keys_at(t, scored));
    const int64_t steps = weighed < 0 ? 0 : tc_bh_key_faces(keys_at(t, weighed));
    const tc_bh_faces results = {0, rows, q->planes};
    const tc_bh_piece own = {q->head, 0, q->batch * t->p.queries + q->first, q->count, 0, depth};
    tc_bh_patch queries = {0}, keys = {0}, values = {0};
    if (faces) queries = tc_bh_fetch_run(a, &w->queries, &t->queries, own, q->count);
    if (faces) keys = fetch_block(w, &t->keys, q, scored, 0, depth);
    if (steps) values = fetch_block(w, &t->values, q, weighed, q->plane, q->planes);
    tc_bh_slot *slots[] = {queries.slot, keys.slot, values.slot, steps ? w->ones.slots : NULL};
    for (int i = 0; i < TC_COUNT(slots); i++) tc_bh_will_read(a, TC_BH_T0, slots[i]);
    if (faces) tc_bh_aim_at_transposed(a, &keys, faces), tc_bh_unpack_steps(a, &queries, rows, depth);
    if (steps) {
        const tc_bh_patch weights = weights_of(w);
        tc_bh_pack(a, (tc_bh_faces){t->scores, rows, steps}, &weights, TC_BH_AS_IT_IS);
        tc_bh_share_packed(a);
        tc_bh_unpack_pairs(a, &weights, &values, results, steps);
        tc_bh_aim_at_fixed_weights(a, w->ones.slots->address, weights.dtype, 1);
        tc_bh_unpack_steps(a, &weights, rows, steps);
    }
    tc_bh_cut(a, TC_BH_T1); /* The rest is the same in both halves. */
    tc_bh_clear_rows(a, t->scores, faces * rows);
    if (faces) tc_bh_multiply(a, (tc_bh_faces){t->scores, rows, faces}, t->phases, depth, false);
    if (steps) tc_bh_multiply(a, results, t->phases, steps, false);
    if (steps) tc_bh_multiply(a, (tc_bh_faces){t->statistics, rows, 1}, t->phases, steps, false);
    for (int i = 0; faces && i < t->bias_count; i++) load_bias(w, q, scored, i);
}

static void send_results(worker *w, const query_block *q) {
    const tc_bh_attention_plan *t = w->t;
    tc_bh_piece run = {q->head, 0, q->batch * t->p.queries + q->first, t->block_queries, q->plane, q->planes};
    const tc_bh_patch staged = tc_bh_stage(w->a, &w->results, &t->out, &run);
    tc_bh_pack(w->a, (tc_bh_faces){0, run.pixels, q->planes}, &staged, TC_BH_AS_IT_IS);
    run.pixels = q->count;
    tc_bh_send_run(w->a, &staged, &t->out, run);
}

/* A group is the blocks from `first` to `end` - 1. The turns from `end` on finish what the one before has left. */
static void take_turn(worker *w, const query_block *q, bool weighs, int64_t block, int64_t first, int64_t end) {
    const tc_bh_attention_plan *t = w->t;
    tc_bh_assembler *a = w->a;
    const tc_bh_faces statistics = {t->statistics, t->block_queries, 1}, all = {0, t->scores, 1};
    const tc_bh_patch saved = {q->saved, q->saved ? q->saved->address : 0, TC_F32, ROW_BYTES};
    const bool is_done = weighs && block == w->blocks;
    if (block > end) return send_results(w, q), tc_bh_hand_over(a);
    if (block == first && weighs && !first) tc_bh_clear_rows(a, 0, t->statistics);
    if (block == first && (weighs || first) && q->saved) tc_bh_load(a, &saved, weighs && first ? all : statistics);
    multiply(w, q, block < end ? block : -1, weighs && block > first ? block - 1 : -1);
    if (block == end && !is_done) tc_bh_pack(a, weighs ? all : statistics, &saved, TC_BH_AS_IT_IS);
    tc_bh_hand_over(a);
    if (is_done) tc_bh_end_softmax(a, t, q->count, q->planes);
    if (block == end) return;
    tc_bh_adjust_scores(a, t, q->first, keys_at(t, block));
    (weighs ? tc_bh_exponentiate_scores : tc_bh_find_greatest_scores)(a, t, keys_at(t, block));
}

static void take_group(worker *w, int64_t item, int64_t place, bool weighs, int64_t first) {
    const bool saves = w->group_blocks < w->blocks;
    const int64_t end = tc_min(first + w->group_blocks, w->blocks);
    const int64_t turns = end + (weighs ? 1 + (end == w->blocks) : saves);
    for (int64_t block = first; block < turns && !w->a->is_full; block++) {
        for (int half = 0; half < HALVES; half++) {
            query_block q = query_block_at(w->t, item, half);
            if (saves) q.saved = &w->states.slots[place * HALVES + half];
            tc_bh_open_block(w->a, false);
            q.count ? take_turn(w, &q, weighs, block, first, end) : tc_bh_hand_over(w->a);
            tc_bh_close_block(w->a);
        }
    }
}

/* A group's keys and values take half of the runs' slots, so that the next group's can be fetched meanwhile. */
static void share_workspace(worker *w) {
    const tc_bh_attention_plan *t = w->t;
    tc_bh_assembler *a = w->a;
    const int64_t depth = tc_bh_planes_in(&t->keys),
                  planes = tc_max(depth, tc_min(tc_bh_planes_in(&t->values), TC_BH_VALUE_PLANES));
    const int64_t row = t->values.pixel_step, rows = t->block_queries;
    w->blocks = t->p.keys / t->p.columns * tc_ceil_div(t->p.columns, t->block_keys);
    w->run_blocks = tc_max(tc_min(RUN_BYTES / (planes * row), MOST_RUN_KEYS) / t->block_keys, 1);
    const int64_t run_bytes = tc_bh_run_bytes(&t->keys, w->run_blocks * t->block_keys, planes);
    int64_t bias_bytes = TC_BH_LINE;
    for (const tc_bh_bias *b = t->biases; b < t->biases + t->bias_count; b++)
        bias_bytes =
            tc_max(bias_bytes,
                   tc_bh_slot_bytes(&b->map, rows, tc_min(tc_bh_planes_in(&b->map), MOST_RUN_KEYS / TC_PLANE) + 1));
    tc_bh_make_ring(a, &w->ones, 1, (int64_t)MOST_FACES * TC_PLANE * row);
    tc_bh_make_ring(a, &w->weights, 1, MOST_FACES * rows * row);
    tc_bh_make_ring(a, &w->results, RESULT_SLOTS, tc_bh_slot_bytes(&t->out, rows, TC_BH_VALUE_PLANES));
    tc_bh_make_ring(a, &w->biases, tc_max(BIAS_SLOTS, (int64_t)HALVES * t->bias_count), bias_bytes);
    const int64_t runs = tc_ceil_div(w->blocks, w->run_blocks);
    const int64_t query_bytes = tc_bh_run_bytes(&t->queries, rows, depth);
    const bool holds_all =
        2 * runs <= tc_min((a->end - a->free - (int64_t)2 * HALVES * query_bytes) / run_bytes, MOST_RUNS);
    tc_bh_make_ring(a, &w->queries, (int64_t)HALVES * (holds_all || depth > MOST_FACES ? 2 : BATCH_ITEMS + 1),
                    query_bytes);
    if (!holds_all) tc_bh_make_ring(a, &w->states, (int64_t)HALVES * BATCH_ITEMS, t->scores * ROW_BYTES);
    tc_bh_make_ring(a, &w->runs, tc_clamp((a->end - a->free) / run_bytes, 2, MOST_RUNS), run_bytes);
    w->group_blocks = holds_all ? w->blocks : tc_max(w->runs.count / 4, 1) * w->run_blocks;
}

static void assemble(tc_bh_assembler *a, const void *kernel, int64_t first, int64_t end) {
    worker w;
    w.a = a, w.t = kernel;
    a->state.vector_core = TC_BH_T2;
    a->state.pack_core = TC_BH_T1;
    tc_bh_take_share(a, &first, &end);
    if (first == end) return;
    share_workspace(&w);
    tc_bh_will_write(a, TC_BH_B, w.ones.slots);
    tc_bh_read_range(a, w.ones.slots->address, w.t->ones, w.ones.bytes);
    tc_bh_begin_softmax(a, w.t);
    for (int64_t count; first < end; first += count) {
        const int64_t of_head = tc_min(end - first, head_items(w.t) - first % head_items(w.t));
        count = w.group_blocks < w.blocks ? tc_ceil_div(of_head, tc_ceil_div(of_head, BATCH_ITEMS)) : 1;
        for (int weighs = 0; weighs < 2; weighs++) {
            for (int64_t block = 0; block < w.blocks; block += w.group_blocks) {
                for (int64_t i = 0; i < count; i++) take_group(&w, first + i, i, weighs, block);
            }
        }
    }
}

/* Returns the most faces of scores that fit Dst. */
static int64_t try_block(tc_bh_attention_plan *t, int64_t queries) {
    t->block_queries = queries;
    t->statistics = tc_min(tc_bh_planes_in(&t->values), TC_BH_VALUE_PLANES) * queries;
    t->scores = t->statistics + queries;
    t->block_keys = (int64_t)MOST_FACES * TC_PLANE;
    while (t->block_keys && tc_bh_bias_row(t, t->bias_count) > TC_BH_BLOCK_ROWS) t->block_keys -= TC_PLANE;
    return t->block_keys / TC_PLANE;
}

/* With fewer queries, the unpackers cannot keep up. But they make more items, and leave room for biases. */
static void plan(tc_bh_attention_plan *t) {
    if (try_block(t, (int64_t)2 * TC_PLANE) < 3 || items_of(t) < TC_BH_TENSIX_CORES / 2) try_block(t, TC_PLANE);
    t->block_keys = tc_round_up(tc_ceil_div(t->p.columns, tc_ceil_div(t->p.columns, t->block_keys)), TC_PLANE);
}

static tc_status add_bias(const tc_bh_build *build, tc_bh_attention_plan *t, int input, tc_error *err) {
    tc_view view;
    TC_TRY(tc_capture_view(build->capture, build->node->inputs[input], &view, err));
    if (!view.dtype) return TIERCEL_OK;
    view = tc_view_at_rank(&view, 4);
    const int64_t *dim = view.shape.dim, size = sizeof(float);
    const tc_view head = {TC_F32, TC_SHAPE(dim[3], 1, dim[2]), {1, 0, dim[3]}, view.data};
    t->biases[t->bias_count++] = (tc_bh_bias){input, tc_bh_map_of(build, &head), view.stride[0] * size,
                                              view.stride[1] * size, input != TC_ATTENTION_ROW_BIAS && dim[3] > 1};
    return TIERCEL_OK;
}

static tc_status compile(tc_bh_build *build, tc_error *err) {
    const tc_node *node = build->node;
    tc_bh_attention_plan t = {*(const tc_attention_params *)node->params,
                              .phases = build->device->base.target.fidelity};
    tc_bh_map *operands[] = {&t.queries, &t.keys, &t.values};
    for (int i = TC_ATTENTION_QUERIES; i <= TC_ATTENTION_VALUES; i++) {
        TC_TRY(tc_bh_capture_matrix(build, node->inputs[i], operands[i], err));
        *operands[i] = tc_bh_heads_of(*operands[i], t.p.first_channel[i], t.p.heads,
                                      i == TC_ATTENTION_VALUES ? t.p.value_depth : t.p.depth);
        TC_TRY(tc_bh_make_operand(build, operands[i], err));
    }
    TC_TRY(tc_bh_capture_matrix(build, node->outputs[0], &t.out, err));
    t.out = tc_bh_heads_of(t.out, 0, t.p.heads, t.p.value_depth);
    for (int i = TC_ATTENTION_BIAS; i <= TC_ATTENTION_COLUMN_BIAS; i++) TC_TRY(add_bias(build, &t, i, err));
    uint16_t ones[MOST_FACES * FACE_NUMBERS];
    for (int i = 0; i < TC_COUNT(ones); i++) ones[i] = i % 2 == 0 ? 0 : t.values.dtype == TC_F16 ? 0x3C00 : 0x3F80;
    TC_TRY(tc_bh_upload(build, ones, sizeof ones, &t.ones, err));
    t.gain = tc_product_gain(node->precision, t.phases);
    plan(&t);
    return tc_bh_add_streams(build, assemble, &t, items_of(&t), err);
}

/* In panels, each head must start a plane. */
static tc_storage storage(const tc_node *node, int operand) {
    const tc_attention_params *p = node->params;
    if (operand > TC_ATTENTION_VALUES) return tc_takes_nchw(node, operand);
    const int64_t depth = operand == TC_RESULTS || operand == TC_ATTENTION_VALUES ? p->value_depth : p->depth;
    const int64_t first = operand == TC_RESULTS ? 0 : p->first_channel[operand];
    return ((depth | first) % TC_PLANE ? tc_takes_nchw : tc_bh_takes_matrix)(node, operand);
}

const tc_bh_op_kernel tc_bh_attention_kernel = {{"attention", storage, tc_unit_takes_attention}, compile};
