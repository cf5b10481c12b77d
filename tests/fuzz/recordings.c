/* What a vehicle records: bags, and frames with their images and calibration. */
#include "drives/drive.h"
#include "drives/rig/calibration_files.h"
#include "drives/rig/camera_info.h"
#include "targets.h"

static void touch_images(const tiercel_frame *frame) {
    for (const tc_camera *camera = frame->cameras; camera < frame->cameras + frame->camera_count; camera++) {
        if (camera->view.pixels) fuzz_touch(camera->view.pixels, camera->view.height * camera->view.row_stride);
    }
}

static void read_frame(tc_drive *drive, int scene, int index, tc_error *err) {
    tc_drive_packet *packet;
    tiercel_frame *frame = NULL;
    if (tc_drive_read(drive, scene, index, &packet, err) == TIERCEL_OK) tc_drive_decode(packet, &frame, err);
    if (frame) touch_images(frame);
    tc_frame_free(frame);
    tc_drive_packet_free(packet);
}

/* Any bag file, as they are told by their content. Half of the inputs are read as a model would, which takes their
 * calibration too. */
tc_status fuzz_mcap(tc_file input, tc_arena *arena, tc_error *err) {
    (void)arena;
    const tc_drive_options options = {(const char *[]){"CAM_FRONT"}, input.size % 2};
    tc_drive *drive;
    TC_TRY(tc_drive_open(fuzz_file("bag.mcap", input), &options, &drive, err));
    for (int scene = 0; scene < tc_drive_scene_count(drive); scene++) {
        for (int i = 0; i < tc_drive_scene_at(drive, scene)->frame_count; i++) read_frame(drive, scene, i, err);
    }
    tc_drive_close(drive);
    return TIERCEL_OK;
}

/* In place of the file that it names, which could be any. */
static tc_status lend_image(void *unused, tiercel_frame *frame, const char *camera, tc_field given, tc_error *err) {
    (void)unused, (void)given;
    static const uint8_t pixels[3 * 4 * 2];
    return tc_frame_borrow_image(frame, camera, (tc_image){pixels, TIERCEL_PIXELS_RGB, 4, 2}, err);
}

static tc_status read_frame_file(tiercel_frame *frame, tc_file input, tc_error *err) {
    json_t *root;
    TC_TRY(tc_json_parse(input.bytes, input.size, &root, err));
    const tc_status status = tc_frame_from_json(frame, root, &(tc_image_source){lend_image}, err);
    json_decref(root);
    TC_TRY(status);
    const tc_camera *camera;
    return tc_frame_find_prompted(frame, false, &camera, err);
}

static tc_status read_calibration(const char *name, tc_file input, tc_arena *arena, tc_error *err) {
    const tc_drive_options options = {.calibrations = (const char *[]){fuzz_file(name, input)}, .calibration_count = 1};
    tc_source camera = {.name = "camera0", .frame_id = "camera0/camera_link", .width = 4, .height = 2};
    tc_calibration_files *files;
    TC_TRY(tc_calibration_files_load(&options, NULL, arena, &files, err));
    TC_TRY(tc_calibration_files_apply(files, &camera, 1, err));
    tc_sources_place_images(&camera, 1);
    return tc_calibration_files_check_used(files, NULL, err);
}

tc_status fuzz_frame(tc_file input, tc_arena *arena, tc_error *err) {
    if (fuzz_starts_with(input, "#")) return read_calibration("camera0.yaml", input, arena, err);
    if (fuzz_starts_with(input, " ")) return read_calibration("rig.json", input, arena, err);
    tiercel_frame *frame;
    TC_TRY(tc_frame_create(&frame, err));
    const tc_status status = fuzz_starts_with(input, "\xff\xd8") || fuzz_starts_with(input, "\x89PNG")
                                 ? tc_frame_decode_image(frame, TC_LONE_CAMERA, input.bytes, input.size, err)
                                 : read_frame_file(frame, input, err);
    touch_images(frame);
    tc_frame_free(frame);
    return status;
}
