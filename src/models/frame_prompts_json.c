/* Reads the `prompts` of a frame file. docs/sam3.md describes them. */
#include "base/numbers.h"
#include "models/frame.h"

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
