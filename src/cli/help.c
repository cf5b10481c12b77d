#include "cli/help.h"

#include <string.h>

#include "cli/arguments.h"

enum { HELP_COLUMN = 32, LINE_WIDTH = 100 };

static const struct {
    const char *name, *placeholder;
} setting_types[] = {
    [TIERCEL_SETTING_TEXT] = {"text", "TEXT"},
    [TIERCEL_SETTING_CHOICE] = {"choice"},
    [TIERCEL_SETTING_BOOLEAN] = {"boolean", "true|false"},
    [TIERCEL_SETTING_INTEGER] = {"integer", "N"},
    [TIERCEL_SETTING_NUMBER] = {"number", "X"},
    [TIERCEL_SETTING_PER_CLASS] = {"number per class", "LIST"},
    [TIERCEL_SETTING_SET] = {"set of integers", "LIST"},
};

static bool has_setting(const char *model, const tiercel_setting *wanted) {
    const tiercel_setting *setting;
    for (size_t i = 0; (setting = tiercel_setting_at(model, i)); i++) {
        if (!strcmp(setting->name, wanted->name) && !strcmp(setting->help, wanted->help)) return true;
    }
    return false;
}

/* Whether it means the same for bare graphs and for every model. Such a setting is listed once. */
static bool is_common(const tiercel_setting *setting) {
    bool common = has_setting(NULL, setting);
    for (size_t i = 0; tiercel_model_name_at(i); i++) common &= has_setting(tiercel_model_name_at(i), setting);
    return common;
}

/* Continues a line that is `column` characters long, starting each further line at `indent`. */
static void print_wrapped(const char *text, int column, int indent) {
    while (*text) {
        const int length = (int)strcspn(text, " ");
        if (column > indent && column + 1 + length > LINE_WIDTH) putchar('\n'), column = 0;
        column += printf("%*s%.*s", column > indent ? 1 : indent - column, "", length, text);
        text += length + strspn(text + length, " ");
    }
    putchar('\n');
}

static void print_flag(const char *name, const char *value, const char *help) {
    int column = printf("  %s%s%s", name, value ? " " : "", value ? value : "");
    if (column > HELP_COLUMN - 2) putchar('\n'), column = 0;
    print_wrapped(help, column, HELP_COLUMN);
}

static void print_setting(const tiercel_setting *s) {
    char help[2048];
    const bool is_choice = s->type == TIERCEL_SETTING_CHOICE, has_range = s->range && !is_choice;
    snprintf(help, sizeof help, "%s%s%s%s%s", s->help, has_range ? "; range: " : "", has_range ? s->range : "",
             s->default_text ? "; default: " : "", s->default_text ? s->default_text : "");
    print_flag(tc_setting_flag(s->name).text, is_choice ? s->range : setting_types[s->type].placeholder, help);
}

static void print_settings(const char *model, bool common) {
    const tiercel_setting *setting;
    printf(common ? "\nSettings:\n" : "\nSettings of %s:\n", model ? model : "a graph");
    for (size_t i = 0; (setting = tiercel_setting_at(model, i)); i++) {
        if (is_common(setting) == common) print_setting(setting);
    }
}

void tc_help_overview(FILE *stream) {
    fputs("Tiercel runs camera perception networks from their released files.\n\n"
          "Usage: tiercel COMMAND [ARGUMENTS]\n\nCommands:\n",
          stream);
    for (const tc_command *const *command = tc_commands; *command; command++) {
        fprintf(stream, "  %-9s%s\n", (*command)->name, (*command)->summary);
    }
    fputs("\nModels:", stream);
    for (size_t i = 0; tiercel_model_name_at(i); i++) fprintf(stream, " %s", tiercel_model_name_at(i));
    fputs("\n\n  tiercel help COMMAND    its arguments, flags and settings\n"
          "  tiercel help settings   every setting, as Markdown\n"
          "  tiercel --version\n\n"
          "Exit codes: 0 done, 1 failed, 2 bad usage or input.\n",
          stream);
}

void tc_help_usage(FILE *stream, const tc_command *command) {
    fprintf(stream, "Usage: tiercel %s %s\n", command->name, command->forms[0]);
    if (command->forms[1]) fprintf(stream, "       tiercel %s %s\n", command->name, command->forms[1]);
}

void tc_help_command(const tc_command *command, const tc_arguments *arguments) {
    tc_help_usage(stdout, command);
    putchar('\n');
    print_wrapped(command->details, 0, 0);
    puts("\nFlags:");
    for (int flag = 0; flag < TC_FLAG_COUNT; flag++) {
        const tc_flag_def *def = &tc_flag_defs[flag];
        if (tc_command_takes(command, flag)) print_flag(def->name, def->value, def->help);
    }
    if (!tc_command_takes(command, TC_FLAG_SET)) return;
    print_settings(NULL, true);
    if (command->takes_graph && !arguments->model) print_settings(NULL, false);
    if (!command->takes_model || arguments->graph) return;
    const char *model;
    for (size_t i = 0; (model = tiercel_model_name_at(i)); i++) {
        if (!arguments->model || strcmp(arguments->model, model) == 0) print_settings(model, false);
    }
}

static void print_cell(const char *text, const char *quote) {
    if (text) {
        printf(" %s", quote);
        for (; *text; text++) printf("%s%c", *text == '|' ? "\\" : "", *text);
        fputs(quote, stdout);
    }
    fputs(" |", stdout);
}

static void print_table(const char *model, bool common) {
    printf("\n## %s\n\n", common ? "Everywhere" : model ? model : "Bare ONNX graphs");
    puts("| Name | Type | Values | Default | Set at | Meaning |\n|---|---|---|---|---|---|");
    const tiercel_setting *setting;
    for (size_t i = 0; (setting = tiercel_setting_at(model, i)); i++) {
        if (is_common(setting) != common) continue;
        printf(setting->alias ? "| `%s` (or `%s`) |" : "| `%s` |", setting->name, setting->alias);
        print_cell(setting_types[setting->type].name, "");
        print_cell(setting->range, "`");
        print_cell(setting->default_text, "`");
        print_cell(setting->per_call ? "load or frame" : "load", "");
        print_cell(setting->help, "");
        putchar('\n');
    }
}

void tc_help_settings_page(void) {
    puts("# Settings\n\n"
         "<!-- Made by `make docs` from the settings tables in the source. Edit those. -->\n\n"
         "A setting takes the first value it finds here, shown for `score_threshold` of `bevdet`:\n\n"
         "1. The command line: `--score-threshold 0.3`, or `--set score_threshold=0.3`.\n"
         "2. The frame, if the setting may be set there: `\"params\": {\"score_threshold\": 0.3}`.\n"
         "3. In a program, the options that the model was opened with: `tiercel_options_set()`.\n"
         "4. The environment: `BEVDET_SCORE_THRESHOLD`, then `TIERCEL_SCORE_THRESHOLD`.\n"
         "5. The default.\n\n"
         "An unknown name, or a value outside its range, is an error.");
    print_table(NULL, true);
    for (size_t i = 0; tiercel_model_name_at(i); i++) print_table(tiercel_model_name_at(i), false);
    print_table(NULL, false);
}
