#include "models/sam3/tracker/engines.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "models/placement.h"
#include "models/sam3/settings.h"
#include "models/sam3/tracker/bank.h"
#include "models/sam3/tracker/graphs.h"

tc_status tc_sam3_engines_open(tc_runtime *runtime, const char *weights, const tc_sam3_network *network,
                               tc_sam3_engines *e, tc_error *err) {
    *e = (tc_sam3_engines){runtime, network, .max_points = (int)runtime->settings.at[TC_SAM3_MAX_POINTS].number};
    char path[PATH_MAX];
    if (!realpath(weights, path) || stat(path, &e->as_opened))
        return tc_fail(err, TIERCEL_BAD_MODEL, "cannot read '%s': %s", weights, strerror(errno));
    e->weights = tc_arena_text(&runtime->arena, path, strlen(path));
    return e->weights ? TIERCEL_OK : tc_out_of_memory(err);
}

void tc_sam3_engines_close(tc_sam3_engines *e) {
    for (int i = 0; i < TC_SAM3_ENGINES; i++) tc_engine_free(e->at[i]);
}

int tc_sam3_bank_size(const tc_sam3_tracker_config *config, int size) {
    return (int[TC_SAM3_BANK_SIZES]){config->memory_frames / 2, config->memory_frames,
                                     tc_sam3_bank_memories(config)}[size];
}

static bool is_as_opened(const tc_sam3_engines *e) {
    const struct stat *then = &e->as_opened;
    struct stat now;
    return stat(e->weights, &now) == 0 && now.st_ino == then->st_ino && now.st_size == then->st_size &&
           now.st_mtim.tv_sec == then->st_mtim.tv_sec && now.st_mtim.tv_nsec == then->st_mtim.tv_nsec;
}

static tc_status check_usable(const tc_sam3_engines *e, tc_error *err) {
    const tc_sam3_config *config = &e->network->config;
    const int width = config->fusion.width;
    if (e->network->ports.tokens < 0)
        return tc_fail(err, TIERCEL_BAD_INPUT,
                       "clicks and tracking need the tracker's weights, and the model's file has only the detector's");
    if (config->tracker.refusal.status)
        return tc_fail(err, TIERCEL_BAD_MODEL, "config.json: %s", config->tracker.refusal.message);
    if (width > TC_SAM3_MAX_WIDTH || width % TC_SAM3_MEMORY_WIDTH) {
        return tc_fail(err, TIERCEL_BAD_MODEL, "the tracker's width is %d, and must be a multiple of %d up to %d",
                       width, TC_SAM3_MEMORY_WIDTH, TC_SAM3_MAX_WIDTH);
    }
    if (is_as_opened(e)) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_MODEL,
                   "'%s' has changed since the model was opened, so its tracker cannot be read; open the model again",
                   e->weights);
}

static tc_status read_host_weights(tc_sam3_engines *e, const tc_sam3_checkpoint *checkpoint, tc_error *err) {
    const struct {
        const char *name;
        tc_shape shape;
        void *copy;
    } rows[] = {
        {"tracker_model.no_object_pointer", TC_SHAPE(1, e->network->config.fusion.width), e->no_object_pointer},
        {"tracker_model.mask_downsample.weight", TC_SHAPE(1, 1, TC_SAM3_MASK_STRIDE, TC_SAM3_MASK_STRIDE),
         e->mask_filter},
        {"tracker_model.mask_downsample.bias", TC_SHAPE(1), &e->mask_bias},
    };
    for (int i = 0; i < TC_COUNT(rows); i++) {
        const float *values;
        TC_TRY(tc_sam3_tensor(checkpoint, rows[i].name, rows[i].shape, &values, err));
        memcpy(rows[i].copy, values, tc_shape_count(&rows[i].shape) * sizeof *values);
    }
    return TIERCEL_OK;
}

static tc_status build(tc_sam3_engines *e, tc_sam3_engine which, tc_graph *graph, tc_error *err) {
    tc_sam3_checkpoint *checkpoint;
    TC_TRY(tc_sam3_checkpoint_open(graph, e->weights, &checkpoint, err));
    tc_composer c = {graph, "tracker", err};
    const tc_sam3_scope root = {&c, checkpoint, &e->network->config, e->network->reference, TC_SAM3_EPSILON};
    /* A box is two tokens, and one more follows. The GPU's attention takes a bias only for keys that come in eights. */
    const int tokens = (int)tc_round_up(TC_OUTPUT_TOKENS + e->max_points + 3, 8);
    switch (which) {
    case TC_ENGINE_NECK: tc_sam3_build_tracker_neck(root, e->network->tracks); break;
    case TC_ENGINE_DECODER: tc_sam3_build_mask_decoder(root, tokens); break;
    case TC_ENGINE_MASK_PROMPT: tc_sam3_build_mask_prompt(root); break;
    case TC_ENGINE_ENCODER: tc_sam3_build_memory_encoder(root); break;
    default:
        tc_sam3_build_memory_attention(root,
                                       tc_sam3_bank_size(&root.config->tracker, (int)which - TC_ENGINE_ATTENTION));
    }
    /* A policy may name the detector's regions. They are empty here, so the tracker has its general precision. */
    for (int i = 0; i < TC_SAM3_REGIONS; i++) tc_compose_region(&c, tc_sam3_regions[i], NULL, 0);
    TC_TRY(c.status);
    return which == TC_ENGINE_MASK_PROMPT ? read_host_weights(e, checkpoint, err) : TIERCEL_OK;
}

static tc_status compile(tc_sam3_engines *e, tc_sam3_engine which, tc_error *err) {
    TC_TRY(check_usable(e, err));
    tc_graph *graph;
    TC_TRY(tc_graph_create(&graph, err));
    const tc_status status = build(e, which, graph, err);
    if (status != TIERCEL_OK) return tc_graph_free(graph), status;
    tc_engine *engine;
    TC_TRY(tc_engine_create(graph, e->runtime->device, &(tc_engine_options){0}, &engine, err));
    tc_warn_of_host_operators(engine, &e->runtime->log);
    for (int i = 0; which != TC_ENGINE_DECODER && i < graph->outputs.count; i++) tc_engine_leave_on_device(engine, i);
    e->at[which] = engine;
    return TIERCEL_OK;
}

tc_status tc_sam3_engines_load(tc_sam3_engines *e, tc_error *err) {
    for (int i = 0; i < (e->network->tracks ? TC_SAM3_ENGINES : TC_ENGINE_MASK_PROMPT); i++) {
        if (!e->at[i]) TC_TRY(compile(e, i, err));
    }
    return TIERCEL_OK;
}

int tc_sam3_engines_faults(const tc_sam3_engines *e) {
    int faults = 0;
    for (int i = 0; i < TC_SAM3_ENGINES; i++) faults += e->at[i] ? tc_engine_faults(e->at[i]) : 0;
    return faults;
}

json_t *tc_sam3_engines_json(const tc_sam3_engines *e) {
    size_t weights = 0, activations = 0;
    for (int i = 0; i < TC_SAM3_ENGINES && e->at[i]; i++) {
        weights += tc_engine_describe(e->at[i]).weight_bytes;
        activations += tc_engine_describe(e->at[i]).activation_bytes;
    }
    return json_pack("{s:b, s:{s:I, s:I}}", "available", e->network->ports.tokens >= 0, "memory_bytes", "weights",
                     (json_int_t)weights, "activations", (json_int_t)activations);
}
