/* A frame's prompts: phrases with their example boxes, and clicks. */
#include <math.h>
#include <string.h>

#include "base/numbers.h"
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

/* ---- From JSON */

static tc_status read_label(tc_field field, int32_t *label, tc_error *err) {
    double number = json_is_true(field.value);
    if (!json_is_boolean(field.value)) TC_TRY(tc_field_number(field, &number, err));
    *label = number == 1;
    return number == 1 || number == 0 ? TIERCEL_OK : tc_field_expected(field, "1 or 0", err);
}

/* Boxes or points, each with a label. */
typedef struct {
    const char *key, *labels_key, *form, *labels_form;
    int width;
} row_kind;

static const row_kind boxes = {"boxes", "box_labels", "a list of [x0, y0, x1, y1]",
                               "a list with a 1 or a 0 for each of the boxes", 4};
static const row_kind points = {"points", "point_labels", "a list of [x, y]",
                                "a list with a 1 or a 0 for each of the points", 2};

static tc_status read_floats(tc_field field, int count, float *floats, tc_error *err) {
    double numbers[4];
    TC_TRY(tc_field_numbers(field, count, numbers, err));
    for (int i = 0; i < count; i++) floats[i] = (float)numbers[i];
    return TIERCEL_OK;
}

static tc_status read_rows(tc_field prompt, const row_kind *kind, tc_arena *arena, const float **rows_out,
                           const int32_t **labels_out, size_t *count, tc_error *err) {
    const tc_field list = tc_field_get(prompt, kind->key), given = tc_field_get(prompt, kind->labels_key);
    *count = json_array_size(list.value);
    if (list.value && !json_is_array(list.value)) return tc_field_expected(list, kind->form, err);
    if (given.value && (!json_is_array(given.value) || json_array_size(given.value) != *count))
        return tc_field_expected(given, kind->labels_form, err);
    float *rows = TC_NEW(arena, float, *count * kind->width);
    int32_t *labels = TC_NEW(arena, int32_t, *count);
    if (!rows || !labels) return tc_out_of_memory(err);
    for (size_t i = 0; i < *count; i++) {
        TC_TRY(read_floats(tc_field_at(list, i), kind->width, rows + i * kind->width, err));
        if (given.value) TC_TRY(read_label(tc_field_at(given, i), &labels[i], err));
    }
    *rows_out = rows;
    *labels_out = given.value ? labels : NULL;
    return TIERCEL_OK;
}

static tc_status read_clicks(tiercel_frame *frame, tc_field field, tc_arena *arena, tc_error *err) {
    static const char *const keys[] = {"points", "point_labels", "box", "name", "track_id"};
    if (tc_field_get(field, "text").value || tc_field_get(field, "boxes").value) {
        return tc_field_fail(field, err,
                             "points and box mean one object, and text and boxes all of a kind; give each their own "
                             "prompt, or label the object with name");
    }
    TC_TRY(tc_field_object(field, keys, TC_COUNT(keys), err));
    const tc_field box = tc_field_get(field, "box"), name = tc_field_get(field, "name");
    const tc_field track = tc_field_get(field, "track_id");
    float corners[4];
    tiercel_prompt clicks = {.box_xyxy = box.value ? corners : NULL, .track_id = TIERCEL_NO_TRACK};
    TC_TRY(read_rows(field, &points, arena, &clicks.points_xy, &clicks.point_labels, &clicks.point_count, err));
    if (box.value) TC_TRY(read_floats(box, 4, corners, err));
    if (name.value) TC_TRY(tc_field_text(name, &clicks.text, err));
    if (track.value) TC_TRY(tc_field_index(track, INT32_MAX, &clicks.track_id, err));
    return tc_frame_add_clicks(frame, clicks, err);
}

static tc_status read_prompt(tiercel_frame *frame, tc_field field, tc_arena *arena, tc_error *err) {
    static const char *const keys[] = {"text", "boxes", "box_labels", "points", "box"}; /* The last two are hints. */
    tiercel_prompt prompt = {json_string_value(field.value)};
    if (prompt.text) return tc_frame_add_prompt(frame, prompt, err);
    if (!json_is_object(field.value))
        return tc_field_expected(field, "a phrase, or {text, boxes, box_labels}, or {points, point_labels, box}", err);
    if (tc_field_get(field, "points").value || tc_field_get(field, "box").value)
        return read_clicks(frame, field, arena, err);
    TC_TRY(tc_field_object(field, keys, TC_COUNT(keys), err));
    const tc_field text = tc_field_get(field, "text");
    if (text.value) TC_TRY(tc_field_text(text, &prompt.text, err));
    TC_TRY(read_rows(field, &boxes, arena, &prompt.boxes_xyxy, &prompt.box_labels, &prompt.box_count, err));
    return tc_frame_add_prompt(frame, prompt, err);
}

tc_status tc_frame_read_prompts(tiercel_frame *frame, tc_field prompts, tc_arena *scratch, tc_error *err) {
    if (!json_is_array(prompts.value)) return tc_field_expected(prompts, "a list of prompts", err);
    for (size_t i = 0; i < json_array_size(prompts.value); i++) {
        TC_TRY(read_prompt(frame, tc_field_at(prompts, i), scratch, err));
    }
    return TIERCEL_OK;
}
