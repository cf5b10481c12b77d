#include "drives/describe.h"

#include <math.h>

#include "base/numbers.h"
#include "base/text.h"
#include "drives/index.h"
#include "models/info.h"

enum { FORMAT = 1 };

/* How the drive suits one model. */
typedef struct {
    const tc_model_info *model;
    json_t *mapping;
    json_t *problems;     /* Each text leads to its tc_finding_kind. Scenes tend to share them. */
    uint32_t never_found; /* slots */
    int frames;
} fit;

typedef struct {
    json_t *head, *scenes, *cameras;
    fit fits[TC_MAX_MODELS]; /* for the models that have a rig */
    int fit_count;
} survey;

static json_t *rounded(double number, double steps) { return json_real(round(number * steps) / steps + 0.0); }

static json_t *distortion_json(const tiercel_lens *lens) {
    json_t *list = json_array();
    for (int i = 0; i < tc_lens_coefficient_count(lens); i++)
        list = tc_json_append(list, json_real(lens->coefficients[i]));
    return list;
}

static json_t *source_json(const tc_source *source) {
    const tc_calibration calibration = tc_source_calibration(source);
    const double *position = calibration.pose.translation, field = tc_source_field_deg(source);
    return json_pack("{s:o, s:i, s:o, s:s?, s:o, s:o, s:o, s:o}", "name", tc_json_text(source->name), "images",
                     source->image_count, "size",
                     source->width ? json_pack("[i, i]", source->width, source->height) : json_null(), "lens",
                     calibration.has_intrinsics ? tc_lens_name(&calibration.lens) : NULL, "distortion",
                     distortion_json(&calibration.lens), "field_deg", field > 0 ? rounded(field, 10) : json_null(),
                     "yaw_deg", calibration.has_pose ? rounded(tc_source_yaw_deg(source), 10) : json_null(), "position",
                     calibration.has_pose ? json_pack("[o, o, o]", rounded(position[0], 1000),
                                                      rounded(position[1], 1000), rounded(position[2], 1000))
                                          : json_null());
}

static json_t *mapping_json(const tc_mapping *mapping) {
    json_t *list = json_array();
    for (const tc_slot *slot = mapping->slots; slot < mapping->slots + mapping->count; slot++) {
        list = tc_json_append(list, json_pack("{s:s, s:o, s:s*}", "camera", slot->name, "source",
                                              tc_json_text(slot->source ? slot->source->name : NULL), "by",
                                              slot->source ? slot->chosen_by : NULL));
    }
    return list;
}

static json_t *scene_json(const tc_indexed_scene *scene) {
    const int count = scene->view.frame_count;
    json_t *duration = json_null();
    if (count && scene->frames[0].moment.has_time && scene->frames[count - 1].moment.has_time) {
        duration = rounded(
            ((double)scene->frames[count - 1].moment.time_ns - (double)scene->frames[0].moment.time_ns) / 1e9, 1000);
    }
    return json_pack("{s:s, s:i, s:o}", "name", scene->view.name, "frames", count, "duration_s", duration);
}

/* This does not stop a replay, as a data set is often downloaded in part. */
static bool lacks_images(const tc_mapping *mapping) {
    for (const tc_slot *slot = mapping->slots; slot < mapping->slots + mapping->count; slot++) {
        if (slot->source && slot->source->image_count && !slot->source->width && !slot->source->unreadable) return true;
    }
    return false;
}

/* Once loaded, a model says this of its own rig. Here the released one stands for it. */
static void compare_with_training(const tc_model_info *model, const tc_mapping *mapping, tc_findings *findings) {
    for (int i = 0; model->differs_from_training && i < mapping->count; i++) {
        const tc_slot *slot = &mapping->slots[i];
        if (!slot->source) continue;
        const tc_calibration calibration = tc_source_calibration(slot->source);
        char how[128];
        if (!model->differs_from_training(i, &calibration, slot->source->width, how, sizeof how)) continue;
        tc_findings_add(findings, TC_WEAKNESS, "%s %s, compared with the rig that the released model was trained on",
                        slot->name, how);
    }
}

static tc_status try_model(fit *f, tc_drive *drive, tc_indexed_scene *scene, tc_error *err) {
    const tc_model_info *model = f->model;
    tc_drive_options options = *drive->options;
    options.cameras = model->cameras;
    options.camera_count = model->camera_count;
    options.optional_cameras = model->optional_cameras;
    tc_findings findings;
    TC_TRY(tc_scene_prepare(drive, scene, &options, &findings, err));
    tc_drive_warn_of(drive, &findings);
    if (!tc_findings_have(&findings, TC_OBSTACLE)) compare_with_training(model, &scene->mapping, &findings);
    if (model->needs_speed && scene->view.frame_count && !scene->speed_origin) {
        tc_findings_add(&findings, TC_OBSTACLE, "the drive has no speed, nor times and poses to derive it from");
    }
    if (lacks_images(&scene->mapping)) {
        tc_findings_add(&findings, TC_OBSTACLE, "the image files of a camera are all missing or damaged");
    }
    if (!tc_findings_have(&findings, TC_OBSTACLE)) f->frames += scene->view.frame_count;
    if (!f->mapping) {
        f->problems = json_object();
        f->mapping = mapping_json(&scene->mapping);
        f->never_found = UINT32_MAX;
    }
    f->never_found &= tc_mapping_missing(&scene->mapping);
    for (const tc_finding *each = findings.items; each != TC_END(findings.items, findings.count); each++) {
        findings.out_of_memory |= json_object_set_new_nocheck(f->problems, each->text, json_integer(each->kind));
    }
    return findings.out_of_memory ? tc_out_of_memory(err) : TIERCEL_OK;
}

static tc_status survey_scene(void *user, tc_drive *drive, tc_indexed_scene *scene, tc_error *err) {
    survey *s = user;
    for (int i = 0; i < s->fit_count; i++) TC_TRY(try_model(&s->fits[i], drive, scene, err));
    const int sources = scene->source_count;
    scene->source_count = (int)tc_min(sources, TC_MAX_CAMERAS); /* The frames are counted by as many as one can hold. */
    const tc_status status = tc_scene_prepare(drive, scene, &(tc_drive_options){0}, &(tc_findings){0}, err);
    scene->source_count = sources;
    TC_TRY(status);
    s->scenes = tc_json_append(s->scenes, scene_json(scene));
    if (s->head) return TIERCEL_OK;
    s->head = json_pack("{s:i, s:s, s:o, s:o, s:o}", "format", FORMAT, "kind", scene->kind, "pose",
                        tc_json_text(scene->pose_origin), "motion",
                        tc_json_text(scene->motion_origin ? scene->motion_origin : scene->pose_origin), "speed",
                        tc_json_text(scene->speed_origin));
    for (int i = 0; i < scene->source_count; i++)
        s->cameras = tc_json_append(s->cameras, source_json(&scene->sources[i]));
    return s->head ? TIERCEL_OK : tc_out_of_memory(err);
}

/* Takes all that the survey holds. */
static json_t *survey_json(survey *s) {
    json_t *facts = tc_json_put(tc_json_put(s->head, "scenes", s->scenes), "cameras", s->cameras);
    for (const fit *f = s->fits; f != TC_END(s->fits, s->fit_count); f++) {
        json_t *problems = json_array(), *kind;
        const char *problem;
        json_object_foreach(f->problems, problem, kind) {
            const bool stops = json_integer_value(kind) == TC_OBSTACLE ||
                               (json_integer_value(kind) == TC_MISSING_CAMERA && f->never_found);
            problems = tc_json_append(problems, json_pack("{s:o, s:o*}", "problem", tc_json_text(problem), "runs",
                                                          stops ? NULL : json_true()));
        }
        json_decref(f->problems);
        facts = tc_json_put(facts, f->model->name,
                            json_pack("{s:i, s:o, s:o}", "frames", f->never_found ? 0 : f->frames, "mapping",
                                      f->mapping, "problems", problems));
    }
    return facts;
}

/* One map serves all the models. */
static tc_status check_camera_map(const survey *s, const tc_drive_options *options, tc_error *err) {
    const char *names[TC_MAX_MODELS * TC_MAX_CAMERAS];
    tc_drive_options all = {names, .camera_map = options->camera_map};
    for (const fit *f = s->fits; f != TC_END(s->fits, s->fit_count); f++) {
        for (int i = 0; i < f->model->camera_count; i++) {
            const char *name = f->model->cameras[i];
            if (tc_find_name(name, names, all.camera_count) < 0) names[all.camera_count++] = name;
        }
    }
    return tc_camera_map_check(&all, err);
}

tc_status tc_drive_describe(const char *path, const tc_drive_options *options, json_t **out, tc_error *err) {
    *out = NULL;
    survey s = {0};
    const tc_model_info *info;
    for (size_t i = 0; (info = tc_model_info_at(i)); i++) {
        if (info->camera_count) s.fits[s.fit_count++].model = info;
    }
    TC_TRY(check_camera_map(&s, options, err));
    s.scenes = json_array();
    s.cameras = json_array();
    tc_drive *drive;
    const tc_status status = tc_drive_index(path, options, survey_scene, &s, &drive, err);
    tc_drive_close(drive);
    json_t *facts = survey_json(&s);
    if (status != TIERCEL_OK) return json_decref(facts), status;
    *out = facts;
    return facts ? TIERCEL_OK : tc_out_of_memory(err);
}
