#include "drives/outputs/data_set.h"

#include <fnmatch.h>

#include "base/text.h"
#include "drives/outputs/jpeg_writer.h"
#include "render/instances.h"

tc_status tc_data_set_check(const tc_model_info *model, const tiercel_options *options, tc_error *err) {
    const char *outputs = tiercel_options_get(options, model->name, "outputs");
    if (tc_list_has(outputs, "masks") || tc_list_has(outputs, "polygons")) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_INPUT, "a data set holds the masks, which --outputs leaves out");
}

tc_status tc_data_set_open(tc_data_set *set, const char *path, const tc_output_source *source, tc_error *err) {
    *set = (tc_data_set){source, .classes = json_object()};
    if (!set->classes) return tc_out_of_memory(err);
    TC_TRY(tc_path_format(&set->folder, err, "%.*s", (int)(strrchr(path, '.') - path), path));
    if (*tc_data_set_name(set) && tc_is_utf8(tc_data_set_name(set))) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_INPUT, "'%s' needs a name in UTF-8 before its ending, for the folder of its images",
                   path);
}

void tc_data_set_close(tc_data_set *set) {
    json_decref(set->classes);
    tc_buffer_release(&set->jpeg);
}

const char *tc_data_set_name(const tc_data_set *set) { return basename(set->folder.text); }

/* A recorded JPEG is copied, unless a viewer would turn it. */
tc_status tc_data_set_add_image(tc_data_set *set, const tc_output_frame *frame, int32_t size[2], tc_error *err) {
    tiercel_frame stored;
    const tc_camera *camera;
    TC_TRY(tc_frame_find_lone_image(tc_frame_behind(frame->result, frame->frame, &stored), &camera, err));
    size[0] = camera->view.width;
    size[1] = camera->view.height;
    tc_file jpeg = {0};
    jpeg.bytes = tc_drive_packet_file(frame->packet, camera->name, &jpeg.size);
    if (!jpeg.bytes || jpeg.size < 2 || memcmp(jpeg.bytes, "\xFF\xD8", 2) != 0 || camera->stored.orientation) {
        TC_TRY(tc_jpeg_of_camera(&camera->view, &set->jpeg, err));
        jpeg = (tc_file){set->jpeg.at, set->jpeg.size};
    }
    tc_path path;
    TC_TRY(tc_path_format(&path, err, "%s/images/%s.jpg", set->folder.text,
                          tc_frame_stem_of(set->source->drive, frame->scene, frame->index).text));
    return tc_output_save(path.text, jpeg, set->source->overwrites, err);
}

bool tc_is_data_set_image(const char *path) {
    return !fnmatch("*/images/[0-9][0-9][0-9]*_*/[0-9][0-9][0-9][0-9][0-9][0-9]*.jpg", path, 0);
}

tc_status tc_data_set_class(tc_data_set *set, const tiercel_answer *answer, int *number, tc_error *err) {
    const char *name = tc_answer_label(answer);
    const json_t *known = json_object_get(set->classes, name);
    *number = known ? (int)json_integer_value(known) : (int)json_object_size(set->classes);
    return known || !json_object_set_new(set->classes, name, json_integer(*number)) ? TIERCEL_OK
                                                                                    : tc_out_of_memory(err);
}
