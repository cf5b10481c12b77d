/* A drive as a COCO data set, with the `videos` and `track_id` that TAO and MMTracking add to it. */
#include "base/numbers.h"
#include "drives/outputs/coco_writer.h"
#include "drives/outputs/data_set.h"
#include "models/answers.h"
#include "vision/mask.h"

typedef struct {
    int scene, index;
    int32_t size[2];
} image;

/* The annotations go to the file as they come, and the other lists follow them. */
typedef struct {
    tc_data_set set;
    tc_coco_writer writer;
    int64_t first_track, next_track; /* Each scene's ids start where those of the last end. */
    tc_byte_buffer images;
} coco;

static tc_status open_file(void *state, tc_output_place *place, const tc_output_source *source, tc_error *err) {
    coco *c = state;
    place->draft.may_replace = source->overwrites;
    TC_TRY(tc_data_set_open(&c->set, place->path, source, err));
    json_t *info = json_pack("{s:s, s:o, s:i, s:o}", "made_by", source->mark.text, "description",
                             json_sprintf("Model-labelled by %s, with Tiercel", source->model->title), "video_format",
                             1, "image_folder", json_sprintf("%s/images", tc_data_set_name(&c->set)));
    TC_TRY(tc_coco_begin(&c->writer, &place->draft, info, err));
    return tc_coco_next_list(&c->writer, "annotations", err);
}

static tc_status put_annotation(coco *c, const tc_output_frame *frame, const tiercel_instance *instance, int category,
                                tc_error *err) {
    json_t *members =
        json_pack("{s:I, s:i}", "image_id", (json_int_t)(c->images.size / sizeof(image)), "video_id", frame->scene + 1);
    if (instance->track_id != TIERCEL_NO_TRACK) {
        members = tc_json_put(members, "track_id", json_integer(c->first_track + instance->track_id));
        c->next_track = tc_max(c->next_track, c->first_track + instance->track_id + 1);
    }
    members = tc_json_merge(members, tc_coco_annotation(instance, category, c->set.source->as_polygons));
    return tc_coco_put(&c->writer, members, err);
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
    TC_TRY(tc_coco_next_list(&c->writer, "images", err));
    for (int64_t i = 0; i < count; i++) TC_TRY(tc_coco_put(&c->writer, image_json(drive, &images[i]), err));
    TC_TRY(tc_coco_next_list(&c->writer, "videos", err));
    for (int64_t i = 0; i < count; i++) {
        if (i && images[i].scene == images[i - 1].scene) continue;
        TC_TRY(tc_coco_put_with_id(&c->writer, images[i].scene + 1,
                                   json_pack("{s:s}", "name", tc_drive_scene_at(drive, images[i].scene)->name), err));
    }
    TC_TRY(tc_coco_next_list(&c->writer, "categories", err));
    const char *name;
    json_t *class;
    json_object_foreach(c->set.classes, name, class) {
        TC_TRY(tc_coco_put_category(&c->writer, json_integer_value(class) + 1, name, err));
    }
    TC_TRY(tc_coco_end(&c->writer, err));
    const tc_status status = tc_draft_check(c->writer.draft, err);
    if (status != TIERCEL_BAD_INPUT || c->writer.draft->may_replace) return status;
    return tc_fail(err, TIERCEL_BAD_INPUT,
                   "'%s' holds other labels, which may be corrections; move it away, and --resume writes it anew",
                   c->writer.draft->path.text);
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
