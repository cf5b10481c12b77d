#include "models/sam3/decode.h"

#include "models/answers.h"
#include "models/outputs.h"
#include "vision/mask_tracer.h"
#include "vision/plane.h"

tc_status tc_sam3_decode_instances(const tc_sam3_decoding *d, const char *prompt, float presence_logit,
                                   const float *logits, const float *boxes, tc_answer **answer, tc_error *err) {
    TC_TRY(tc_check_finite("presence_logits", &presence_logit, 1, err));
    TC_TRY(tc_check_finite("pred_logits", logits, d->queries, err));
    TC_TRY(tc_check_finite("pred_boxes", boxes, 4 * d->queries, err));
    const float presence = tc_sigmoid(presence_logit), width = (float)d->width, height = (float)d->height;
    const int index = d->result->answer_count;
    TC_TRY(tc_result_add_answer(d->result, prompt, presence, err));
    *answer = &d->result->answers[index];
    for (int query = 0; query < d->queries; query++) {
        const float score = tc_sigmoid(logits[query]) * presence, *box = boxes + 4 * query;
        const tiercel_instance instance = {score,
                                           {box[0] * width, box[1] * height, box[2] * width, box[3] * height},
                                           query,
                                           .track_id = TIERCEL_NO_TRACK};
        if (score > d->score_threshold) TC_TRY(tc_result_add_instance(d->result, index, instance, err));
    }
    return TIERCEL_OK;
}

typedef struct {
    const tc_sam3_decoding *decoding;
    const float *logits;
    tiercel_instance *instances;
    tc_mask_tracer **tracers; /* for each thread */
    tc_arena *arenas;
} tracing;

/* Without memory the mask has no runs. */
static void trace(const void *context, int64_t instance, int thread) {
    const tracing *t = context;
    const tc_sam3_decoding *d = t->decoding;
    tc_mask_tracer **tracer = &t->tracers[thread];
    if (!*tracer) *tracer = tc_mask_tracer_create(&t->arenas[thread], d->mask_size, d->width, d->height);
    if (!*tracer) return;
    t->instances[instance].mask =
        tc_mask_trace(*tracer, t->logits + instance * d->mask_size * d->mask_size, d->resizes_probabilities);
}

static tc_status trace_all(const tracing *t, int count, tc_error *err) {
    const tc_sam3_decoding *d = t->decoding;
    TC_TRY(tc_check_finite("pred_masks", t->logits, (int64_t)count * d->mask_size * d->mask_size, err));
    tc_pool_run(d->pool, count, trace, t);
    for (int i = 0; i < count; i++) {
        tiercel_mask *mask = &t->instances[i].mask;
        if (mask->runs) mask->runs = tc_arena_copy(&d->result->arena, mask->runs, mask->run_count * sizeof *mask->runs);
        if (!mask->runs) return tc_out_of_memory(err);
    }
    return TIERCEL_OK;
}

tc_status tc_sam3_decode_masks(const tc_sam3_decoding *decoding, const float *logits, tiercel_instance *instances,
                               int count, tc_error *err) {
    const int threads = tc_pool_size(decoding->pool);
    tc_arena scratch = {0};
    const tracing t = {decoding, logits,

                       instances, TC_NEW(&scratch, tc_mask_tracer *, threads), TC_NEW(&scratch, tc_arena, threads)};
    const tc_status status = t.tracers && t.arenas ? trace_all(&t, count, err) : tc_out_of_memory(err);
    for (int i = 0; t.arenas && i < threads; i++) tc_arena_release(&t.arenas[i]);
    tc_arena_release(&scratch);
    return status;
}

tc_status tc_sam3_decode_mask(tc_sam3_decoding decoding, const float *logits, tiercel_mask *mask, tc_error *err) {
    tiercel_instance instance = {0};
    decoding.resizes_probabilities = false;
    TC_TRY(tc_sam3_decode_masks(&decoding, logits, &instance, 1, err));
    *mask = instance.mask;
    return TIERCEL_OK;
}
