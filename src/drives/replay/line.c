#include "drives/replay/line.h"

#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "drives/outputs/placement.h"
#include "hub/checksum.h"
#include "models/model.h"

enum { CHECKSUM_DIGITS = 16 };

/* The others say where and how fast it runs, or are recorded by what they come to. */
static bool decides_results(int setting) { return setting == TC_SET_OUTPUTS || setting >= TC_SET_MAX_GAP; }

tc_status tc_setup_describe(const tiercel_model *model, json_t *more, json_t **setup, tc_error *err) {
    tc_checksum weights;
    TC_TRY(tc_checksum_of_file(model->weights, TC_SHA256, &weights, err));
    const tc_settings *settings = &model->runtime.settings;
    *setup = json_pack("{s:s, s:s#, s:s}", "model", settings->table->owner, "weights", weights.hex, CHECKSUM_DIGITS,
                       "precision", model->runtime.precision);
    for (int i = 0; i < settings->table->count; i++) {
        const tiercel_setting *row = tc_setting_row(settings->table, i);
        const char *text = settings->at[i].text;
        if (!decides_results(i) || !text || (row->default_text && !strcmp(text, row->default_text))) continue;
        *setup = tc_json_put(*setup, row->name, tc_json_text(text));
    }
    *setup = tc_json_merge(*setup, json_incref(more));
    return *setup ? TIERCEL_OK : tc_out_of_memory(err);
}

static json_t *identity_json(const tc_drive *drive, tc_place place) {
    const tc_drive_moment *moment = tc_drive_moment_at(drive, place.scene, place.index);
    return json_pack("{s:s, s:i, s:o, s:o}", "scene", tc_drive_scene_at(drive, place.scene)->name, "index", place.index,
                     "name", tc_json_text(moment->name), "timestamp_ns",
                     moment->has_time ? json_integer(moment->time_ns) : json_null());
}

static json_t *pose_json(const tc_pose *pose) {
    const tc_placement at = tc_placement_of(pose);
    return json_pack("{s:[f, f, f], s:[f, f, f, f]}", "translation", at.position[0], at.position[1], at.position[2],
                     "rotation_wxyz", at.wxyz[0], at.wxyz[1], at.wxyz[2], at.wxyz[3]);
}

json_t *tc_line_create(const tc_drive *drive, const tc_job *job, json_t *setup) {
    const tc_drive_moment *moment = tc_drive_moment_at(drive, job->place.scene, job->place.index);
    json_t *about = tc_json_merge(json_pack("{s:i}", "format", TC_REPLAY_FORMAT), identity_json(drive, job->place));
    about = tc_json_put(about, "T_world_from_ego", moment->has_pose ? pose_json(&moment->pose) : json_null());
    about = tc_json_put(about, "ego_speed", moment->has_speed ? json_real(moment->speed) : json_null());
    json_t *line = json_pack("{s:o}", "replay", tc_json_put(about, "setup", json_incref(setup)));
    if (job->result) return tc_json_merge(line, tc_result_json(job->result));
    return tc_json_put(line, "error", tc_json_text(job->error.message));
}

static tc_status check_member(json_t *stored, json_t *wanted, const char *key, tc_error *err) {
    json_t *then = json_object_get(stored, key), *now = json_object_get(wanted, key);
    if (json_equal(then, now)) return TIERCEL_OK;
    char *was = json_dumps(then, JSON_ENCODE_ANY), *is = json_dumps(now, JSON_ENCODE_ANY);
    tc_error_set(err, TIERCEL_BAD_INPUT, "its %s is %.100s, but this run's is %.100s", key, was ? was : "the default",
                 is ? is : "the default");
    free(was);
    free(is);
    return TIERCEL_BAD_INPUT;
}

/* Checks the members that `keys` has. */
static tc_status check_members(json_t *stored, json_t *wanted, json_t *keys, tc_error *err) {
    const char *key;
    json_t *unused;
    json_object_foreach(keys, key, unused) {
        if (strcmp(key, "precision") != 0) TC_TRY(check_member(stored, wanted, key, err));
    }
    return TIERCEL_OK;
}

static json_t *setup_of(json_t *line) { return json_object_get(json_object_get(line, "replay"), "setup"); }

tc_status tc_line_check(json_t *line, const tc_drive *drive, tc_place place, json_t *setup, tc_error *err) {
    json_t *about = json_object_get(line, "replay");
    const json_int_t format = json_integer_value(json_object_get(about, "format"));
    if (format < 1) return tc_fail(err, TIERCEL_BAD_INPUT, "a replay did not write this");
    if (format > TC_REPLAY_FORMAT) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "it has format %lld, which needs a newer Tiercel", (long long)format);
    }
    TC_TRY(check_members(setup_of(line), setup, setup, err));
    TC_TRY(check_members(setup_of(line), setup, setup_of(line), err));
    json_t *identity = identity_json(drive, place);
    if (!tc_line_has_result(line)) json_object_del(identity, "timestamp_ns"); /* It may have been unreadable too. */
    const tc_status status = identity ? check_members(about, identity, identity, err) : tc_out_of_memory(err);
    json_decref(identity);
    return status;
}

tc_status tc_line_check_precision(json_t *line, json_t *setup, tc_error *err) {
    return check_member(setup_of(line), setup, "precision", err);
}

/* Takes `object`. */
static tc_status write_findings(json_t *object, char **text, tc_error *err) {
    static const char *const incidental[] = {"replay", "timing_ms", "meta"};
    for (int i = 0; i < TC_COUNT(incidental); i++) json_object_del(object, incidental[i]);
    return tc_json_write(object, text, err);
}

tc_status tc_line_compare(json_t *line, const tiercel_result *result, bool *same, tc_error *err) {
    char *stored, *fresh = NULL;
    TC_TRY(write_findings(json_copy(line), &stored, err));
    const tc_status status = write_findings(tc_result_json(result), &fresh, err);
    *same = fresh && !strcmp(stored, fresh);
    tc_free(stored);
    tc_free(fresh);
    return status;
}
