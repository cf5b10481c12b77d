#include "drives/replay/destinations.h"

#include <string.h>
#include <sys/stat.h>

#include "base/numbers.h"
#include "drives/folder.h"
#include "drives/outputs/pictures.h"
#include "drives/replay/line.h"
#include "store/inputs.h"

static const tc_output_kind *const kinds[] = {&tc_coco_output, &tc_yolo_output,  &tc_nuscenes_output,
                                              &tc_mcap_output, &tc_video_output, &tc_pictures_output};

/* NOLINTBEGIN(bugprone-macro-parentheses): `each` is declared here. */
#define FOR_EACH_OTHER(each, all)                                                                                      \
    for (tc_destination *each = (all)->others; each < (all)->others + (all)->count; each++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* ---- Their kinds */

/* Gives "" for a folder: one that is there, or a name that ends in a slash or has no dot. */
static const char *ending_of(const char *path) {
    struct stat facts;
    const char *dot = strrchr(basename(path), '.');
    return !dot || (stat(path, &facts) == 0 && S_ISDIR(facts.st_mode)) ? "" : dot;
}

static tc_status add(tc_destinations *destinations, const char *path, const tc_destination_request *request,
                     tc_error *err) {
    if (!strcmp(path, "-")) return tc_fail(err, TIERCEL_BAD_INPUT, "--out names a file, not standard output");
    if (!strcasecmp(ending_of(path), ".jsonl")) {
        if (destinations->lines)
            return tc_fail(err, TIERCEL_BAD_INPUT, "--out names two .jsonl files; one holds it all");
        destinations->lines = path;
        return TIERCEL_OK;
    }
    for (int i = 0; i < TC_COUNT(kinds); i++) {
        if (strcasecmp(ending_of(path), kinds[i]->ending) != 0 || kinds[i]->results & ~request->model->results)
            continue;
        FOR_EACH_OTHER(other, destinations) {
            if (other->kind != kinds[i]) continue;
            return tc_fail(err, TIERCEL_BAD_INPUT, "--out names two of one kind: '%s' and '%s'", other->place.path,
                           path);
        }
        destinations->others[destinations->count++] = (tc_destination){{path}, kinds[i]};
        return kinds[i]->check ? kinds[i]->check(request->model, request->options, err) : TIERCEL_OK;
    }
    return tc_fail(err, TIERCEL_BAD_INPUT,
                   "--out '%s': the name must end in .jsonl, .json, %s.mcap or .mp4, or in / for a folder of pictures",
                   path, tc_yolo_output.results & request->model->results ? ".yaml, " : "");
}

static tc_status name_lines(tc_destinations *destinations, const char *first, tc_arena *arena, tc_error *err) {
    const char *suffix = *ending_of(first) ? ".jsonl" : tc_has_ending(first, "/") ? "results.jsonl" : "/results.jsonl";
    destinations->lines = tc_arena_format(arena, "%s%s", first, suffix);
    return destinations->lines ? TIERCEL_OK : tc_out_of_memory(err);
}

/* ---- What they may replace */

/* Whether the file has a replay's lines or nuScenes results. Unlike pictures and messages, no replay reads those. */
static bool holds_results(const char *path) {
    char start[sizeof TC_LINE_OPENING] = "";
    tc_file_head(path, (uint8_t *)start, sizeof start - 1);
    return !strcmp(start, TC_LINE_OPENING) || (*start == '{' && tc_has_output_mark(path));
}

/* All in a drive's folder is a part of it, read or not, unless a replay has put it there. */
static tc_status spare_inputs(const char *path, const char *drive, tc_error *err) {
    struct stat facts, source;
    if (stat(path, &facts)) return TIERCEL_OK;
    const bool is_folder = !*ending_of(path);
    if (is_folder ? !S_ISDIR(facts.st_mode) : !S_ISREG(facts.st_mode)) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "'%s' is not a %s", path, is_folder ? "folder" : "regular file");
    }
    if (stat(drive, &source) == 0 && source.st_dev == facts.st_dev && source.st_ino == facts.st_ino) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "'%s' is an input: it is the drive itself", path);
    }
    if (is_folder) return TIERCEL_OK;
    if (!facts.st_size || holds_results(path)) return tc_inputs_exempt(path), TIERCEL_OK;
    TC_TRY(tc_inputs_spare(path, err));
    if (tc_has_output_mark(path)) return TIERCEL_OK;
    return tc_inputs_spare_tree(path, drive, err);
}

typedef struct {
    const tc_destinations *destinations;
    const tc_playlist *playlist;
    json_t *first_line;      /* NULL if no results are stored */
    tc_output_mark accepted; /* the last that was found to be of those */
} survey;

static tc_status check_file(void *user, const char *path, tc_error *err) {
    survey *s = user;
    TC_TRY(spare_inputs(path, s->destinations->drive, err));
    struct stat facts;
    if (s->destinations->start == TC_START_OVERWRITE || stat(path, &facts) || !facts.st_size) return TIERCEL_OK;
    if (!s->first_line) return tc_fail(err, TIERCEL_BAD_INPUT, "'%s' exists: --overwrite replaces it", path);

    const tc_output_mark found = tc_output_mark_read(path);
    bool is_own = *found.text && !strcmp(found.text, s->accepted.text);
    if (!is_own) TC_TRY(tc_output_mark_match(&found, s->first_line, s->playlist, &is_own, err));
    s->accepted = found;
    if (is_own) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_INPUT,
                   "'%s' exists, and is not marked as made from '%s'; remove it, or write to another name", path,
                   s->destinations->lines);
}

static tc_status check_others(survey *s, tc_error *err) {
    FOR_EACH_OTHER(each, s->destinations) {
        const char *path = each->place.path;
        TC_TRY(*each->kind->ending ? check_file(s, path, err) : tc_pictures_visit(path, check_file, s, err));
    }
    return TIERCEL_OK;
}

tc_status tc_destinations_check(tc_destinations *destinations, const tc_playlist *playlist, tc_error *err) {
    survey s = {destinations, playlist};
    TC_TRY(tc_inputs_spare(destinations->lines, err));
    TC_TRY(tc_journal_read_first(&destinations->journal, &s.first_line, err));
    const tc_status status = check_others(&s, err);
    json_decref(s.first_line);
    TC_TRY(status);
    FOR_EACH_OTHER(each, destinations) each->place.draft.may_replace = tc_draft_is_taken(&each->place.draft);
    return TIERCEL_OK;
}

tc_status tc_destinations_claim(const tc_destination_request *request, tc_arena *arena, tc_destinations *destinations,
                                tc_error *err) {
    *destinations = (tc_destinations){
        .others = TC_NEW(arena, tc_destination, request->count), .start = request->start, .drive = request->drive};
    if (!destinations->others) return tc_out_of_memory(err);
    for (int i = 0; i < request->count; i++) TC_TRY(add(destinations, request->paths[i], request, err));
    if (!destinations->lines) TC_TRY(name_lines(destinations, request->paths[0], arena, err));

    FOR_EACH_OTHER(each, destinations) TC_TRY(spare_inputs(each->place.path, request->drive, err));
    TC_TRY(spare_inputs(destinations->lines, request->drive, err));
    TC_TRY(tc_journal_open(&destinations->journal, destinations->lines, TC_LINE_OPENING, request->start, err));
    FOR_EACH_OTHER(each, destinations) {
        tc_output_place *place = &each->place;
        TC_TRY(*each->kind->ending ? tc_draft_open(&place->draft, place->path, false, err)
                                   : tc_draft_lock_folder(place->path, &place->folder, err));
    }
    return destinations->journal.is_resumed ? TIERCEL_OK : check_others(&(survey){destinations}, err);
}

/* ---- Writing */

tc_status tc_destinations_open(tc_destinations *destinations, const tc_output_source *source, tc_error *err) {
    FOR_EACH_OTHER(each, destinations) {
        if (!(each->state = tc_alloc(1, each->kind->state_size))) return tc_out_of_memory(err);
        TC_TRY(each->kind->open(each->state, &each->place, source, err));
    }
    return TIERCEL_OK;
}

tc_status tc_destinations_write(const tc_destinations *destinations, const tc_output_frame *frame, tc_error *err) {
    FOR_EACH_OTHER(each, destinations) TC_TRY(each->kind->write(each->state, frame, err));
    return TIERCEL_OK;
}

tc_status tc_destinations_finish(const tc_destinations *destinations, tc_error *err) {
    FOR_EACH_OTHER(each, destinations) {
        if (!each->kind->finish) continue;
        TC_TRY(each->kind->finish(each->state, err));
        TC_TRY(tc_draft_commit(&each->place.draft, err));
    }
    return TIERCEL_OK;
}

void tc_destinations_close(tc_destinations *destinations) {
    FOR_EACH_OTHER(each, destinations) {
        if (each->state && each->kind->close) each->kind->close(each->state);
        tc_free(each->state);
        tc_draft_close(&each->place.draft);
        if (each->place.folder) closedir(each->place.folder);
    }
    tc_journal_close(&destinations->journal);
}
