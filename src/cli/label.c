#include <inttypes.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/coco.h"
#include "cli/console.h"
#include "cli/image_folder.h"
#include "cli/subject.h"
#include "models/frame.h"

enum { LABELS_FORMAT = 1 };

typedef struct {
    tc_arguments *arguments;
    const char *folder, *out;
    tc_path journal_path;
    tc_words names; /* of the images, below the folder */
    tiercel_frame *frame;
    tc_subject subject;
    json_t *job; /* all that decides the labels */
    tc_journal journal;
    tc_words done; /* the journal's keys for the images that are labelled */
    int run_count, failed_count;
} labelling;

/* ---- Before the model is loaded */

static tc_status check_words(const tc_arguments *arguments, tc_error *err) {
    const tc_words prompts = arguments->values[TC_FLAG_PROMPT], outs = arguments->values[TC_FLAG_OUT];
    if (!tc_is_prompted(arguments) || !arguments->frames.count || !prompts.count || outs.count != 1) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "label needs %s", tc_command_label.forms[0]);
    }
    const char *ending = strrchr(outs.items[0], '.');
    if (!ending || strcasecmp(ending, ".json") != 0) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "--out writes COCO's JSON, so its name must end in .json, unlike '%s'",
                       outs.items[0]);
    }
    for (int i = 0; i < prompts.count; i++) {
        if (tc_find_name(prompts.items[i], prompts.items, i) < 0) continue;
        return tc_fail(err, TIERCEL_BAD_INPUT, "--prompt '%s' is given twice", prompts.items[i]);
    }
    if (!arguments->flags[TC_FLAG_RESUME] || !arguments->flags[TC_FLAG_OVERWRITE]) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_INPUT, "give --resume or --overwrite, not both");
}

static tc_status check_earlier_work(const labelling *l, tc_error *err) {
    const char *const *flags = l->arguments->flags;
    const bool unfinished = access(l->journal_path.text, F_OK) == 0;
    if (tc_is_folder(l->out)) return tc_fail(err, TIERCEL_BAD_INPUT, "--out: '%s' is a folder", l->out);
    if (flags[TC_FLAG_OVERWRITE] || (unfinished ? flags[TC_FLAG_RESUME] != NULL : access(l->out, F_OK) != 0)) {
        return TIERCEL_OK;
    }
    if (!unfinished) return tc_fail(err, TIERCEL_BAD_INPUT, "'%s' is there already; --overwrite replaces it", l->out);
    return tc_fail(err, TIERCEL_BAD_INPUT, "'%s' holds unfinished work; --resume goes on, and --overwrite starts anew",
                   l->journal_path.text);
}

static tc_status prepare(labelling *l, tc_error *err) {
    tc_arguments *arguments = l->arguments;
    TC_TRY(check_words(arguments, err));
    l->folder = arguments->frames.items[0];
    l->out = arguments->flags[TC_FLAG_OUT];
    TC_TRY(tc_path_format(&l->journal_path, err, "%s.partial", l->out));
    TC_TRY(check_earlier_work(l, err));
    TC_TRY(tiercel_frame_create(&l->frame, err));
    TC_TRY(tc_frame_apply_flags(arguments, l->frame, err));
    TC_TRY(tiercel_options_set(arguments->options, "outputs", "instances,masks", err));

    int others;
    TC_TRY(tc_list_images(l->folder, &arguments->arena, &l->names, &others, err));
    if (others) tc_console_say("leaving out %d file%s not named .jpg, .jpeg or .png", others, others == 1 ? "" : "s");
    l->done.items = TC_NEW(&arguments->arena, const char *, l->names.count);
    return l->done.items ? tc_path_make_parents(&l->journal_path, err) : tc_out_of_memory(err);
}

/* ---- The images */

static tc_status describe_job(labelling *l, tc_error *err) {
    json_t *facts;
    TC_TRY(tc_subject_describe(&l->subject, &facts, err));
    const json_t *settings = json_object_get(facts, "settings");
    const tc_words prompts = l->arguments->values[TC_FLAG_PROMPT];
    l->job = json_pack("{s:s, s:i, s:o, s:O, s:O, s:O, s:O}", "description", "Model-labelled by SAM 3, with Tiercel",
                       "format", LABELS_FORMAT, "prompts", tc_json_texts(prompts.items, prompts.count), "weights",
                       json_object_get(facts, "weights"), "precision", json_object_get(facts, "precision"), "reference",
                       json_object_get(settings, "reference"), "score_threshold",
                       json_object_get(settings, "score_threshold"));
    json_decref(facts);
    return l->job ? TIERCEL_OK : tc_out_of_memory(err);
}

/* An image that has changed gets another key, and so is labelled again. */
static const char *key_of(const char *name, const char *path, tc_arena *arena) {
    struct stat facts = {0};
    stat(path, &facts); /* Loading it reports a failure. */
    return tc_arena_format(arena, "%s %jd %jd.%09ld", name, (intmax_t)facts.st_size, (intmax_t)facts.st_mtim.tv_sec,
                           facts.st_mtim.tv_nsec);
}

static tc_status load_image(labelling *l, const char *name, const char *path, tc_error *err) {
    if (!tc_is_utf8(name))
        return tc_fail(err, TIERCEL_BAD_INPUT, "'%s': JSON cannot hold a name that is not UTF-8", path);
    TC_TRY(tc_frame_load_image(l->frame, TC_LONE_CAMERA, path, err));
    if (l->frame->cameras[0].orientation) tc_console_say("'%s' is labelled as stored, not as its EXIF turns it", path);
    return TIERCEL_OK;
}

/* A bad image is reported, and is no failure here. */
static tc_status label_image(labelling *l, const char *name, tc_error *err) {
    tc_path path;
    TC_TRY(tc_path_format(&path, err, "%s/%s", l->folder, name));
    const char *key = key_of(name, path.text, &l->arguments->arena);
    if (!key) return tc_out_of_memory(err);
    if (!tc_journal_has(&l->journal, key)) {
        if (tc_console_report(load_image(l, name, path.text, err), err) != TC_EXIT_DONE)
            return l->failed_count++, TIERCEL_OK;
        tiercel_result *result;
        TC_TRY_IN(tc_subject_run(&l->subject, l->frame, &result, err), err, "%s", path.text);
        json_t *entry = tc_coco_entry(name, tiercel_frame_camera(l->frame, 0), result);
        tiercel_result_free(result);
        TC_TRY(tc_journal_add(&l->journal, key, entry, err));
        l->run_count++;
    }
    l->done.items[l->done.count++] = key;
    return TIERCEL_OK;
}

static void show_progress(const labelling *l, int done, double elapsed_ms) {
    const int total = l->names.count;
    const double each_s = elapsed_ms / 1e3 / l->run_count;
    const int64_t left_s = (int64_t)(each_s * (total - done));
    tc_console_progress(done, total, "%d of %d images, %.2f s each, %" PRId64 ":%02d:%02d left", done, total, each_s,
                        left_s / 3600, (int)(left_s / 60 % 60), (int)(left_s % 60));
}

static tc_status label_all(labelling *l, tc_error *err) {
    TC_TRY(describe_job(l, err));
    TC_TRY(tc_journal_open(&l->journal, l->journal_path.text, l->job, l->arguments->flags[TC_FLAG_RESUME], err));
    tc_console_say("labelling %d image%s in %s", l->names.count, l->names.count == 1 ? "" : "s", l->folder);
    const double start = tc_now_ms();
    for (int i = 0; i < l->names.count; i++) {
        const tc_status status = label_image(l, l->names.items[i], err);
        if (status != TIERCEL_OK && !json_object_size(l->journal.offsets)) unlink(l->journal_path.text);
        TC_TRY(status);
        if (l->run_count) show_progress(l, i + 1, tc_now_ms() - start);
    }

    int64_t instances;
    const tc_coco coco = {l->job, l->arguments->values[TC_FLAG_PROMPT], &l->journal, l->done};
    TC_TRY(tc_coco_write(&coco, l->out, &instances, err));
    if (l->done.count > l->run_count) tc_console_say("kept the labels of %d from before", l->done.count - l->run_count);
    tc_console_say("%" PRId64 " instance%s in %d image%s: the labels are in %s", instances, instances == 1 ? "" : "s",
                   l->done.count, l->done.count == 1 ? "" : "s", l->out);
    if (l->failed_count) {
        return tc_fail(err, TIERCEL_BAD_INPUT,
                       "%d of %d images failed and are left out; mend them, and --resume adds them", l->failed_count,
                       l->names.count);
    }
    unlink(l->journal_path.text);
    return TIERCEL_OK;
}

static int label(tc_arguments *arguments) {
    tc_error err;
    labelling l = {arguments};
    int code = tc_console_report(prepare(&l, &err), &err);
    if (code == TC_EXIT_DONE) code = tc_subject_open(arguments, &l.subject);
    if (code == TC_EXIT_DONE) code = tc_console_report(label_all(&l, &err), &err);
    tc_journal_close(&l.journal);
    json_decref(l.job);
    tc_subject_close(&l.subject);
    tiercel_frame_free(l.frame);
    return code;
}

const tc_command tc_command_label = {
    .name = "label",
    .summary = "Label a folder of images, as one COCO file",
    .forms = {"sam3 FOLDER --prompt TEXT... --out FILE.json [--resume | --overwrite]"},
    .details =
        "Finds each prompt in every JPEG and PNG in the folder and its subfolders, and writes the masks as a COCO "
        "data set with a category for each prompt. A bad image is reported and the rest still run. The work is "
        "kept in FILE.json.partial as it is done, so that --resume can go on after an interruption.",
    .flags = TC_TAKES(PROMPT) | TC_TAKES(OUT) | TC_TAKES(RESUME) | TC_TAKES(OVERWRITE) | TC_TAKES(SET),
    .takes_model = true,
    .max_frames = 1,
    .run = label,
};
