/* A drive as a data set for YOLO's segmentation: a yaml, a list of the images, and a text file of outlines for each.
 * The list keeps out whatever an earlier run has left in the folder. */
#include "base/numbers.h"
#include "drives/outputs/data_set.h"
#include "models/result.h"
#include "vision/mask.h"
#include "vision/polygons.h"

typedef struct {
    tc_data_set set;
    tc_draft *yaml, list;
    tc_byte_buffer labels;
} yolo;

static tc_status open_set(void *state, tc_output_place *place, const tc_output_source *source, tc_error *err) {
    yolo *y = state;
    y->yaml = &place->draft;
    TC_TRY(tc_data_set_open(&y->set, place->path, source, err));
    tc_path list;
    TC_TRY(tc_path_format(&list, err, "%s/images.txt", y->set.folder.text));
    y->yaml->may_replace = source->overwrites;
    return tc_draft_open(&y->list, list.text, source->overwrites, err);
}

static void add_corner(tc_byte_buffer *text, const int32_t xy[2], const tiercel_mask *mask) {
    char numbers[32];
    tc_buffer_add(
        text, numbers,
        snprintf(numbers, sizeof numbers, " %.6g %.6g", (double)xy[0] / mask->width, (double)xy[1] / mask->height));
}

/* An object has one outline, so a line of no width leads from each piece to the next, and back. */
static tc_status add_object(tc_byte_buffer *text, int class, const tiercel_mask *mask, tc_error *err) {
    tc_arena arena = {0};
    const tiercel_polygon *pieces;
    size_t count;
    const tc_status status = tc_mask_polygons(mask, &arena, &pieces, &count, err);
    char number[16];
    tc_buffer_add(text, number, snprintf(number, sizeof number, "%d", class));
    for (size_t p = 0; status == TIERCEL_OK && p < count; p++) {
        for (size_t i = 0; i < pieces[p].corner_count; i++) add_corner(text, pieces[p].xy + 2 * i, mask);
        if (count > 1) add_corner(text, pieces[p].xy, mask);
    }
    for (size_t p = count; status == TIERCEL_OK && p > 2; p--) add_corner(text, pieces[p - 2].xy, mask);
    tc_buffer_add(text, "\n", 1);
    tc_arena_release(&arena);
    return status;
}

static tc_status write_frame(void *state, const tc_output_frame *frame, tc_error *err) {
    yolo *y = state;
    if (!frame->result || !frame->frame) return TIERCEL_OK;
    y->labels.size = 0;
    for (const tc_answer *answer = frame->result->answers;
         answer != TC_END(frame->result->answers, frame->result->answer_count); answer++) {
        int class;
        TC_TRY(tc_data_set_class(&y->set, &answer->view, &class, err));
        for (int i = 0; i < answer->instance_count; i++) {
            if (tc_mask_area(&answer->instances[i].mask))
                TC_TRY(add_object(&y->labels, class, &answer->instances[i].mask, err));
        }
    }
    TC_TRY(tc_buffer_check(&y->labels, err));
    const tc_frame_stem stem = tc_frame_stem_of(y->set.source->drive, frame->scene, frame->index);
    tc_path path;
    TC_TRY(tc_path_format(&path, err, "%s/labels/%s.txt", y->set.folder.text, stem.text));
    TC_TRY(tc_output_save(path.text, (tc_file){y->labels.at, y->labels.size}, y->set.source->overwrites, err));
    TC_TRY(tc_data_set_add_image(&y->set, frame, (int32_t[2]){0}, err));
    TC_TRY(tc_path_format(&path, err, "./images/%s.jpg\n", stem.text));
    return tc_draft_write(&y->list, path.text, strlen(path.text), err);
}

/* JSON's texts and lists are YAML's too, and keep a prompt's characters from meaning anything. */
static tc_status finish(void *state, tc_error *err) {
    yolo *y = state;
    const tc_output_source *source = y->set.source;
    TC_TRY(tc_draft_commit(&y->list, err));
    json_t *names = json_array(), *unused;
    const char *name;
    json_object_foreach(y->set.classes, name, unused) names = tc_json_append(names, json_string(name));
    char heading[256];
    snprintf(heading, sizeof heading,
             "# %s\n# Model-labelled by %s, with Tiercel. Give `val` other frames before you trust a score.\nnames: ",
             source->mark.text, source->model->title);
    TC_TRY(tc_output_write_json(y->yaml, heading, names, err));
    TC_TRY(tc_output_write_json(y->yaml, "\ntrain: ", json_sprintf("%s/images.txt", tc_data_set_name(&y->set)), err));
    TC_TRY(tc_output_write_json(y->yaml, "\nval: ", json_sprintf("%s/images.txt", tc_data_set_name(&y->set)), err));
    return tc_draft_write(y->yaml, "\n", 1, err);
}

static void close_set(void *state) {
    yolo *y = state;
    tc_data_set_close(&y->set);
    tc_draft_close(&y->list);
    tc_buffer_release(&y->labels);
}

const tc_output_kind tc_yolo_output = {
    .ending = ".yaml",
    .results = TC_GIVES(ANSWERS),
    .state_size = sizeof(yolo),
    .check = tc_data_set_check,
    .open = open_set,
    .write = write_frame,
    .finish = finish,
    .close = close_set,
};
