/* What a journal keeps of how its results were made, so that no file holds those of two setups. Files are named by
 * their content, and never by their paths. */
#pragma once

#include "formats/json.h"

/* The model, its weights, precision and settings. `files` lists the paths that were read to load it. */
tc_status tc_setup_describe(const tiercel_model *model, json_t *files, json_t **setup, tc_error *err);

/* Refuses, and says what differs, unless both objects have the same under `key`, or under every key but `except`. */
tc_status tc_setup_check_member(json_t *stored, json_t *wanted, const char *key, tc_error *err);
tc_status tc_setup_check(json_t *stored, json_t *wanted, const char *except, tc_error *err);

/* ---- Format 1, which was written when the defaults were those of the setting `parity`. It knows less of its setup, so
 * a file of it goes on only once its last result has been reproduced. */

/* Has the model that is yet to be opened use those defaults. */
tc_status tc_setup_restore_defaults(const char *model, tiercel_options *options, tc_error *err);

/* tc_setup_check(), as far as `stored` can tell. */
tc_status tc_setup_check_format_1(json_t *stored, json_t *wanted, const char *except, const tiercel_model *model,
                                  tc_error *err);
