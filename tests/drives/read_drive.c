/* read_drive DRIVE CAMERA,... [NAME=VALUE]...: one JSON line for each frame, with all that a model would be given.
 * With live=1 the drive is one file of a bag, and is played as a running system. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "../live/played_bag.h"
#include "drives/drive.h"

static json_t *numbers_json(const double *numbers, int count) {
    json_t *list = json_array();
    for (int i = 0; i < count; i++) list = tc_json_append(list, json_real(numbers[i]));
    return list;
}

/* Of the pixels as RGB. */
static uint32_t checksum_of(const tiercel_camera *camera) {
    const uint8_t *pixels = camera->pixels;
    const size_t size = camera->height * camera->row_stride;
    if (camera->format == TIERCEL_PIXELS_RGB) return crc32_z(0, pixels, size);
    uint32_t checksum = 0;
    for (size_t i = 0; i < size; i += 3)
        checksum = crc32_z(checksum, (uint8_t[]){pixels[i + 2], pixels[i + 1], pixels[i]}, 3);
    return checksum;
}

static json_t *camera_json(const tiercel_camera *camera) {
    const uint32_t checksum = checksum_of(camera);
    return json_pack("{s:[i, i], s:I, s:o, s:o}", "size", camera->width, camera->height, "crc", (json_int_t)checksum,
                     "intrinsics", numbers_json(camera->intrinsics, 9), "mounting",
                     numbers_json(camera->T_ref_from_camera, 16));
}

static json_t *pose_json(bool has_pose, const tc_pose *pose) {
    double matrix[16];
    tc_pose_to_matrix(pose, matrix);
    return has_pose ? numbers_json(matrix, 16) : json_null();
}

/* With keys only for what is there. */
static json_t *extras_json(const tc_camera *camera) {
    const tiercel_lens *lens = &camera->view.lens;
    const tc_exposure *exposure = &camera->exposure;
    return json_pack("{s:s*, s:o*, s:o*, s:o*}", "lens", lens->model ? tc_lens_name(lens) : NULL, "distortion",
                     lens->model ? numbers_json(lens->coefficients, tc_lens_coefficient_count(lens)) : NULL, "time_s",
                     exposure->has_timestamp ? json_real(exposure->timestamp_s) : NULL, "pose",
                     exposure->has_pose ? pose_json(true, &exposure->pose) : NULL);
}

static json_t *frame_json(const tiercel_frame *frame) {
    json_t *cameras = json_object(), *absent = json_array();
    for (const tc_camera *camera = frame->cameras; camera < frame->cameras + frame->camera_count; camera++) {
        if (camera->view.absent) {
            absent = tc_json_append(absent, json_string(camera->name));
        } else {
            cameras =
                tc_json_put(cameras, camera->name, tc_json_merge(camera_json(&camera->view), extras_json(camera)));
        }
    }
    return json_pack("{s:o, s:o, s:b, s:o, s:f, s:o, s:O}", "cameras", cameras, "absent", absent, "reset",
                     frame->stream.reset, "pose", pose_json(frame->stream.has_pose, &frame->stream.pose), "yaw",
                     frame->stream.yaw, "speed", frame->has_ego_speed ? json_real(frame->ego_speed) : json_null(),
                     "params", frame->params);
}

static void print_line(json_t *line, const tiercel_frame *frame, const tc_error *err) {
    line = frame ? tc_json_merge(line, frame_json(frame)) : tc_json_put(line, "error", tc_json_text(err->message));
    json_dumpf(line, stdout, 0);
    putchar('\n');
    json_decref(line);
}

static void print_live_frame(const tc_live_frame *live, int64_t now_ns, const tc_error *failure) {
    print_line(json_pack("{s:I, s:I, s:I, s:o, s:s}", "restarts", (json_int_t)live->restarts, "due_ns",
                         (json_int_t)now_ns, "time_ns", (json_int_t)live->moment.time_ns, "world_pose",
                         pose_json(live->moment.has_pose, &live->moment.pose), "world_frame", live->world_frame.text),
               failure ? NULL : live->frame, failure);
}

static void print_frame(tc_drive *drive, int scene, int index) {
    const tc_drive_moment *moment = tc_drive_moment_at(drive, scene, index);
    tc_error err;
    tc_drive_packet *packet;
    tiercel_frame *frame = NULL;
    if (tc_drive_read(drive, scene, index, &packet, &err) == TIERCEL_OK) tc_drive_decode(packet, &frame, &err);
    json_t *line =
        json_pack("{s:s, s:o, s:o, s:o}", "scene", tc_drive_scene_at(drive, scene)->name, "name",
                  tc_json_text(moment->name), "time_ns", moment->has_time ? json_integer(moment->time_ns) : json_null(),
                  "world_pose", pose_json(moment->has_pose, &moment->pose));
    print_line(line, frame, &err);
    tc_frame_free(frame);
    tc_drive_packet_free(packet);
}

static void print_message(void *unused, tiercel_log_level level, const char *message) {
    (void)unused, (void)level;
    fprintf(stderr, "%s\n", message);
}

int main(int argc, char **argv) {
    if (argc < 3 || argc > TC_MAX_CAMERAS) return 1;
    const char *cameras[TC_MAX_CAMERAS], *calibrations[TC_MAX_CAMERAS];
    tc_drive_options options = {cameras, .calibrations = calibrations, .log = {print_message}};
    for (char *name = strtok(argv[2], ","); name; name = strtok(NULL, ",")) cameras[options.camera_count++] = name;
    int stride = 1; /* through a scene's frames: backwards if it is negative */
    bool is_live = false;
    for (int i = 3; i < argc; i++) {
        char *value = argv[i];
        const char *name = strsep(&value, "=");
        if (!strcmp(name, "optional_cameras")) options.optional_cameras = (int)strtol(value, NULL, 10);
        if (!strcmp(name, "camera_map")) options.camera_map = value;
        if (!strcmp(name, "calibration")) calibrations[options.calibration_count++] = value;
        if (!strcmp(name, "trust_calibration")) options.trust_calibration = true;
        if (!strcmp(name, "stride")) stride = (int)strtol(value, NULL, 10);
        if (!strcmp(name, "live")) is_live = true;
        if (!strcmp(name, "parity")) options.parity = true;
        if (!strcmp(name, "ego_frame")) options.ego_frame = value;
        if (!strcmp(name, "odometry")) options.odometry = value;
        if (!strcmp(name, "sync_ms")) options.sync_ms = (int)strtol(value, NULL, 10);
    }
    tc_error err;
    tc_drive *drive = NULL;
    if (is_live ? play_bag(argv[1], &options, print_live_frame, &err)
                : tc_drive_open(argv[1], &options, &drive, &err)) {
        print_message(NULL, TIERCEL_LOG_ERROR, err.message);
        return err.status == TIERCEL_BAD_INPUT ? 2 : 1;
    }
    for (int scene = 0; drive && scene < tc_drive_scene_count(drive); scene++) {
        const int count = tc_drive_scene_at(drive, scene)->frame_count;
        for (int i = stride < 0 ? count - 1 : 0; i >= 0 && i < count; i += stride) print_frame(drive, scene, i);
    }
    tc_drive_close(drive);
    return 0;
}
