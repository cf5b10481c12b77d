/* A frame's prompts: phrases with their example boxes, and clicks. */
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "models/frame.h"

static tc_status check_label(const int32_t *labels, size_t i, tc_error *err) {
    if (!labels || labels[i] == 0 || labels[i] == 1) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_INPUT, "its label is %d, and must be 1 or 0", labels[i]);
}

static tc_status check_box(const float box[4], tc_error *err) {
    if (isfinite(box[2] - box[0]) && isfinite(box[3] - box[1]) && box[0] < box[2] && box[1] < box[3]) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_INPUT, "expected [x0, y0, x1, y1] with x0 < x1 and y0 < y1, found [%g, %g, %g, %g]",
                   box[0], box[1], box[2], box[3]);
}

static tc_status check_text(const tiercel_prompt *prompt, tc_error *err) {
    const size_t length = strlen(prompt->text);
    if (length > TC_MAX_PROMPT_BYTES) {
        return tc_fail(err, TIERCEL_BAD_INPUT,
                       "the prompt is too long: it has %zu bytes, over the limit of %d; give a short noun phrase",
                       length, TC_MAX_PROMPT_BYTES);
    }
    if (!tc_is_utf8(prompt->text)) return tc_fail(err, TIERCEL_BAD_INPUT, "the prompt is not UTF-8");
    if (prompt->box_count || tc_prompt_is_clicks(prompt) || strspn(prompt->text, " \t\r\n") < length) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_INPUT, "the prompt is empty; give a phrase, example boxes, or both");
}

static const int32_t *copy_labels(tc_arena *arena, const int32_t *labels, size_t count) {
    int32_t *copy = TC_NEW(arena, int32_t, count);
    for (size_t i = 0; copy && i < count; i++) copy[i] = labels ? labels[i] : 1;
    return copy;
}

static tc_status append(tiercel_frame *frame, tiercel_prompt prompt, tc_error *err) {
    const int index = frame->prompt_count;
    if (index == TC_MAX_PROMPTS) return tc_fail(err, TIERCEL_BAD_INPUT, "prompts: a frame may have at most %d", index);
    if (!prompt.text) prompt.text = "";
    TC_TRY_IN(check_text(&prompt, err), err, "prompts[%d]", index);

    tc_arena *arena = &frame->prompt_arena;
    const tiercel_prompt copy = {tc_arena_text(arena, prompt.text, strlen(prompt.text)),
                                 tc_arena_copy(arena, prompt.boxes_xyxy, prompt.box_count * sizeof(float[4])),
                                 copy_labels(arena, prompt.box_labels, prompt.box_count),
                                 prompt.box_count,
                                 tc_arena_copy(arena, prompt.points_xy, prompt.point_count * sizeof(float[2])),
                                 copy_labels(arena, prompt.point_labels, prompt.point_count),
                                 prompt.point_count,
                                 prompt.box_xyxy ? tc_arena_copy(arena, prompt.box_xyxy, sizeof(float[4])) : NULL,
                                 prompt.track_id};
    if (!copy.text || !copy.boxes_xyxy || !copy.box_labels || !copy.points_xy || !copy.point_labels ||
        !copy.box_xyxy != !prompt.box_xyxy)
        return tc_out_of_memory(err);
    tiercel_prompt *all = tc_arena_grow(arena, frame->prompts, index, &frame->prompt_capacity, sizeof *all);
    if (!all) return tc_out_of_memory(err);
    frame->prompts = all;
    all[frame->prompt_count++] = copy;
    return TIERCEL_OK;
}

tc_status tc_frame_add_prompt(tiercel_frame *frame, tiercel_prompt prompt, tc_error *err) {
    for (size_t i = 0; i < prompt.box_count; i++) {
        TC_TRY_IN(check_label(prompt.box_labels, i, err), err, "prompts[%d].boxes[%zu]", frame->prompt_count, i);
        TC_TRY_IN(check_box(prompt.boxes_xyxy + 4 * i, err), err, "prompts[%d].boxes[%zu]", frame->prompt_count, i);
    }
    prompt.track_id = TIERCEL_NO_TRACK;
    return append(frame, prompt, err);
}

tc_status tc_frame_add_clicks(tiercel_frame *frame, tiercel_prompt clicks, tc_error *err) {
    const int index = frame->prompt_count;
    if (!tc_prompt_is_clicks(&clicks))
        return tc_fail(err, TIERCEL_BAD_INPUT, "prompts[%d]: there are no clicks; give points, a box, or both", index);
    if (clicks.track_id < TIERCEL_NO_TRACK)
        return tc_fail(err, TIERCEL_BAD_INPUT, "prompts[%d].track_id: %d is no track's", index, clicks.track_id);
    if (clicks.box_xyxy) TC_TRY_IN(check_box(clicks.box_xyxy, err), err, "prompts[%d].box", index);
    for (size_t i = 0; i < clicks.point_count; i++)
        TC_TRY_IN(check_label(clicks.point_labels, i, err), err, "prompts[%d].points[%zu]", index, i);
    return append(frame, clicks, err);
}

tc_status tc_frame_find_lone_image(const tiercel_frame *frame, const tc_camera **camera, tc_error *err) {
    *camera = tc_frame_find(frame, TC_LONE_CAMERA);
    if (*camera && (*camera)->view.pixels) return TIERCEL_OK;
    const char *names[TC_MAX_CAMERAS];
    int count = 0;
    for (int i = 0; i < frame->camera_count; i++) {
        if (!frame->cameras[i].view.pixels) continue;
        *camera = &frame->cameras[i];
        names[count++] = (*camera)->name;
    }
    if (!count) return tc_fail(err, TIERCEL_BAD_INPUT, "image is missing");
    if (count == 1) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_INPUT, "image is missing: prompts are about one image, and the frame has %s",
                   tc_join_names(names, count).text);
}

static bool is_inside(const float point[2], const tiercel_camera *image) {
    return point[0] >= 0 && point[1] >= 0 && point[0] <= (float)image->width && point[1] <= (float)image->height;
}

static tc_status check_box_inside(const float box[4], const tiercel_camera *image, tc_error *err) {
    if (is_inside(box, image) && is_inside(box + 2, image)) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_INPUT, "[%g, %g, %g, %g] reaches outside the image, which is %dx%d", box[0], box[1],
                   box[2], box[3], image->width, image->height);
}

static tc_status check_inside(const tiercel_prompt *prompt, int index, const tiercel_camera *image, tc_error *err) {
    for (size_t i = 0; i < prompt->box_count; i++)
        TC_TRY_IN(check_box_inside(prompt->boxes_xyxy + 4 * i, image, err), err, "prompts[%d].boxes[%zu]", index, i);
    if (prompt->box_xyxy) TC_TRY_IN(check_box_inside(prompt->box_xyxy, image, err), err, "prompts[%d].box", index);
    for (size_t i = 0; i < prompt->point_count; i++) {
        const float *point = prompt->points_xy + 2 * i;
        if (is_inside(point, image)) continue;
        return tc_fail(err, TIERCEL_BAD_INPUT,
                       "prompts[%d].points[%zu]: [%g, %g] lies outside the image, which is %dx%d", index, i, point[0],
                       point[1], image->width, image->height);
    }
    return TIERCEL_OK;
}

tc_status tc_frame_find_prompted(const tiercel_frame *frame, bool is_tracked, const tc_camera **camera, tc_error *err) {
    TC_TRY(tc_frame_find_lone_image(frame, camera, err));
    if (!frame->prompt_count && !is_tracked)
        return tc_fail(err, TIERCEL_BAD_INPUT, "prompts: there are none; say what to find");
    for (int i = 0; i < frame->prompt_count; i++) TC_TRY(check_inside(&frame->prompts[i], i, &(*camera)->view, err));
    return TIERCEL_OK;
}
