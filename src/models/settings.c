#include "models/settings.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/numbers.h"
#include "base/text.h"

static const tiercel_setting device_rows[TC_SET_OUTPUTS] = {
    [TC_SET_DEVICE] =
        {"device", TIERCEL_SETTING_TEXT, TC_AT_LOAD, NULL, "auto",
         "auto, cpu, cuda[:N], blackhole[:N] (run on Tenstorrent's simulator only), blackhole_model or blackhole_plan"},
    [TC_SET_PRECISION] =
        {"precision", TIERCEL_SETTING_TEXT, TC_AT_LOAD, NULL, "default",
         "fp32 (the CPU's default), fp16 (a GPU's and a Blackhole's), tf32, bf16 or bf16x3, which the CPU emulates; by "
         "region, as in fp16,encode=bf16x3; or a policy file"},
    [TC_SET_THREADS] = {"threads", TIERCEL_SETTING_INTEGER, TC_AT_LOAD, "[0, 1024]", "0",
                        "host threads; 0 is every usable core", .alias = "host_threads"},
    [TC_SET_CPU_ISA] = {"cpu_isa", TIERCEL_SETTING_CHOICE, TC_AT_LOAD, "auto|amx|avx512_bf16|avx512|avx2|neon|portable",
                        "auto",
                        "the instructions that CPU kernels may use; with amx or avx512_bf16, which auto never takes, "
                        "bf16 is computed and not emulated"},
    [TC_SET_FIDELITY] = {"fidelity", TIERCEL_SETTING_INTEGER, TC_AT_LOAD, "[1, 4]", "3",
                         "the passes of a Blackhole's matrix unit over each GEMM; fewer leave out low bits"},
};

const tiercel_setting *tc_setting_row(const tc_setting_table *table, int index) {
    return index < TC_SET_OUTPUTS ? &device_rows[index] : &table->rows[index];
}

int tc_setting_find(const tc_setting_table *table, const char *name) {
    for (int i = 0; i < table->count; i++) {
        const tiercel_setting *row = tc_setting_row(table, i);
        if (!strcmp(name, row->name) || (row->alias && !strcmp(name, row->alias))) return i;
    }
    return -1;
}

static tc_status find_or_suggest(const tc_setting_table *table, const char *name, bool per_call, int *index,
                                 tc_error *err) {
    *index = tc_setting_find(table, name);
    if (*index >= 0) return TIERCEL_OK;
    const char *names[TC_MAX_SETTINGS];
    int count = 0;
    for (int i = 0; i < table->count; i++) {
        if (!per_call || tc_setting_row(table, i)->per_call) names[count++] = tc_setting_row(table, i)->name;
    }
    return tc_unknown_name(err, per_call ? "parameter" : "setting", name, names, count);
}

typedef struct {
    char name[96];
} variable;

/* Lists the variables that can give a setting, strongest first. Returns how many. */
static int list_variables(const tc_setting_table *table, int index, variable variables[4]) {
    const char *const prefixes[] = {table->owner, "tiercel"};
    const char *const names[] = {tc_setting_row(table, index)->name, tc_setting_row(table, index)->alias};
    int count = 0;
    for (int i = 0; i < 4; i++) {
        if (!prefixes[i / 2] || !names[i % 2]) continue;
        char *name = variables[count++].name;
        snprintf(name, sizeof(variable), "%s_%s", prefixes[i / 2], names[i % 2]);
        for (; *name; name++) *name = (char)toupper(*name);
    }
    return count;
}

/* `source` gets the name of the variable, or stays empty if the text is from the options. */
static const char *find_given(const tc_setting_table *table, int index, const tiercel_options *options,
                              variable *source) {
    const tiercel_setting *row = tc_setting_row(table, index);
    const json_t *values = options ? options->values : NULL;
    const char *text = json_string_value(json_object_get(values, row->name));
    if (!text && row->alias) text = json_string_value(json_object_get(values, row->alias));
    if (text) return text;

    variable variables[4];
    for (int i = 0, count = list_variables(table, index, variables); i < count; i++) {
        text = getenv(variables[i].name);
        if (!text || !*text) continue;
        *source = variables[i];
        return text;
    }
    return NULL;
}

const char *tc_setting_given(const tc_setting_table *table, int index, const tiercel_options *options) {
    return find_given(table, index, options, &(variable){""});
}

static tc_status load_one(const tc_setting_table *table, int index, const tiercel_options *options, tc_arena *arena,
                          tc_setting_value *value, tc_error *err) {
    const tiercel_setting *row = tc_setting_row(table, index);
    variable source = {""};
    const char *given = find_given(table, index, options, &source);
    if (!given) return row->default_text ? tc_setting_parse(row, row->default_text, value, err) : TIERCEL_OK;

    const char *copy = tc_arena_text(arena, given, strlen(given));
    if (!copy) return tc_out_of_memory(err);
    value->given = true;
    const tc_status status = tc_setting_parse(row, copy, value, err);
    if (status != TIERCEL_OK && *source.name) tc_error_prefix(err, "environment variable %s", source.name);
    return status;
}

tc_status tc_settings_load(const tc_setting_table *table, const tiercel_options *options, tc_arena *arena,
                           tc_settings *settings, tc_error *err) {
    *settings = (tc_settings){table};
    json_t *values = options ? options->values : NULL, *value;
    const char *name;
    json_object_foreach(values, name, value) TC_TRY(find_or_suggest(table, name, false, &(int){0}, err));
    for (int i = 0; i < table->count; i++) TC_TRY(load_one(table, i, options, arena, &settings->at[i], err));
    return TIERCEL_OK;
}

void tc_settings_check_environment(const tc_setting_table *table, const tc_log *log) {
    variable variables[4 * TC_MAX_SETTINGS];
    int count = 0;
    for (int i = 0; i < table->count; i++) count += list_variables(table, i, variables + count);

    for (char **entry = environ; entry && *entry; entry++) {
        variable found;
        snprintf(found.name, sizeof found.name, "%.*s", (int)strcspn(*entry, "="), *entry);
        /* Only what follows the prefix is compared, or every short name would be close to every other. */
        const size_t prefix = strcspn(found.name, "_") + 1;
        const char *names[TC_COUNT(variables)];
        int candidates = 0;
        for (int i = 0; i < count; i++) {
            if (!strncmp(variables[i].name, found.name, prefix)) names[candidates++] = variables[i].name + prefix;
        }
        if (!candidates || tc_find_name(found.name + prefix, names, candidates) >= 0) continue;
        const char *meant = tc_closest_name(found.name + prefix, names, candidates);
        if (!meant) continue;
        tc_log_write(log, TIERCEL_LOG_WARNING, "environment variable %s is no setting; did you mean %.*s%s?",
                     found.name, (int)prefix, found.name, meant);
    }
}

tc_status tc_settings_set_default(tc_settings *settings, int index, const char *text, tc_error *err) {
    tc_setting_value value = {0};
    TC_TRY(tc_setting_parse(tc_setting_row(settings->table, index), text, &value, err));
    if (!settings->at[index].given) settings->at[index] = value;
    return TIERCEL_OK;
}

tc_status tc_settings_apply_params(tc_settings *settings, json_t *params, tc_error *err) {
    const char *name;
    json_t *text;
    json_object_foreach(params, name, text) {
        int index;
        TC_TRY(find_or_suggest(settings->table, name, true, &index, err));
        const tiercel_setting *row = tc_setting_row(settings->table, index);
        if (!row->per_call) return tc_fail(err, TIERCEL_BAD_INPUT, "%s: it is set at load, not by a frame", name);
        TC_TRY(tc_setting_parse(row, json_string_value(text), &settings->at[index], err));
        settings->at[index].given = true;
    }
    return TIERCEL_OK;
}

json_t *tc_setting_json(const tc_settings *settings, int index) {
    const tc_setting_value *value = &settings->at[index];
    switch (value->text ? tc_setting_row(settings->table, index)->type : TIERCEL_SETTING_TEXT) {
    case TIERCEL_SETTING_BOOLEAN: return json_boolean(value->number != 0);
    case TIERCEL_SETTING_INTEGER: return json_integer((json_int_t)value->number);
    case TIERCEL_SETTING_NUMBER: return json_real(value->number);
    default: return tc_json_text(value->text);
    }
}

json_t *tc_settings_json(const tc_settings *settings) {
    json_t *object = json_object();
    for (int i = 0; i < settings->table->count; i++) {
        object = tc_json_put(object, tc_setting_row(settings->table, i)->name, tc_setting_json(settings, i));
    }
    return object;
}

tc_status tc_texts_set(json_t *texts, const char *name, const char *value, tc_error *err) {
    if (!value) {
        json_object_del(texts, name);
        return TIERCEL_OK;
    }
    /* The text goes unchecked, because a path need not be UTF-8. */
    return json_object_set_new_nocheck(texts, name, json_string_nocheck(value)) ? tc_out_of_memory(err) : TIERCEL_OK;
}
