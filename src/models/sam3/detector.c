#include "models/sam3/detector.h"

#include <string.h>

#include "base/numbers.h"
#include "engine/timeline.h"
#include "models/sam3/examples.h"
#include "models/sam3/settings.h"

static size_t pixel_bytes(const tc_sam3_config *config) { return (size_t)config->image_size * config->image_size * 3; }

/* ---- Loading */

static tc_status build_graph(tc_sam3_detector *d, tiercel_model *model, tc_error *err) {
    tc_runtime *runtime = &model->runtime;
    tc_sam3_network *network = &d->network;
    network->reference = (tc_sam3_reference)runtime->settings.at[TC_SAM3_REFERENCE].number;
    network->max_boxes = (int)runtime->settings.at[TC_SAM3_MAX_BOXES].number;
    network->tracks = runtime->settings.at[TC_SAM3_TRACK].number != 0;

    tc_sam3_checkpoint *checkpoint;
    TC_TRY(tc_graph_create(&runtime->graph, err));
    TC_TRY(tc_sam3_checkpoint_open(runtime->graph, model->weights, &checkpoint, err));
    TC_TRY(tc_sam3_config_read(model->weights, checkpoint, &network->config, err));
    TC_TRY(tc_sam3_phrases_open(runtime, model->weights, checkpoint, network, &d->phrases, err));
    return tc_sam3_build(runtime, checkpoint, network, err);
}

tc_status tc_sam3_detector_open(tiercel_model *model, tc_sam3_detector *d, tc_error *err) {
    tc_runtime *runtime = &model->runtime;
    TC_TRY(build_graph(d, model, err));
    const tc_engine_options options = {.prompt_slots = (int)runtime->settings.at[TC_SAM3_MAX_PHRASES].number};
    TC_TRY(tc_runtime_compile(runtime, &options, err));
    d->engine = runtime->engine;
    if (d->network.ports.tokens >= 0) tc_engine_leave_on_device(d->engine, d->network.ports.tokens);

    const tc_sam3_config *config = &d->network.config;
    const tc_input_axis side = {config->image_size, config->image_size};
    const tc_input_form form = {TC_FILTER_ANTIALIAS, TIERCEL_PIXELS_RGB, side, side, 1};
    TC_TRY(tc_pixel_feed_create(runtime, d->network.ports.pixels, &form, &d->feed, err));
    d->pixels = TC_NEW(&runtime->arena, uint8_t, pixel_bytes(config));
    if (!d->pixels) return tc_out_of_memory(err);
    return tc_sam3_phrases_begin(runtime, options.prompt_slots, &d->phrases, err);
}

/* ---- A frame */

tc_status tc_sam3_check_phrase(tc_sam3_detector *d, const tiercel_prompt *prompt, tc_error *err) {
    TC_TRY(tc_sam3_phrases_take(&d->phrases, prompt, err));
    if (prompt->box_count <= (size_t)d->network.max_boxes) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_INPUT, "has %zu boxes, and there is room for %d; raise max_boxes",
                   prompt->box_count, d->network.max_boxes);
}

/* An image on the device is always new, since the host cannot compare it. */
tc_status tc_sam3_write_image(tc_sam3_detector *d, const tc_sam3_inquiry *q, bool may_repeat, bool *known,
                              tc_error *err) {
    const tc_source_image source = {q->image};
    const size_t bytes = pixel_bytes(&d->network.config);
    if (d->faults != tc_engine_faults(d->engine)) {
        d->faults = tc_engine_faults(d->engine);
        d->written_pixels = NULL;
        d->is_without_boxes = false;
    }
    *known = false;
    if (q->image.on_device) {
        d->written_pixels = NULL;
        return tc_pixel_feed_write(d->feed, q->frame, &source, err);
    }
    TC_TRY(tc_pixel_feed_prepare(d->feed, &source, d->pixels, err));
    *known = may_repeat && d->written_pixels && !memcmp(d->written_pixels, d->pixels, bytes);
    if (!*known) d->written_pixels = memcpy(tc_engine_write(d->engine, d->network.ports.pixels).data, d->pixels, bytes);
    return TIERCEL_OK;
}

static tc_status update(const tc_sam3_detector *d, tc_sam3_inquiry *q, bool with_choice, tc_error *err) {
    tc_sam3_lap(&q->laps, &q->laps.preprocess_ms);
    TC_TRY(tc_engine_update(d->engine, with_choice, err));
    tc_sam3_laps_add_run(&q->laps, d->engine, NULL);
    return TIERCEL_OK;
}

tc_status tc_sam3_run_backbone(tc_sam3_detector *d, tc_sam3_inquiry *q, tc_error *err) {
    tc_sam3_lap(&q->laps, &q->laps.preprocess_ms);
    TC_TRY(tc_engine_update_only(d->engine, TC_RATE_FRAME, err));
    tc_sam3_laps_add_run(&q->laps, d->engine, NULL);
    return TIERCEL_OK;
}

static const float *output(const tc_sam3_detector *d, int port) { return tc_engine_read(d->engine, port).data; }

/* Those that depend on the phrase are stacked, one for each. */
static tc_status read_raw(const tc_sam3_detector *d, tc_sam3_inquiry *q, tc_error *err) {
    tiercel_result *result = q->decoding.result;
    const int row = q->phrases_asked++;
    for (int i = 0; i < d->network.outputs.raw_count; i++) {
        const tc_port *port = &tc_engine_graph(d->engine)->outputs.at[i];
        const bool stacked = port->value->rates & TC_RATE_PROMPT;
        if (row && !stacked) continue;
        const tc_tensor one = tc_engine_read(d->engine, i);
        tc_shape shape = one.shape;
        if (stacked) shape.dim[0] = q->phrase_count;
        if (!row) TC_TRY(tc_result_add_tensor(result, port->name, &(tc_tensor){one.dtype, shape}, err));
        char *copy = (char *)result->tensors.at[i].data + row * tc_tensor_bytes(&one);
        TC_TRY(tc_copy_output(q->decoding.pool, port->name, &one, copy, err));
    }
    return TIERCEL_OK;
}

static tc_status add_detections(tc_sam3_inquiry *q, const float *logits, const tiercel_instance *instances, int count,
                                tc_error *err) {
    const int side = q->decoding.mask_size, prompt = q->decoding.result->answer_count - 1;
    TC_TRY(tc_check_finite("pred_masks", logits, (int64_t)count * side * side, err));
    for (int i = 0; i < count; i++) {
        const tc_plane plane = tc_plane_copy(logits + (size_t)i * side * side, side, &q->scratch);
        const tc_sam3_detection found = {prompt, instances[i].query, instances[i].score, plane,
                                         tc_plane_bits(plane, &q->scratch)};
        q->detections.at =
            tc_arena_grow(&q->scratch, q->detections.at, q->detections.count, &q->detections.capacity, sizeof found);
        if (!q->detections.at || !found.bits.words) return tc_out_of_memory(err);
        q->detections.at[q->detections.count++] = found;
    }
    return TIERCEL_OK;
}

static tc_status add_masks(const tc_sam3_detector *d, tc_sam3_inquiry *q, tiercel_instance *instances, int count,
                           tc_error *err) {
    const tc_sam3_ports *ports = &d->network.ports;
    int32_t choice[TC_SAM3_CHOICE] = {0};
    for (int i = 0; i < count; i++) choice[i] = instances[i].query;
    tc_sam3_lap(&q->laps, &q->laps.postprocess_ms);
    tc_engine_host_phase(d->engine, TC_PHASE_PREPARE);
    tc_fill_input(d->engine, ports->choice, choice);
    TC_TRY(update(d, q, true, err));
    const float *logits = output(d, ports->chosen_masks);
    return q->is_tracked ? add_detections(q, logits, instances, count, err)
                         : tc_sam3_decode_masks(&q->decoding, logits, instances, count, err);
}

static tc_status decode(const tc_sam3_detector *d, tc_sam3_inquiry *q, const char *text, tc_error *err) {
    const tc_sam3_ports *ports = &d->network.ports;
    tc_answer *answer;
    TC_TRY(tc_sam3_decode_instances(&q->decoding, text, *output(d, ports->presence), output(d, ports->logits),
                                    output(d, ports->corners), &answer, err));
    if (!tc_sam3_wants(&d->network, TC_SAM3_WANT_MASKS)) return TIERCEL_OK;
    for (int first = 0; first < answer->instance_count; first += TC_SAM3_CHOICE) {
        const int count = (int)tc_min(TC_SAM3_CHOICE, answer->instance_count - first);
        TC_TRY(add_masks(d, q, answer->instances + first, count, err));
    }
    if (q->is_tracked) answer->instance_count = 0;
    return TIERCEL_OK;
}

tc_status tc_sam3_ask(tc_sam3_detector *d, tc_sam3_inquiry *q, int index, tc_error *err) {
    const tiercel_prompt *prompt = &q->frame->prompts[index];
    bool known;
    tc_engine_host_phase(d->engine, TC_PHASE_PREPARE);
    TC_TRY(tc_sam3_phrases_take(&d->phrases, prompt, err));
    TC_TRY(tc_sam3_phrases_load(&d->phrases, &known, err));
    q->phrases_known += known;
    if (prompt->box_count || !d->is_without_boxes) tc_sam3_write_examples(&d->network, d->engine, prompt, &q->image);
    d->is_without_boxes = !prompt->box_count;

    TC_TRY(update(d, q, false, err));
    if (!known) TC_TRY(tc_sam3_phrases_keep(&d->phrases, err));
    TC_TRY(read_raw(d, q, err));
    if (tc_sam3_wants(&d->network, TC_SAM3_WANT_INSTANCES)) TC_TRY(decode(d, q, prompt->text, err));
    tc_sam3_lap(&q->laps, &q->laps.postprocess_ms);
    return TIERCEL_OK;
}

tc_status tc_sam3_keep_logits(tc_sam3_inquiry *q, const float *logits, tc_plane *copy, tc_error *err) {
    *copy = tc_plane_copy(logits, q->decoding.mask_size, &q->scratch);
    q->mask_logits.at =
        tc_arena_grow(&q->scratch, q->mask_logits.at, q->mask_logits.count, &q->mask_logits.capacity, sizeof logits);
    if (!copy->values || !q->mask_logits.at) return tc_out_of_memory(err);
    q->mask_logits.at[q->mask_logits.count++] = copy->values;
    return TIERCEL_OK;
}
