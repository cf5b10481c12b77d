#include "drives/replay/destinations.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>

#include "base/numbers.h"

static const tc_output_kind *const kinds[] = {&tc_nuscenes_output, &tc_mcap_output, &tc_video_output,
                                              &tc_pictures_output};

/* "" for a folder: one that is there, or a name that ends in a slash or has no dot. */
static const char *ending_of(const char *path) {
    struct stat facts;
    const char *slash = strrchr(path, '/'), *dot = strrchr(slash ? slash : path, '.');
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
        if (strcasecmp(ending_of(path), kinds[i]->ending) != 0) continue;
        for (const tc_destination *other = destinations->others; other < destinations->others + destinations->count;
             other++) {
            if (other->kind != kinds[i]) continue;
            return tc_fail(err, TIERCEL_BAD_INPUT, "--out names two of one kind: '%s' and '%s'", other->path, path);
        }
        destinations->others[destinations->count++] = (tc_destination){path, kinds[i]};
        destinations->need_images |= kinds[i]->needs_images;
        return kinds[i]->check ? kinds[i]->check(request->model, request->options, err) : TIERCEL_OK;
    }
    return tc_fail(err, TIERCEL_BAD_INPUT,
                   "--out '%s': the name must end in .jsonl, .json, .mcap or .mp4, or in / for a folder of pictures",
                   path);
}

/* Whether it has one of the folders that pictures go in. */
static bool holds_pictures(const char *path) {
    DIR *folder = opendir(path);
    bool found = false;
    for (const struct dirent *entry; folder && !found && (entry = readdir(folder));) {
        const size_t digits = strspn(entry->d_name, "0123456789");
        found = digits >= 3 && entry->d_name[digits] == '_' && entry->d_type != DT_REG;
    }
    if (folder) closedir(folder);
    return found;
}

static tc_status check_path(const char *path, const char *drive, bool *taken, tc_error *err) {
    struct stat facts, source;
    *taken = false;
    if (stat(path, &facts)) return TIERCEL_OK;
    const bool is_folder = !*ending_of(path);
    if (is_folder ? !S_ISDIR(facts.st_mode) : !S_ISREG(facts.st_mode)) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "'%s' is not a %s", path, is_folder ? "folder" : "regular file");
    }
    if (stat(drive, &source) == 0 && source.st_dev == facts.st_dev && source.st_ino == facts.st_ino) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "--out '%s' is the drive itself", path);
    }
    *taken = is_folder ? holds_pictures(path) : facts.st_size > 0;
    return TIERCEL_OK;
}

static tc_status check_nothing_is_lost(const tc_destinations *destinations, const tc_destination_request *request,
                                       tc_error *err) {
    bool has_results, taken;
    TC_TRY(check_path(destinations->lines, request->drive, &has_results, err));
    if (has_results && request->start == TC_START_NEW) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "'%s' exists: --resume goes on from it, and --overwrite replaces it",
                       destinations->lines);
    }
    for (const tc_destination *each = destinations->others; each < destinations->others + destinations->count; each++) {
        TC_TRY(check_path(each->path, request->drive, &taken, err));
        if (taken && !has_results && request->start != TC_START_OVERWRITE) {
            return tc_fail(err, TIERCEL_BAD_INPUT, "'%s' exists: --overwrite replaces it", each->path);
        }
    }
    return TIERCEL_OK;
}

tc_status tc_destinations_plan(const tc_destination_request *request, tc_arena *arena, tc_destinations *destinations,
                               tc_error *err) {
    *destinations = (tc_destinations){.others = TC_NEW(arena, tc_destination, request->count)};
    if (!destinations->others) return tc_out_of_memory(err);
    for (int i = 0; i < request->count; i++) TC_TRY(add(destinations, request->paths[i], request, err));
    if (!destinations->lines) {
        const char *first = request->paths[0];
        const char *suffix = *ending_of(first)                 ? ".jsonl"
                             : first[strlen(first) - 1] == '/' ? "results.jsonl"
                                                               : "/results.jsonl";
        if (!(destinations->lines = tc_arena_format(arena, "%s%s", first, suffix))) return tc_out_of_memory(err);
    }
    return check_nothing_is_lost(destinations, request, err);
}

tc_status tc_destinations_open(tc_destinations *destinations, const tc_output_source *source, tc_error *err) {
    for (tc_destination *each = destinations->others; each < destinations->others + destinations->count; each++) {
        if (!(each->state = tc_alloc(1, each->kind->state_size))) return tc_out_of_memory(err);
        TC_TRY(each->kind->open(each->state, each->path, source, err));
    }
    return TIERCEL_OK;
}

tc_status tc_destinations_write(const tc_destinations *destinations, const tc_output_frame *frame, tc_error *err) {
    for (const tc_destination *each = destinations->others; each < destinations->others + destinations->count; each++) {
        TC_TRY(each->kind->write(each->state, frame, err));
    }
    return TIERCEL_OK;
}

tc_status tc_destinations_finish(const tc_destinations *destinations, tc_error *err) {
    for (const tc_destination *each = destinations->others; each < destinations->others + destinations->count; each++) {
        if (each->kind->finish) TC_TRY(each->kind->finish(each->state, err));
    }
    return TIERCEL_OK;
}

void tc_destinations_close(tc_destinations *destinations) {
    for (tc_destination *each = destinations->others; each < destinations->others + destinations->count; each++) {
        if (each->state) each->kind->close(each->state);
        tc_free(each->state);
        each->state = NULL;
    }
}
