/* The results file of nuScenes' detection task: every sample's boxes, in the global frame. */
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "base/text.h"
#include "drives/outputs/output.h"
#include "drives/outputs/placement.h"

typedef struct {
    tc_draft *draft;
    const tc_drive *drive;
    bool has_samples;
} results_file;

/* A detection has no attribute, so one is guessed from the class and the speed, as for BEVDet's published scores. */
static const char *attribute_of(const char *label, double speed) {
    static const struct {
        const char *label, *moving, *still;
    } guesses[] = {
        {"car", "vehicle.moving", "vehicle.parked"},
        {"truck", "vehicle.moving", "vehicle.parked"},
        {"construction_vehicle", "vehicle.moving", "vehicle.parked"},
        {"trailer", "vehicle.moving", "vehicle.parked"},
        {"bus", "vehicle.moving", "vehicle.stopped"},
        {"motorcycle", "cycle.with_rider", "cycle.without_rider"},
        {"bicycle", "cycle.with_rider", "cycle.without_rider"},
        {"pedestrian", "pedestrian.moving", "pedestrian.standing"},
    };
    for (int i = 0; i < TC_COUNT(guesses); i++) {
        if (!strcmp(label, guesses[i].label)) return speed > 0.2 ? guesses[i].moving : guesses[i].still;
    }
    return "";
}

static json_t *box_json(const tiercel_detection *box, const tc_drive_moment *moment, json_t *token) {
    const tc_pose *ego = &moment->pose;
    const tc_placement at = tc_placement_in(ego, (double[]){box->center[0], box->center[1], box->center[2]}, box->yaw);
    double velocity[3] = {0}; /* The format cannot say that it is unknown. */
    if (moment->has_motion) tc_placement_rotate(ego, (double[]){box->velocity[0], box->velocity[1], 0}, velocity);
    return json_pack("{s:O, s:[f, f, f], s:o, s:[f, f, f, f], s:[f, f], s:s, s:o, s:s}", "sample_token", token,
                     "translation", at.position[0], at.position[1], at.position[2], "size",
                     tc_json_floats((float[]){box->size[1], box->size[0], box->size[2]}, 3), "rotation", at.wxyz[0],
                     at.wxyz[1], at.wxyz[2], at.wxyz[3], "velocity", velocity[0], velocity[1], "detection_name",
                     box->label, "detection_score", tc_json_float(box->score), "attribute_name",
                     attribute_of(box->label, hypot(velocity[0], velocity[1])));
}

static tc_status write_text(results_file *file, const char *text, tc_error *err) {
    return tc_draft_write(file->draft, text, strlen(text), err);
}

static tc_status check(const tc_model_info *model, const tiercel_options *options, tc_error *err) {
    if (!(model->results & TC_GIVES(DETECTIONS))) {
        return tc_fail(err, TIERCEL_BAD_INPUT,
                       "a .json holds nuScenes detection results, which %s does not give; for its own, use .jsonl",
                       model->name);
    }
    const char *outputs = tiercel_options_get(options, model->name, "outputs");
    if (tc_list_has(outputs, "detections")) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_INPUT, "a .json holds the detections, which --outputs leaves out");
}

static tc_status open_file(void *state, tc_output_place *place, const tc_output_source *source, tc_error *err) {
    results_file *file = state;
    *file = (results_file){&place->draft, source->drive};
    TC_TRY(tc_output_write_json(file->draft, "{\"made_by\": ", json_string(source->mark.text), err));
    return write_text(file,
                      ",\n\"meta\": {\"use_camera\": true, \"use_lidar\": false, \"use_radar\": false, "
                      "\"use_map\": false, \"use_external\": false},\n\"results\": {",
                      err);
}

/* A frame that failed has an empty list, since the devkit wants every sample. */
static tc_status write_sample(void *state, const tc_output_frame *frame, tc_error *err) {
    results_file *file = state;
    const tc_drive_scene *scene = tc_drive_scene_at(file->drive, frame->scene);
    if (frame->result && !frame->moment->has_pose) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "'%s' needs the vehicle's pose, which frame %d of scene '%s' lacks",
                       file->draft->path.text, frame->index, scene->name);
    }
    json_t *token = scene->token ? tc_json_text(frame->moment->name) : json_sprintf("%s/%d", scene->name, frame->index);
    json_t *boxes = json_array();
    const tiercel_detection *box;
    for (size_t i = 0; (box = tiercel_result_detection(frame->result, i)); i++) {
        boxes = tc_json_append(boxes, box_json(box, frame->moment, token));
    }
    const tc_status status = tc_output_write_json(file->draft, file->has_samples ? ",\n" : "\n", token, err);
    file->has_samples = true;
    if (status == TIERCEL_OK) return tc_output_write_json(file->draft, ": ", boxes, err);
    json_decref(boxes);
    return status;
}

static tc_status finish(void *state, tc_error *err) { return write_text(state, "\n}}\n", err); }

const tc_output_kind tc_nuscenes_output = {
    .ending = ".json",
    .state_size = sizeof(results_file),
    .check = check,
    .open = open_file,
    .write = write_sample,
    .finish = finish,
};
