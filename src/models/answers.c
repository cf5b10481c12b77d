#include "models/answers.h"

#include <string.h>

#include "base/numbers.h"
#include "vision/mask.h"
#include "vision/polygons.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): `each` is declared here. */
#define FOR_EACH_INSTANCE(each, result)                                                                                \
    for (tc_answer *answer = (result)->answers; answer != TC_END((result)->answers, (result)->answer_count); answer++) \
        for (tiercel_instance *each = answer->instances; each != TC_END(answer->instances, answer->instance_count);    \
             each++)
/* NOLINTEND(bugprone-macro-parentheses) */

tc_status tc_result_add_answer(tiercel_result *result, const char *prompt, float presence, tc_error *err) {
    tc_arena *arena = &result->arena;
    const tc_answer answer = {{tc_arena_text(arena, prompt, strlen(prompt)), presence}};
    tc_answer *all = tc_arena_grow(arena, result->answers, result->answer_count, &result->answer_capacity, sizeof *all);
    if (!all || !answer.view.prompt) return tc_out_of_memory(err);
    result->answers = all;
    all[result->answer_count++] = answer;
    return TIERCEL_OK;
}

tc_status tc_result_add_instance(tiercel_result *result, int answer, tiercel_instance instance, tc_error *err) {
    tc_answer *a = &result->answers[answer];
    tiercel_instance *all =
        tc_arena_grow(&result->arena, a->instances, a->instance_count, &a->instance_capacity, sizeof *all);
    if (!all) return tc_out_of_memory(err);
    a->instances = all;
    all[a->instance_count++] = instance;
    return TIERCEL_OK;
}

tiercel_instance tc_instance_of_mask(float score, tiercel_mask mask, int32_t track_id) {
    int64_t b[4];
    tc_mask_bounds(&mask, b);
    return (tiercel_instance){
        score, {(float)b[0], (float)b[1], (float)(b[0] + b[2]), (float)(b[1] + b[3])}, -1, mask, track_id};
}

static tc_status outline(tiercel_result *result, tiercel_instance *instance, tc_error *err) {
    return tc_mask_polygons(&instance->mask, &result->arena, &instance->polygons, &instance->polygon_count, err);
}

tc_status tc_result_add_polygons(tiercel_result *result, tc_error *err) {
    FOR_EACH_INSTANCE(instance, result) TC_TRY(outline(result, instance, err));
    return TIERCEL_OK;
}

/* ---- Tracks */

static tc_claim *find_claim(const tiercel_result *result, json_int_t track_id) {
    for (int i = 0; i < result->claim_count; i++) {
        if (result->claims[i].track_id == track_id) return &result->claims[i];
    }
    return NULL;
}

static tc_status settle(tiercel_result *result, const tc_claim *own, tiercel_instance *instance, tc_error *err) {
    tc_arena scratch = {0};
    tiercel_mask won = own->mask;
    for (const tc_claim *other = result->claims; won.runs && other < result->claims + result->claim_count; other++) {
        const bool prevails = other->strength > own->strength || (other->strength == own->strength && other < own);
        if (other->group == own->group && prevails) won = tc_mask_subtract(&won, &other->mask, &scratch);
    }
    if (won.runs && won.runs != own->mask.runs)
        won.runs = tc_arena_copy(&result->arena, won.runs, won.run_count * sizeof *won.runs);
    tc_arena_release(&scratch);
    if (!won.runs) return tc_out_of_memory(err);
    instance->mask = won;
    return instance->polygons ? outline(result, instance, err) : TIERCEL_OK;
}

tc_status tc_result_settle_claims(tiercel_result *result, tc_error *err) {
    FOR_EACH_INSTANCE(instance, result) {
        const tc_claim *claim = find_claim(result, instance->track_id);
        if (claim) TC_TRY(settle(result, claim, instance, err));
    }
    return TIERCEL_OK;
}

json_t *tc_result_track_list(const tiercel_result *result, const char *name) {
    return json_object_get(json_object_get(result->meta, "tracks"), name);
}

bool tc_result_starts_tracks(const tiercel_result *result) {
    const json_t *stream = json_object_get(result->meta, "stream");
    return !json_integer_value(json_object_get(stream, "frame")) && !json_object_get(stream, "repeated");
}

static void take_out(tiercel_result *result, tc_claim *claim) {
    for (tc_answer *answer = result->answers; answer < result->answers + result->answer_count; answer++) {
        int kept = 0;
        for (int i = 0; i < answer->instance_count; i++) {
            if (answer->instances[i].track_id != claim->track_id) answer->instances[kept++] = answer->instances[i];
        }
        answer->instance_count = kept;
    }
    memmove(claim, claim + 1, (result->claims + --result->claim_count - claim) * sizeof *claim);
}

tc_status tc_result_withdraw_tracks(tiercel_result *result, const json_t *ids, tc_error *err) {
    const int claim_count = result->claim_count;
    json_t *tracks = json_object_get(result->meta, "tracks");
    for (size_t i = 0; i < json_array_size(ids); i++) {
        tc_claim *claim = find_claim(result, json_integer_value(json_array_get(ids, i)));
        if (!claim) continue;
        if (!json_object_get(tracks, "withdrawn")) json_object_set_new(tracks, "withdrawn", json_array());
        if (json_array_append_new(json_object_get(tracks, "withdrawn"), json_integer(claim->track_id)))
            return tc_out_of_memory(err);
        take_out(result, claim);
    }
    return result->claim_count < claim_count ? tc_result_settle_claims(result, err) : TIERCEL_OK;
}
