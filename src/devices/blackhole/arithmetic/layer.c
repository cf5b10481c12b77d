#include "devices/blackhole/arithmetic/layer.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "graph/half.h"

/* A group's steps along one line of the window are multicast together, so there are about this many. A
 * matrix product has fewer pixels in a step, and so needs more steps to outlast a multicast. */
enum { CHUNK_STEPS = 24, MATRIX_CHUNK_STEPS = 32 };

/* The bias's two parts lie in the two groups of eight that the unit sums apart. */
enum { REMAINDER_ROW = 8, REMAINDER_SCALE = 10, GREATEST_SCALE = 15 };

static const float least_fp16 = 0x1p-14F;

bool tc_is_layer(const tc_node *node) {
    if (!tc_is_gemm(node)) return false;
    const tc_gemm gemm = tc_gemm_of(node);
    return gemm.groups == 1 && tc_gemm_is_packable(&gemm) && !gemm.mean && !gemm.epilogue.resized_count &&
           !gemm.epilogue.operands[0];
}

/* Each run of steps over a group of planes takes words in a program, which must hold those of one block. */
enum { MOST_RUNS = 500 };

bool tc_matrix_unit_takes(const tc_node *node) {
    if (node->precision == TC_FP32 || !tc_is_layer(node)) return false;
    const tc_layer layer = tc_layer_of(node, 1);
    return layer.groups * layer.gemm.taps * layer.terms <= MOST_RUNS;
}

static float float_at(const tc_value *constant, int64_t index) {
    float x;
    memcpy(&x, (const char *)constant->constant + index * sizeof x, sizeof x);
    return x;
}

static float without_bits(float x, int dropped) {
    if (isnan(x)) return NAN;
    const uint32_t unit = 1U << dropped;
    return (tc_f32_bits){.bits = ((tc_f32_bits){x}.bits + unit / 2) & -unit}.value;
}

static bool has_11_bits(tc_precision precision) { return precision == TC_FP16 || precision == TC_TF32; }

float tc_rounded_input(float x, tc_precision precision, int part) {
    const float nearest = without_bits(x, has_11_bits(precision) ? 13 : 16);
    if (part) return tc_rounded_input(x - nearest, precision, 0);
    return precision == TC_FP16 && fabsf(nearest) < least_fp16 ? 0 : nearest;
}

/* The unit truncates what it is given, and never uses a weight's eleventh bit. */
static float rounded_weight(float x, tc_precision precision) {
    if (precision == TC_FP16 && fabsf(x) < least_fp16) return fabsf(x) < least_fp16 / 2 ? 0 : copysignf(least_fp16, x);
    return without_bits(x, has_11_bits(precision) ? 14 : 16);
}

/* Scaling costs a pass of the vector unit. It is worth that once some filter would lose half as much to fp16's least
 * number as it does to rounding. */
static int scale_for(const tc_gemm *gemm) {
    float largest = 0;
    bool is_needed = false;
    for (int64_t filter = 0; filter < gemm->columns; filter++) {
        double flushed = 0, all = 0;
        for (int64_t k = 0; k < gemm->depth; k++) {
            for (int64_t tap = 0; tap < gemm->taps; tap++) {
                const float size =
                    fabsf(float_at(gemm->weights, filter * gemm->column_step + k * gemm->depth_step + tap));
                const double lost = size < least_fp16 / 2 ? size : size < least_fp16 ? least_fp16 - size : 0;
                largest = size > largest ? size : largest;
                flushed += lost * lost;
                all += (double)size * size;
            }
        }
        is_needed |= flushed > all * 0x1p-24;
    }
    return is_needed && largest < INFINITY ? (int)tc_clamp(GREATEST_SCALE - 1 - ilogbf(largest), 0, GREATEST_SCALE) : 0;
}

int64_t tc_layer_step(const tc_layer *layer, int64_t group, int64_t tap, int term) {
    return 1 + group * layer->group_planes * layer->gemm.taps * layer->terms +
           (tap * layer->terms + term) * tc_group_size(layer, group);
}

void tc_layer_bias_inputs(const tc_layer *layer, float row[TC_PLANE]) {
    memset(row, 0, TC_PLANE * sizeof *row);
    row[0] = ldexpf(1, layer->scale);
    row[REMAINDER_ROW] = ldexpf(1, layer->scale - REMAINDER_SCALE);
}

/* Three phases leave out the product of the two lower parts, and so shrink every layer's result by about 1e-4. The
 * weight makes that up for an input whose lower part is of the usual share. */
static float with_fourth_phase(const tc_layer *layer, float weight) {
    if (layer->phases != 3 || !isfinite(weight)) return weight;
    const float lower = weight - (tc_f32_bits){.bits = (tc_f32_bits){weight}.bits & -(1U << 19)}.value;
    return weight + lower * (has_11_bits(layer->precision) ? 0.0053F : 0.0028F);
}

/* Neighbouring pixels are much alike, so it is mostly the sum of the taps' errors that reaches the result. Each tap
 * therefore makes up its share of the errors so far. The largest go first, since the smaller are rounded more finely.
 */
static void round_taps(const tc_layer *layer, int64_t filter, int64_t channel, int64_t *order) {
    const tc_gemm *gemm = &layer->gemm;
    const int64_t first = filter * gemm->column_step + channel * gemm->depth_step, plane = channel / TC_PLANE;
    const float unlike = 0.5F; /* the variance by which neighbours differ, over that which they share */
    for (int64_t tap = 0; tap < gemm->taps; tap++) {
        const float size = fabsf(float_at(gemm->weights, first + tap));
        int64_t at = tap;
        for (; at && fabsf(float_at(gemm->weights, first + order[at - 1])) < size; at--) order[at] = order[at - 1];
        order[at] = tap;
    }
    tc_face *faces = layer->weights + filter / TC_PLANE * layer->steps + plane % layer->group_planes;
    const float gain = (float)(1 << layer->scale);
    float error = 0;
    for (int64_t i = 0; i < gemm->taps; i++) {
        const float exact = with_fourth_phase(layer, float_at(gemm->weights, first + order[i]) * gain);
        const bool makes_up = layer->terms == 1 && exact != 0 && isfinite(error);
        const float upper =
            rounded_weight(makes_up ? exact - error / ((float)(gemm->taps - i) + unlike) : exact, layer->precision);
        error += upper - exact;
        for (int term = 0; term < layer->terms; term++) {
            faces[tc_layer_step(layer, plane / layer->group_planes, order[i], term)][channel % TC_PLANE]
                 [filter % TC_PLANE] = term == 1 ? rounded_weight(exact - upper, layer->precision) : upper;
        }
    }
}

static void round_bias(const tc_layer *layer, int64_t filter) {
    const float bias = float_at(layer->gemm.epilogue.bias, filter), upper = rounded_weight(bias, layer->precision);
    tc_face *face = layer->weights + filter / TC_PLANE * layer->steps;
    (*face)[0][filter % TC_PLANE] = upper;
    (*face)[REMAINDER_ROW][filter % TC_PLANE] =
        isfinite(bias) ? rounded_weight(ldexpf(bias - upper, REMAINDER_SCALE), layer->precision) : 0;
}

tc_layer tc_layer_of(const tc_node *node, int phases) {
    tc_layer layer = {tc_gemm_of(node), node->precision, node->precision == TC_BF16X3 ? 3 : 1, phases};
    const tc_gemm *gemm = &layer.gemm;
    layer.planes = tc_ceil_div(gemm->depth, TC_PLANE);
    layer.faces = tc_ceil_div(gemm->columns, TC_PLANE);
    const int64_t steps = gemm->is_conv || layer.terms > 1 ? CHUNK_STEPS : MATRIX_CHUNK_STEPS;
    layer.groups = tc_ceil_div(layer.planes, tc_max(steps / (gemm->window.size[1] * layer.terms), 1));
    layer.group_planes = tc_ceil_div(layer.planes, layer.groups);
    layer.steps = 1 + layer.planes * gemm->taps * layer.terms;
    return layer;
}

tc_status tc_round_layer(tc_layer *layer, tc_arena *arena, tc_error *err) {
    const tc_gemm *gemm = &layer->gemm;
    layer->scale = layer->precision == TC_FP16 ? scale_for(gemm) : 0;
    layer->weights = TC_NEW(arena, tc_face, layer->faces * layer->steps);
    int64_t *order = TC_NEW(arena, int64_t, gemm->taps);
    if (!layer->weights || !order) return tc_out_of_memory(err);
    for (int64_t filter = 0; filter < gemm->columns; filter++) {
        if (gemm->epilogue.bias) round_bias(layer, filter);
        for (int64_t channel = 0; channel < gemm->depth; channel++) round_taps(layer, filter, channel, order);
    }
    return TIERCEL_OK;
}
