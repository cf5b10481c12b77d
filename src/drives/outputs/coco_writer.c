#include "drives/outputs/coco_writer.h"

#include <string.h>

#include "drives/outputs/output.h"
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

static tc_status put_text(tc_coco_writer *writer, const char *text, tc_error *err) {
    return tc_draft_write(writer->draft, text, strlen(text), err);
}

tc_status tc_coco_begin(tc_coco_writer *writer, tc_draft *draft, json_t *info, tc_error *err) {
    *writer = (tc_coco_writer){draft};
    TC_TRY(tc_output_write_json(draft, "{\"info\": ", info, err));
    return put_text(writer, ",\n\"licenses\": [", err);
}

tc_status tc_coco_next_list(tc_coco_writer *writer, const char *name, tc_error *err) {
    writer->count = 0;
    TC_TRY(tc_output_write_json(writer->draft, "],\n", json_string(name), err));
    return put_text(writer, ": [", err);
}

tc_status tc_coco_put_with_id(tc_coco_writer *writer, int64_t id, json_t *members, tc_error *err) {
    json_t *item = tc_json_merge(json_pack("{s:I}", "id", (json_int_t)id), members);
    return tc_output_write_json(writer->draft, writer->count++ ? ",\n" : "\n", item, err);
}

tc_status tc_coco_put(tc_coco_writer *writer, json_t *members, tc_error *err) {
    return tc_coco_put_with_id(writer, writer->count + 1, members, err);
}

tc_status tc_coco_put_category(tc_coco_writer *writer, int64_t id, const char *name, tc_error *err) {
    return tc_coco_put_with_id(writer, id, json_pack("{s:s, s:s}", "name", name, "supercategory", name), err);
}

tc_status tc_coco_end(tc_coco_writer *writer, tc_error *err) { return put_text(writer, "]}\n", err); }
