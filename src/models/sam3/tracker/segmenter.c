#include "models/sam3/tracker/segmenter.h"

#include <math.h>
#include <string.h>

#include "engine/timeline.h"
#include "models/sam3/parts.h"
#include "models/sam3/tracker/graphs.h"

static const tc_sam3_config *config_of(const tc_sam3_segmenter *s) { return &s->engines.network->config; }

size_t tc_sam3_memory_bytes(const tc_sam3_config *config) {
    return tc_sam3_cells(config) * TC_SAM3_MEMORY_WIDTH * tc_dtype_size(TC_BF16);
}

static tc_status run(tc_sam3_segmenter *s, tc_engine *engine, tc_sam3_tracker_lap lap, tc_error *err) {
    tc_sam3_lap(s->laps, &s->laps->postprocess_ms);
    TC_TRY(tc_engine_run(engine, err));
    tc_sam3_laps_add_run(s->laps, engine, &s->laps->tracker_ms[lap]);
    return TIERCEL_OK;
}

/* Copies an output of one engine to an input of another. */
static tc_status hand_over(tc_engine *from, int output, tc_engine *to, int input, tc_error *err) {
    const tc_port *port = &tc_engine_graph(to)->inputs.at[input];
    return tc_engine_copy(to, TC_PHASE_DEVICE_COPY, port->name, tc_engine_write_on_device(to, input),
                          tc_engine_leave_on_device(from, output), tc_value_bytes(port->value), err);
}

/* Gives an engine one of the neck's outputs. The neck runs first if the image is new to it. */
static tc_status show_image(tc_sam3_segmenter *s, int output, tc_engine *to, int input, tc_error *err) {
    tc_engine *neck = s->engines.at[TC_ENGINE_NECK], *decoder = s->engines.at[TC_ENGINE_DECODER];
    if (!s->has_features) {
        TC_TRY(hand_over(s->engines.runtime->engine, s->engines.network->ports.tokens, neck, TC_NECK_TOKENS, err));
        TC_TRY(run(s, neck, TC_LAP_TRACKER_NECK, err));
        TC_TRY(hand_over(neck, TC_NECK_FINER, decoder, TC_DECODER_FINER, err));
        TC_TRY(hand_over(neck, TC_NECK_FINEST, decoder, TC_DECODER_FINEST, err));
        s->has_features = true;
    }
    return hand_over(neck, output, to, input, err);
}

/* ---- The decoder */

typedef struct {
    int32_t *kinds;
    float (*places)[3], *padding;
    int count;
} tokens;

/* `point` is in the image's pixels, or NULL. The references move it to the centre of a pixel of the resized image. */
static void add_token(const tc_sam3_segmenter *s, tokens *t, int32_t kind, const float *point) {
    const double sides[] = {s->image_width, s->image_height};
    for (int axis = 0; point && axis < 2; axis++)
        t->places[t->count][axis] = (float)(2 * point[axis] / sides[axis] + 1.0 / config_of(s)->image_size - 1);
    t->places[t->count][2] = point ? 1 : 0;
    t->kinds[t->count] = kind;
    t->padding[t->count++] = 0;
}

static void write_tokens(const tc_sam3_segmenter *s, const tiercel_prompt *clicks) {
    tc_engine *decoder = s->engines.at[TC_ENGINE_DECODER];
    const tc_tensor kinds = tc_engine_write(decoder, TC_DECODER_KINDS);
    tokens t = {kinds.data, tc_engine_write(decoder, TC_DECODER_PLACES).data,
                tc_engine_write(decoder, TC_DECODER_PADDING).data};
    memset(t.kinds, 0, tc_tensor_bytes(&kinds));
    memset(t.places, 0, kinds.shape.dim[0] * sizeof *t.places);
    for (int i = 0; i < kinds.shape.dim[0]; i++) t.padding[i] = -INFINITY;
    for (int i = 0; i < TC_OUTPUT_TOKENS; i++) add_token(s, &t, TC_TOKEN_FIRST_OUTPUT + i, NULL);
    if (clicks && clicks->box_xyxy) {
        add_token(s, &t, TC_TOKEN_TOP_LEFT, clicks->box_xyxy);
        add_token(s, &t, TC_TOKEN_BOTTOM_RIGHT, clicks->box_xyxy + 2);
    }
    for (size_t i = 0; clicks && i < clicks->point_count; i++)
        add_token(s, &t, clicks->point_labels[i], clicks->points_xy + 2 * i);
    for (int i = 0; i < (clicks ? 1 : 2); i++) add_token(s, &t, TC_TOKEN_NO_POINT, NULL);
}

/* Whether the mask keeps its area when its threshold moves a little. */
static bool is_stable(const tc_sam3_tracker_config *config, const float *logits, int64_t count) {
    int64_t inner = 0, outer = 0;
    for (int64_t i = 0; i < count; i++) {
        inner += logits[i] > config->stability_margin;
        outer += logits[i] > -config->stability_margin;
    }
    return !outer || (float)inner / (float)outer >= config->stability;
}

/* An ambiguous prompt takes the best of the last three candidates. Any other takes the first, and that one's pointer
 * even where its mask is unstable. */
static tc_status decode(tc_sam3_segmenter *s, tc_sam3_shift shift, const tiercel_prompt *clicks, bool is_ambiguous,
                        tc_sam3_segment *out, tc_error *err) {
    tc_engine *decoder = s->engines.at[TC_ENGINE_DECODER];
    tc_fill_input(decoder, TC_DECODER_SHIFT, &(int32_t){shift});
    write_tokens(s, clicks);
    TC_TRY(run(s, decoder, TC_LAP_TRACKER_DECODER, err));
    const float *outputs[TC_DECODER_POINTERS + 1];
    for (int i = 0; i <= TC_DECODER_POINTERS; i++) {
        const tc_tensor output = tc_engine_read(decoder, i);
        TC_TRY(tc_check_finite("mask_logits", outputs[i] = output.data, tc_shape_count(&output.shape), err));
    }

    const tc_sam3_config *config = config_of(s);
    const int64_t cells = 16 * tc_sam3_cells(config);
    const float *ious = outputs[TC_DECODER_IOUS], presence = *outputs[TC_DECODER_PRESENCE];
    int best = 1;
    for (int i = 2; i < TC_SAM3_CANDIDATES; i++) best = ious[i] > ious[best] ? i : best;
    const int mask = is_ambiguous || !is_stable(&config->tracker, outputs[TC_DECODER_MASKS], cells) ? best : 0;
    const float *pointer = outputs[TC_DECODER_POINTERS] + (is_ambiguous ? best * config->fusion.width : 0);
    *out = (tc_sam3_segment){outputs[TC_DECODER_MASKS] + mask * cells, ious[mask], presence,
                             presence > 0 ? pointer : s->engines.no_object_pointer};
    return TIERCEL_OK;
}

static bool is_ambiguous(const tiercel_prompt *clicks) {
    return !clicks || (clicks->point_count == 1 && !clicks->box_xyxy);
}

/* transformers' model for images adds the embedding of no memory to a map that it does not use. */
tc_status tc_sam3_segment_clicks(tc_sam3_segmenter *s, const tiercel_prompt *clicks, bool in_video,
                                 tc_sam3_segment *out, tc_error *err) {
    TC_TRY(show_image(s, TC_NECK_FEATURES, s->engines.at[TC_ENGINE_DECODER], TC_DECODER_IMAGE, err));
    const bool says_no_memory = in_video || s->engines.network->reference == TC_SAM3_META;
    return decode(s, says_no_memory ? TC_SHIFT_NO_MASK_NO_MEMORY : TC_SHIFT_NO_MASK, clicks, is_ambiguous(clicks), out,
                  err);
}

/* ---- From a mask */

static tc_plane filter_mask(const tc_sam3_engines *e, tc_plane mask, tc_arena *arena) {
    const int side = mask.width / TC_SAM3_MASK_STRIDE;
    float *out = mask.values ? TC_NEW(arena, float, (size_t)side *side) : NULL;
    for (int i = 0; out && i < side * side; i++) out[i] = e->mask_bias;
    for (int y = 0; out && y < side * TC_SAM3_MASK_STRIDE; y++) {
        for (int x = 0; x < side * TC_SAM3_MASK_STRIDE; x++) {
            const float weight = e->mask_filter[y % TC_SAM3_MASK_STRIDE][x % TC_SAM3_MASK_STRIDE];
            out[y / TC_SAM3_MASK_STRIDE * side + x / TC_SAM3_MASK_STRIDE] += weight * mask.values[y * mask.width + x];
        }
    }
    return (tc_plane){out, side, side};
}

tc_status tc_sam3_segment_mask(tc_sam3_segmenter *s, tc_plane mask, tc_sam3_segment *out, tc_error *err) {
    tc_engine *engine = s->engines.at[TC_ENGINE_MASK_PROMPT];
    const int side = tc_sam3_mask_size(config_of(s));
    tc_arena scratch = {0};
    const float *prompt = tc_plane_resize(filter_mask(&s->engines, mask, &scratch), side, side, &scratch).values;
    const bool has_prompt = prompt;
    if (has_prompt) tc_fill_input(engine, TC_MASK_PROMPT_MASK, prompt);
    tc_arena_release(&scratch);
    if (!has_prompt) return tc_out_of_memory(err);

    TC_TRY(show_image(s, TC_NECK_FEATURES, engine, TC_MASK_PROMPT_FEATURES, err));
    TC_TRY(run(s, engine, TC_LAP_TRACKER_DECODER, err));
    TC_TRY(hand_over(engine, 0, s->engines.at[TC_ENGINE_DECODER], TC_DECODER_IMAGE, err));
    TC_TRY(decode(s, TC_SHIFT_NONE, NULL, s->engines.network->reference == TC_SAM3_TRANSFORMERS, out, err));
    if (!tc_plane_area(mask)) out->pointer = s->engines.no_object_pointer;
    return TIERCEL_OK;
}

/* ---- Memories */

/* The spare room for memories gets the first again: what an earlier object left there might not be finite. */
static tc_status write_past(const tc_sam3_config *config, tc_engine *engine, int room, const tc_sam3_recollection *r,
                            const char *slots, tc_error *err) {
    const size_t bytes = tc_sam3_memory_bytes(config);
    char *memories = tc_engine_write_on_device(engine, TC_RECALL_MEMORIES);
    for (int i = 0; i < room; i++) {
        const char *memory = slots + r->slots[i < r->memory_count ? i : 0] * bytes;
        TC_TRY(tc_engine_copy(engine, TC_PHASE_DEVICE_COPY, "memory", memories + i * bytes, memory, bytes, err));
    }
    tc_fill_input(engine, TC_RECALL_TIMES, r->times);
    tc_fill_input(engine, TC_RECALL_AGES, r->ages);
    const int64_t width = config->fusion.width, cells = tc_sam3_cells(config);
    float *pointers = tc_engine_write_zeros(engine, TC_RECALL_POINTERS),
          *padding = tc_engine_write_zeros(engine, TC_RECALL_PADDING);
    for (int i = 0; i < r->pointer_count; i++) memcpy(pointers + i * width, r->pointers[i], width * sizeof *pointers);

    const int64_t parts = width / TC_SAM3_MEMORY_WIDTH;
    for (int64_t i = r->memory_count * cells; i < room * cells; i++) padding[i] = -INFINITY;
    for (int64_t i = r->pointer_count * parts; i < TC_SAM3_MAX_POINTERS * parts; i++)
        padding[room * cells + i] = -INFINITY;
    return TIERCEL_OK;
}

tc_status tc_sam3_segment_remembered(tc_sam3_segmenter *s, const tc_sam3_bank *bank, const char *slots,
                                     const tiercel_prompt *clicks, tc_sam3_segment *out, tc_error *err) {
    const tc_sam3_config *config = config_of(s);
    const tc_sam3_recollection past = tc_sam3_bank_recall(bank, &config->tracker, s->engines.network->reference);
    int size = 0;
    while (tc_sam3_bank_size(&config->tracker, size) < past.memory_count) size++;
    tc_engine *engine = s->engines.at[TC_ENGINE_ATTENTION + size];
    TC_TRY(show_image(s, TC_NECK_QUERIES, engine, TC_RECALL_QUERIES, err));
    TC_TRY(write_past(config, engine, tc_sam3_bank_size(&config->tracker, size), &past, slots, err));
    TC_TRY(run(s, engine, TC_LAP_MEMORY_ATTENTION, err));
    TC_TRY(hand_over(engine, 0, s->engines.at[TC_ENGINE_DECODER], TC_DECODER_IMAGE, err));
    return decode(s, TC_SHIFT_NO_MASK, clicks, is_ambiguous(clicks), out, err);
}

tc_status tc_sam3_memorize(tc_sam3_segmenter *s, tc_plane mask, bool is_absent, void *slot, tc_error *err) {
    tc_engine *engine = s->engines.at[TC_ENGINE_ENCODER];
    if (!mask.values) return tc_out_of_memory(err);
    TC_TRY(show_image(s, TC_NECK_FEATURES, engine, TC_ENCODER_FEATURES, err));
    tc_fill_input(engine, TC_ENCODER_MASK, mask.values);
    tc_fill_input(engine, TC_ENCODER_ABSENT, &(float){is_absent});
    TC_TRY(run(s, engine, TC_LAP_MEMORY_ENCODER, err));
    return tc_engine_copy(engine, TC_PHASE_DEVICE_COPY, "memory", slot, tc_engine_leave_on_device(engine, 0),
                          tc_sam3_memory_bytes(config_of(s)), err);
}
