/* The yaml that comes with a BEVDet. A field may be absent, but one that is there must agree with the graph. */
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "base/text.h"
#include "models/bevdet/config.h"
#include "models/bevdet/heads.h"
#include "models/bevdet/settings.h"

typedef struct {
    tc_bevdet_config *config;
    tc_settings *settings;
    tc_arena *arena;
    const tc_log *log;
} reader;

/* Other exporters add keys of their own, so a strange key is only reported, unless it looks like a slip. */
static tc_status check_keys(const reader *r, tc_field block, const char *const *keys, int count, tc_error *err) {
    if (block.value && !json_is_object(block.value)) return tc_field_expected(block, "a mapping", err);
    const char *key;
    json_t *value;
    json_object_foreach(block.value, key, value) {
        const tc_field field = tc_field_get(block, key);
        if (tc_find_name(key, keys, count) >= 0) {
            if (!field.value) return tc_field_fail(field, err, "it has no value");
            continue;
        }
        const char *meant = tc_closest_name(key, keys, count);
        if (meant && !json_object_get(block.value, meant)) {
            TC_TRY_AT(tc_unknown_name(err, "key", key, keys, count), block, err);
        }
        tc_log_write(r->log, TIERCEL_LOG_WARNING, "%s: %s is not used", r->config->path, field.path);
    }
    return TIERCEL_OK;
}

#define CHECK_KEYS(r, block, err, ...)                                                                                 \
    check_keys(r, block, (const char *[]){__VA_ARGS__}, TC_COUNT(((const char *[]){__VA_ARGS__})), err)

static tc_status agree_number(tc_field field, double wanted, tc_error *err) {
    double number;
    if (!field.value) return TIERCEL_OK;
    TC_TRY(tc_field_number(field, &number, err));
    return number == wanted ? TIERCEL_OK : tc_field_fail(field, err, "it is %g, but the graph has %g", number, wanted);
}

static tc_status agree_size(tc_field field, tc_size wanted, tc_error *err) {
    double size[2];
    if (!field.value) return TIERCEL_OK;
    TC_TRY(tc_field_numbers(field, 2, size, err));
    if (size[0] == wanted.height && size[1] == wanted.width) return TIERCEL_OK;
    return tc_field_fail(field, err, "it is [%g, %g], but the graph has [%d, %d]", size[0], size[1], wanted.height,
                         wanted.width);
}

static tc_status agree_boolean(tc_field field, bool wanted, tc_error *err) {
    bool value;
    if (!field.value) return TIERCEL_OK;
    if (!json_is_string(field.value) || !tc_parse_boolean(json_string_value(field.value), &value)) {
        return tc_field_expected(field, "true or false", err);
    }
    return value == wanted ? TIERCEL_OK : tc_field_fail(field, err, "the graph has it %s", wanted ? "true" : "false");
}

static tc_status read_names(const reader *r, tc_field list, int count, const char **names, tc_error *err) {
    if (!list.value) return TIERCEL_OK;
    if (json_array_size(list.value) != (size_t)count) {
        return tc_field_fail(list, err, "it lists %zu, but the graph has %d", json_array_size(list.value), count);
    }
    for (int i = 0; i < count; i++) {
        TC_TRY(tc_field_copy_text(tc_field_at(list, i), r->arena, &names[i], err));
        if (tc_find_name(names[i], names, i) >= 0) return tc_field_fail(list, err, "'%s' is given twice", names[i]);
    }
    return TIERCEL_OK;
}

static tc_status read_colours(tc_field field, double least, float colours[3], tc_error *err) {
    double numbers[3];
    if (!field.value) return TIERCEL_OK;
    TC_TRY(tc_field_numbers(field, 3, numbers, err));
    for (int i = 0; i < 3; i++) {
        if (numbers[i] < least || numbers[i] > 1e6) return tc_field_fail(field, err, "%g is out of range", numbers[i]);
        colours[i] = (float)numbers[i];
    }
    return TIERCEL_OK;
}

static tc_status read_axis(tc_field field, tc_grid_axis *axis, tc_error *err) {
    double v[3];
    if (!field.value) return TIERCEL_OK;
    TC_TRY(tc_field_numbers(field, 3, v, err));
    if (v[2] < 1e-3 || fabs(v[0]) > 1e6 || fabs(v[1]) > 1e6) {
        return tc_field_fail(field, err, "expected [start, end, step] in metres, found [%g, %g, %g]", v[0], v[1], v[2]);
    }
    const double count = (v[1] - v[0]) / v[2];
    if (fabs(count - axis->count) >= 1 - 1e-6) { /* Programs differ on whether part of a step counts. */
        return tc_field_fail(field, err, "it makes %g steps, but the graph has %d", count, axis->count);
    }
    *axis = (tc_grid_axis){axis->count, v[0], v[2]};
    return TIERCEL_OK;
}

static tc_status read_grid(const reader *r, tc_field block, tc_error *err) {
    TC_TRY(CHECK_KEYS(r, block, err, "depth", "x", "y", "z"));
    TC_TRY(read_axis(tc_field_get(block, "depth"), &r->config->depth, err));
    TC_TRY(read_axis(tc_field_get(block, "x"), &r->config->x, err));
    TC_TRY(read_axis(tc_field_get(block, "y"), &r->config->y, err));
    return read_axis(tc_field_get(block, "z"), &r->config->z, err);
}

static tc_status read_data(const reader *r, tc_field block, tc_error *err) {
    tc_bevdet_config *config = r->config;
    TC_TRY(CHECK_KEYS(r, block, err, "Ncams", "src_size", "input_size", "crop", "cams", "resize_radio", "flip",
                      "resize", "resize_test", "rot"));
    TC_TRY(agree_number(tc_field_get(block, "Ncams"), config->camera_count, err));
    TC_TRY(agree_size(tc_field_get(block, "src_size"), config->source, err));
    TC_TRY(agree_size(tc_field_get(block, "input_size"), config->input, err));
    TC_TRY(agree_size(tc_field_get(block, "crop"), config->crop, err));
    /* Six cameras have the names and order of Autoware's topics, whatever `cams` says. */
    if (config->cameras[0]) return TIERCEL_OK;
    return read_names(r, tc_field_get(block, "cams"), config->camera_count, config->cameras, err);
}

/* These lists have one item for each task of the head. */
static tc_status only_task(tc_field *field, tc_error *err) {
    if (!json_is_array(field->value)) return TIERCEL_OK;
    if (json_array_size(field->value) != 1) return tc_field_expected(*field, "a list of one, for the one task", err);
    *field = tc_field_at(*field, 0);
    return TIERCEL_OK;
}

static tc_status check_heads(const reader *r, tc_field block, tc_error *err) {
    TC_TRY(CHECK_KEYS(r, block, err, "names", "channels"));
    const tc_field names = tc_field_get(block, "names"), channels = tc_field_get(block, "channels");
    const char *known[TC_HEAD_HEATMAP], *given[TC_HEAD_HEATMAP];
    for (int i = 0; i < TC_HEAD_HEATMAP; i++) known[i] = given[i] = tc_bevdet_heads[i].name;
    TC_TRY(read_names(r, names, TC_HEAD_HEATMAP, given, err));
    if (channels.value) TC_TRY(tc_field_numbers(channels, TC_HEAD_HEATMAP, (double[TC_HEAD_HEATMAP]){0}, err));
    for (int i = 0; i < TC_HEAD_HEATMAP; i++) {
        const int head = tc_find_name(given[i], known, TC_HEAD_HEATMAP);
        if (head < 0) TC_TRY_AT(tc_unknown_name(err, "head", given[i], known, TC_HEAD_HEATMAP), names, err);
        TC_TRY(agree_number(tc_field_at(channels, i), tc_bevdet_heads[head].channels, err));
    }
    return TIERCEL_OK;
}

static tc_status read_model(const reader *r, tc_field block, tc_error *err) {
    tc_bevdet_config *config = r->config;
    TC_TRY(CHECK_KEYS(r, block, err, "bevpool_channels", "down_sample", "common_head", "tasks", "coder"));
    TC_TRY(agree_number(tc_field_get(block, "bevpool_channels"), config->channels, err));
    const int down_sample = (int)lround((double)config->input.width / config->features.width);
    TC_TRY(agree_number(tc_field_get(block, "down_sample"), down_sample, err));
    TC_TRY(check_heads(r, tc_field_get(block, "common_head"), err));

    tc_field task = tc_field_get(block, "tasks");
    TC_TRY(only_task(&task, err));
    TC_TRY(CHECK_KEYS(r, task, err, "num_class", "class_names"));
    TC_TRY(agree_number(tc_field_get(task, "num_class"), config->class_count, err));
    return read_names(r, tc_field_get(task, "class_names"), config->class_count, config->classes, err);
}

static tc_status read_default(const reader *r, tc_field field, int setting, tc_error *err) {
    TC_TRY(only_task(&field, err));
    if (!field.value) return TIERCEL_OK;
    const char *text;
    TC_TRY(tc_field_copy_text(field, r->arena, &text, err));
    TC_TRY_AT(tc_settings_set_default(r->settings, setting, text, err), field, err);
    return TIERCEL_OK;
}

static tc_status read_factors(const reader *r, tc_field field, tc_error *err) {
    if (json_is_array(json_array_get(field.value, 0))) TC_TRY(only_task(&field, err));
    if (!field.value) return TIERCEL_OK;
    TC_TRY(tc_field_numbers(field, r->config->class_count, (double[TC_BEVDET_MAX_CLASSES]){0}, err));
    for (int i = 0; i < r->config->class_count; i++) {
        const tc_field factor = tc_field_at(field, i);
        TC_TRY_AT(tc_setting_read_classes(&tc_bevdet_settings[TC_BEVDET_NMS_FACTORS], json_string_value(factor.value),
                                          &r->config->classes[i], 1, &r->config->nms_factors[i], err),
                  factor, err);
    }
    return TIERCEL_OK;
}

static tc_status read_test(const reader *r, tc_field block, tc_error *err) {
    TC_TRY(CHECK_KEYS(r, block, err, "score_threshold", "max_per_img", "post_max_size", "nms_thr", "nms_rescale_factor",
                      "pre_max_size", "max_pool_nms", "min_radius", "nms_type", "post_center_limit_range"));
    TC_TRY(read_default(r, tc_field_get(block, "score_threshold"), TC_BEVDET_DECODE_THRESHOLD, err));
    TC_TRY(read_default(r, tc_field_get(block, "max_per_img"), TC_BEVDET_MAX_PRE_NMS, err)); /* despite its name */
    TC_TRY(read_default(r, tc_field_get(block, "post_max_size"), TC_BEVDET_MAX_DETECTIONS, err));
    TC_TRY(read_default(r, tc_field_get(block, "nms_thr"), TC_BEVDET_IOU_THRESHOLD, err));
    return r->config->classes[0] ? read_factors(r, tc_field_get(block, "nms_rescale_factor"), err) : TIERCEL_OK;
}

static tc_status read_spacing(tc_field field, double *seconds, tc_error *err) {
    if (!field.value) return TIERCEL_OK;
    TC_TRY(tc_field_number(field, seconds, err));
    return *seconds >= 0.01 && *seconds <= 60 ? TIERCEL_OK : tc_field_expected(field, "0.01 to 60 seconds", err);
}

static tc_status read_own_block(const reader *r, tc_field block, tc_error *err) {
    static const char *const keys[] = {"notice", "training_rig", "history_spacing_s"};
    if (!block.value) return TIERCEL_OK;
    TC_TRY(tc_field_object(block, keys, TC_COUNT(keys), err));
    const tc_field notice = tc_field_get(block, "notice"), rig = tc_field_get(block, "training_rig");
    if (notice.value) TC_TRY(tc_field_copy_text(notice, r->arena, &r->config->notice, err));
    TC_TRY(read_spacing(tc_field_get(block, "history_spacing_s"), &r->config->history_spacing_s, err));
    return rig.value ? tc_field_copy_text(rig, r->arena, &r->config->training_rig, err) : TIERCEL_OK;
}

tc_status tc_bevdet_read_yaml(tc_bevdet_config *config, json_t *yaml, tc_settings *settings, tc_arena *arena,
                              const tc_log *log, tc_error *err) {
    const reader r = {config, settings, arena, log};
    const tc_field root = {yaml};
    if (json_object_get(yaml, "/**")) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "these are a ROS node's parameters; give the model's own yaml");
    }
    TC_TRY(CHECK_KEYS(&r, root, err, "mean", "std", "use_depth", "use_adj", "adj_num", "transform_size",
                      "cam_params_size", "data_config", "grid_config", "model", "test_cfg", "tiercel", "bev_range",
                      "sampling"));
    TC_TRY(read_colours(tc_field_get(root, "mean"), -1e6, config->mean, err));
    TC_TRY(read_colours(tc_field_get(root, "std"), 1e-6, config->std, err));
    TC_TRY(agree_boolean(tc_field_get(root, "use_adj"), true, err));
    if (config->uses_camera_params) TC_TRY(agree_boolean(tc_field_get(root, "use_depth"), true, err));
    TC_TRY(agree_number(tc_field_get(root, "adj_num"), config->slots, err));
    TC_TRY(agree_number(tc_field_get(root, "transform_size"), TC_BEVDET_AFFINE, err));
    TC_TRY(agree_number(tc_field_get(root, "cam_params_size"), TC_BEVDET_CAMERA_PARAMS, err));
    TC_TRY(read_data(&r, tc_field_get(root, "data_config"), err));
    TC_TRY(read_grid(&r, tc_field_get(root, "grid_config"), err));
    TC_TRY(read_model(&r, tc_field_get(root, "model"), err));
    TC_TRY(read_test(&r, tc_field_get(root, "test_cfg"), err));
    return read_own_block(&r, tc_field_get(root, "tiercel"), err);
}
