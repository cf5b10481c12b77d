/* Suppress and RoiAlign, which graph/detection.h describes. */
#include "graph/detection.h"
#include "graph/ops/family.h"

enum { MOST_SAMPLES = 64 };

static tc_status parse_suppress(const tc_node_spec *spec, void *params, tc_error *err) {
    tc_attrs attrs = {spec, err};
    tc_suppress_params *p = params;
    p->most = tc_attr_int(&attrs, "most", 1, 0);
    p->centred = tc_attr_flag(&attrs, "centred", false);
    return attrs.status;
}

static tc_status infer_suppress(tc_node *node, tc_error *err) {
    const tc_value *scores = node->inputs[TC_SUPPRESS_SCORES];
    const int64_t *size = scores->shape.dim;
    TC_TRY(tc_check_inputs_alike(node, TC_ONLY(TC_F32), err));
    TC_TRY(tc_check_rank(scores, 3, 3, err));
    TC_TRY(tc_check_shape(node->inputs[TC_SUPPRESS_BOXES], TC_SHAPE(size[0], size[2], 4), err));
    for (int i = TC_SUPPRESS_OVERLAP; i <= TC_SUPPRESS_LEAST; i++)
        TC_TRY(tc_check_scalar(node->inputs[i], TC_ONLY(TC_F32), err));
    node->outputs[1]->dtype = TC_U8;
    node->outputs[1]->shape = scores->shape;
    return tc_yield(node, TC_I64,
                    TC_SHAPE(size[0], size[1], tc_min(((tc_suppress_params *)node->params)->most, size[2])));
}

static void suppress_class(const tc_suppress_params *p, const tc_tensor *in, const tc_tensor *out, int64_t line) {
    const int64_t count = out[1].shape.dim[2], most = out->shape.dim[2];
    const float *boxes = (const float *)in[TC_SUPPRESS_BOXES].data + line / out->shape.dim[1] * count * 4,
                *scores = (const float *)in[TC_SUPPRESS_SCORES].data + line * count,
                *least = in[TC_SUPPRESS_LEAST].data, overlap = *(const float *)in[TC_SUPPRESS_OVERLAP].data;
    int64_t *picks = (int64_t *)out->data + line * most;
    uint8_t *states = (uint8_t *)out[1].data + line * count;
    for (int64_t i = 0; i < count; i++) states[i] = least ? scores[i] > *least : !isnan(scores[i]);
    for (int64_t k = 0; k < most; k++) picks[k] = -1;
    tc_corners last = {0};
    for (int64_t k = 0; k < most; k++) {
        int64_t best = -1;
        for (int64_t i = 0; i < count; i++) {
            if (states[i] != TC_BOX_OPEN) continue;
            const tc_corners own = tc_corners_of(boxes + 4 * i, p->centred);
            if (k && tc_overlap_of(&last, &own) > overlap) {
                states[i] = TC_BOX_DROPPED;
            } else if (best < 0 || scores[i] > scores[best]) {
                best = i;
            }
        }
        if (best < 0) return;
        picks[k] = best;
        states[best] = TC_BOX_PICKED;
        last = tc_corners_of(boxes + 4 * best, p->centred);
    }
}

static tc_status suppress(const tc_node *node, const tc_tensor *in, tc_tensor *out, TC_UNUSED tc_error *err) {
    for (int64_t line = 0; line < tc_shape_product(&out->shape, 0, 2); line++)
        suppress_class(node->params, in, out, line);
    return TIERCEL_OK;
}

static tc_status parse_roi_align(const tc_node_spec *spec, void *params, tc_error *err) {
    static const char mapping[] = "coordinate_transformation_mode";
    tc_attrs attrs = {spec, err};
    tc_roi_align_params *p = params;
    p->bins[0] = tc_attr_int(&attrs, "output_height", 1, 1);
    p->bins[1] = tc_attr_int(&attrs, "output_width", 1, 1);
    p->samples = tc_attr_int(&attrs, "sampling_ratio", 0, 0);
    p->scale = tc_attr_float(&attrs, "spatial_scale", 1);
    p->half_pixel = spec->opset >= 16 && !tc_attr_choice(&attrs, mapping, "half_pixel output_half_pixel");
    p->takes_max = tc_attr_choice(&attrs, "mode", "avg max");
    if (p->samples > MOST_SAMPLES)
        tc_attrs_refuse(&attrs, TIERCEL_UNSUPPORTED, "a sampling_ratio over %d is not supported", MOST_SAMPLES);
    return attrs.status;
}

static tc_status infer_roi_align(tc_node *node, tc_error *err) {
    const tc_roi_align_params *p = node->params;
    const tc_value *x = node->inputs[0], *boxes = node->inputs[1], *images = node->inputs[2];
    TC_TRY(tc_check_dtype(x, TC_FLOATS, err));
    TC_TRY(tc_check_dtype(boxes, TC_FLOATS, err));
    TC_TRY(tc_check_dtype(images, TC_INDICES, err));
    TC_TRY(tc_check_rank(x, 4, 4, err));
    TC_TRY(tc_check_rank(images, 1, 1, err));
    TC_TRY(tc_check_shape(boxes, TC_SHAPE(images->shape.dim[0], 4), err));
    if (!tc_stride(&x->shape, 1)) return tc_fail(err, TIERCEL_BAD_MODEL, "input '%s' is empty", x->name);
    return tc_yield(node, x->dtype, TC_SHAPE(images->shape.dim[0], x->shape.dim[1], p->bins[0], p->bins[1]));
}

static double read_pixel(const void *plane, int64_t place) { return tc_real_at(plane, place); }

static tc_status roi_align(const tc_node *node, const tc_tensor *in, tc_tensor *out, tc_error *err) {
    const tc_roi_align_params *p = node->params;
    const int64_t *size = in->shape.dim + 2, plane_bytes = size[0] * size[1] * (int64_t)tc_dtype_size(in->dtype);
    int64_t index[4] = {0}, at = 0;
    do {
        const int64_t image = (int64_t)tc_integer_at(&in[2], index[0]), box = 4 * index[0];
        if (image < 0 || image >= in->shape.dim[0])
            return tc_fail(err, TIERCEL_BAD_INPUT, "index %" PRId64 " is out of range", image);
        tc_roi_samples samples[2];
        for (int axis = 0; axis < 2; axis++) { /* A box names x first. */
            samples[axis] = tc_roi_samples_of(p, axis, tc_real_at(&in[1], box + 1 - axis),
                                              tc_real_at(&in[1], box + 3 - axis), index[2 + axis], size[axis]);
        }
        const tc_tensor plane = {in->dtype,
                                 .data = (char *)in->data + (image * in->shape.dim[1] + index[1]) * plane_bytes};
        tc_set_real(out, at++, tc_roi_pool(p, &samples[0], &samples[1], size, read_pixel, &plane));
    } while (tc_index_next(index, &out->shape, 4));
    return TIERCEL_OK;
}

const tc_op tc_detection_ops[] = {
    {TC_OP_SUPPRESS, "Suppress", TC_INPUTS(3, 4), .min_outputs = 2, .max_outputs = 2, .flags = TC_OP_INTERNAL,
     TC_DEFINED_BY(infer_suppress, suppress), TC_PARAMS(tc_suppress_params, parse_suppress, "centred most")},
    {TC_OP_ROI_ALIGN, "RoiAlign", TC_INPUTS(3, 3), TC_DEFINED_BY(infer_roi_align, roi_align),
     TC_PARAMS(tc_roi_align_params, parse_roi_align,
               "coordinate_transformation_mode mode output_height output_width sampling_ratio spatial_scale")},
    {0},
};
