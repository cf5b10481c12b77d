#include "cli/serve_models.h"

#include <string.h>

#include "base/numbers.h"
#include "base/text.h"
#include "cli/arguments.h"
#include "cli/console.h"
#include "cli/subject.h"
#include "models/settings.h"

enum { SHAPES_KEPT = 4, LONGEST_NAME = 64 };

/* A file is served under its name, less the ending. That goes into paths, labels and settings, so it is kept plain. */
static const char *name_of_file(const char *path, tc_arena *arena) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_";
    const char *start = basename(path);
    char *name = tc_arena_text(arena, start, tc_clamp(strrchr(start, '.') - start, 1, LONGEST_NAME));
    for (char *c = name; c && *(c += strspn(c, plain)); c++) *c = '_';
    return name;
}

static tc_status add_model(const tc_arguments *all, const char *word, tc_log log, tc_model_list *list, tc_error *err) {
    if (list->count == TC_MAX_MODELS)
        return tc_fail(err, TIERCEL_BAD_INPUT, "at most %d models can be served", TC_MAX_MODELS);
    tc_served *served = &list->served[list->count];
    tc_arguments *own = &list->arguments[list->count++];
    if (tc_has_ending(word, ".onnx")) {
        own->graph = word;
        if (!(served->name = name_of_file(word, &own->arena))) return tc_out_of_memory(err);
    } else {
        TC_TRY(tc_model_info_find(word, &own->info, err));
        served->name = own->model = word;
    }
    for (const tc_served *other = list->served; other < served; other++) {
        if (!strcmp(other->name, served->name))
            return tc_fail(err, TIERCEL_BAD_INPUT, "%s is named twice", served->name);
    }
    own->settings.items = TC_NEW(&own->arena, const char *, all->settings.count + 1);
    if (!own->settings.items) return tc_out_of_memory(err);
    TC_TRY(tiercel_options_create(&own->options, err));
    tiercel_options_set_log(own->options, log.write, log.user);
    return TIERCEL_OK;
}

static tc_status give(tc_arguments *own, const char *name, const char *value, tc_error *err) {
    const tiercel_setting *setting = tc_setting_named(own->model, name);
    if (setting) name = setting->name;
    own->settings.items[own->settings.count++] = name;
    return tiercel_options_set(own->options, name, value, err);
}

/* A name that no model knows goes to the first, whose check then refuses it with a suggestion. */
static tc_status give_to_all(tc_model_list *list, const char *name, const char *value, tc_error *err) {
    bool is_known = false;
    for (tc_arguments *own = list->arguments; own < list->arguments + list->count; own++) {
        if (!tc_setting_named(own->model, name)) continue;
        is_known = true;
        TC_TRY(give(own, name, value, err));
    }
    return is_known ? TIERCEL_OK : give(list->arguments, name, value, err);
}

static tc_status give_to_one(tc_model_list *list, const char *name, const char *value, tc_error *err) {
    const size_t length = strcspn(name, ".");
    for (tc_arguments *own = list->arguments; own < list->arguments + list->count; own++) {
        const char *model = list->served[own - list->arguments].name;
        if (!strncmp(model, name, length) && !model[length]) return give(own, name + length + 1, value, err);
    }
    return tc_fail(err, TIERCEL_BAD_INPUT, "--set %s: '%.*s' is not among the models to serve", name, (int)length,
                   name);
}

static tc_status share_settings(const tc_arguments *all, tc_model_list *list, tc_error *err) {
    for (int for_one = 0; for_one < 2; for_one++) { /* What is said of one model prevails. */
        const char *name;
        json_t *value;
        json_object_foreach(all->options->values, name, value) {
            if ((strchr(name, '.') != NULL) != for_one) continue;
            TC_TRY((for_one ? give_to_one : give_to_all)(list, name, json_string_value(value), err));
        }
    }
    return TIERCEL_OK;
}

tc_status tc_model_list_read(tc_arguments *arguments, tc_log log, tc_model_list *list, tc_error *err) {
    TC_TRY(add_model(arguments, arguments->model ? arguments->model : arguments->graph, log, list, err));
    for (int i = 0; i < arguments->frames.count; i++) {
        TC_TRY(add_model(arguments, arguments->frames.items[i], log, list, err));
    }
    TC_TRY(share_settings(arguments, list, err));
    for (const tc_arguments *own = list->arguments; own < list->arguments + list->count; own++) {
        TC_TRY_IN(tiercel_options_check(own->options, own->model, err), err, "%s",
                  list->served[own - list->arguments].name);
    }
    return TIERCEL_OK;
}

int tc_model_list_open(tc_model_list *list) {
    int code = TC_EXIT_DONE;
    for (int i = 0; code == TC_EXIT_DONE && i < list->count; i++) {
        const tc_arguments *own = &list->arguments[i];
        if (own->graph) {
            tc_error err;
            code = tc_console_report(
                tiercel_graph_cache_open(own->graph, SHAPES_KEPT, own->options, &list->served[i].graph, &err), &err);
            continue;
        }
        tc_subject subject;
        code = tc_subject_open(&list->arguments[i], &subject);
        list->served[i].model = subject.model;
        subject.model = NULL; /* The list owns it now. */
        tc_subject_close(&subject);
    }
    return code;
}

void tc_model_list_close(tc_model_list *list) {
    for (int i = 0; i < list->count; i++) {
        tiercel_model_close(list->served[i].model);
        tiercel_graph_cache_close(list->served[i].graph);
        tc_arguments_release(&list->arguments[i]);
    }
}
