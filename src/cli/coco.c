#include "cli/coco.h"

#include "drives/outputs/coco.h"
#include "drives/outputs/output.h"
#include "vision/mask.h"

json_t *tc_coco_entry(const char *file_name, const tc_content_digest *digest, const tiercel_camera *image,
                      const tiercel_result *result, bool as_polygons) {
    json_t *annotations = json_array();
    for (size_t answer = 0; tiercel_result_answer(result, answer); answer++) {
        const tiercel_instance *instance;
        for (size_t i = 0; (instance = tiercel_result_instance(result, answer, i)); i++) {
            if (tc_mask_area(&instance->mask))
                annotations = tc_json_append(annotations, tc_coco_annotation(instance, (int)answer + 1, as_polygons));
        }
    }
    return json_pack("{s:{s:s, s:i, s:i, s:s}, s:o}", "image", "file_name", file_name, "width", (int)image->width,
                     "height", (int)image->height, "digest", digest->text, "annotations", annotations);
}

typedef struct {
    tc_draft *draft;
    int64_t count; /* of the items in the list that is open */
} writer;

static tc_status put_text(writer *w, const char *text, tc_error *err) {
    return tc_draft_write(w->draft, text, strlen(text), err);
}

static tc_status open_list(writer *w, const char *before, tc_error *err) {
    w->count = 0;
    return put_text(w, before, err);
}

/* Takes `members`, and gives the item the next id. */
static tc_status put_item(writer *w, json_t *members, tc_error *err) {
    json_t *item = tc_json_merge(json_pack("{s:I}", "id", (json_int_t)++w->count), members);
    return tc_output_write_json(w->draft, w->count > 1 ? ",\n" : "\n", item, err);
}

static tc_status put_image(writer *w, json_t *entry, int image_id, tc_error *err) {
    (void)image_id;
    return put_item(w, json_incref(json_object_get(entry, "image")), err);
}

static tc_status put_annotations(writer *w, json_t *entry, int image_id, tc_error *err) {
    size_t i;
    json_t *annotation;
    json_array_foreach(json_object_get(entry, "annotations"), i, annotation) {
        TC_TRY(put_item(w, tc_json_merge(json_pack("{s:i}", "image_id", image_id), json_incref(annotation)), err));
    }
    return TIERCEL_OK;
}

static tc_status put_entries(writer *w, const tc_coco *coco, tc_status put_part(writer *, json_t *, int, tc_error *),
                             tc_error *err) {
    for (int i = 0; i < coco->names.count; i++) {
        json_t *entry;
        TC_TRY(tc_label_journal_find(coco->journal, coco->names.items[i], &entry, err));
        const tc_status status = put_part(w, entry, i + 1, err);
        json_decref(entry);
        TC_TRY(status);
    }
    return TIERCEL_OK;
}

static tc_status put_all(writer *w, const tc_coco *coco, tc_error *err) {
    TC_TRY(tc_output_write_json(w->draft, "{\"info\": ", json_incref(coco->info), err));
    TC_TRY(open_list(w, ",\n\"licenses\": [],\n\"categories\": [", err));
    for (int i = 0; i < coco->categories.count; i++) {
        const char *name = coco->categories.items[i];
        TC_TRY(put_item(w, json_pack("{s:s, s:s}", "name", name, "supercategory", name), err));
    }
    TC_TRY(open_list(w, "],\n\"images\": [", err));
    TC_TRY(put_entries(w, coco, put_image, err));
    TC_TRY(open_list(w, "],\n\"annotations\": [", err));
    TC_TRY(put_entries(w, coco, put_annotations, err));
    TC_TRY(put_text(w, "]}\n", err));
    return tc_draft_commit(w->draft, err);
}

tc_status tc_coco_write(const tc_coco *coco, tc_draft *draft, int64_t *annotation_count, tc_error *err) {
    writer w = {draft};
    const tc_status status = put_all(&w, coco, err);
    *annotation_count = w.count;
    return status;
}
