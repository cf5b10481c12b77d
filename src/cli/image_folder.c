#include "cli/image_folder.h"

#include <errno.h>
#include <fts.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "cli/console.h"
#include "drives/folder.h"
#include "drives/outputs/data_set.h"
#include "drives/outputs/mark.h"
#include "photos/photo.h"

/* Formats that cannot be read are among them, so that such an image is refused by name, and not passed over. */
static bool has_image_ending(const char *name) {
    static const char *const endings[] = {".jpg", ".jpeg", ".jpe",  ".jfif", ".png",  ".webp", ".tif", ".tiff", ".bmp",
                                          ".dib", ".gif",  ".heic", ".heif", ".avif", ".jxl",  ".jp2", ".j2k",  ".ppm",
                                          ".pgm", ".pbm",  ".pnm",  ".tga",  ".exr",  ".hdr",  ".psd", ".dng",  ".cr2",
                                          ".cr3", ".nef",  ".arw",  ".raf",  ".orf",  ".rw2",  ".dcm", ".mpo",  ".qoi"};
    for (int i = 0; i < TC_COUNT(endings); i++) {
        if (tc_has_ending(name, endings[i])) return true;
    }
    return false;
}

bool tc_is_image_file(const char *path) {
    if (has_image_ending(path)) return true;
    uint8_t start[TC_PHOTO_SIGNATURE_SIZE];
    const tc_file head = tc_file_head(path, start, sizeof start);
    return head.size && tc_is_photo(start, head.size);
}

static tc_status walk(FTS *tree, size_t folder_length, tc_arena *arena, tc_words *names, int *others, tc_error *err) {
    int capacity = 0;
    for (FTSENT *entry; (entry = fts_read(tree));) {
        if (entry->fts_level && entry->fts_name[0] == '.') {
            fts_set(tree, entry, FTS_SKIP);
        } else if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR || entry->fts_info == FTS_NS) {
            return tc_fail(err, TIERCEL_BAD_INPUT, "cannot read '%s': %s", entry->fts_path, strerror(entry->fts_errno));
        } else if (entry->fts_info == FTS_D || entry->fts_info == FTS_DP) {
            continue;
        } else if (!entry->fts_level) {
            return tc_fail(err, TIERCEL_BAD_INPUT, "'%s' is not a folder", entry->fts_path);
        } else if (entry->fts_info == FTS_SL && tc_is_folder(entry->fts_path)) {
            tc_console_say("leaving out '%s', which is a link to a folder", entry->fts_path);
        } else if (tc_is_image_file(entry->fts_path)) {
            const char *name = entry->fts_path + folder_length;
            name += strspn(name, "/");
            names->items = tc_arena_grow(arena, names->items, names->count, &capacity, sizeof *names->items);
            name = tc_arena_text(arena, name, strlen(name));
            if (!names->items || !name) return tc_out_of_memory(err);
            names->items[names->count++] = name;
        } else {
            ++*others;
        }
    }
    return TIERCEL_OK;
}

static bool is_users_image(const char *path) {
    return tc_is_image_file(path) && !tc_is_data_set_image(path) && !tc_has_output_mark(path);
}

bool tc_holds_images(const char *folder) {
    FTS *tree = fts_open((char *[]){(char *)folder, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    bool found = false;
    for (FTSENT *entry; tree && !found && (entry = fts_read(tree));) {
        if (entry->fts_level && entry->fts_name[0] == '.') {
            fts_set(tree, entry, FTS_SKIP);
        } else {
            found = (entry->fts_info == FTS_F || entry->fts_info == FTS_SL) && is_users_image(entry->fts_path);
        }
    }
    if (tree) fts_close(tree);
    return found;
}

static int by_text(const void *a, const void *b) { return strcmp(*(const char *const *)a, *(const char *const *)b); }

void tc_sort_names(tc_words names) { qsort(names.items, names.count, sizeof *names.items, by_text); }

tc_status tc_list_images(const char *folder, tc_arena *arena, tc_words *names, int *others, tc_error *err) {
    *names = (tc_words){0};
    *others = 0;
    size_t length = strlen(folder);
    while (length > 1 && folder[length - 1] == '/') length--;
    char *root = tc_arena_text(arena, folder, length);
    FTS *tree = root ? fts_open((char *[]){root, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL) : NULL;
    if (!tree) return tc_fail(err, TIERCEL_BAD_INPUT, "cannot read '%s': %s", folder, strerror(errno));
    const tc_status status = walk(tree, length, arena, names, others, err);
    fts_close(tree);
    TC_TRY(status);
    if (!names->count)
        return tc_fail(err, TIERCEL_BAD_INPUT, "'%s' holds no image: no " TC_PHOTO_FORMATS " file", folder);
    tc_sort_names(*names);
    return TIERCEL_OK;
}
