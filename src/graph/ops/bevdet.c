/* The four operators of domain "bevdet", which are TensorRT plugins elsewhere, and their fused forms. */
#include "graph/ops/family.h"

static tc_status check_typed(const tc_value *value, tc_dtype dtype, tc_shape shape, tc_error *err) {
    TC_TRY(tc_check_dtype(value, TC_ONLY(dtype), err));
    return tc_check_shape(value, shape, err);
}

static tc_status check_ranked(const tc_value *value, tc_dtype dtype, int rank, tc_error *err) {
    TC_TRY(tc_check_dtype(value, TC_ONLY(dtype), err));
    return tc_check_rank(value, rank, rank, err);
}

static tc_status check_entry(const char *table, int64_t position, int64_t entry, int64_t end, tc_error *err) {
    if (entry >= 0 && entry < end) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_INPUT, "%s[%" PRId64 "] is %" PRId64 ", outside 0 to %" PRId64, table, position,
                   entry, end - 1);
}

/* ---- Preprocess and NormalizeImage. Preprocess's images are int32 in name only: each element is four pixels. */

enum { PIXELS, MEAN, DEVIATION };

static tc_status parse_preprocess(const tc_node_spec *spec, void *params, tc_error *err) {
    tc_attrs attrs = {spec, err};
    tc_preprocess_params *p = params;
    tc_attr_require(&attrs, "crop_h");
    tc_attr_require(&attrs, "crop_w");
    tc_attr_require(&attrs, "resize_radio");
    p->crop_h = tc_attr_int(&attrs, "crop_h", 0, 0);
    p->crop_w = tc_attr_int(&attrs, "crop_w", 0, 0);
    p->ratio = tc_attr_float(&attrs, "resize_radio", 1);
    if (!(p->ratio > 0 && p->ratio <= 1024))
        tc_attrs_refuse(&attrs, TIERCEL_BAD_MODEL, "resize_radio %g is out of range", p->ratio);
    return attrs.status;
}

int64_t tc_preprocess_source(int64_t index, int64_t crop, float ratio) {
    return (int64_t)roundf((float)index / ratio + (float)crop / ratio);
}

/* It works in float32, as the plugin has it: in double, 900 rows at 0.44 would give one fewer. */
static tc_status cropped_size(int64_t size, int64_t crop, float ratio, int64_t *cropped, tc_error *err) {
    *cropped = (int64_t)((float)size * ratio - (float)crop);
    if (*cropped > 0 && tc_preprocess_source(*cropped - 1, crop, ratio) < size) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_MODEL, "resize_radio %g and a crop of %" PRId64 " do not fit %" PRId64 " pixels",
                   ratio, crop, size);
}

static tc_status yield_image(tc_node *node, tc_shape shape, tc_error *err) {
    for (int i = MEAN; i <= DEVIATION; i++) TC_TRY(check_typed(node->inputs[i], TC_F32, TC_SHAPE(shape.dim[1]), err));
    return tc_yield(node, TC_F32, shape);
}

static tc_status infer_preprocess(tc_node *node, tc_error *err) {
    const tc_preprocess_params *p = node->params;
    tc_shape shape = node->inputs[PIXELS]->shape;
    TC_TRY(check_ranked(node->inputs[PIXELS], TC_I32, 4, err));
    TC_TRY(cropped_size(shape.dim[2], p->crop_h, p->ratio, &shape.dim[2], err));
    TC_TRY(cropped_size(4 * shape.dim[3], p->crop_w, p->ratio, &shape.dim[3], err));
    return yield_image(node, shape, err);
}

static tc_status preprocess(const tc_node *node, const tc_tensor *in, tc_tensor *out, TC_UNUSED tc_error *err) {
    const tc_preprocess_params *p = node->params;
    const int64_t *size = out->shape.dim, height = in[PIXELS].shape.dim[2], width = 4 * in[PIXELS].shape.dim[3];
    const float *mean = in[MEAN].data, *deviation = in[DEVIATION].data;
    const uint8_t *pixels = in[PIXELS].data;
    float *result = out->data;
    for (int64_t plane = 0; plane < size[0] * size[1]; plane++) {
        const int64_t c = plane % size[1];
        for (int64_t y = 0; y < size[2]; y++) {
            const uint8_t *row = pixels + (plane * height + tc_preprocess_source(y, p->crop_h, p->ratio)) * width;
            for (int64_t x = 0; x < size[3]; x++) {
                *result++ = ((float)row[tc_preprocess_source(x, p->crop_w, p->ratio)] - mean[c]) / deviation[c];
            }
        }
    }
    return TIERCEL_OK;
}

static tc_status infer_normalize_image(tc_node *node, tc_error *err) {
    const int64_t *size = node->inputs[PIXELS]->shape.dim;
    TC_TRY(check_ranked(node->inputs[PIXELS], TC_U8, 4, err));
    return yield_image(node, TC_SHAPE(size[0], size[3], size[1], size[2]), err);
}

static tc_status normalize_image(TC_UNUSED const tc_node *node, const tc_tensor *in, tc_tensor *out,
                                 TC_UNUSED tc_error *err) {
    const tc_lines channels = tc_lines_along(&out->shape, 1, 2);
    const float *mean = in[MEAN].data, *deviation = in[DEVIATION].data;
    float *result = out->data;
    for (int64_t image = 0; image < channels.outer; image++) {
        const uint8_t *pixels = (const uint8_t *)in[PIXELS].data + image * channels.inner * channels.size;
        for (int64_t c = 0; c < channels.size; c++) {
            for (int64_t i = 0; i < channels.inner; i++)
                *result++ = ((float)pixels[i * channels.size + c] - mean[c]) / deviation[c];
        }
    }
    return TIERCEL_OK;
}

/* ---- BEVPool */

typedef struct {
    int64_t height, width, cameras;
} bev_pool_params;

static tc_status parse_bev_pool(const tc_node_spec *spec, void *params, tc_error *err) {
    tc_attrs attrs = {spec, err};
    bev_pool_params *p = params;
    tc_attr_require(&attrs, "bev_h");
    tc_attr_require(&attrs, "bev_w");
    tc_attr_require(&attrs, "n");
    p->height = tc_attr_int(&attrs, "bev_h", 1, 1);
    p->width = tc_attr_int(&attrs, "bev_w", 1, 1);
    p->cameras = tc_attr_int(&attrs, "n", 1, 1);
    return attrs.status;
}

static tc_status infer_bev_pool(tc_node *node, tc_error *err) {
    const bev_pool_params *p = node->params;
    tc_value *const *in = node->inputs;
    const int64_t *features = in[TC_POOL_FEATURES]->shape.dim, bins = in[TC_POOL_DEPTH]->shape.dim[1];
    TC_TRY(check_ranked(in[TC_POOL_FEATURES], TC_F32, 4, err));
    TC_TRY(check_typed(in[TC_POOL_DEPTH], TC_F32, TC_SHAPE(features[0], bins, features[2], features[3]), err));
    TC_TRY(check_ranked(in[TC_POOL_RANKS_DEPTH], TC_I32, 1, err));
    TC_TRY(check_typed(in[TC_POOL_RANKS_FEATURE], TC_I32, in[TC_POOL_RANKS_DEPTH]->shape, err));
    TC_TRY(check_typed(in[TC_POOL_RANKS_CELL], TC_I32, in[TC_POOL_RANKS_DEPTH]->shape, err));
    TC_TRY(check_ranked(in[TC_POOL_STARTS], TC_I32, 1, err));
    TC_TRY(check_typed(in[TC_POOL_LENGTHS], TC_I32, in[TC_POOL_STARTS]->shape, err));
    if (features[0] % p->cameras) {
        return tc_fail(err, TIERCEL_BAD_MODEL, "%" PRId64 " images do not make groups of n = %" PRId64, features[0],
                       p->cameras);
    }
    return tc_yield(node, TC_F32, TC_SHAPE(features[0] / p->cameras, features[1], p->height, p->width));
}

/* A rank counts the positions of [N, C, H, W] without its channels. This is that position's offset in channel 0. */
static int64_t offset_of_rank(const tc_lines *channels, int64_t rank) {
    return rank / channels->inner * channels->size * channels->inner + rank % channels->inner;
}

static tc_status pool_interval(const tc_tensor *in, const tc_tensor *out, int64_t start, int64_t end, tc_error *err) {
    const int32_t *depth_ranks = in[TC_POOL_RANKS_DEPTH].data, *feature_ranks = in[TC_POOL_RANKS_FEATURE].data;
    const int32_t cell = ((const int32_t *)in[TC_POOL_RANKS_CELL].data)[start];
    const tc_lines features = tc_lines_along(&in[TC_POOL_FEATURES].shape, 1, 2),
                   grid = tc_lines_along(&out->shape, 1, 2);
    const int64_t depths = tc_shape_count(&in[TC_POOL_DEPTH].shape);
    TC_TRY(check_entry("ranks_bev", start, cell, grid.outer * grid.inner, err));

    double sums[TC_SUMS];
    for (int64_t first = 0; first < grid.size; first += TC_SUMS) {
        const int64_t count = tc_min(TC_SUMS, grid.size - first);
        memset(sums, 0, count * sizeof *sums);
        for (int64_t i = start; i < end; i++) {
            TC_TRY(check_entry("ranks_depth", i, depth_ranks[i], depths, err));
            TC_TRY(check_entry("ranks_feat", i, feature_ranks[i], features.outer * features.inner, err));
            tc_accumulate(sums, count, tc_real_at(&in[TC_POOL_DEPTH], depth_ranks[i]), &in[TC_POOL_FEATURES],
                          offset_of_rank(&features, feature_ranks[i]) + first * features.inner, features.inner);
        }
        const int64_t at = offset_of_rank(&grid, cell);
        for (int64_t c = 0; c < count; c++) tc_set_real(out, at + (first + c) * grid.inner, sums[c]);
    }
    return TIERCEL_OK;
}

static tc_status bev_pool(TC_UNUSED const tc_node *node, const tc_tensor *in, tc_tensor *out, tc_error *err) {
    const int32_t *starts = in[TC_POOL_STARTS].data, *lengths = in[TC_POOL_LENGTHS].data;
    const int64_t ranks = in[TC_POOL_RANKS_CELL].shape.dim[0];
    memset(out->data, 0, tc_tensor_bytes(out));
    for (int64_t k = 0; k < in[TC_POOL_STARTS].shape.dim[0]; k++) {
        if (!lengths[k]) continue;
        TC_TRY(check_entry("interval_starts", k, starts[k], ranks, err));
        TC_TRY(check_entry("interval_lengths", k, lengths[k], ranks - starts[k] + 1, err));
        TC_TRY(pool_interval(in, out, starts[k], (int64_t)starts[k] + lengths[k], err));
    }
    return TIERCEL_OK;
}

/* ---- AlignBEV, GatherBEV and WarpHistory. A history is [batch, slots, C, H, W]. */

enum { AFFINE = 6 };

/* It works in float32 and in this order, as the plugin has it. A neighbour outside the plane adds nothing. */
static float sample_plane(const float *plane, int64_t height, int64_t width, float x, float y) {
    if (!(x > -1 && x < (float)width && y > -1 && y < (float)height)) return 0;
    const float left = floorf(x), top = floorf(y);
    const float across[] = {1 - (x - left), x - left}, down[] = {1 - (y - top), y - top};
    float sum = 0;
    for (int dy = 0; dy < 2; dy++) {
        for (int dx = 0; dx < 2; dx++) {
            const int64_t column = (int64_t)left + dx, row = (int64_t)top + dy;
            const float weight = across[dx] * down[dy];
            if (weight != 0 && column >= 0 && column < width && row >= 0 && row < height)
                sum += weight * plane[row * width + column];
        }
    }
    return sum;
}

static void warp_slot(const tc_tensor *history, int64_t slot, const float t[AFFINE], float *result) {
    const int64_t channels = history->shape.dim[2], height = history->shape.dim[3], width = history->shape.dim[4];
    for (int64_t c = 0; c < channels; c++) {
        const float *plane = (const float *)history->data + (slot * channels + c) * height * width;
        for (int64_t row = 0; row < height; row++) {
            for (int64_t column = 0; column < width; column++) {
                const float x = (float)column, y = (float)row;
                *result++ = sample_plane(plane, height, width, t[0] * x + t[1] * y + t[2], t[3] * x + t[4] * y + t[5]);
            }
        }
    }
}

static tc_status infer_align_bev(tc_node *node, tc_error *err) {
    const int64_t *history = node->inputs[0]->shape.dim;
    TC_TRY(check_ranked(node->inputs[0], TC_F32, 5, err));
    TC_TRY(check_typed(node->inputs[1], TC_F32, TC_SHAPE(history[0], history[1], AFFINE), err));
    return tc_infer_like_input(node, err);
}

static tc_status align_bev(TC_UNUSED const tc_node *node, const tc_tensor *in, tc_tensor *out,
                           TC_UNUSED tc_error *err) {
    const tc_lines slots = tc_lines_along(&in->shape, 0, 2);
    for (int64_t slot = 0; slot < slots.size; slot++) {
        warp_slot(in, slot, (const float *)in[1].data + slot * AFFINE, (float *)out->data + slot * slots.inner);
    }
    return TIERCEL_OK;
}

/* The current features, followed by `slots` of the history. */
static tc_status yield_stack(tc_node *node, int64_t slots, const tc_value *current, const tc_value *flag,
                             tc_error *err) {
    const int64_t *history = node->inputs[0]->shape.dim;
    tc_shape shape = TC_SHAPE(history[0], history[2], history[3], history[4]);
    TC_TRY(check_ranked(node->inputs[0], TC_F32, 5, err));
    TC_TRY(check_typed(current, TC_F32, shape, err));
    TC_TRY(tc_check_dtype(flag, TC_ONLY(TC_I32), err));
    if (tc_shape_count(&flag->shape) != history[0]) {
        return tc_fail(err, TIERCEL_BAD_MODEL, "input '%s' must hold one flag for each batch entry", flag->name);
    }
    if (__builtin_mul_overflow(history[2], slots + 1, &shape.dim[1]))
        return tc_fail(err, TIERCEL_BAD_MODEL, "has too many slots");
    return tc_yield(node, TC_F32, shape);
}

static tc_status infer_gather_bev(tc_node *node, tc_error *err) {
    return yield_stack(node, node->inputs[0]->shape.dim[1], node->inputs[1], node->inputs[2], err);
}

static tc_status gather_bev(TC_UNUSED const tc_node *node, const tc_tensor *in, tc_tensor *out,
                            TC_UNUSED tc_error *err) {
    const tc_lines slots = tc_lines_along(&in[0].shape, 1, 2);
    for (int64_t batch = 0, at = 0; batch < slots.outer; batch++) {
        for (int64_t slot = -1; slot < slots.size; slot++, at += slots.inner) {
            if (slot >= 0 && tc_integer_at(&in[2], batch)) {
                tc_copy_run(out, at, &in[0], (batch * slots.size + slot) * slots.inner, 1, slots.inner);
            } else {
                tc_copy_run(out, at, &in[1], batch * slots.inner, 1, slots.inner);
            }
        }
    }
    return TIERCEL_OK;
}

static tc_status infer_warp_history(tc_node *node, tc_error *err) {
    tc_value *const *in = node->inputs;
    const int64_t *history = in[TC_WARP_HISTORY]->shape.dim;
    const int64_t slots = in[TC_WARP_ENTRIES] ? in[TC_WARP_ENTRIES]->shape.dim[0] : history[1];
    TC_TRY(tc_check_shape(in[TC_WARP_HISTORY], TC_SHAPE(1, history[1], history[2], history[3], history[4]), err));
    TC_TRY(check_ranked(in[TC_WARP_ENTRIES], TC_I32, 1, err));
    TC_TRY(check_typed(in[TC_WARP_TRANSFORMS], TC_F32, TC_SHAPE(1, slots, AFFINE), err));
    return yield_stack(node, slots, in[TC_WARP_CURRENT], in[TC_WARP_FLAG], err);
}

static tc_status warp_history(TC_UNUSED const tc_node *node, const tc_tensor *in, tc_tensor *out, tc_error *err) {
    const tc_tensor *history = &in[TC_WARP_HISTORY], *current = &in[TC_WARP_CURRENT], *entries = &in[TC_WARP_ENTRIES];
    const float *transforms = in[TC_WARP_TRANSFORMS].data;
    const int64_t size = tc_shape_count(&current->shape);
    tc_copy_run(out, 0, current, 0, 1, size);
    for (int64_t slot = 0; slot < in[TC_WARP_TRANSFORMS].shape.dim[1]; slot++) {
        int64_t entry = entries->dtype ? (int64_t)tc_integer_at(entries, slot) : slot;
        if (entry < 0) entry += history->shape.dim[1]; /* as Gather has it */
        TC_TRY(check_entry("entries", slot, entry, history->shape.dim[1], err));
        if (tc_integer_at(&in[TC_WARP_FLAG], 0)) {
            warp_slot(history, entry, transforms + slot * AFFINE, (float *)out->data + (slot + 1) * size);
        } else {
            tc_copy_run(out, (slot + 1) * size, current, 0, 1, size);
        }
    }
    return TIERCEL_OK;
}

const tc_op tc_bevdet_ops[] = {
    {TC_OP_PREPROCESS, "Preprocess", "bevdet", TC_INPUTS(3, 3), TC_DEFINED_BY(infer_preprocess, preprocess),
     TC_PARAMS(tc_preprocess_params, parse_preprocess, "crop_h crop_w resize_radio")},
    {TC_OP_BEV_POOL, "BEVPool", "bevdet", TC_INPUTS(7, 7), .feature_inputs = 1 << TC_POOL_FEATURES,
     TC_DEFINED_BY(infer_bev_pool, bev_pool), TC_PARAMS(bev_pool_params, parse_bev_pool, "bev_h bev_w n")},
    {TC_OP_ALIGN_BEV, "AlignBEV", "bevdet", TC_INPUTS(2, 2), TC_DEFINED_BY(infer_align_bev, align_bev)},
    {TC_OP_GATHER_BEV, "GatherBEV", "bevdet", TC_INPUTS(3, 3), TC_DEFINED_BY(infer_gather_bev, gather_bev)},
    {TC_OP_NORMALIZE_IMAGE, "NormalizeImage", TC_INPUTS(3, 3), .flags = TC_OP_INTERNAL,
     TC_DEFINED_BY(infer_normalize_image, normalize_image)},
    {TC_OP_WARP_HISTORY, "WarpHistory", TC_INPUTS(4, 5), .flags = TC_OP_INTERNAL,
     .feature_inputs = 1 << TC_WARP_CURRENT, TC_DEFINED_BY(infer_warp_history, warp_history)},
    {0},
};
