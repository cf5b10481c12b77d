#include "cli/coco.h"

#include "drives/outputs/coco_writer.h"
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

static tc_status put_image(tc_coco_writer *w, json_t *entry, int image_id, tc_error *err) {
    (void)image_id;
    return tc_coco_put(w, json_incref(json_object_get(entry, "image")), err);
}

static tc_status put_annotations(tc_coco_writer *w, json_t *entry, int image_id, tc_error *err) {
    size_t i;
    json_t *annotation;
    json_array_foreach(json_object_get(entry, "annotations"), i, annotation) {
        TC_TRY(tc_coco_put(w, tc_json_merge(json_pack("{s:i}", "image_id", image_id), json_incref(annotation)), err));
    }
    return TIERCEL_OK;
}

static tc_status put_entries(tc_coco_writer *w, const tc_coco *coco,
                             tc_status put_part(tc_coco_writer *, json_t *, int, tc_error *), tc_error *err) {
    for (int i = 0; i < coco->names.count; i++) {
        json_t *entry;
        TC_TRY(tc_label_journal_find(coco->journal, coco->names.items[i], &entry, err));
        const tc_status status = put_part(w, entry, i + 1, err);
        json_decref(entry);
        TC_TRY(status);
    }
    return TIERCEL_OK;
}

tc_status tc_coco_write(const tc_coco *coco, tc_draft *draft, int64_t *annotation_count, tc_error *err) {
    tc_coco_writer w;
    TC_TRY(tc_coco_begin(&w, draft, json_incref(coco->info), err));
    TC_TRY(tc_coco_next_list(&w, "categories", err));
    for (int i = 0; i < coco->categories.count; i++)
        TC_TRY(tc_coco_put_category(&w, i + 1, coco->categories.items[i], err));
    TC_TRY(tc_coco_next_list(&w, "images", err));
    TC_TRY(put_entries(&w, coco, put_image, err));
    TC_TRY(tc_coco_next_list(&w, "annotations", err));
    TC_TRY(put_entries(&w, coco, put_annotations, err));
    *annotation_count = w.count;
    TC_TRY(tc_coco_end(&w, err));
    return tc_draft_commit(draft, err);
}
