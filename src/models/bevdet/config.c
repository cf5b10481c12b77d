#include "models/bevdet/config.h"

#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/numbers.h"
#include "formats/yaml.h"
#include "models/bevdet/settings.h"

const char *const tc_bevdet_released_cameras[] = {"CAM_FRONT_LEFT", "CAM_FRONT", "CAM_FRONT_RIGHT",
                                                  "CAM_BACK_LEFT",  "CAM_BACK",  "CAM_BACK_RIGHT"};

static const tc_bevdet_config released = {
    .class_count = 10,
    .depth = {118, 1, 0.5},
    .x = {128, -51.2, 0.8},
    .y = {128, -51.2, 0.8},
    .z = {1, -5, 8},
    .mean = {123.675F, 116.28F, 103.53F}, /* ImageNet's, for red, green, blue: training had the same swap */
    .std = {58.395F, 57.12F, 57.375F},
    .classes = {"car", "truck", "construction_vehicle", "bus", "trailer", "barrier", "motorcycle", "bicycle",
                "pedestrian", "traffic_cone"},
};

static tc_status read_factors(tc_bevdet_config *config, const char *text, tc_error *err) {
    return tc_setting_read_classes(&tc_bevdet_settings[TC_BEVDET_NMS_FACTORS], text, config->classes,
                                   config->class_count, config->nms_factors, err);
}

/* A released value applies only where the graph has the released size. The rest stays zero, for the yaml to give. */
static tc_status assume_released(tc_bevdet_config *config, tc_error *err) {
    memcpy(config->mean, released.mean, sizeof config->mean);
    memcpy(config->std, released.std, sizeof config->std);
    config->z = released.z;
    config->history_spacing_s = 0.5; /* nuScenes' key frames */
    if (config->depth.count == released.depth.count) config->depth = released.depth;
    if (config->x.count == released.x.count) config->x = released.x;
    if (config->y.count == released.y.count) config->y = released.y;
    if (config->camera_count == TC_COUNT(tc_bevdet_released_cameras))
        memcpy(config->cameras, tc_bevdet_released_cameras, sizeof tc_bevdet_released_cameras);
    if (config->class_count != released.class_count) return TIERCEL_OK;
    memcpy(config->classes, released.classes, sizeof config->classes);
    return read_factors(config, tc_bevdet_settings[TC_BEVDET_NMS_FACTORS].default_text, err);
}

static tc_status check_complete(const tc_bevdet_config *config, tc_error *err) {
    const struct {
        bool known;
        int count;
        const char *things, *field;
    } needs[] = {
        {config->depth.step > 0, config->depth.count, "depth bins", "grid_config.depth"},
        {config->x.step > 0, config->x.count, "cells along x", "grid_config.x"},
        {config->y.step > 0, config->y.count, "cells along y", "grid_config.y"},
        {config->cameras[0] != NULL, config->camera_count, "cameras", "data_config.cams"},
        {config->classes[0] != NULL, config->class_count, "classes", "model.tasks[0].class_names"},
        {config->nms_factors[0] > 0, config->class_count, "classes", "test_cfg.nms_rescale_factor"},
    };
    for (int i = 0; i < TC_COUNT(needs); i++) {
        if (needs[i].known) continue;
        return tc_fail(err, TIERCEL_BAD_MODEL, "the graph has %d %s, unlike the released one, so it needs %s from %s",
                       needs[i].count, needs[i].things, needs[i].field,
                       config->path ? config->path
                                    : "a yaml: put that beside the ONNX file under the same name, or set `config`");
    }
    return TIERCEL_OK;
}

static tc_status find_yaml(const char *weights, tc_arena *arena, const char **path, tc_error *err) {
    const char *name = basename(weights), *dot = strrchr(name, '.');
    const int folder = (int)(name - weights), stem = dot ? (int)(dot - weights) : (int)strlen(weights);
    const char *const candidates[] = {tc_arena_format(arena, "%.*s.yaml", stem, weights),
                                      tc_arena_format(arena, "%.*s.yml", stem, weights),
                                      tc_arena_format(arena, "%.*s%s", folder, weights, TC_BEVDET_RELEASED_YAML)};
    for (int i = 0; i < TC_COUNT(candidates) && !*path; i++) {
        if (!candidates[i]) return tc_out_of_memory(err);
        if (!lstat(candidates[i], &(struct stat){0})) *path = candidates[i]; /* A broken link is to be reported. */
    }
    return TIERCEL_OK;
}

static tc_status load_yaml(tc_bevdet_config *config, tc_settings *settings, tc_arena *arena, const tc_log *log,
                           tc_error *err) {
    tc_file file;
    TC_TRY_IN(tc_file_map(config->path, TIERCEL_BAD_MODEL, &file, err), err, "config");
    json_t *yaml;
    tc_status status = tc_yaml_parse(file.bytes, file.size, &yaml, err);
    tc_file_unmap(&file);
    if (status == TIERCEL_OK) status = tc_bevdet_read_yaml(config, yaml, settings, arena, log, err);
    json_decref(yaml);
    if (status == TIERCEL_OK) return TIERCEL_OK;
    tc_error_prefix(err, "%s", config->path);
    return tc_blame_model(status, err);
}

tc_status tc_bevdet_configure(tc_bevdet_config *config, const char *weights, tc_settings *settings, tc_arena *arena,
                              const tc_log *log, tc_error *err) {
    TC_TRY(assume_released(config, err));
    config->path = settings->at[TC_BEVDET_CONFIG].text;
    TC_TRY(find_yaml(weights, arena, &config->path, err));
    if (config->path) TC_TRY(load_yaml(config, settings, arena, log, err));
    TC_TRY_IN(check_complete(config, err), err, "%s", weights);

    /* From here on the config holds the load-time factors, and the setting only what a frame lays over them. */
    tc_setting_value *factors = &settings->at[TC_BEVDET_NMS_FACTORS];
    if (factors->given) TC_TRY(read_factors(config, factors->text, err));
    *factors = (tc_setting_value){""};
    for (int i = 0; factors->text && i < config->class_count; i++) {
        factors->text = tc_arena_format(arena, "%s%s%g", factors->text, i ? "," : "", config->nms_factors[i]);
    }
    return factors->text ? TIERCEL_OK : tc_out_of_memory(err);
}

static json_t *axis_json(tc_grid_axis axis) {
    return json_pack("[f,f,f]", axis.start, axis.start + axis.count * axis.step, axis.step);
}

json_t *tc_bevdet_config_json(const tc_bevdet_config *config) {
    json_t *object = json_pack("{s:o}", "config", tc_json_text(config->path));
    object = tc_json_put(object, "cameras", tc_json_texts(config->cameras, config->camera_count));
    object = tc_json_put(object, "classes", tc_json_texts(config->classes, config->class_count));
    object = tc_json_put(object, "image_size", json_pack("[i,i]", config->source.width, config->source.height));
    object = tc_json_put(object, "input_size", json_pack("[i,i]", config->input.width, config->input.height));
    object = tc_json_put(object, "grid",
                         json_pack("{s:o, s:o, s:o, s:o}", "x", axis_json(config->x), "y", axis_json(config->y), "z",
                                   axis_json(config->z), "depth", axis_json(config->depth)));
    object = tc_json_put(object, "history_spacing_s", json_real(config->history_spacing_s));
    return tc_json_put(object, "history_frames", json_integer(config->slots));
}
