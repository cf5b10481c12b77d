#include "engine/made_up.h"

#include "base/numbers.h"
#include "engine/excerpt.h"
#include "graph/maps.h"
#include "graph/ops/element.h"

/* Random numbers repeat after so many. It is a prime, so that no mistaken stride meets the same number again. */
enum { PERIOD = 65521 };

/* Random in [low, high); or with a `run`, which is for tables, low + high * (place / run). */
typedef struct {
    double low, high;
    int64_t run;
} recipe;

static int64_t count_of(const tc_value *value) { return tc_shape_count(&value->shape); }
static recipe below(int64_t end) { return (recipe){0, (double)end}; }

/* Intervals of one length, each for a cell of its own, as real tables have them. */
static recipe pool_table(const tc_node *node, int input) {
    const tc_value *features = node->inputs[TC_POOL_FEATURES];
    const int64_t channels = tc_max(features->shape.dim[1], 1), points = count_of(node->inputs[TC_POOL_RANKS_CELL]);
    const int64_t intervals = tc_max(count_of(node->inputs[TC_POOL_STARTS]), 1);
    const int64_t used = tc_max(tc_min(tc_min(intervals, points), count_of(node->outputs[0]) / channels), 1);
    const int64_t length = points / used;
    switch (input) {
    case TC_POOL_RANKS_DEPTH: return below(count_of(node->inputs[TC_POOL_DEPTH]));
    case TC_POOL_RANKS_FEATURE: return below(count_of(features) / channels);
    case TC_POOL_RANKS_CELL: return (recipe){0, 1, tc_max(length, 1)};
    case TC_POOL_STARTS: return (recipe){0, (double)length, 1};
    default: return (recipe){(double)length, (double)-length, used};
    }
}

static recipe tuples_into(const tc_node *node, const int64_t *size) {
    const tc_shape *tuples = &node->inputs[1]->shape;
    const int first = ((const tc_index_params *)node->params)->batch_axes;
    int64_t least = INT32_MAX;
    for (int i = 0; i < tuples->dim[tuples->rank - 1]; i++) least = tc_min(least, size[first + i]);
    return below(least);
}

static recipe usual(const tc_value *value) {
    if (tc_dtype_is_float(value->dtype)) return (recipe){-1, 1};
    return value->dtype == TC_BOOL ? below(2) : value->dtype == TC_U8 ? below(256) : (recipe){1, 8};
}

/* `first` is the shape of the first input, into which indices point. */
static recipe recipe_of(const tc_node *node, const int64_t *first, int input) {
    const recipe otherwise = usual(node->inputs[input]);
    switch (node->op->code) {
    case TC_OP_GATHER:
    case TC_OP_GATHER_ELEMENTS:
    case TC_OP_SCATTER_ELEMENTS:
        return input == 1 ? below(first[((const tc_axis_params *)node->params)->axis]) : otherwise;
    case TC_OP_GATHER_ND:
    case TC_OP_SCATTER_ND: return input == 1 ? tuples_into(node, first) : otherwise;
    case TC_OP_PREPROCESS: return input ? (recipe){50, 130} : below(INT32_MAX);
    case TC_OP_NORMALIZE_IMAGE: return input ? (recipe){50, 130} : otherwise;
    case TC_OP_CONV: return input >= TC_SOURCE_MEAN ? (recipe){50, 130} : otherwise;
    case TC_OP_BATCH_NORM: return input == 4 ? (recipe){0.5, 2} : otherwise; /* the variance */
    case TC_OP_BEV_POOL: return input > TC_POOL_FEATURES ? pool_table(node, input) : otherwise;
    case TC_OP_ROI_ALIGN: return input == 2 ? below(first[0]) : otherwise;
    case TC_OP_STORE: return input == 2 ? below(first[1]) : otherwise;
    case TC_OP_WARP_HISTORY: return input == TC_WARP_ENTRIES ? below(first[1]) : otherwise;
    case TC_OP_ACCUMULATE:
        if (input == TC_ACCUMULATE_WARP) return below(tc_min(first[3], first[4]) << (TC_WARP_FRACTION_BITS - 1));
        return input == TC_ACCUMULATE_ENTRY ? below(first[1]) : otherwise;
    case TC_OP_LIFT:
        if (input == TC_LIFT_NEAR_BIN || input == TC_LIFT_FAR_BIN)
            return below(node->inputs[TC_LIFT_DEPTH]->shape.dim[1]);
        return input == TC_LIFT_FEATURES || input == TC_LIFT_GRID ? otherwise : (recipe){0.25, 1};
    default: return otherwise;
    }
}

/* A table that counts down stops at 0. */
static double number_at(recipe r, uint64_t seed, int64_t place) {
    const int64_t runs = r.run ? place / r.run : 0;
    if (r.run) return fmax(r.low + r.high * (double)runs, 0);
    return r.low + (r.high - r.low) * (double)(tc_scramble(seed << 32 | place) >> 11) * 0x1p-53;
}

static tc_status fill(tc_capture *capture, const tc_value *value, recipe r, uint64_t seed, tc_error *err) {
    tc_view view;
    TC_TRY(tc_capture_view(capture, value, &view, err));
    const int64_t span = view.data ? tc_view_span(&view) : 0, period = r.run ? span : tc_min(span, PERIOD);
    const size_t size = tc_dtype_size(view.dtype);
    const tc_tensor block = {view.dtype, TC_SHAPE(period), tc_alloc(period, size)};
    if (!block.data) return tc_out_of_memory(err);
    for (int64_t i = 0; i < period; i++) {
        const double number = number_at(r, seed, i);
        tc_set_real(&block, i, tc_dtype_is_float(view.dtype) ? number : floor(number));
    }
    tc_status status = TIERCEL_OK;
    for (int64_t at = 0; at < span && !status; at += period) {
        status = capture->device->ops->copy(capture->device, (char *)view.data + at * size, block.data,
                                            tc_min(period, span - at) * size, err);
    }
    tc_free(block.data);
    return status;
}

tc_status tc_make_up_operands(tc_capture *capture, const tc_node *node, tc_error *err) {
    capture->has_made_up = true;
    for (int i = 0; i < node->output_count; i++)
        TC_TRY(fill(capture, node->outputs[i], usual(node->outputs[i]), node->input_count + i, err));
    const tc_shape first = node->inputs[0]->shape;
    for (int i = 0; i < node->input_count; i++) {
        const tc_value *input = node->inputs[i];
        if (input && !tc_is_constant(input)) TC_TRY(fill(capture, input, recipe_of(node, first.dim, i), i, err));
    }
    return TIERCEL_OK;
}

tc_status tc_wipe_made_up(tc_capture *capture, tc_error *err) {
    static char zeros[1 << 20]; /* Not const, or the file would hold it. */
    for (int segment = 0; capture->has_made_up && segment < TC_SEGMENTS; segment++) {
        const size_t bytes = segment == TC_SEGMENT_TRANSIENT ? 0 : capture->plan.bytes[segment];
        for (size_t at = 0; at < bytes; at += sizeof zeros) {
            TC_TRY(capture->device->ops->copy(capture->device, capture->segments[segment] + at, zeros,
                                              tc_min(sizeof zeros, bytes - at), err));
        }
    }
    return TIERCEL_OK;
}
