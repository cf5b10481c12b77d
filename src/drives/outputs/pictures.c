/* A folder for each scene, with a picture of each frame. */
#include <zlib.h>

#include "drives/outputs/jpeg_writer.h"
#include "drives/outputs/page.h"
#include "drives/outputs/part_file.h"

/* A picture's comment names the setup that made it, so that a resumed run keeps no picture of another's. */
enum { COMMENT_SIZE = 32, HEAD_SIZE = 128 };

typedef struct {
    const char *folder;
    const tc_output_source *source;
    char comment[COMMENT_SIZE];
    tc_buffer jpeg;
} pictures;

static tc_status open_folder(void *state, const char *path, const tc_output_source *source, tc_error *err) {
    pictures *p = state;
    *p = (pictures){path, source};
    char *setup;
    TC_TRY(tc_json_write(json_incref(source->setup), &setup, err));
    snprintf(p->comment, sizeof p->comment, "tiercel setup %08lx", crc32_z(0, (const uint8_t *)setup, strlen(setup)));
    tc_free(setup);
    tc_path inside;
    TC_TRY(tc_path_format(&inside, err, "%s/", path));
    return tc_path_make_parents(&inside, err);
}

static bool has_comment(const char *path, const char *comment) {
    char head[HEAD_SIZE];
    FILE *file = fopen(path, "rbe");
    const size_t size = file ? fread(head, 1, sizeof head, file) : 0;
    if (file) fclose(file);
    return memmem(head, size, comment, strlen(comment));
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
    if (frame->stored && has_comment(path.text, p->comment)) return TIERCEL_OK;

    cairo_t *page;
    TC_TRY(tc_page_draw(p->source, frame, &page, err));
    const tc_status status = tc_jpeg_of_page(cairo_get_target(page), p->comment, &p->jpeg, err);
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
