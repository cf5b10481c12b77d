#include "cli/label_resume.h"

#include <sys/stat.h>

#include "base/numbers.h"
#include "cli/coco.h"
#include "cli/outputs.h"
#include "store/agreement.h"
#include "store/setup.h"

/* ---- Before the model is loaded */

static bool is_of_format_1(json_t *job) {
    return tc_job_format(job) == 1 || json_integer_value(json_object_get(job, "began_in_format")) == 1;
}

static tc_status read_finished(tc_label_files *f, tc_error *err) {
    const char *path = f->out.path.text;
    TC_TRY(tc_digest_of_file(path, &f->finished_digest, err));
    if (!strcmp(f->finished_digest.text, f->journal.permit.text)) return TIERCEL_OK;
    TC_TRY_IN(tc_coco_read(path, &f->finished_info, &f->finished_entries, err), err,
              "cannot add to '%s'; --overwrite replaces it", path);
    return TIERCEL_OK;
}

tc_status tc_label_files_open(tc_arguments *arguments, tc_label_files *f, tc_error *err) {
    const char *out = arguments->flags[TC_FLAG_OUT];
    *f = (tc_label_files){.folder = arguments->frames.items[0]};
    tc_start start;
    tc_path partial;
    TC_TRY(tc_output_start(arguments, &start, err));
    if (tc_is_folder(out)) return tc_fail(err, TIERCEL_BAD_INPUT, "--out: '%s' is a folder", out);
    TC_TRY(tc_output_open(arguments, out, &f->out, err));
    TC_TRY(tc_path_format(&partial, err, "%s.partial", out));
    TC_TRY(tc_label_journal_open(&f->journal, partial.text, start, err));
    if (start == TC_START_NEW && tc_draft_is_taken(&f->out))
        return tc_fail(err, TIERCEL_BAD_INPUT, "'%s' exists: --resume adds to it, and --overwrite replaces it", out);
    if (start == TC_START_RESUME && tc_draft_is_taken(&f->out)) {
        TC_TRY(read_finished(f, err));
        f->out.may_replace = true;
    }
    f->began_in_format_1 = is_of_format_1(json_array_get(f->journal.jobs, 0)) || is_of_format_1(f->finished_info);
    return f->began_in_format_1 ? tc_setup_restore_defaults(arguments->model, arguments->options, err) : TIERCEL_OK;
}

void tc_label_files_close(tc_label_files *f) {
    tc_draft_close(&f->out);
    tc_label_journal_close(&f->journal);
    json_decref(f->finished_info);
    json_decref(f->finished_entries);
}

/* ---- Entries of format 1. A journal's knew its image by size and time, and a finished file's by name alone. */

static bool suits_its_image(const tc_label_files *f, json_t *entry) {
    const char *name = tc_entry_text(entry, "file_name"), *stored = json_string_value(json_object_get(entry, "key"));
    tc_path path;
    struct stat facts;
    if (tc_path_format(&path, &(tc_error){0}, "%s/%s", f->folder, name) || stat(path.text, &facts)) return false;
    char key[sizeof path + 64];
    snprintf(key, sizeof key, "%s %jd %jd.%09ld", name, (intmax_t)facts.st_size, (intmax_t)facts.st_mtim.tv_sec,
             facts.st_mtim.tv_nsec);
    return !stored || !strcmp(stored, key);
}

static tc_status reproduce(json_t *entry, tc_label_fn *label, void *user, tc_error *err) {
    const char *name = tc_entry_text(entry, "file_name");
    json_t *fresh;
    TC_TRY(label(user, name, &fresh, err));
    const bool agree = tc_results_agree(json_object_get(entry, "annotations"), json_object_get(fresh, "annotations"));
    json_decref(fresh);
    if (agree) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_INPUT, "the labels of '%s' cannot be reproduced, so the model is not what it was",
                   name);
}

/* The proof is made with the last image that is as it was. */
static tc_status prove_model(tc_label_files *f, tc_arena *arena, tc_label_fn *label, void *user, tc_error *err) {
    tc_words names;
    TC_TRY(tc_label_journal_names(&f->journal, arena, &names, err));
    for (int i = names.count; i-- > 0;) {
        json_t *entry;
        TC_TRY(tc_label_journal_find(&f->journal, names.items[i], &entry, err));
        const bool serves = suits_its_image(f, entry);
        const tc_status status = serves ? reproduce(entry, label, user, err) : TIERCEL_OK;
        json_decref(entry);
        if (serves) return status;
    }
    if (!names.count) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_INPUT,
                   "none of its images has the name, size and time that it had, so its labels cannot be reproduced");
}

tc_status tc_label_files_have(tc_label_files *f, const char *name, const tc_content_digest *digest, bool *have,
                              tc_error *err) {
    json_t *entry;
    TC_TRY(tc_label_journal_find(&f->journal, name, &entry, err));
    const char *stored = tc_entry_text(entry, "digest");
    *have = entry && (stored ? !strcmp(stored, digest->text) : suits_its_image(f, entry));
    if (!*have || !json_object_get(entry, "key")) return json_decref(entry), TIERCEL_OK;

    json_object_del(entry, "key");
    if (json_object_set_new(json_object_get(entry, "image"), "digest", json_string(digest->text)))
        return json_decref(entry), tc_out_of_memory(err);
    return tc_label_journal_add(&f->journal, entry, err);
}

/* ---- Once it is loaded */

static tc_status check_job(json_t *earlier, json_t *job, tc_error *err) {
    static const char *const in_format_1[] = {"prompts", "precision", "reference", "score_threshold"};
    const json_int_t format = tc_job_format(earlier);
    if (format > TC_LABELS_FORMAT)
        return tc_fail(err, TIERCEL_BAD_INPUT, "it has format %lld, which needs a newer Tiercel", (long long)format);
    if (format > 1) return tc_setup_check(earlier, job, "began_in_format", err);
    for (int i = 0; i < TC_COUNT(in_format_1); i++) TC_TRY(tc_setup_check_member(earlier, job, in_format_1[i], err));
    return TIERCEL_OK;
}

/* The file's entries prevail, as they may have been corrected; but not one that does not identify its image. */
static tc_status take_in_finished(tc_label_files *f, tc_error *err) {
    TC_TRY(tc_label_journal_add(&f->journal, json_incref(f->finished_info), err));
    for (size_t i = 0; i < json_array_size(f->finished_entries); i++) {
        json_t *entry = json_array_get(f->finished_entries, i);
        const bool is_known = json_object_get(f->journal.offsets, tc_entry_text(entry, "file_name"));
        if (!is_known || tc_entry_text(entry, "digest"))
            TC_TRY(tc_label_journal_add(&f->journal, json_incref(entry), err));
    }
    json_array_clear(f->finished_entries);
    return TIERCEL_OK;
}

static tc_status take_over(tc_label_files *f, json_t *job, tc_label_fn *label, void *user, tc_error *err) {
    const char *partial = f->journal.lines.draft.path.text, *out = f->out.path.text;
    for (size_t i = 0; i < json_array_size(f->journal.jobs); i++)
        TC_TRY_IN(check_job(json_array_get(f->journal.jobs, i), job, err), err, "cannot resume from '%s'", partial);
    const bool was_unproven = f->journal.is_unproven;
    if (f->finished_info) {
        TC_TRY_IN(check_job(f->finished_info, job, err), err, "cannot add to '%s'", out);
        TC_TRY(take_in_finished(f, err));
    }
    if (!was_unproven && !f->journal.is_unproven) return TIERCEL_OK;
    tc_arena arena = {0};
    const tc_status status = prove_model(f, &arena, label, user, err);
    tc_arena_release(&arena);
    TC_TRY_IN(status, err, "cannot resume from '%s'", f->finished_info ? out : partial);
    return TIERCEL_OK;
}

tc_status tc_label_files_begin(tc_label_files *f, json_t *job, tc_label_fn *label, void *user, tc_error *err) {
    TC_TRY(tc_draft_check_name(&f->out, err));
    TC_TRY(take_over(f, job, label, user, err));
    TC_TRY(tc_label_journal_add(&f->journal, json_incref(job), err));
    if (f->finished_info || !tc_draft_is_taken(&f->out)) return TIERCEL_OK;
    tc_content_digest replaced;
    TC_TRY(tc_digest_of_file(f->out.path.text, &replaced, err));
    return tc_label_journal_add(&f->journal, json_pack("{s:s}", "replaces", replaced.text), err);
}

tc_status tc_label_files_check_unedited(const tc_label_files *f, tc_error *err) {
    if (!f->finished_info || !tc_draft_is_taken(&f->out)) return TIERCEL_OK;
    tc_content_digest now;
    TC_TRY(tc_digest_of_file(f->out.path.text, &now, err));
    if (!strcmp(now.text, f->finished_digest.text)) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_INPUT, "'%s' has changed during this run; --resume adds the new labels to it",
                   f->out.path.text);
}
