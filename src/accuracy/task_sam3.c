/* Each tensor has a row for each prompt, but the backbone's. */
#include <math.h>

#include "accuracy/task.h"
#include "base/numbers.h"
#include "passes/probes.h"

/* A correlation near 0.98 is then known to about 0.0002, and a frozen file holds no 66 MB of masks for each prompt. */
enum { CORRELATED_SAMPLES = 1 << 16 };

static const tc_gate gates[] = {
    {"top_mask_iou", "top_masks", &tc_mask_overlap, 0.997},
    {"instance_count_error", "instance_counts", &tc_difference, 0},
    {"top_score_error", "top_scores", &tc_difference, 0.002},
    {"mask_correlation", "pred_masks", &tc_correlation, 0.98},
    {"backbone_correlation", "backbone", &tc_correlation, 0.99},
};

static tc_status record_samples(const tiercel_result *result, const char *name, tc_entries *outputs, tc_arena *arena,
                                tc_error *err) {
    const tc_tensor all = tc_raw_output(result, name);
    const int64_t rows = all.shape.dim[0], length = tc_shape_product(&all.shape, 1, all.shape.rank);
    const int64_t step = tc_sample_step(length, CORRELATED_SAMPLES);
    float *next = tc_entries_add(outputs, arena, name, TC_F32, TC_SHAPE(rows, tc_ceil_div(length, step)));
    if (!next) return tc_out_of_memory(err);
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t i = 0; i < length; i += step) *next++ = ((const float *)all.data)[row * length + i];
    }
    return TIERCEL_OK;
}

static int64_t best_query(const float *logits, int64_t count) {
    int64_t best = 0;
    for (int64_t query = 1; query < count; query++) best = logits[query] > logits[best] ? query : best;
    return best;
}

/* A prompt without an instance still has a top score, but no top mask. */
static tc_status record_top(const tiercel_result *result, tc_entries *outputs, tc_arena *arena, tc_error *err) {
    const tc_tensor masks = tc_raw_output(result, "pred_masks"), logits = tc_raw_output(result, "pred_logits");
    const int64_t prompts = result->answer_count, queries = masks.shape.dim[1];
    const int64_t pixels = tc_shape_product(&masks.shape, 2, masks.shape.rank);
    int32_t *counts = tc_entries_add(outputs, arena, "instance_counts", TC_I32, TC_SHAPE(prompts));
    float *scores = tc_entries_add(outputs, arena, "top_scores", TC_F32, TC_SHAPE(prompts));
    uint8_t *inside = tc_entries_add(outputs, arena, "top_masks", TC_U8, TC_SHAPE(prompts, pixels));
    if (!counts || !scores || !inside) return tc_out_of_memory(err);
    for (int64_t p = 0; p < prompts; p++) {
        const float *own = (const float *)logits.data + p * queries;
        const int64_t top = best_query(own, queries);
        const float *mask = (const float *)masks.data + (p * queries + top) * pixels;
        counts[p] = result->answers[p].instance_count;
        scores[p] = (float)(result->answers[p].view.presence / (1 + exp(-(double)own[top])));
        for (int64_t i = 0; counts[p] && i < pixels; i++) inside[p * pixels + i] = mask[i] > 0;
    }
    return TIERCEL_OK;
}

static tc_status record(const tiercel_result *result, tc_entries *outputs, tc_arena *arena, tc_error *err) {
    TC_TRY(record_top(result, outputs, arena, err));
    TC_TRY(record_samples(result, "pred_masks", outputs, arena, err));
    return record_samples(result, "backbone", outputs, arena, err);
}

const tc_task tc_sam3_task = {"sam3", "instances,pred_masks,pred_logits,backbone", record, gates, TC_COUNT(gates)};
