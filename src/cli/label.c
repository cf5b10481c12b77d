#include <inttypes.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/numbers.h"
#include "base/text.h"
#include "cli/coco.h"
#include "cli/console.h"
#include "cli/drive_flags.h"
#include "cli/image_folder.h"
#include "cli/label_resume.h"
#include "cli/subject.h"
#include "drives/recognise.h"
#include "models/frame.h"
#include "photos/photo.h"

typedef struct {
    tc_arguments *arguments;
    const char *folder;
    tc_words names; /* of the images, below the folder */
    tc_label_files files;
    tiercel_frame *frame;
    tc_subject subject;
    json_t *job; /* all that decides the labels */
    int run_count, kept_count, failed_count;
} labelling;

/* ---- Before the model is loaded */

static tc_status check_words(const tc_arguments *arguments, tc_error *err) {
    const tc_words prompts = arguments->values[TC_FLAG_PROMPT], outs = arguments->values[TC_FLAG_OUT];
    if (!tc_is_prompted(arguments) || !arguments->frames.count || !prompts.count || outs.count != 1) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "label needs %s", tc_command_label.forms[0]);
    }
    if (!tc_has_ending(outs.items[0], ".json")) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "--out writes COCO's JSON, so its name must end in .json, unlike '%s'",
                       outs.items[0]);
    }
    for (int i = 0; i < prompts.count; i++) {
        if (tc_find_name(prompts.items[i], prompts.items, i) < 0) continue;
        return tc_fail(err, TIERCEL_BAD_INPUT, "--prompt '%s' is given twice", prompts.items[i]);
    }
    return TIERCEL_OK;
}

static tc_status path_of(const labelling *l, const char *name, tc_path *path, tc_error *err) {
    return tc_path_format(path, err, "%s%s%s", l->folder, tc_has_ending(l->folder, "/") ? "" : "/", name);
}

static tc_status find_images(labelling *l, tc_error *err) {
    int others;
    TC_TRY(tc_list_images(l->folder, &l->arguments->arena, &l->names, &others, err));
    if (others)
        tc_console_say("leaving out %d %s", others, others == 1 ? "file that is no image" : "files that are no images");
    for (int i = 0; i < l->names.count; i++) {
        tc_path path;
        TC_TRY(path_of(l, l->names.items[i], &path, err));
        tc_file_note_input(path.text);
    }
    return TIERCEL_OK;
}

static tc_status prepare(labelling *l, tc_error *err) {
    tc_arguments *arguments = l->arguments;
    TC_TRY(check_words(arguments, err));
    l->folder = arguments->frames.items[0];
    TC_TRY(tiercel_frame_create(&l->frame, err));
    tc_frame_accept_photos(l->frame);
    TC_TRY(tc_frame_apply_flags(arguments, l->frame, err));
    TC_TRY(tiercel_options_set(arguments->options, "outputs", "instances,masks", err));
    TC_TRY(find_images(l, err));
    return tc_label_files_open(arguments, &l->files, err);
}

/* ---- The images */

static tc_status describe_job(labelling *l, tc_error *err) {
    json_t *setup;
    const tc_words prompts = l->arguments->values[TC_FLAG_PROMPT];
    TC_TRY(tc_subject_setup(&l->subject, &setup, err));
    json_t *heading =
        json_pack("{s:o, s:i, s:o*, s:o}", "description",
                  json_sprintf("Model-labelled by %s, with Tiercel", l->subject.model->info.title), "format",
                  TC_LABELS_FORMAT, "began_in_format", l->files.began_in_format_1 ? json_integer(1) : NULL, "prompts",
                  tc_json_texts(prompts.items, prompts.count));
    l->job = tc_json_merge(heading, setup);
    if (l->arguments->flags[TC_FLAG_POLYGONS]) l->job = tc_json_put(l->job, "segmentation", json_string("polygons"));

    /* A reader of the labels wants to know these even where they are at their defaults. */
    static const char *const always[] = {"reference", "score_threshold"};
    const tc_settings *settings = &l->subject.model->runtime.settings;
    for (int i = 0; i < TC_COUNT(always); i++) {
        const int index = tc_setting_find(settings->table, always[i]);
        if (index >= 0) l->job = tc_json_put(l->job, always[i], tc_setting_json(settings, index));
    }
    return l->job ? TIERCEL_OK : tc_out_of_memory(err);
}

static tc_status identify_image(const char *name, const tc_path *path, tc_content_digest *digest, tc_error *err) {
    if (!tc_is_utf8(name))
        return tc_fail(err, TIERCEL_BAD_INPUT, "'%s': JSON cannot hold a name that is not UTF-8", path->text);
    struct stat facts;
    if (stat(path->text, &facts) == 0 && !S_ISREG(facts.st_mode)) /* A pipe would never end. */
        return tc_fail(err, TIERCEL_BAD_INPUT, "cannot read '%s': it is not a regular file", path->text);
    return tc_digest_of_file(path->text, digest, err);
}

/* Labels the image that the frame holds. */
static tc_status find_instances(labelling *l, const char *name, const tc_content_digest *digest, json_t **entry,
                                tc_error *err) {
    tiercel_result *result;
    TC_TRY_IN(tc_subject_run(&l->subject, l->frame, &result, err), err, "%s", name);
    tiercel_frame copy;
    *entry = tc_coco_entry(name, digest, tiercel_frame_camera(tc_frame_behind(result, l->frame, &copy), 0), result,
                           l->arguments->flags[TC_FLAG_POLYGONS]);
    tiercel_result_free(result);
    return *entry ? TIERCEL_OK : tc_out_of_memory(err);
}

static tc_status label_again(void *user, const char *name, json_t **entry, tc_error *err) {
    labelling *l = user;
    tc_path path;
    TC_TRY(path_of(l, name, &path, err));
    TC_TRY(tc_frame_load_image(l->frame, TC_LONE_CAMERA, path.text, err));
    return find_instances(l, name, &(tc_content_digest){""}, entry, err);
}

/* A bad image is reported, and is no failure here. */
static tc_status pass_over(labelling *l, const tc_error *cause) {
    tc_console_log(NULL, TIERCEL_LOG_ERROR, cause->message);
    l->failed_count++;
    return TIERCEL_OK;
}

static tc_status label_image(labelling *l, const char *name, tc_error *err) {
    tc_path path;
    tc_content_digest digest;
    bool is_done;
    TC_TRY(path_of(l, name, &path, err));
    if (identify_image(name, &path, &digest, err) != TIERCEL_OK) return pass_over(l, err);
    TC_TRY(tc_label_files_have(&l->files, name, &digest, &is_done, err));
    if (is_done) return l->kept_count++, TIERCEL_OK;

    tc_label_journal_forget(&l->files.journal, name);
    if (tc_frame_load_image(l->frame, TC_LONE_CAMERA, path.text, err) != TIERCEL_OK) return pass_over(l, err);
    json_t *entry;
    TC_TRY(find_instances(l, name, &digest, &entry, err));
    TC_TRY(tc_label_journal_add(&l->files.journal, entry, err));
    l->run_count++;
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
    TC_TRY(tc_label_files_begin(&l->files, l->job, label_again, l, err));
    tc_console_say("labelling %d image%s in %s", l->names.count, l->names.count == 1 ? "" : "s", l->folder);
    const double start = tc_now_ms();
    for (int i = 0; i < l->names.count; i++) {
        TC_TRY(label_image(l, l->names.items[i], err));
        if (l->run_count) show_progress(l, i + 1, tc_now_ms() - start);
    }
    return TIERCEL_OK;
}

static tc_status write_labels(labelling *l, tc_error *err) {
    int64_t instances;
    tc_coco coco = {l->job, l->arguments->values[TC_FLAG_PROMPT], &l->files.journal};
    TC_TRY(tc_label_journal_names(coco.journal, &l->arguments->arena, &coco.names, err));
    TC_TRY(tc_label_files_check_unedited(&l->files, err));
    TC_TRY(tc_coco_write(&coco, &l->files.out, &instances, err));
    const int images = coco.names.count, unseen = images - l->run_count - l->kept_count;
    if (l->kept_count) tc_console_say("kept the labels of %d from before", l->kept_count);
    if (unseen) tc_console_say("also kept those of %d that %s not found", unseen, unseen == 1 ? "was" : "were");
    tc_console_say("%" PRId64 " instance%s in %d image%s: the labels are in %s", instances, instances == 1 ? "" : "s",
                   images, images == 1 ? "" : "s", l->files.out.path.text);
    return TIERCEL_OK;
}

static tc_status label_and_write(labelling *l, tc_error *err) {
    const tc_journal *journal = &l->files.journal.lines;
    tc_status status = label_all(l, err);
    if (status == TIERCEL_OK) status = write_labels(l, err);
    const bool has_work_of_its_own = journal->is_resumed || l->run_count;
    if (status == TIERCEL_OK || !has_work_of_its_own) tc_journal_remove(journal);
    TC_TRY(status);
    if (!l->failed_count) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_INPUT, "%d of %d images failed and are left out; mend them, and --resume adds them",
                   l->failed_count, l->names.count);
}

/* ---- A video or a drive, which a replay labels */

/* A folder with images in it is taken for just those, unless a flag speaks of a drive. */
static bool names_a_drive(tc_arguments *arguments) {
    if (!tc_is_prompted(arguments) || !arguments->frames.count) return false;
    const char *path = arguments->frames.items[0];
    bool is_asked = false;
    tc_parse_boolean(tiercel_options_get(arguments->options, arguments->model, "track"), &is_asked);
    for (tc_flag flag = 0; flag < TC_FLAG_COUNT; flag++)
        is_asked |= arguments->flags[flag] && (TC_TAKES_DRIVE_FLAGS | TC_TAKES(SCENE)) >> flag & 1;
    if (is_asked || tc_holds_images(path)) return is_asked;
    tc_drive_part *parts;
    return tc_drive_recognise(path, &arguments->arena, &parts, &(tc_error){0}) == TIERCEL_OK;
}

static int label_drive(tc_arguments *arguments) {
    tc_error err;
    const bool is_given = tc_find_name("track", arguments->settings.items, arguments->settings.count) >= 0;
    const int code =
        tc_console_report(is_given ? TIERCEL_OK : tiercel_options_set(arguments->options, "track", "true", &err), &err);
    return code == TC_EXIT_DONE ? tc_command_replay.run(arguments) : code;
}

static int label(tc_arguments *arguments) {
    if (names_a_drive(arguments)) return label_drive(arguments);
    tc_error err;
    labelling l = {arguments};
    int code = tc_console_report(prepare(&l, &err), &err);
    if (code == TC_EXIT_DONE) code = tc_subject_open(arguments, &l.subject);
    if (code == TC_EXIT_DONE) code = tc_console_report(label_and_write(&l, &err), &err);
    tc_label_files_close(&l.files);
    json_decref(l.job);
    tc_subject_close(&l.subject);
    tiercel_frame_free(l.frame);
    return code;
}

const tc_command tc_command_label = {
    .name = "label",
    .summary = "Label a folder of images, a video or a drive",
    .forms = {"sam3 FOLDER --prompt TEXT... --out FILE.json [--resume | --overwrite]",
              "sam3 VIDEO|DRIVE --prompt TEXT... --out PATH... [--resume | --overwrite]"},
    .details =
        "Finds each prompt in every image in the folder and its subfolders, and writes the masks as a COCO data set "
        "with a category for each prompt. A bad image is reported and the rest still run. The work is kept in "
        "FILE.json.partial as it is done. --resume goes on after an interruption, or adds new images to a finished "
        "file. A video or a drive is replayed with its objects tracked, into any of replay's outputs: FILE.json is "
        "COCO with "
        "track ids, FILE.yaml is YOLO, and FILE.mp4 shows each object in a colour of its own.",
    .flags = TC_TAKES(PROMPT) | TC_TAKES(OUT) | TC_TAKES(POLYGONS) | TC_TAKES(SCENE) | TC_TAKES_DRIVE_FLAGS |
             TC_TAKES(RESUME) | TC_TAKES(OVERWRITE) | TC_TAKES(SET),
    .takes_model = true,
    .max_frames = 1,
    .run = label,
};
