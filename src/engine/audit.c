#include "engine/audit.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/numbers.h"
#include "engine/cache.h"
#include "engine/made_up.h"
#include "engine/mirror.h"
#include "graph/cost.h"
#include "graph/internal.h"
#include "graph/ops/element.h"
#include "graph/patterns.h"

/* An error may be so many roundings. Attention's scores are rounded before they meet the exponential. */
enum { ROUNDINGS = 16, ATTENTION_ROUNDINGS = 64 };

/* Below the first, fp16 loses bits. From the second up a number is taken for a mask, which sets no scale. */
static const double least_scale = 0x1p-14, least_mask = 0x1p29;

typedef struct tc_audit_sample {
    tc_excerpt excerpt;
    tc_tensor *wanted;
} sample;

/* ---- What is wanted */

static double largest(const tc_tensor *t) {
    double most = 0;
    for (int64_t i = 0, count = tc_dtype_is_float(t->dtype) ? tc_shape_count(&t->shape) : 0; i < count; i++) {
        const double magnitude = fabs(tc_real_at(t, i));
        if (magnitude > most && magnitude < least_mask) most = magnitude;
    }
    return most;
}

static double root_mean_square(const tc_tensor *t) {
    const int64_t count = tc_shape_count(&t->shape);
    double sum = 0;
    for (int64_t i = 0; i < count; i++) sum += tc_real_at(t, i) * tc_real_at(t, i);
    return fmin(sqrt(sum / (double)tc_max(count, 1)), least_mask) + least_scale;
}

/* A result may be small because its terms cancel or a Relu hides them, and its error is then still of their size. Only
 * a GEMM rounds its terms; other programs work in float32. */
static double scale_of_terms(const tc_node *node, const tc_tensor *in) {
    if (tc_is_attention(node)) return largest(&in[TC_ATTENTION_VALUES]) / 16;
    const bool is_gemm = tc_has_gemm(node);
    double scale = 0;
    for (int i = is_gemm ? 2 : 0; i < (is_gemm ? tc_min(node->input_count, TC_SOURCE_MEAN) : node->input_count); i++)
        scale = fmax(scale, largest(&in[i]));
    if (!is_gemm) return scale / 256;
    const double depth = tc_node_cost(node).flop / 2 / (double)tc_shape_count(&node->outputs[0]->shape);
    const double source = in->dtype == TC_U8 ? 1 : root_mean_square(in); /* Bytes are normalised. */
    return fmax(scale, sqrt(depth) * source * root_mean_square(&in[1]));
}

/* Leaves the inputs in `scratch`, and the results in `arena`. */
static tc_status evaluate(const tc_mirror *inputs, sample *s, tc_tensor **in, tc_arena *scratch, tc_arena *arena,
                          tc_error *err) {
    const tc_node *node = &s->excerpt.node;
    *in = TC_NEW(scratch, tc_tensor, node->input_count);
    s->wanted = TC_NEW(arena, tc_tensor, tc_result_count(node));
    if (!*in || !s->wanted) return tc_out_of_memory(err);
    for (int i = 0; i < node->input_count; i++) {
        const bool is_result = !i && !node->output_count;
        if (node->inputs[i])
            TC_TRY(tc_mirror_read(&inputs[i], &s->excerpt.in[i], is_result ? arena : scratch, *in + i, err));
    }
    if (!node->output_count) s->wanted[0] = **in;
    return tc_node_evaluate(node, *in, s->wanted, arena, err);
}

/* This comes before the run, which may write over an input. */
static tc_status expect(tc_audit *audit, tc_arena *scratch, tc_error *err) {
    const tc_node *node = audit->node;
    const int count = tc_excerpt_count(node);
    sample *samples = TC_NEW(&audit->arena, sample, count);
    tc_mirror *inputs = TC_NEW(scratch, tc_mirror, node->input_count);
    if (!samples || !inputs) return tc_out_of_memory(err);
    for (int i = 0; i < node->input_count; i++) {
        if (node->inputs[i]) TC_TRY(tc_mirror_of(audit->capture, node->inputs[i], scratch, &inputs[i], err));
    }
    audit->scale = least_scale;
    for (int n = 0; n < count; n++) {
        tc_tensor *in;
        TC_TRY(tc_excerpt_of(node, n, &audit->arena, &samples[n].excerpt, err));
        TC_TRY(evaluate(inputs, &samples[n], &in, scratch, &audit->arena, err));
        audit->scale = fmax(audit->scale, scale_of_terms(node, in));
        for (int i = 0; i < tc_result_count(node); i++)
            audit->scale = fmax(audit->scale, largest(&samples[n].wanted[i]));
    }
    audit->samples = samples;
    return TIERCEL_OK;
}

/* ---- What came of the run */

/* The tolerance is no finer than fp16's, which leaves room for any order of float32 sums, and for Winograd's. */
static double tolerance_of(const tc_audit *audit, tc_dtype stored) {
    static const double by_fidelity[] = {[1] = 0x1p-6, [2] = 0x1p-8, [3] = 0x1p-10, [4] = 0};
    const tc_node *node = audit->node;
    const bool is_gemm = tc_has_gemm(node);
    double rounding = stored == TC_BF16 || (is_gemm && node->precision == TC_BFLOAT16) ? 0x1p-8 : 0x1p-11;
    if (is_gemm) rounding = fmax(rounding, by_fidelity[audit->capture->device->target.fidelity]);
    return rounding * (tc_is_attention(node) ? ATTENTION_ROUNDINGS : ROUNDINGS);
}

/* An overflow is the right answer to a number that fp16 cannot hold. The run reports it in its own way. */
static double excess_of(double got, double wanted, double tolerance, double scale, bool in_fp16) {
    if (got == wanted || (isnan(got) && isnan(wanted))) return 0;
    if (in_fp16 && isinf(got)) got = copysign(fmax(fabs(wanted), TC_LEAST_FP16_OVERFLOW), got);
    const double excess = fabs(got - wanted) / (tolerance * (fabs(wanted) + scale));
    return isnan(excess) ? INFINITY : excess;
}

static tc_shape place_in(const tc_box *box, int64_t element) {
    tc_shape place = {box->shape.rank};
    for (int axis = place.rank - 1; axis >= 0; element /= box->shape.dim[axis--])
        place.dim[axis] = box->first[axis] + element % box->shape.dim[axis] * box->step[axis];
    return place;
}

static tc_status compare_result(const tc_audit *audit, int index, tc_arena *scratch, tc_discrepancy *found,
                                tc_error *err) {
    tc_mirror result;
    TC_TRY(tc_mirror_of(audit->capture, tc_result_at(audit->node, index), scratch, &result, err));
    const double tolerance = tolerance_of(audit, result.view.dtype);
    const bool in_fp16 = result.view.dtype == TC_F16 || audit->node->precision == TC_FP16;
    for (const sample *s = audit->samples, *end = s + tc_excerpt_count(audit->node); s < end; s++) {
        const tc_tensor *wanted = &s->wanted[index];
        tc_tensor got;
        TC_TRY(tc_mirror_read(&result, &s->excerpt.out[index], scratch, &got, err));
        for (int64_t i = 0, count = tc_shape_count(&got.shape); i < count; i++, found->compared++) {
            const double x = tc_real_at(&got, i), y = tc_real_at(wanted, i);
            const double excess = tc_dtype_is_float(got.dtype) ? excess_of(x, y, tolerance, audit->scale, in_fp16)
                                  : tc_integer_at(&got, i) == tc_integer_at(wanted, i) ? 0
                                                                                       : INFINITY;
            found->wrong += excess > 1;
            if (excess > found->excess)
                *found = (tc_discrepancy){excess,          x,           y, index, place_in(&s->excerpt.out[index], i),
                                          found->compared, found->wrong};
        }
    }
    return TIERCEL_OK;
}

tc_discrepancy_string tc_discrepancy_text(const tc_discrepancy *found) {
    tc_discrepancy_string string;
    snprintf(string.text, sizeof string.text,
             "%" PRId64 " of %" PRId64 " samples are wrong: output %d at %s is %.6g, not %.6g", found->wrong,
             found->compared, found->output, tc_shape_text(&found->place).text, found->got, found->wanted);
    return string;
}

/* ---- The run */

static tc_status run_and_compare(tc_audit *audit, const tc_program *program, void *scratch, void *trace,
                                 tc_arena *temporary, tc_discrepancy *found, tc_error *err) {
    tc_device *device = audit->capture->device;
    const tc_queue_ops *queue = device->ops->queue;
    if (audit->makes_up) TC_TRY(tc_make_up_operands(audit->capture, audit->node, err));
    if (!audit->samples) TC_TRY(expect(audit, temporary, err));
    tc_arena_release(temporary);
    TC_TRY(queue ? queue->replay(device, trace, err) : program->launch(device, program->args, scratch, err));
    if (queue) TC_TRY(queue->wait(device, err));

    /* Weights that overflow spoil any program alike, and every run will say so. */
    if (audit->capture->weights_overflow[audit->node->position]) return TIERCEL_OK;
    for (int i = 0; i < tc_result_count(audit->node); i++) TC_TRY(compare_result(audit, i, temporary, found, err));
    return TIERCEL_OK;
}

tc_status tc_audit_run(tc_audit *audit, const tc_program *program, void *scratch, tc_discrepancy *found,
                       tc_error *err) {
    tc_device *device = audit->capture->device;
    *found = (tc_discrepancy){0};
    void *trace = NULL;
    if (device->ops->queue) TC_TRY(tc_record_program(device, program, scratch, 1, &trace, &(int){0}, err));
    tc_arena temporary = {0};
    const tc_status status = run_and_compare(audit, program, scratch, trace, &temporary, found, err);
    tc_arena_release(&temporary);
    if (trace) device->ops->release(device, TC_HOLD_TRACE, trace);
    return status;
}

/* ---- Verdicts */

static uint64_t with_values(uint64_t digest, const tc_capture *capture, const tc_place *result, tc_value *const *values,
                            int count) {
    for (int i = 0; i < count; i++) {
        const tc_value *v = values[i];
        const tc_place *place = v ? &capture->plan.places[v->id] : NULL;
        digest = tc_digest(digest, &(bool){v}, sizeof(bool));
        if (!v) continue;
        const int64_t facts[] = {v->dtype,
                                 v->storage.dtype,
                                 v->shape.rank,
                                 tc_is_constant(v),
                                 (int64_t)(place->offset % 16),
                                 place->segment == result->segment && place->offset == result->offset};
        digest = tc_digest(digest, facts, sizeof facts);
        digest = tc_digest(digest, v->shape.dim, v->shape.rank * sizeof *v->shape.dim);
        digest = tc_digest(digest, place->stride, v->shape.rank * sizeof *place->stride);
    }
    return digest;
}

uint64_t tc_node_signature(const tc_capture *capture, const tc_node *node) {
    const int facts[] = {node->op->code, node->precision, capture->device->target.fidelity,
                         capture->weights_overflow[node->position]};
    const tc_place *result = &capture->plan.places[tc_result_at(node, 0)->id];
    const uint64_t digest =
        tc_digest(tc_digest(TC_EMPTY_DIGEST, facts, sizeof facts), node->params, node->op->params_size);
    return with_values(with_values(digest, capture, result, node->inputs, node->input_count), capture, result,
                       node->outputs, node->output_count);
}

static tc_status audit_unless_known(tc_audit *audit, const tc_program *program, tc_error *err) {
    tc_device *device = audit->capture->device;
    const tc_bytes kernel = {program->kernel, strlen(program->kernel)};
    const uint64_t key = tc_digest(tc_node_signature(audit->capture, audit->node), kernel.bytes, kernel.size);
    if (tc_cache_read(device, key, &audit->arena).bytes) return TIERCEL_OK;

    void *scratch = NULL;
    if (program->scratch_bytes) TC_TRY(device->ops->alloc(device, program->scratch_bytes, false, &scratch, err));
    tc_discrepancy found;
    const tc_status status = tc_audit_run(audit, program, scratch, &found, err);
    if (scratch) device->ops->release(device, TC_HOLD_MEMORY, scratch);
    TC_TRY_IN(status, err, "checking kernel '%s'", program->kernel);
    if (found.wrong) {
        return tc_fail(err, TIERCEL_DEVICE_FAULT, "kernel '%s' gives wrong results on this device; %s", program->kernel,
                       tc_discrepancy_text(&found).text);
    }
    tc_cache_write(device, key, kernel);
    return TIERCEL_OK;
}

tc_status tc_audit_once(tc_capture *capture, const tc_node *node, const tc_program *program, tc_error *err) {
    tc_audit audit = {capture, node, .makes_up = true};
    const tc_status status = audit_unless_known(&audit, program, err);
    tc_arena_release(&audit.arena);
    return status;
}
