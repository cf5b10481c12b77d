#include "drives/outputs/output.h"

#include <ctype.h>
#include <string.h>

tc_plain_name tc_plain_name_of(const char *name, const char *also) {
    tc_plain_name plain = {0};
    for (size_t i = 0; name[i] && i + 1 < sizeof plain.text; i++) {
        plain.text[i] = isalnum((unsigned char)name[i]) || strchr(also, name[i]) ? name[i] : '_';
    }
    return plain;
}

/* The scene's number keeps apart names that differ only in what a file's name cannot hold. */
tc_frame_stem tc_frame_stem_of(const tc_drive *drive, int scene, int index) {
    tc_frame_stem stem;
    const tc_plain_name name = tc_plain_name_of(tc_drive_scene_at(drive, scene)->name, "-.");
    snprintf(stem.text, sizeof stem.text, "%03d_%s/%06d", scene, name.text, index);
    return stem;
}

tc_status tc_output_save(const char *path, tc_file content, bool may_replace, tc_error *err) {
    tc_draft draft;
    tc_status status = tc_draft_open(&draft, path, may_replace, err);
    if (status == TIERCEL_OK && content.size) status = tc_draft_write(&draft, content.bytes, content.size, err);
    if (status == TIERCEL_OK) status = tc_draft_commit(&draft, err);
    tc_draft_close(&draft);
    return status;
}

tc_status tc_output_write_json(tc_draft *draft, const char *before, json_t *value, tc_error *err) {
    char *text;
    TC_TRY(tc_json_write(value, &text, err));
    tc_status status = tc_draft_write(draft, before, strlen(before), err);
    if (status == TIERCEL_OK) status = tc_draft_write(draft, text, strlen(text), err);
    tc_free(text);
    return status;
}
