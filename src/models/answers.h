/* Building a result's answers to prompts, and revising those of tracked objects. */
#pragma once

#include "models/result.h"

/* An answer starts without instances. */
tc_status tc_result_add_answer(tiercel_result *result, const char *prompt, float presence, tc_error *err);
tc_status tc_result_add_instance(tiercel_result *result, int answer, tiercel_instance instance, tc_error *err);

/* An instance whose box is its mask's. */
tiercel_instance tc_instance_of_mask(float score, tiercel_mask mask, int32_t track_id);

/* Gives each tracked instance the pixels that it wins, by the result's claims. */
tc_status tc_result_settle_claims(tiercel_result *result, tc_error *err);

tc_status tc_result_add_polygons(tiercel_result *result, tc_error *err);

/* A list of ids in the meta's `tracks`, such as "rejected"; NULL if there is none. */
json_t *tc_result_track_list(const tiercel_result *result, const char *name);

/* Whether it is of a stream's first frame, from which track ids count anew. */
bool tc_result_starts_tracks(const tiercel_result *result);

/* Takes the instances of these tracks, a list of ids, out of a result that a model has given. Others win their pixels.
 * The meta lists them as `tracks.withdrawn`. */
tc_status tc_result_withdraw_tracks(tiercel_result *result, const json_t *ids, tc_error *err);
