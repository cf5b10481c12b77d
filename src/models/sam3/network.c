#include "models/sam3/network.h"

#include "base/numbers.h"
#include "models/sam3/parts.h"

/* There is no rig. Example boxes take its rate: they are geometry too, and change apart from the phrase and the image.
 */
static const tc_rate examples_rate = TC_RATE_RIG;

const char *const tc_sam3_regions[TC_SAM3_REGIONS] = {"text",   "backbone", "neck",    "geometry",
                                                      "fusion", "decoder",  "scoring", "masks"};

static const char *const decoded_names[TC_SAM3_WANT_COUNT] = {"instances", "masks", "polygons", "mask_logits"};

typedef struct {
    tc_value *pixels, *embeddings, *text_padding, *class_padding, *choice;
    tc_sam3_examples examples;
} inputs;

typedef struct {
    tc_value *backbone, *logits;
    tc_sam3_objects objects;
    tc_sam3_masks masks;
} results;

static inputs add_inputs(tc_composer *c, tc_sam3_network *network) {
    const tc_sam3_config *config = &network->config;
    const int64_t side = config->image_size, boxes = network->box_room, bins = config->roi_size, grid = config->grid;
    tc_sam3_ports *ports = &network->ports;
    inputs in;
    const struct {
        const char *name;
        tc_rate rate;
        tc_dtype dtype;
        tc_shape shape;
        int *port;
        tc_value **value;
    } rows[] = {
        {"pixels", TC_RATE_FRAME, TC_U8, TC_SHAPE(side, side, 3), &ports->pixels, &in.pixels},
        {"embeddings", TC_RATE_PROMPT, TC_F32, TC_SHAPE(config->context, config->text.width), &ports->embeddings,
         &in.embeddings},
        {"text_padding", TC_RATE_PROMPT, TC_F32, TC_SHAPE(1, config->context), &ports->text_padding, &in.text_padding},
        {"boxes", examples_rate, TC_F32, TC_SHAPE(boxes, 4), &ports->boxes, &in.examples.boxes},
        {"labels", examples_rate, TC_I32, TC_SHAPE(boxes), &ports->labels, &in.examples.labels},
        {"box_padding", examples_rate, TC_F32, TC_SHAPE(1, boxes), &ports->box_padding, &in.examples.padding},
        {"class_padding", examples_rate, TC_F32, TC_SHAPE(1, 1), &ports->class_padding, &in.class_padding},
        {"row_taps", examples_rate, TC_F32, TC_SHAPE(boxes * bins, grid), &ports->row_taps, &in.examples.row_taps},
        {"column_taps", examples_rate, TC_F32, TC_SHAPE(boxes * bins, bins, grid), &ports->column_taps,
         &in.examples.column_taps},
        {"choice", TC_RATE_CHOICE, TC_I32, TC_SHAPE(TC_SAM3_CHOICE), &ports->choice, &in.choice},
    };
    for (int i = 0; i < TC_COUNT(rows); i++)
        *rows[i].port = tc_compose_input_at(c, rows[i].rate, rows[i].name, rows[i].dtype, rows[i].shape, rows[i].value);
    return in;
}

static results add_layers(tc_sam3_scope root, const inputs *in) {
    tc_composer *c = root.c;
    results out;
    tc_value *text = tc_sam3_text_encoder(root, in->embeddings);
    TC_REGION(c, tc_sam3_regions[TC_SAM3_TEXT], text);

    tc_value *backbone = tc_sam3_backbone(root, in->pixels);
    out.backbone = tc_compose_reshape(c, backbone, TC_SHAPE(1, -1, root.config->vit.width));
    TC_REGION(c, tc_sam3_regions[TC_SAM3_BACKBONE], backbone, out.backbone);

    const tc_sam3_features image = tc_sam3_neck(root, backbone);
    TC_REGION(c, tc_sam3_regions[TC_SAM3_NECK], image.tokens, image.finer[0], image.finer[1]);

    tc_value *geometry = tc_sam3_geometry_encoder(root, &in->examples, &image);
    TC_REGION(c, tc_sam3_regions[TC_SAM3_GEOMETRY], geometry);

    tc_value *tokens = TC_CONCAT(c, 0, text, geometry);
    const tc_sam3_memory prompt = {tokens, tokens,
                                   TC_CONCAT(c, 1, in->text_padding, in->class_padding, in->examples.padding)};
    const tc_sam3_encoder fusion = {root.config->fusion, TC_OP_RELU, "self_attn", .positions = image.positions, prompt};
    tc_value *fused = tc_sam3_encode(tc_sam3_in(root, "detr_encoder"), &fusion, image.tokens);
    TC_REGION(c, tc_sam3_regions[TC_SAM3_FUSION], fused);

    out.objects = tc_sam3_decoder(root, fused, image.positions, prompt);
    TC_REGION(c, tc_sam3_regions[TC_SAM3_DECODER], out.objects.queries, out.objects.corners, out.objects.presence);

    out.logits = tc_sam3_logits(root, out.objects.queries, prompt);
    TC_REGION(c, tc_sam3_regions[TC_SAM3_SCORING], out.logits);

    out.masks = tc_sam3_mask_decoder(root, fused, &image, prompt, out.objects.queries, in->choice);
    TC_REGION(c, tc_sam3_regions[TC_SAM3_MASKS], out.masks.all, out.masks.chosen, out.masks.semantic);
    return out;
}

tc_status tc_sam3_build(tc_runtime *runtime, const tc_sam3_checkpoint *checkpoint, tc_sam3_network *network,
                        tc_error *err) {
    tc_composer c = {runtime->graph, "sam3", err};
    /* With the class token. The GPU's attention takes a bias only for keys that come in eights. */
    network->box_room = (int)tc_round_up(1 + network->max_boxes, 8) - 1;
    const inputs in = add_inputs(&c, network);
    const results out =
        add_layers((tc_sam3_scope){&c, checkpoint, &network->config, network->reference, TC_SAM3_EPSILON}, &in);
    tc_compose_output(&c, "pred_masks", out.masks.all);
    tc_compose_output(&c, "pred_boxes", out.objects.corners);
    tc_compose_output(&c, "pred_logits", out.logits);
    tc_compose_output(&c, "presence_logits", out.objects.presence);
    tc_compose_output(&c, "semantic_seg", out.masks.semantic);
    tc_compose_output(&c, "backbone", out.backbone);
    TC_TRY(c.status);

    network->outputs = (tc_outputs){decoded_names, TC_SAM3_WANT_COUNT};
    TC_TRY(tc_outputs_choose(runtime, &network->outputs, err));
    tc_sam3_ports *ports = &network->ports;
    unsigned *chosen = &network->outputs.chosen;
    if (network->tracks || tc_sam3_wants(network, TC_SAM3_WANT_POLYGONS)) *chosen |= 1U << TC_SAM3_WANT_MASKS;
    if (*chosen) *chosen |= 1U << TC_SAM3_WANT_INSTANCES;
    if (tc_sam3_wants(network, TC_SAM3_WANT_MASKS))
        ports->chosen_masks = tc_compose_output(&c, "masks", out.masks.chosen);
    const bool feeds_tracker = *chosen && tc_sam3_has_tensor(checkpoint, "tracker_model.no_memory_embedding");
    ports->tokens = feeds_tracker ? tc_compose_output(&c, "tokens", out.backbone) : -1;
    if (tc_sam3_wants(network, TC_SAM3_WANT_INSTANCES)) {
        ports->logits = tc_compose_output(&c, "logits", out.logits);
        ports->corners = tc_compose_output(&c, "boxes", out.objects.corners);
        ports->presence = tc_compose_output(&c, "presence", out.objects.presence);
    }
    return c.status;
}
