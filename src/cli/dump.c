#include "cli/dump.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "cli/console.h"
#include "formats/npy.h"
#include "formats/npz.h"

enum { MAX_STEM = 200 }; /* File systems allow 255 bytes, and endings need some. */

typedef struct {
    char text[MAX_STEM + 24]; /* empty until it is chosen */
} stem;

/* Outputs are named by whoever made the model: no name may leave the folder, hide in it, or pass for a flag. */
static stem make_safe(const char *name) {
    stem safe = {"_"};
    for (int i = 0; name[i] && i < MAX_STEM; i++) {
        const bool plain = isalnum((unsigned char)name[i]) || (i > 0 && (name[i] == '.' || name[i] == '-'));
        safe.text[i] = plain ? name[i] : '_';
    }
    return safe;
}

/* Without regard to case, as on the file systems that a dump may be copied to. */
static bool is_taken(const stem *stems, size_t count, const stem *candidate) {
    for (size_t i = 0; i < count; i++) {
        if (strcasecmp(stems[i].text, candidate->text) == 0) return true;
    }
    return false;
}

/* Names that are safe as they are choose first, so that no other output can take their files. */
static void choose_stems(const tiercel_result *result, stem *stems, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const char *name = tiercel_result_tensor(result, i)->name;
        const stem safe = make_safe(name);
        if (strcmp(safe.text, name) == 0 && !is_taken(stems, count, &safe)) stems[i] = safe;
    }
    for (size_t i = 0; i < count; i++) {
        if (stems[i].text[0]) continue;
        const stem safe = make_safe(tiercel_result_tensor(result, i)->name);
        stem candidate = safe;
        for (int number = 2; is_taken(stems, count, &candidate); number++) {
            snprintf(candidate.text, sizeof candidate.text, "%.*s-%d", MAX_STEM, safe.text, number);
        }
        stems[i] = candidate;
    }
}

static tc_status write_output(const tiercel_tensor *output, const char *folder, const stem *name, tc_error *err) {
    const tc_tensor tensor = tc_tensor_view(output);
    tc_path path;
    TC_TRY(tc_path_format(&path, err, "%s/%s.npy", folder, name->text));
    TC_TRY(tc_npy_write(path.text, &tensor, err));
    if (strcmp(name->text, output->name) != 0) tc_console_say("output '%s' is in %s", output->name, path.text);
    return TIERCEL_OK;
}

tc_status tc_dump_prepare(const char *folder, tc_error *err) {
    tc_path inside;
    TC_TRY(tc_path_format(&inside, err, "%s/", folder));
    TC_TRY(tc_path_make_parents(&inside, err));
    if (access(folder, W_OK) == 0) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_IO_FAILED, "cannot write in '%s': %s", folder, strerror(errno));
}

tc_status tc_dump_write(const tiercel_result *result, const char *folder, tc_error *err) {
    size_t count = 0;
    while (tiercel_result_tensor(result, count)) count++;
    if (!count) return tc_fail(err, TIERCEL_BAD_INPUT, "nothing to dump: --outputs chose no raw output");
    stem *stems = tc_alloc(count, sizeof *stems);
    if (!stems) return tc_out_of_memory(err);
    choose_stems(result, stems, count);
    tc_status status = TIERCEL_OK;
    for (size_t i = 0; i < count && status == TIERCEL_OK; i++) {
        status = write_output(tiercel_result_tensor(result, i), folder, &stems[i], err);
    }
    tc_free(stems);
    return status;
}

tc_status tc_heads_prepare(const char *path, tc_error *err) {
    const char *slash = strrchr(path, '/');
    tc_path folder;
    TC_TRY(tc_path_format(&folder, err, "%.*s.", slash ? (int)(slash - path + 1) : 0, path));
    return tc_dump_prepare(folder.text, err);
}

tc_status tc_heads_write(const tiercel_result *result, const char *path, tc_error *err) {
    enum { MOST_HEADS = 16 };
    const char *names[MOST_HEADS];
    tc_tensor tensors[MOST_HEADS];
    int count = 0;
    for (const tiercel_tensor *head; count < MOST_HEADS && (head = tiercel_result_head(result, count)); count++) {
        names[count] = head->name;
        tensors[count] = tc_tensor_view(head);
    }
    if (!count) return tc_fail(err, TIERCEL_BAD_INPUT, "nothing for --npz: the last frame sets heads to false");
    return tc_npz_write(path, names, tensors, count, err);
}
