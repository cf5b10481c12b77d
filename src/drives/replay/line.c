#include "drives/replay/line.h"

#include <openssl/evp.h>
#include <string.h>

#include "base/numbers.h"
#include "drives/outputs/placement.h"
#include "models/answers.h"
#include "models/result_kinds.h"
#include "store/agreement.h"
#include "store/setup.h"

static json_t *identity_json(const tc_drive *drive, tc_frame_id place) {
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

static json_t *inputs_json(const tc_replay_job *job) {
    const tc_frame_digests *digests = &job->digests;
    if (!job->frame) return json_null();
    return json_pack("{s:s, s:s, s:s, s:s}", "images", digests->images.text, "calibration", digests->calibration.text,
                     "motion", digests->motion.text, "params", digests->params.text);
}

json_t *tc_line_create(const tc_drive *drive, const tc_replay_job *job, json_t *setup) {
    const tc_drive_moment *moment = tc_drive_moment_at(drive, job->place.scene, job->place.index);
    json_t *facts = tc_json_merge(json_pack("{s:i}", "format", TC_REPLAY_FORMAT), identity_json(drive, job->place));
    facts = tc_json_put(facts, "T_world_from_ego", moment->has_pose ? pose_json(&moment->pose) : json_null());
    facts = tc_json_put(facts, "ego_speed", moment->has_speed ? json_real(moment->speed) : json_null());
    facts = tc_json_put(facts, "inputs", inputs_json(job));
    json_t *line = json_pack("{s:o}", "replay", tc_json_put(facts, "setup", json_incref(setup)));
    if (job->result) return tc_json_merge(line, tc_result_json(job->result));
    return tc_json_put(line, "error", tc_json_text(job->error.message));
}

static json_t *about(json_t *line, const char *key) { return json_object_get(json_object_get(line, "replay"), key); }

int tc_line_format(json_t *line) { return (int)tc_clamp(json_integer_value(about(line, "format")), 0, INT32_MAX); }

static tc_status check_identity(json_t *line, json_t *identity, tc_error *err) {
    if (!tc_line_has_result(line)) json_object_del(identity, "timestamp_ns"); /* It may have been unreadable too. */
    const char *key;
    json_t *unused;
    json_object_foreach(identity, key, unused) {
        TC_TRY(tc_setup_check_member(json_object_get(line, "replay"), identity, key, err));
    }
    return TIERCEL_OK;
}

tc_status tc_line_check(json_t *line, const tc_drive *drive, tc_frame_id place, const tiercel_model *model,
                        json_t *setup, tc_error *err) {
    const int format = tc_line_format(line);
    if (!format) return tc_fail(err, TIERCEL_BAD_INPUT, "a replay did not write this");
    if (format > TC_REPLAY_FORMAT)
        return tc_fail(err, TIERCEL_BAD_INPUT, "it has format %d, which needs a newer Tiercel", format);
    TC_TRY(format == 1 ? tc_setup_check_format_1(about(line, "setup"), setup, "precision", model, err)
                       : tc_setup_check(about(line, "setup"), setup, "precision", err));
    json_t *identity = identity_json(drive, place);
    const tc_status status = identity ? check_identity(line, identity, err) : tc_out_of_memory(err);
    json_decref(identity);
    return status;
}

tc_status tc_line_check_precision(json_t *line, json_t *setup, tc_error *err) {
    return tc_setup_check_member(about(line, "setup"), setup, "precision", err);
}

tc_status tc_line_check_inputs(json_t *line, const tc_replay_job *job, tc_error *err) {
    if (tc_line_format(line) == 1) return TIERCEL_OK;
    json_t *inputs = inputs_json(job), *now;
    tc_status status = inputs ? TIERCEL_OK : tc_out_of_memory(err);
    const char *part;
    json_object_foreach(inputs, part, now) {
        if (status != TIERCEL_OK || json_equal(now, json_object_get(about(line, "inputs"), part))) continue;
        status = tc_fail(err, TIERCEL_BAD_INPUT, "the frame has changed in its %s", part);
    }
    json_decref(inputs);
    return status;
}

/* Takes `object`. */
static tc_status write_findings(json_t *object, char **text, tc_error *err) {
    static const char *const incidental[] = {"replay", "timing_ms", "meta"};
    for (int i = 0; i < TC_COUNT(incidental); i++) json_object_del(object, incidental[i]);
    return tc_json_write(object, text, err);
}

tc_status tc_line_compare(json_t *line, tiercel_result *result, tc_likeness *likeness, tc_error *err) {
    const json_t *tracks = json_object_get(json_object_get(line, "meta"), "tracks");
    TC_TRY(tc_result_withdraw_tracks(result, json_object_get(tracks, "withdrawn"), err));
    char *stored, *fresh = NULL;
    TC_TRY(write_findings(json_copy(line), &stored, err));
    json_t *findings = tc_result_json(result);
    const tc_status status = write_findings(json_incref(findings), &fresh, err);
    *likeness = fresh && !strcmp(stored, fresh)    ? TC_FINDINGS_EQUAL
                : tc_results_agree(line, findings) ? TC_FINDINGS_AGREE
                                                   : TC_FINDINGS_DIFFER;
    json_decref(findings);
    tc_free(stored);
    tc_free(fresh);
    return status;
}

tc_status tc_line_result(json_t *line, const tc_model_info *model, tiercel_result **out, tc_error *err) {
    TC_TRY(tc_result_create(out, err));
    TC_TRY(tc_result_kinds_read(line, &(tc_result_origin){model, EVP_DecodeBlock}, *out, err));
    json_t *meta = json_object_get(line, "meta");
    return json_is_object(meta) ? tc_result_add_meta(*out, json_deep_copy(meta), err) : TIERCEL_OK;
}
