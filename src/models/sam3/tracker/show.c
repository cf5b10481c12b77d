/* From a frame's objects to its result. */
#include <string.h>

#include "models/answers.h"
#include "models/sam3/tracker/scene.h"
#include "vision/mask.h"

/* Objects that no prompt of this frame is about have answers after the prompts', one for each name. */
static tc_status find_answer(const tc_sam3_scene *scene, const tc_sam3_object *o, int *answer, tc_error *err) {
    tiercel_result *result = scene->q->decoding.result;
    const int prompts = scene->q->frame->prompt_count;
    *answer = o->prompt != TC_SAM3_NO_PROMPT ? o->prompt : o->group;
    const char *name = o->track->is_clicked ? tc_sam3_name_of_clicked(o->track->name) : o->track->name;
    if (o->prompt != TC_SAM3_NO_PROMPT) {
        result->answers[*answer].view.prompt = tc_arena_text(&result->arena, name, strlen(name));
        return result->answers[*answer].view.prompt ? TIERCEL_OK : tc_out_of_memory(err);
    }
    if (*answer < prompts) return TIERCEL_OK;
    for (*answer = prompts; *answer < result->answer_count && strcmp(result->answers[*answer].view.prompt, name) != 0;)
        ++*answer;
    if (*answer == result->answer_count) TC_TRY(tc_result_add_answer(result, name, 0, err));
    float *presence = &result->answers[*answer].view.presence;
    *presence = fmaxf(*presence, tc_sigmoid(o->presence));
    return TIERCEL_OK;
}

/* What the user has just clicked prevails over all. */
static float strength_of(const tc_sam3_scene *scene, const tc_sam3_object *o) {
    if (o->prompt != TC_SAM3_NO_PROMPT) return 2;
    return tc_sam3_is_new(scene, o) ? o->track->score : tc_sigmoid(o->presence);
}

static tc_status show_object(const tc_sam3_scene *scene, const tc_sam3_object *o, tc_error *err) {
    tiercel_result *result = scene->q->decoding.result;
    const bool shows_detection = !scene->like_meta && o->detection && !tc_sam3_is_new(scene, o);
    int answer;
    tiercel_mask mask;
    TC_TRY(find_answer(scene, o, &answer, err));
    TC_TRY(tc_sam3_decode_mask(scene->q->decoding, (shows_detection ? o->detection->logits : o->logits).values, &mask,
                               err));
    if (!tc_mask_area(&mask)) return TIERCEL_OK;
    result->claims[result->claim_count++] = (tc_claim){o->track->id, o->group, strength_of(scene, o), mask};
    return tc_result_add_instance(result, answer, tc_instance_of_mask(o->track->score, mask, o->track->id), err);
}

static json_t *ids_of(const tc_sam3_scene *scene, unsigned fate) {
    json_t *ids = json_array();
    TC_FOR_EACH_OBJECT(o, scene) {
        if (o->fate == fate) ids = tc_json_append(ids, json_integer(o->track->id));
    }
    return ids;
}

tc_status tc_sam3_show(const tc_sam3_scene *scene, tc_error *err) {
    tiercel_result *result = scene->q->decoding.result;
    if (!result->answers) result->answers = TC_NEW(&result->arena, tc_answer, 1);
    result->claims = TC_NEW(&result->arena, tc_claim, scene->count);
    if (!result->answers || !result->claims) return tc_out_of_memory(err);
    TC_FOR_EACH_OBJECT(o, scene) {
        if (o->fate == TC_STAYS && !o->is_hidden) TC_TRY(show_object(scene, o, err));
    }
    TC_TRY(tc_result_settle_claims(result, err));
    return tc_result_add_meta(result,
                              json_pack("{s:{s:o, s:o, s:o, s:i}}", "tracks", "followed", ids_of(scene, TC_STAYS),
                                        "rejected", ids_of(scene, TC_REJECTED), "retired", ids_of(scene, TC_RETIRED),
                                        "without_room", scene->unfollowed),
                              err);
}
