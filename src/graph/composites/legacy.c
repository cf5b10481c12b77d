/* The forms that operators had before opset 11, mostly with attributes for what are now inputs. */
#include <float.h>

#include "graph/composites/family.h"

/* Gives NULL if the attribute is absent. */
static tc_value *listed(tc_expansion *x, const char *name, tc_attr_kind kind) {
    const tc_attr *attr = tc_attr_find(&x->attrs, name, kind);
    if (!attr) return NULL;
    if (kind == TC_ATTR_FLOATS) return tc_compose_constant(&x->c, TC_F32, TC_SHAPE(attr->count), attr->floats);
    return tc_compose_constant(&x->c, TC_I64, TC_SHAPE(attr->count), attr->ints);
}

static tc_value *number_of(tc_expansion *x, const char *name, float fallback) {
    return tc_number(x, x->in[0]->dtype, tc_attr_float(&x->attrs, name, fallback));
}

static const char *text_of(tc_expansion *x, const char *name, const char *fallback) {
    const tc_attr *attr = tc_attr_find(&x->attrs, name, TC_ATTR_TEXT);
    return attr ? attr->text : fallback;
}

static tc_status clip(tc_expansion *x, TC_UNUSED tc_error *err) {
    return tc_expand_to(x, OP(CLIP, x->in[0], number_of(x, "min", -FLT_MAX), number_of(x, "max", FLT_MAX)));
}

static tc_status pad(tc_expansion *x, TC_UNUSED tc_error *err) {
    tc_attr_require(&x->attrs, "pads");
    return tc_expand_to(x, OP_WITH(PAD, TC_ATTRS(TC_TEXT_ATTR("mode", text_of(x, "mode", "constant"))), x->in[0],
                                   listed(x, "pads", TC_ATTR_INTS), number_of(x, "value", 0)));
}

static tc_status slice(tc_expansion *x, TC_UNUSED tc_error *err) {
    tc_attr_require(&x->attrs, "starts");
    tc_attr_require(&x->attrs, "ends");
    return tc_expand_to(x, OP(SLICE, x->in[0], listed(x, "starts", TC_ATTR_INTS), listed(x, "ends", TC_ATTR_INTS),
                              listed(x, "axes", TC_ATTR_INTS)));
}

static tc_status top_k(tc_expansion *x, TC_UNUSED tc_error *err) {
    tc_attr_require(&x->attrs, "k");
    tc_compose_all(
        &x->c,
        &(tc_node_spec){TC_NODE(TC_OP_TOP_K, x->c.name, x->in[0], INTEGERS(tc_attr_int(&x->attrs, "k", 1, 0))),
                        .output_count = 2, ALONG(tc_attr_axis(&x->attrs, -1))},
        x->out);
    return TIERCEL_OK;
}

static tc_status scatter(tc_expansion *x, TC_UNUSED tc_error *err) {
    return tc_expand_to(x, OP_WITH(SCATTER_ELEMENTS, ALONG(tc_attr_axis(&x->attrs, 0)), x->in[0], x->in[1], x->in[2]));
}

/* Opset 10 left the rounding open. This is ONNX Runtime's: down where it enlarges, and up where it shrinks. */
static tc_status upsample(tc_expansion *x, tc_error *err) {
    tc_value *scales = x->in[1] ? x->in[1] : listed(x, "scales", TC_ATTR_FLOATS);
    TC_TRY(tc_check_dtype(scales, TC_ONLY(TC_F32), err));
    bool shrinks = false, enlarges = false;
    for (int64_t i = 0; scales && i < tc_shape_count(&scales->shape); i++) {
        shrinks |= ((const float *)scales->constant)[i] < 1;
        enlarges |= ((const float *)scales->constant)[i] > 1;
    }
    const bool linear = tc_attr_choice(&x->attrs, "mode", "nearest linear bilinear");
    if (shrinks && enlarges && !linear)
        return tc_fail(err, TIERCEL_UNSUPPORTED, "before opset 11 it cannot shrink one axis and enlarge another");
    return tc_expand_to(x, OP_WITH(RESIZE,
                                   TC_ATTRS(TC_TEXT_ATTR("mode", linear ? "linear" : "nearest"),
                                            TC_TEXT_ATTR("coordinate_transformation_mode", "asymmetric"),
                                            TC_TEXT_ATTR("nearest_mode", shrinks ? "ceil" : "floor")),
                                   x->in[0], NULL, scales));
}

const tc_composite tc_legacy_composites[] = {
    {TC_COMPOSITE("Clip", 1, 1, .attributes = "max min"), clip, 11},
    {TC_COMPOSITE("Pad", 1, 1, .attributes = "mode pads value"), pad, 11},
    {TC_COMPOSITE("Slice", 1, 1, .attributes = "axes ends starts"), slice, 10},
    {TC_COMPOSITE("TopK", 1, 1, .min_outputs = 2, .max_outputs = 2, .attributes = "axis k"), top_k, 10},
    {TC_COMPOSITE("Resize", 2, 2, .static_inputs = TC_STATIC(1), .attributes = "mode"), upsample, 11},
    {TC_COMPOSITE("Upsample", 1, 2, .static_inputs = TC_STATIC(1), .attributes = "mode scales"), upsample},
    {TC_COMPOSITE("Scatter", 3, 3, .attributes = "axis"), scatter},
    {{0}},
};
