#include "store/setup.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/numbers.h"
#include "base/text.h"
#include "models/kinds.h"
#include "store/digest.h"

#define IS_AMONG(name, names) (tc_find_name(name, names, TC_COUNT(names)) >= 0)

/* ---- Describing */

static int by_text(const void *a, const void *b) { return strcmp(a, b); }

/* All but the weights and a policy file, which counts by the policy that it spells. They are sorted, so neither their
 * names count nor the order of reading. */
static tc_status digest_side_files(const tiercel_model *model, json_t *files, tc_content_digest *digests, json_t **list,
                                   tc_error *err) {
    const char *policy = model->runtime.settings.at[TC_SET_PRECISION].text;
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(files); i++) {
        const char *path = json_string_value(json_array_get(files, i));
        if (!strcmp(path, model->weights) || (policy && !strcmp(path, policy)) || access(path, F_OK)) continue;
        TC_TRY(tc_digest_of_file(path, &digests[count++], err));
    }
    qsort(digests, count, sizeof *digests, by_text);
    *list = json_array();
    for (size_t i = 0; i < count; i++) *list = tc_json_append(*list, json_string(digests[i].text));
    return TIERCEL_OK;
}

/* The others say where and how fast it runs, or are recorded by what they come to. */
static bool decides_results(const tc_settings *settings, int index) {
    const bool is_path = !strcmp(tc_setting_row(settings->table, index)->name, "config");
    return index == TC_SET_OUTPUTS || (index >= TC_SET_MAX_GAP && index != TC_SET_PARITY && !is_path);
}

static json_t *settings_json(const tiercel_model *model) {
    const tc_settings *settings = &model->runtime.settings;
    json_t *object = tc_model_parity(model) ? json_pack("{s:s}", "parity", "true") : json_object();
    for (int i = 0; i < settings->table->count; i++) {
        const tiercel_setting *row = tc_setting_row(settings->table, i);
        const char *text = settings->at[i].text;
        if (!decides_results(settings, i) || !text || (row->default_text && !strcmp(text, row->default_text))) continue;
        object = tc_json_put(object, row->name, tc_json_text(text));
    }
    return object;
}

tc_status tc_setup_describe(const tiercel_model *model, json_t *files, json_t **setup, tc_error *err) {
    tc_content_digest weights;
    TC_TRY(tc_digest_of_file(model->weights, &weights, err));
    json_t *side_files;
    tc_content_digest *digests = files ? tc_alloc(json_array_size(files) + 1, sizeof *digests) : NULL;
    const tc_status status =
        digests ? digest_side_files(model, files, digests, &side_files, err) : tc_out_of_memory(err);
    tc_free(digests);
    TC_TRY(status);
    *setup = json_pack("{s:s, s:s, s:o, s:s}", "model", model->info.name, "weights", weights.text, "side_files",
                       side_files, "precision", model->runtime.precision);
    *setup = tc_json_merge(*setup, settings_json(model));
    return *setup ? TIERCEL_OK : tc_out_of_memory(err);
}

/* ---- Comparing */

static tc_status check_value(const char *key, json_t *then, json_t *now, tc_error *err) {
    if (then == now || json_equal(then, now)) return TIERCEL_OK;
    if (!strcmp(key, "side_files")) {
        return tc_fail(
            err, TIERCEL_BAD_INPUT,
            "it was made with other files beside the weights: a yaml, a config, a tokenizer or external data");
    }
    char *was = json_dumps(then, JSON_ENCODE_ANY), *is = json_dumps(now, JSON_ENCODE_ANY);
    tc_error_set(err, TIERCEL_BAD_INPUT, "its %s is %.100s, but this run's is %.100s", key, was ? was : "the default",
                 is ? is : "the default");
    free(was);
    free(is);
    return TIERCEL_BAD_INPUT;
}

tc_status tc_setup_check_member(json_t *stored, json_t *wanted, const char *key, tc_error *err) {
    return check_value(key, json_object_get(stored, key), json_object_get(wanted, key), err);
}

tc_status tc_setup_check(json_t *stored, json_t *wanted, const char *except, tc_error *err) {
    json_t *sides[] = {wanted, stored}, *unused;
    const char *key;
    for (int i = 0; i < TC_COUNT(sides); i++) {
        json_object_foreach(sides[i], key, unused) {
            if (strcmp(key, except) != 0) TC_TRY(tc_setup_check_member(stored, wanted, key, err));
        }
    }
    return TIERCEL_OK;
}

/* ---- Format 1 */

tc_status tc_setup_restore_defaults(const char *model, tiercel_options *options, tc_error *err) {
    const tc_model_kind *kind;
    TC_TRY(tc_model_kind_find(model, &kind, err));
    const char *given = tc_setting_given(&kind->settings, TC_SET_PARITY, options);
    bool parity = true;
    if (given) tc_parse_boolean(given, &parity);
    if (parity) return tiercel_options_set(options, "parity", "true", err);
    return tc_fail(err, TIERCEL_BAD_INPUT, "an earlier release began this file, so it goes on only with parity=true");
}

/* It lists the settings that were not at the defaults of its day, so the two sides compare by the values in force. */
tc_status tc_setup_check_format_1(json_t *stored, json_t *wanted, const char *except, const tiercel_model *model,
                                  tc_error *err) {
    static const char *const unknown[] = {"parity", "side_files", "config", "--calibration"};
    const tc_settings *settings = &model->runtime.settings;
    json_t *sides[] = {wanted, stored}, *unused;
    const char *key;
    for (int i = 0; i < TC_COUNT(sides); i++) {
        json_object_foreach(sides[i], key, unused) {
            if (!strcmp(key, except) || IS_AMONG(key, unknown)) continue;
            const int index = tc_setting_find(settings->table, key);
            const char *then = json_string_value(json_object_get(stored, key));
            if (index >= 0 && decides_results(settings, index)) {
                const tc_setting_value *now = &settings->at[index];
                if (then ? now->text && !strcmp(then, now->text) : !now->given) continue;
            }
            TC_TRY(tc_setup_check_member(stored, wanted, key, err));
        }
    }
    return TIERCEL_OK;
}
