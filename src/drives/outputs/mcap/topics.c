/* The MCAP output: which messages a frame becomes, and on which topics. */
#include "drives/outputs/jpeg_writer.h"
#include "drives/outputs/mcap/clock.h"
#include "drives/outputs/mcap/file.h"
#include "drives/outputs/mcap/messages.h"

typedef struct {
    tc_mcap_writer file;
    tc_message_clock clock;
    int64_t now_ns;
    tc_byte_buffer message, jpeg;
    bool finds_in_space, finds_in_images, answers_prompts, parity;
} recorder;

static tc_status open_file(void *state, tc_output_place *place, const tc_output_source *source, tc_error *err) {
    recorder *r = state;
    const unsigned results = source->model->results;
    r->finds_in_space = results & (TC_GIVES(DETECTIONS) | TC_GIVES(AGENTS) | TC_GIVES(OBSTACLES) | TC_GIVES(PLAN));
    r->finds_in_images = results & (TC_GIVES(BOXES_2D) | TC_GIVES(ANSWERS));
    r->answers_prompts = results & TC_GIVES(ANSWERS);
    r->parity = source->parity;
    return tc_mcap_writer_open(&r->file, &place->draft, source->mark.text, err);
}

/* Sends the message that has just been made. */
static tc_status publish(recorder *r, const char *topic, const char *type, tc_error *err) {
    return tc_mcap_writer_add(&r->file, topic, type, r->now_ns, &r->message, err);
}

static tc_status publish_of(recorder *r, const tiercel_camera *camera, const char *leaf, const char *type,
                            tc_error *err) {
    char topic[TC_MCAP_MAX_TOPIC];
    snprintf(topic, sizeof topic, "/tiercel/camera/%s/%s", tc_plain_name_of(camera->name, "").text, leaf);
    return publish(r, topic, type, err);
}

/* The message takes only JPEG and PNG, and whether a viewer heeds EXIF is anyone's guess. */
static bool can_be_passed_on(const uint8_t *file, const tc_camera *camera) {
    return (file[0] == 0xff || file[0] == 0x89) && !camera->stored.orientation;
}

static tc_status publish_camera(recorder *r, const tc_drive_packet *packet, const tc_camera *seen,
                                const tc_scene_view *scene, tc_error *err) {
    const tiercel_camera *camera = &seen->view;
    tc_byte_buffer *m = &r->message;
    size_t size;
    const uint8_t *file = tc_drive_packet_file(packet, camera->name, &size);
    if (!file || !can_be_passed_on(file, seen)) {
        TC_TRY(tc_jpeg_of_camera(camera, &r->jpeg, err));
        file = r->jpeg.at;
        size = r->jpeg.size;
    }
    if (camera->calibrated)
        TC_TRY(publish_of(r, camera, "calibration", tc_message_calibration(m, r->now_ns, camera), err));
    TC_TRY(publish_of(r, camera, "image", tc_message_image(m, r->now_ns, camera, file, size), err));
    if (!r->finds_in_images) return TIERCEL_OK;
    return publish_of(r, camera, "annotations", tc_message_annotations(m, r->now_ns, camera, &scene->image_boxes), err);
}

static tc_status publish_frame(recorder *r, const tc_output_frame *frame, tc_arena *arena, tc_error *err) {
    tc_byte_buffer *m = &r->message;
    tc_scene_view scene;
    TC_TRY(tc_scene_gather(frame->result, arena, &scene, err));
    const tc_pose *ego = frame->moment->has_pose ? &frame->moment->pose : NULL;
    TC_TRY(publish(r, "/tf", tc_message_transforms(m, r->now_ns, frame->frame, ego), err));
    tiercel_frame copy;
    const tiercel_frame *seen = frame->frame ? tc_frame_behind(frame->result, frame->frame, &copy) : NULL;
    for (int i = 0; seen && i < seen->camera_count; i++) {
        const tc_camera *camera = &seen->cameras[i];
        if (!camera->view.pixels) continue;
        if (r->answers_prompts) TC_TRY(tc_instance_boxes(frame->result, &camera->view, arena, &scene.image_boxes, err));
        TC_TRY(publish_camera(r, frame->packet, camera, &scene, err));
    }
    if (!r->finds_in_space) return TIERCEL_OK;
    const tc_twist_form twist = tc_twist_form_of(r->parity, frame->moment->has_motion);
    TC_TRY(publish(r, "/tiercel/objects", tc_message_objects(m, r->now_ns, TC_EGO_FRAME, &scene, twist), err));
    TC_TRY(publish(r, "/tiercel/scene", tc_message_scene(m, r->now_ns, &scene), err));
    if (!scene.plan) return TIERCEL_OK;
    const char *type = tc_message_trajectory(m, r->now_ns, ego ? TC_WORLD_FRAME : TC_EGO_FRAME, scene.plan,
                                             ego ? ego : &tc_pose_identity);
    return publish(r, "/tiercel/trajectory", type, err);
}

static tc_status write_frame(void *state, const tc_output_frame *frame, tc_error *err) {
    recorder *r = state;
    TC_TRY(tc_message_clock_read(&r->clock, frame, &r->now_ns, err));
    if (!frame->result) return TIERCEL_OK;
    tc_arena arena = {0};
    const tc_status status = publish_frame(r, frame, &arena, err);
    tc_arena_release(&arena);
    return status;
}

static tc_status finish(void *state, tc_error *err) { return tc_mcap_writer_finish(&((recorder *)state)->file, err); }

static void close_file(void *state) {
    recorder *r = state;
    tc_mcap_writer_close(&r->file);
    tc_arena_release(&r->clock.arena);
    tc_buffer_release(&r->message);
    tc_buffer_release(&r->jpeg);
}

const tc_output_kind tc_mcap_output = {
    .ending = ".mcap",
    .state_size = sizeof(recorder),
    .open = open_file,
    .write = write_frame,
    .finish = finish,
    .close = close_file,
};
