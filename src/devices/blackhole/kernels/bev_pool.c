/* BEVPool's tables list the cells row by row, and a row crosses the rays of half the cameras. So the host sorts them
 * once for each rig, by the column of the image that they mostly read, and deals them out by their points. Each Tensix
 * core then has a narrow sector, and needs few pixels, which its list has it fetch in batches. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "devices/blackhole/kernels/build.h"
#include "engine/audit.h"
#include "passes/rewrite.h"

enum {
    TABLE_INPUT = TC_POOL_LENGTHS + 1,
    LISTS = TC_BH_TENSIX_CORES,
    BATCH_WORDS = 1 + sizeof(tc_bh_pool_batch) / sizeof(uint32_t)
};
enum { DEPTH_RANKS, FEATURE_RANKS, CELL_RANKS, STARTS, LENGTHS, TABLES };

/* A cell costs as much as so many points. */
enum { CELL_POINTS = 8 };

typedef struct {
    int64_t images, bins, height, width, channels, cells;
} table_params;

/* These are sorted at the end of the table's own memory, since a reference allocates nothing. */
typedef struct {
    uint32_t column, cell, start, length;
} entry;

static tc_status parse_table(const tc_node_spec *spec, void *params, TC_UNUSED tc_error *err) {
    memcpy(params, spec->attrs->ints, sizeof(table_params));
    return TIERCEL_OK;
}

static tc_status infer_table(tc_node *node, TC_UNUSED tc_error *err) {
    const int64_t cells = ((const table_params *)node->params)->cells, points = node->inputs[CELL_RANKS]->shape.dim[0];
    node->outputs[0]->dtype = TC_I32;
    const int64_t batches = LISTS + points / TC_BH_POOL_SLOTS, runs = cells + batches + points / TC_BH_POOL_RUN;
    node->outputs[0]->shape = TC_SHAPE(LISTS + 1 + batches * BATCH_WORDS + runs + cells + points +
                                       cells * (int64_t)(sizeof(entry) / sizeof(int32_t)));
    return TIERCEL_OK;
}

static int by_column(const void *a, const void *b) {
    const entry *x = a, *y = b;
    return x->column != y->column ? (x->column > y->column) - (x->column < y->column)
                                  : (x->cell > y->cell) - (x->cell < y->cell);
}

static tc_status check_rank(const char *table, int64_t at, int64_t rank, int64_t end, tc_error *err) {
    if (rank >= 0 && rank < end) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_INPUT, "%s[%" PRId64 "] is %" PRId64 ", outside 0 to %" PRId64, table, at, rank,
                   end - 1);
}

/* Of two intervals with one cell, the later wins. */
static tc_status find_entries(const table_params *p, const tc_tensor *in, entry *entries, int64_t *points,
                              tc_error *err) {
    const int32_t *starts = in[STARTS].data, *lengths = in[LENGTHS].data, *cells = in[CELL_RANKS].data,
                  *pixels = in[FEATURE_RANKS].data;
    const int64_t ranks = in[CELL_RANKS].shape.dim[0], area = p->height * p->width;
    for (int64_t cell = 0; cell < p->cells; cell++) entries[cell] = (entry){UINT32_MAX, cell};
    for (int64_t k = 0; k < in[STARTS].shape.dim[0]; k++) {
        if (!lengths[k]) continue;
        TC_TRY(check_rank("interval_starts", k, starts[k], ranks, err));
        TC_TRY(check_rank("interval_lengths", k, lengths[k], ranks - starts[k] + 1, err));
        TC_TRY(check_rank("ranks_bev", starts[k], cells[starts[k]], p->cells, err));
        const uint32_t pixel = pixels[starts[k] + lengths[k] / 2];
        entry *own = &entries[cells[starts[k]]];
        *points += lengths[k] - (int64_t)own->length;
        *own = (entry){pixel / area * p->width + pixel % p->width, own->cell, starts[k], lengths[k]};
    }
    if (*points <= ranks) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_INPUT, "the intervals overlap: they hold %" PRId64 " points of %" PRId64, *points,
                   ranks);
}

/* The hints may have forgotten a key, which then only takes a second slot. */
typedef struct {
    uint32_t *keys, count;
    uint8_t hints[2048];
} slot_list;

typedef struct {
    uint32_t *next, *run; /* the second is the first word of the points that are being listed, or NULL */
    slot_list granules, lines;
} writer;

static uint32_t slot_of(slot_list *list, uint32_t key) {
    uint8_t *hint = &list->hints[key % sizeof list->hints];
    if (list->keys[*hint] != key) list->keys[ *hint = list->count++] = key;
    return *hint;
}

static void begin_batch(writer *w) {
    *w->next = TC_BH_POOL_BATCH;
    tc_bh_pool_batch *batch = memset(w->next + 1, 0xFF, sizeof *batch);
    w->next += BATCH_WORDS;
    w->granules.keys = batch->granules, w->lines.keys = batch->depth_lines;
    w->granules.count = w->lines.count = 0;
    w->run = NULL;
}

static void list_point(writer *w, uint32_t pixel, uint32_t granule_bits, uint32_t depth) {
    if (w->granules.count == TC_BH_POOL_SLOTS || w->lines.count == TC_BH_POOL_SLOTS) begin_batch(w);
    if (!w->run || *w->run / TC_BH_POOL_CODES == TC_BH_POOL_RUN) *(w->run = w->next++) = TC_BH_POOL_POINTS;
    *w->run += TC_BH_POOL_CODES;
    *w->next++ = slot_of(&w->granules, pixel >> granule_bits) << 24 | pixel % (1U << granule_bits) << 16 |
                 (slot_of(&w->lines, depth / TC_BH_DEPTH_LINE) * TC_BH_DEPTH_LINE + depth % TC_BH_DEPTH_LINE);
}

/* A rank of the depths counts as if they were stored channels first. */
static tc_status list_cell(const table_params *p, const tc_tensor *in, const entry *e, writer *w, tc_error *err) {
    const int32_t *depths = in[DEPTH_RANKS].data, *pixels = in[FEATURE_RANKS].data;
    const uint32_t area = p->height * p->width, bins = p->bins,
                   bits = tc_bh_granule_bits(4 * p->channels, TC_BH_POOL_GRANULE);
    for (int64_t i = e->start; i < (int64_t)e->start + e->length; i++) {
        TC_TRY(check_rank("ranks_depth", i, depths[i], p->images * bins * area, err));
        TC_TRY(check_rank("ranks_feat", i, pixels[i], p->images * area, err));
        list_point(w, pixels[i], bits,
                   (depths[i] / area / bins * area + depths[i] % area) * bins + depths[i] / area % bins);
    }
    *w->next++ = e->cell * TC_BH_POOL_CODES + TC_BH_POOL_CELL;
    w->run = NULL;
    return TIERCEL_OK;
}

static tc_status make_table(const tc_node *node, const tc_tensor *in, tc_tensor *out, tc_error *err) {
    const table_params *p = node->params;
    uint32_t *table = memset(out->data, 0, tc_tensor_bytes(out));
    entry *entries = (entry *)(table + out->shape.dim[0]) - p->cells;
    writer w = {table + LISTS + 1};
    int64_t points = 0, done = 0, list = 0;
    TC_TRY(find_entries(p, in, entries, &points, err));
    qsort(entries, p->cells, sizeof *entries, by_column);
    for (const entry *e = entries; e < entries + p->cells; e++) {
        const int64_t before = list;
        while (list * (points + p->cells * CELL_POINTS) <= done * LISTS) table[list++] = w.next - table;
        if (list > before) begin_batch(&w);
        TC_TRY(list_cell(p, in, e, &w, err));
        done += e->length + CELL_POINTS;
    }
    while (list <= LISTS) table[list++] = w.next - table;
    return TIERCEL_OK;
}

static const tc_op table_op = {TC_OP_DEVICE_TABLE,
                               "BEVPoolTable",
                               .min_inputs = TABLES,
                               .max_inputs = TABLES,
                               .flags = TC_OP_INTERNAL,
                               .attributes = "sizes",
                               .params_size = sizeof(table_params),
                               .parse = parse_table,
                               .infer = infer_table,
                               .reference = make_table};

/* The node keeps its inputs, for its reference, and gets the table as one more. */
static tc_status add_table(tc_graph *graph, tc_node *node, tc_error *err) {
    if (!tc_is_spatial_bev_pool(node)) return TIERCEL_OK;
    const int64_t *depth = node->inputs[TC_POOL_DEPTH]->shape.dim, *out = node->outputs[0]->shape.dim;
    tc_value **inputs = TC_NEW(&graph->arena, tc_value *, TABLE_INPUT + 1);
    if (!inputs) return tc_out_of_memory(err);
    memcpy(inputs, node->inputs, TABLE_INPUT * sizeof(tc_value *));
    const tc_node_spec spec = {
        &table_op, .inputs = inputs + TC_POOL_RANKS_DEPTH, .input_count = TABLES,
        TC_ATTRS(TC_INTS_ATTR("sizes", depth[0], depth[1], depth[2], depth[3], out[1], out[0] * out[2] * out[3]))};
    TC_TRY(tc_rewrite_add(graph, node, spec, &inputs[TABLE_INPUT], err));
    node->inputs = inputs;
    node->input_count = TABLE_INPUT + 1;
    return TIERCEL_OK;
}

tc_status tc_bh_add_pool_tables(tc_graph *graph, tc_error *err) {
    return tc_apply_rewrites(graph, &(tc_rewrite){TC_OP_BEV_POOL, add_table}, 1, err);
}

/* The estimate takes every point of the tables' capacity to be used. */
static tc_status add_pool(tc_bh_build *build, tc_error *err) {
    tc_view table;
    TC_TRY(tc_bh_view_operands(build, TC_POOL_FEATURES + 1, err));
    TC_TRY(tc_capture_view(build->capture, build->node->inputs[TABLE_INPUT], &table, err));
    const tc_bh_bev_pool p = {tc_bh_input(build, TC_POOL_DEPTH), tc_bh_address_of(build, table.data),
                              tc_bh_nhwc_of(build, &build->in[TC_POOL_FEATURES]), tc_bh_nhwc_of(build, &build->out)};
    const double points = (double)build->node->inputs[TC_POOL_RANKS_CELL]->shape.dim[0] / LISTS,
                 cells = (double)tc_bh_pixels(&p.out) / LISTS;
    const double passes = (double)tc_ceil_div(p.out.channels, TC_BH_BLEND_CHANNELS);
    const tc_bh_item_cost cost = {passes * (points * 50 + cells * 400), passes * 4 * (points + cells),
                                  4 * cells * p.out.channels, passes * (2 + points / 100)};
    return tc_bh_add_job(build, LISTS, (tc_bh_job){TC_BH_BEV_POOL, .bev_pool = p}, cost, err);
}

/* An audit makes up the tables, so its program first sorts them. */
static tc_status compile(tc_bh_build *build, tc_error *err) {
    const tc_node *sorter = build->node->inputs[TABLE_INPUT]->producer;
    if (sorter && *build->device->base.identity && !build->capture->keeps_wrong) {
        tc_program both = {build->node->kernel->name};
        tc_bh_build audited = {build->device, build->capture, build->node, &both};
        TC_TRY(tc_bh_add_host_work(&audited, sorter, err));
        TC_TRY(add_pool(&audited, err));
        TC_TRY(tc_audit_once(build->capture, build->node, &both, err));
        build->program->audited = true;
    }
    return add_pool(build, err);
}

/* The table counts the depths and the features densely, so they cannot be a part of a wider map. */
static tc_storage storage(const tc_node *node, int operand) {
    tc_storage usual = tc_takes_nhwc(node, operand);
    usual.is_dense = operand == TC_POOL_DEPTH || operand == TC_POOL_FEATURES;
    return usual;
}

const tc_bh_op_kernel tc_bh_bev_pool_kernel = {{"bev_pool", storage, tc_is_spatial_bev_pool}, compile};
