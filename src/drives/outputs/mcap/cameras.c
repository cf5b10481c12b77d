/* These messages say where the cameras are, what they saw, and what was found in their images. */
#include <strings.h>

#include "drives/outputs/mcap/messages.h"
#include "drives/outputs/output.h"
#include "render/instances.h"

enum { LINE_LOOP = 2 };

static void put_transform(tc_byte_buffer *m, int64_t time_ns, const char *parent, const char *child,
                          const tc_pose *pose) {
    tc_put_header(m, time_ns, parent);
    tc_put_text(m, child);
    tc_put_pose(m, tc_placement_of(pose));
}

const char *tc_message_transforms(tc_byte_buffer *m, int64_t time_ns, const tiercel_frame *frame, const tc_pose *ego) {
    const int cameras = frame ? frame->camera_count : 0;
    int count = ego != NULL;
    for (int i = 0; i < cameras; i++) count += frame->cameras[i].view.calibrated;
    tc_put_start(m);
    tc_put_u32(m, count);
    if (ego) put_transform(m, time_ns, TC_WORLD_FRAME, TC_EGO_FRAME, ego);
    for (int i = 0; i < cameras; i++) {
        const tc_camera *camera = &frame->cameras[i];
        if (!camera->view.calibrated) continue;
        put_transform(m, time_ns, TC_EGO_FRAME, tc_plain_name_of(camera->name, "").text, &camera->calibration.pose);
    }
    return "tf2_msgs/TFMessage";
}

const char *tc_message_image(tc_byte_buffer *m, int64_t time_ns, const tiercel_camera *camera, const uint8_t *file,
                             size_t size) {
    tc_put_start(m);
    tc_put_header(m, time_ns, tc_plain_name_of(camera->name, "").text);
    tc_put_u32(m, size);
    tc_buffer_add(m, file, size);
    tc_put_text(m, file[0] == 0xff ? "jpeg" : "png");
    return "foxglove_msgs/CompressedImage";
}

/* Foxglove has its own name for a fisheye, and none for a pinhole. */
static void put_lens(tc_byte_buffer *m, const tiercel_lens *lens) {
    enum { PLUMB_BOB_COEFFICIENTS = 5 };
    const bool is_pinhole = lens->model == TIERCEL_LENS_PINHOLE;
    const int count = is_pinhole ? PLUMB_BOB_COEFFICIENTS : tc_lens_coefficient_count(lens);
    tc_put_text(m, is_pinhole                                ? "plumb_bob"
                   : lens->model == TIERCEL_LENS_EQUIDISTANT ? "kannala_brandt"
                                                             : tc_lens_name(lens));
    tc_put_u32(m, count);
    tc_put_f64s(m, lens->coefficients, count);
}

const char *tc_message_calibration(tc_byte_buffer *m, int64_t time_ns, const tiercel_camera *camera) {
    const double *k = camera->intrinsics;
    tc_put_start(m);
    tc_put_header(m, time_ns, tc_plain_name_of(camera->name, "").text);
    tc_put_u32(m, camera->width);
    tc_put_u32(m, camera->height);
    put_lens(m, &camera->lens);
    tc_put_f64s(m, k, 9);
    TC_PUT_F64(m, 1, 0, 0, 0, 1, 0, 0, 0, 1);
    TC_PUT_F64(m, k[0], k[1], k[2], 0, k[3], k[4], k[5], 0, k[6], k[7], k[8], 0);
    return "foxglove_msgs/CameraCalibration";
}

/* `x` and `y` index the box's edges. */
static void put_corner(tc_byte_buffer *m, const tiercel_camera *camera, const tiercel_box_2d *box, int x, int y) {
    TC_PUT_F64(m, (double)box->box_xyxy[x] * camera->width / box->image_size[0],
               (double)box->box_xyxy[y] * camera->height / box->image_size[1]);
}

static void put_outline(tc_byte_buffer *m, const tiercel_camera *camera, const tiercel_box_2d *box) {
    tc_put_u8(m, LINE_LOOP);
    tc_put_u32(m, 4);
    put_corner(m, camera, box, 0, 1);
    put_corner(m, camera, box, 2, 1);
    put_corner(m, camera, box, 2, 3);
    put_corner(m, camera, box, 0, 3);
    tc_put_color(m, tc_image_class_color(box->label_id), 1);
    tc_put_u32(m, 0);      /* outline_colors */
    tc_put_color(m, 0, 0); /* no fill */
    TC_PUT_F64(m, 2);      /* thickness */
}

static void put_caption(tc_byte_buffer *m, const tiercel_camera *camera, const tiercel_box_2d *box) {
    put_corner(m, camera, box, 0, 1);
    tc_put_scored_label(m, box->label, box->score);
    TC_PUT_F64(m, camera->height / 40.0); /* font_size */
    tc_put_color(m, TC_COLOR_TEXT, 1);
    tc_put_color(m, TC_COLOR_PAGE, 0.7);
}

static void put_annotations(tc_byte_buffer *m, int64_t time_ns, const tiercel_camera *camera,
                            const tc_image_boxes *boxes,
                            void (*put)(tc_byte_buffer *, const tiercel_camera *, const tiercel_box_2d *)) {
    int count = 0;
    for (int i = 0; i < boxes->count; i++) count += !strcasecmp(boxes->items[i].camera, camera->name);
    tc_put_u32(m, count);
    for (int i = 0; i < boxes->count; i++) {
        if (strcasecmp(boxes->items[i].camera, camera->name) != 0) continue;
        tc_put_time(m, time_ns);
        put(m, camera, &boxes->items[i]);
        tc_put_u32(m, 0); /* metadata */
    }
}

const char *tc_message_annotations(tc_byte_buffer *m, int64_t time_ns, const tiercel_camera *camera,
                                   const tc_image_boxes *boxes) {
    tc_put_start(m);
    tc_put_time(m, time_ns);
    tc_put_u32(m, 0); /* circles */
    put_annotations(m, time_ns, camera, boxes, put_outline);
    put_annotations(m, time_ns, camera, boxes, put_caption);
    tc_put_u32(m, 0); /* metadata */
    return "foxglove_msgs/ImageAnnotations";
}

tc_status tc_instance_boxes(const tiercel_result *result, const tiercel_camera *camera, tc_arena *arena,
                            tc_image_boxes *boxes, tc_error *err) {
    size_t count = 0;
    for (size_t answer = 0; tiercel_result_answer(result, answer); answer++) count += tc_instance_count(result, answer);
    tiercel_box_2d *box = TC_NEW(arena, tiercel_box_2d, count + 1);
    if (!box) return tc_out_of_memory(err);
    *boxes = (tc_image_boxes){box, (int)count};
    for (int answer = 0; tiercel_result_answer(result, answer); answer++) {
        const char *label = tc_answer_label(tiercel_result_answer(result, answer));
        const tiercel_instance *each;
        for (size_t i = 0; (each = tiercel_result_instance(result, answer, i)); i++, box++) {
            *box = (tiercel_box_2d){camera->name, label, answer, each->score,
                                    .image_size = {camera->width, camera->height}};
            memcpy(box->box_xyxy, each->box_xyxy, sizeof box->box_xyxy);
        }
    }
    return TIERCEL_OK;
}
