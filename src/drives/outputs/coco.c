/* A drive as a COCO data set, with the `videos` and `track_id` that TAO and MMTracking add to it. */
#include "drives/outputs/coco.h"

#include "base/numbers.h"
#include "drives/outputs/data_set.h"
#include "models/answers.h"
#include "vision/mask.h"
#include "vision/polygons.h"

static json_t *polygons_json(const tiercel_mask *mask) {
    tc_arena arena = {0};
    const tiercel_polygon *polygons;
    size_t count;
    json_t *list =
        tc_mask_polygons(mask, &arena, &polygons, &count, &(tc_error){0}) ? NULL : tc_polygons_json(polygons, count);
    tc_arena_release(&arena);
    return list;
}

json_t *tc_coco_annotation(const tiercel_instance *instance, int category, bool as_polygons) {
    const tiercel_mask *mask = &instance->mask;
    int64_t bounds[4];
    tc_mask_bounds(mask, bounds);
    return json_pack("{s:i, s:o, s:I, s:o, s:i, s:o}", "category_id", category, "segmentation",
                     as_polygons ? polygons_json(mask) : tc_mask_json(mask), "area", (json_int_t)tc_mask_area(mask),
                     "bbox", tc_json_integers(bounds, 4), "iscrowd", 0, "score", tc_json_float(instance->score));
}

typedef struct {
    int scene, index;
    int32_t size[2];
} image;

/* The annotations go to the file as they come, and the other lists follow them. */
typedef struct {
    tc_data_set set;
    tc_draft *draft;
    int64_t items;                   /* of the list that is open */
    int64_t first_track, next_track; /* Each scene's ids start where those of the last end. */
    tc_byte_buffer images;
} coco;

static tc_status open_list(coco *c, const char *before, tc_error *err) {
    c->items = 0;
    return tc_draft_write(c->draft, before, strlen(before), err);
}

/* Takes `members`. */
static tc_status put_item(coco *c, int64_t id, json_t *members, tc_error *err) {
    return tc_output_write_json(c->draft, c->items++ ? ",\n" : "\n",
                                tc_json_merge(json_pack("{s:I}", "id", (json_int_t)id), members), err);
}

static tc_status open_file(void *state, tc_output_place *place, const tc_output_source *source, tc_error *err) {
    coco *c = state;
    c->draft = &place->draft;
    c->draft->may_replace = source->overwrites;
    TC_TRY(tc_data_set_open(&c->set, place->path, source, err));
    json_t *info = json_pack("{s:s, s:o, s:i, s:o}", "made_by", source->mark.text, "description",
                             json_sprintf("Model-labelled by %s, with Tiercel", source->model->title), "video_format",
                             1, "image_folder", json_sprintf("%s/images", tc_data_set_name(&c->set)));
    TC_TRY(tc_output_write_json(c->draft, "{\"info\": ", info, err));
    return open_list(c, ",\n\"licenses\": [],\n\"annotations\": [", err);
}

static tc_status put_annotation(coco *c, const tc_output_frame *frame, const tiercel_instance *instance, int category,
                                tc_error *err) {
    json_t *members =
        json_pack("{s:I, s:i}", "image_id", (json_int_t)(c->images.size / sizeof(image)), "video_id", frame->scene + 1);
    if (instance->track_id != TIERCEL_NO_TRACK) {
        members = tc_json_put(members, "track_id", json_integer(c->first_track + instance->track_id));
        c->next_track = tc_max(c->next_track, c->first_track + instance->track_id + 1);
    }
    return put_item(c, c->items + 1,
                    tc_json_merge(members, tc_coco_annotation(instance, category, c->set.source->as_polygons)), err);
}

static tc_status write_frame(void *state, const tc_output_frame *frame, tc_error *err) {
    coco *c = state;
    if (frame->result && tc_result_starts_tracks(frame->result)) c->first_track = c->next_track;
    if (!frame->result || !frame->frame) return TIERCEL_OK;
    image own = {frame->scene, frame->index};
    TC_TRY(tc_data_set_add_image(&c->set, frame, own.size, err));
    tc_buffer_add(&c->images, &own, sizeof own);
    for (const tc_answer *answer = frame->result->answers;
         answer != TC_END(frame->result->answers, frame->result->answer_count); answer++) {
        int class;
        TC_TRY(tc_data_set_class(&c->set, &answer->view, &class, err));
        for (int i = 0; i < answer->instance_count; i++) {
            if (tc_mask_area(&answer->instances[i].mask))
                TC_TRY(put_annotation(c, frame, &answer->instances[i], class + 1, err));
        }
    }
    return tc_buffer_check(&c->images, err);
}

static json_t *image_json(const tc_drive *drive, const image *own) {
    const tc_drive_moment *moment = tc_drive_moment_at(drive, own->scene, own->index);
    return json_pack("{s:o, s:i, s:i, s:i, s:i, s:o}", "file_name",
                     json_sprintf("%s.jpg", tc_frame_stem_of(drive, own->scene, own->index).text), "width",
                     own->size[0], "height", own->size[1], "video_id", own->scene + 1, "frame_id", own->index,
                     "timestamp_ns", moment->has_time ? json_integer(moment->time_ns) : json_null());
}

static tc_status finish(void *state, tc_error *err) {
    coco *c = state;
    const tc_drive *drive = c->set.source->drive;
    const image *images = (const image *)c->images.at;
    const int64_t count = (int64_t)(c->images.size / sizeof *images);
    TC_TRY(open_list(c, "],\n\"images\": [", err));
    for (int64_t i = 0; i < count; i++) TC_TRY(put_item(c, i + 1, image_json(drive, &images[i]), err));
    TC_TRY(open_list(c, "],\n\"videos\": [", err));
    for (int64_t i = 0; i < count; i++) {
        if (i && images[i].scene == images[i - 1].scene) continue;
        TC_TRY(put_item(c, images[i].scene + 1,
                        json_pack("{s:s}", "name", tc_drive_scene_at(drive, images[i].scene)->name), err));
    }
    TC_TRY(open_list(c, "],\n\"categories\": [", err));
    const char *name;
    json_t *class;
    json_object_foreach(c->set.classes, name, class) {
        TC_TRY(put_item(c, json_integer_value(class) + 1, json_pack("{s:s, s:s}", "name", name, "supercategory", name),
                        err));
    }
    TC_TRY(open_list(c, "]}\n", err));
    const tc_status status = tc_draft_check(c->draft, err);
    if (status != TIERCEL_BAD_INPUT || c->draft->may_replace) return status;
    return tc_fail(err, TIERCEL_BAD_INPUT,
                   "'%s' holds other labels, which may be corrections; move it away, and --resume writes it anew",
                   c->draft->path.text);
}

static void close_file(void *state) {
    coco *c = state;
    tc_data_set_close(&c->set);
    tc_buffer_release(&c->images);
}

const tc_output_kind tc_coco_output = {
    .ending = ".json",
    .results = TC_GIVES(ANSWERS),
    .state_size = sizeof(coco),
    .check = tc_data_set_check,
    .open = open_file,
    .write = write_frame,
    .finish = finish,
    .close = close_file,
};
