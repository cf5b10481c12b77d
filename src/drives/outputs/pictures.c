/* A folder for each scene, with a picture of each frame. */
#include "drives/outputs/pictures.h"

#include <errno.h>
#include <fnmatch.h>
#include <unistd.h>

#include "drives/outputs/jpeg_writer.h"
#include "drives/outputs/page.h"

/* ---- Those that are there */

static tc_status visit_matches(const char *folder, const char *pattern, tc_picture_fn *visit, void *user,
                               tc_error *err) {
    DIR *entries = opendir(folder);
    tc_status status = TIERCEL_OK;
    for (const struct dirent *entry; entries && status == TIERCEL_OK && (entry = readdir(entries));) {
        if (fnmatch(pattern, entry->d_name, 0) != 0) continue;
        tc_path path;
        status = tc_path_format(&path, err, "%s%s%s", folder, tc_has_ending(folder, "/") ? "" : "/", entry->d_name);
        if (status == TIERCEL_OK) status = visit(user, path.text, err);
    }
    if (entries) closedir(entries);
    return status;
}

typedef struct {
    tc_picture_fn *visit;
    void *user;
} visitor;

static tc_status visit_scene(void *user, const char *folder, tc_error *err) {
    const visitor *v = user;
    return visit_matches(folder, "[0-9][0-9][0-9][0-9][0-9][0-9]*.jpg", v->visit, v->user, err);
}

tc_status tc_pictures_visit(const char *folder, tc_picture_fn *visit, void *user, tc_error *err) {
    return visit_matches(folder, "[0-9][0-9][0-9]*_*", visit_scene, &(visitor){visit, user}, err);
}

/* A file without a mark is the user's own. A scene's folder goes with its last picture. */
static tc_status remove_stale(void *unused, const char *path, tc_error *err) {
    (void)unused;
    if (!tc_has_output_mark(path)) return TIERCEL_OK;
    if (unlink(path)) return tc_fail(err, TIERCEL_IO_FAILED, "cannot remove '%s': %s", path, strerror(errno));
    tc_path scene;
    TC_TRY(tc_path_format(&scene, err, "%.*s", (int)(strrchr(path, '/') - path), path));
    rmdir(scene.text);
    return TIERCEL_OK;
}

/* ---- New ones */

typedef struct {
    const char *folder;
    const tc_output_source *source;
    tc_byte_buffer jpeg;
} pictures;

static tc_status open_folder(void *state, tc_output_place *place, const tc_output_source *source, tc_error *err) {
    *(pictures *)state = (pictures){place->path, source};
    return source->overwrites ? tc_pictures_visit(place->path, remove_stale, NULL, err) : TIERCEL_OK;
}

/* The folder was searched for what may not be replaced when it was locked. */
static tc_status write_picture(void *state, const tc_output_frame *frame, tc_error *err) {
    pictures *p = state;
    tc_path path;
    TC_TRY(tc_path_format(&path, err, "%s/%s.jpg", p->folder,
                          tc_frame_stem_of(p->source->drive, frame->scene, frame->index).text));
    if (!frame->result) return remove_stale(NULL, path.text, err);
    if (!frame->frame || (frame->stored && *tc_output_mark_read(path.text).text)) return TIERCEL_OK;

    cairo_t *page;
    TC_TRY(tc_page_draw(p->source, frame, &page, err));
    const tc_status status = tc_jpeg_of_page(cairo_get_target(page), p->source->mark.text, &p->jpeg, err);
    cairo_destroy(page);
    return status == TIERCEL_OK ? tc_output_save(path.text, (tc_file){p->jpeg.at, p->jpeg.size}, true, err) : status;
}

static void close_folder(void *state) { tc_buffer_release(&((pictures *)state)->jpeg); }

const tc_output_kind tc_pictures_output = {
    .ending = "",
    .state_size = sizeof(pictures),
    .open = open_folder,
    .write = write_picture,
    .close = close_folder,
};
