#include "cli/picture.h"

#include <string.h>

#include "cli/console.h"
#include "render/scene.h"

tc_status tc_picture_prepare(const char *path, tc_error *err) {
    const char *ending = strrchr(path, '.');
    if (!ending || strcasecmp(ending, ".png") != 0) { /* `--plot *.json` must not cost the user a frame. */
        return tc_fail(err, TIERCEL_BAD_INPUT, "--plot writes a PNG, so its name must end in .png, unlike '%s'", path);
    }
    tc_path file;
    TC_TRY(tc_path_format(&file, err, "%s", path));
    return tc_path_make_parents(&file, err);
}

static void say_what_was_found(const tc_boxes *boxes, const char *frame_path) {
    char classes[1024] = "";
    tc_class_tally tally = {0};
    for (size_t used = 0; used < sizeof classes && tc_boxes_next_class(boxes, &tally);) {
        used += snprintf(classes + used, sizeof classes - used, "%s %d %s", used ? "," : ":", tally.count, tally.label);
    }
    tc_console_say("found %d object%s in %s%s", boxes->count, boxes->count == 1 ? "" : "s", frame_path, classes);
}

static tc_status gather_cameras(const tiercel_frame *frame, tc_arena *arena, tc_plot *plot, tc_error *err) {
    int count = 0;
    while (tiercel_frame_camera(frame, count)) count++;
    tiercel_camera *cameras = TC_NEW(arena, tiercel_camera, count + 1);
    if (!cameras) return tc_out_of_memory(err);
    for (int i = 0; i < count; i++) cameras[i] = *tiercel_frame_camera(frame, i);
    plot->cameras = cameras;
    plot->camera_count = count;
    return TIERCEL_OK;
}

static tc_status draw(const tc_arguments *arguments, const char *notice, const tiercel_frame *frame,
                      const tiercel_result *result, tc_arena *arena, tc_error *err) {
    tc_scene scene;
    TC_TRY(tc_scene_gather(result, arena, &scene, err));
    tc_layer layers[TC_SCENE_MAX_LAYERS];
    const int layer_count = tc_scene_layers(&scene, layers);
    tc_plot plot = {.title = arguments->model, .notice = notice, .layers = layers, .layer_count = layer_count};
    TC_TRY(gather_cameras(frame, arena, &plot, err));
    TC_TRY(tc_plot_write(&plot, arguments->flags[TC_FLAG_PLOT], err));
    say_what_was_found(&scene.boxes, arguments->frames.items[arguments->frames.count - 1]);
    tc_console_say("the picture is in %s", arguments->flags[TC_FLAG_PLOT]);
    return TIERCEL_OK;
}

tc_status tc_picture_write(const tc_arguments *arguments, const tc_subject *subject, const tiercel_frame *frame,
                           const tiercel_result *result, tc_error *err) {
    json_t *facts;
    TC_TRY(tc_subject_describe(subject, &facts, err));
    tc_arena arena = {0};
    const char *notice = json_string_value(json_object_get(facts, "notice"));
    const tc_status status = draw(arguments, notice, frame, result, &arena, err);
    tc_arena_release(&arena);
    json_decref(facts);
    return status;
}
