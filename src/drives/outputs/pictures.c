/* A folder for each scene, with a picture of each frame. */
#include <unistd.h>

#include "drives/outputs/jpeg_writer.h"
#include "drives/outputs/page.h"
#include "drives/outputs/part_file.h"

typedef struct {
    const char *folder;
    const tc_output_source *source;
    tc_buffer jpeg;
} pictures;

static tc_status open_folder(void *state, const char *path, const tc_output_source *source, tc_error *err) {
    *(pictures *)state = (pictures){path, source};
    tc_path inside;
    TC_TRY(tc_path_format(&inside, err, "%s/", path));
    return tc_path_make_parents(&inside, err);
}

static tc_status save(const tc_buffer *jpeg, const char *path, tc_error *err) {
    tc_part_file draft = {0};
    tc_status status = tc_part_file_open(&draft, path, err);
    if (status == TIERCEL_OK) status = tc_part_file_write(&draft, jpeg->at, jpeg->size, err);
    if (status == TIERCEL_OK) status = tc_part_file_commit(&draft, err);
    tc_part_file_discard(&draft);
    return status;
}

static tc_status write_picture(void *state, const tc_output_frame *frame, tc_error *err) {
    pictures *p = state;
    if (!frame->result || !frame->frame) return TIERCEL_OK;
    tc_path path; /* The scene's number keeps apart names that differ only in what a file's name cannot hold. */
    const tc_plain_name scene = tc_plain_name_of(tc_drive_scene_at(p->source->drive, frame->scene)->name, "-.");
    TC_TRY(tc_path_format(&path, err, "%s/%03d_%s/%06d.jpg", p->folder, frame->scene, scene.text, frame->index));
    if (frame->stored && access(path.text, F_OK) == 0) return TIERCEL_OK;

    cairo_t *page;
    TC_TRY(tc_page_draw(p->source, frame, &page, err));
    const tc_status status = tc_jpeg_of_page(cairo_get_target(page), &p->jpeg, err);
    cairo_destroy(page);
    return status == TIERCEL_OK ? save(&p->jpeg, path.text, err) : status;
}

static void close_folder(void *state) { tc_buffer_release(&((pictures *)state)->jpeg); }

const tc_output_kind tc_pictures_output = {
    .ending = "",
    .needs_images = true,
    .state_size = sizeof(pictures),
    .open = open_folder,
    .write = write_picture,
    .close = close_folder,
};
