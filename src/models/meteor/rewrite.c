#include "models/meteor/rewrite.h"

#include <math.h>
#include <string.h>

#include "models/composer.h"

static const float nearest_depth = 1, farthest_depth = 79.75F; /* of the bins, in metres */

/* Gives NaN unless the value is a float32 constant with such an element. */
static float constant_at(const tc_value *value, int64_t index) {
    float element = NAN;
    if (tc_is_constant(value) && value->dtype == TC_F32 && index >= 0 && index < tc_shape_count(&value->shape)) {
        memcpy(&element, (const char *)value->constant + index * sizeof element, sizeof element);
    }
    return element;
}

/* ---- Pixels */

static const tc_node *only_user(const tc_graph *graph, const tc_value *value) {
    for (int n = 0; value->uses == 1 && n < graph->nodes.count; n++) {
        const tc_node *node = graph->nodes.at[n];
        if (node->input_count && node->inputs[0] == value) return node;
    }
    return NULL;
}

/* The images once they are divided by 255, past any reshapes and casts; NULL if the file does not start so. */
static tc_value *find_scaled_images(const tc_graph *graph, tc_value *value) {
    bool scaled = false;
    for (const tc_node *node; (node = only_user(graph, value)); value = node->outputs[0]) {
        const tc_opcode code = node->op->code;
        const bool widens = code == TC_OP_CAST && node->outputs[0]->dtype == TC_F32;
        if (widens || node->op->flags & TC_OP_RESHAPES) continue;
        if (scaled || code != TC_OP_DIV || tc_shape_count(&node->inputs[1]->shape) != 1) break;
        if (constant_at(node->inputs[1], 0) != 255) break;
        scaled = true;
    }
    return scaled ? value : NULL;
}

/* A file that normalises by itself has something else than a convolution there. */
static bool goes_straight_to_convolutions(const tc_graph *graph, const tc_value *scaled) {
    bool convolved = false;
    for (int n = 0; n < graph->nodes.count; n++) {
        const tc_node *node = graph->nodes.at[n];
        for (int i = 0; i < node->input_count; i++) {
            if (node->inputs[i] != scaled) continue;
            if (node->op->code != TC_OP_CONV) return false;
            convolved = true;
        }
    }
    return convolved;
}

/* The mean is not folded into the first convolution, whose padding must stay 0 after normalising. */
static tc_value *normalize(tc_composer *c, tc_value *pixels, tc_value *presence, bool imagenet) {
    static const float means[2][3] = {{0, 0, 0}, {255 * 0.485, 255 * 0.456, 255 * 0.406}};
    static const float deviations[2][3] = {{255, 255, 255}, {255 * 0.229, 255 * 0.224, 255 * 0.225}};
    tc_value *mean = tc_compose_constant(c, TC_F32, TC_SHAPE(3), means[imagenet]);
    tc_value *deviation = tc_compose_constant(c, TC_F32, TC_SHAPE(3), deviations[imagenet]);
    tc_value *images = TC_APPLY(c, TC_OP_NORMALIZE_IMAGE, pixels, mean, deviation);
    return imagenet ? TC_APPLY(c, TC_OP_MUL, images, presence) : images;
}

/* Pixels go up interleaved, as cameras give them and as the first convolution wants them. */
static tc_status take_pixels(tc_graph *graph, const tc_meteor_signature *signature, bool imagenet,
                             tc_meteor_inputs *inputs, tc_error *err) {
    tc_value *scaled = find_scaled_images(graph, signature->images), *pixels, *presence;
    if (imagenet && !scaled) {
        return tc_fail(err, TIERCEL_BAD_MODEL, "input_norm: this file does not start by dividing its images by 255");
    }
    tc_composer c = {graph, "normalize", err};
    const tc_grid size = signature->sizes.image;
    inputs->pixels =
        tc_compose_input(&c, TC_METEOR_PIXELS, TC_U8, TC_SHAPE(TC_METEOR_CAMERAS, size.rows, size.columns, 3), &pixels);
    inputs->presence =
        tc_compose_input(&c, "tiercel/presence", TC_F32, TC_SHAPE(TC_METEOR_CAMERAS, 1, 1, 1), &presence);
    tc_value *old = scaled ? scaled : signature->images;
    tc_value *planes = scaled ? normalize(&c, pixels, presence, imagenet)
                              : TC_APPLY_WITH(&c, TC_ATTRS(TC_INTS_ATTR("perm", 0, 3, 1, 2)), TC_OP_TRANSPOSE, pixels);
    planes = tc_compose_reshape(&c, planes, old->shape);
    if (!c.status) tc_graph_replace(graph, old, planes);
    return c.status;
}

/* ---- depth_mean = Cast(Div(ReduceSum(Mul(probabilities, depths)), ...)) */

static tc_value **find_bin_depths(const tc_value *depth_mean) {
    static const tc_opcode way_back[] = {TC_OP_DIV, TC_OP_REDUCE_SUM, TC_OP_MUL};
    const tc_value *value = depth_mean;
    tc_node *node = NULL;
    for (size_t step = 0; step < sizeof way_back / sizeof *way_back; step++) {
        while (tc_producer(value, TC_OP_CAST)) value = value->producer->inputs[0];
        if (!(node = tc_producer(value, way_back[step]))) return NULL;
        value = node->inputs[0];
    }
    for (int i = 0; i < 2; i++) {
        const float first = constant_at(node->inputs[i], 0);
        const float last = constant_at(node->inputs[i], tc_shape_count(&node->inputs[i]->shape) - 1);
        if (fabsf(first - nearest_depth) < 0.01F && fabsf(last - farthest_depth) < 0.01F) return &node->inputs[i];
    }
    return NULL;
}

static tc_status space_bins_evenly(tc_graph *graph, const tc_value *depth_mean, tc_error *err) {
    tc_value **use = find_bin_depths(depth_mean);
    if (!use) {
        return tc_fail(err, TIERCEL_BAD_MODEL,
                       "depth_mean_bins: this file's depth_mean is no weighted mean of bins from %g to %g m",
                       nearest_depth, farthest_depth);
    }
    const int64_t count = tc_shape_count(&(*use)->shape);
    float *depths = TC_NEW(&graph->constants, float, count);
    if (!depths) return tc_out_of_memory(err);
    const float step = (farthest_depth - nearest_depth) / (float)(count - 1);
    for (int64_t bin = 0; bin < count; bin++) depths[bin] = nearest_depth + step * (float)bin;
    return tc_graph_add_constant(graph, "tiercel/bin_depths", TC_F32, (*use)->shape, depths, use, err);
}

/* ---- Regions: `image` is all that depends on the pixels alone, and `bev` the rest of the file. */

static tc_status claim_regions(tc_graph *graph, const tc_meteor_signature *signature, const tc_value *pixels,
                               tc_error *err) {
    enum { SEES_PIXELS = 1, SEES_MORE = 2 };
    TC_TRY(tc_graph_sort(graph, err));
    uint8_t *sees = TC_NEW(&graph->arena, uint8_t, graph->values.count);
    tc_value **of_images = TC_NEW(&graph->arena, tc_value *, graph->nodes.count);
    if (!sees || !of_images) return tc_out_of_memory(err);
    sees[pixels->id] = SEES_PIXELS;
    sees[signature->intrinsics->id] = sees[signature->poses->id] = sees[signature->speed->id] = SEES_MORE;
    if (signature->intent) sees[signature->intent->id] = SEES_MORE;
    int count = 0;
    for (int n = 0; n < graph->nodes.count; n++) {
        const tc_node *node = graph->nodes.at[n];
        uint8_t seen = 0;
        for (int i = 0; i < node->input_count; i++) seen |= node->inputs[i] ? sees[node->inputs[i]->id] : 0;
        for (int i = 0; i < node->output_count; i++) sees[node->outputs[i]->id] = seen;
        if (seen == SEES_PIXELS) of_images[count++] = node->outputs[0];
    }
    TC_TRY(tc_graph_claim_region(graph, "image", of_images, count, err));
    return tc_graph_claim_output_region(graph, "bev", err);
}

tc_meteor_repairs tc_meteor_find_repairs(const tc_graph *graph, const tc_meteor_signature *signature) {
    const tc_value *scaled = find_scaled_images(graph, signature->images);
    return (tc_meteor_repairs){scaled && goes_straight_to_convolutions(graph, scaled),
                               find_bin_depths(signature->raw[TC_RAW_DEPTH_MEAN]) != NULL};
}

tc_status tc_meteor_rewrite(tc_graph *graph, const tc_meteor_signature *signature, tc_meteor_repairs repairs,
                            tc_meteor_inputs *inputs, tc_error *err) {
    signature->intrinsics->rates = signature->poses->rates = TC_RATE_RIG;
    *inputs = (tc_meteor_inputs){.intrinsics = tc_graph_input_port(graph, signature->intrinsics),
                                 .poses = tc_graph_input_port(graph, signature->poses),
                                 .speed = tc_graph_input_port(graph, signature->speed),
                                 .intent = signature->intent ? tc_graph_input_port(graph, signature->intent) : -1};
    TC_TRY(take_pixels(graph, signature, repairs.imagenet_norm, inputs, err));
    if (repairs.linear_depth_bins) TC_TRY(space_bins_evenly(graph, signature->raw[TC_RAW_DEPTH_MEAN], err));
    return claim_regions(graph, signature, graph->inputs.at[inputs->pixels].value, err);
}
