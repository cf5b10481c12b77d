#include "live/ros/arguments.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "base/file.h"
#include "base/numbers.h"
#include "base/text.h"
#include "formats/yaml.h"

typedef enum { REMAP, PARAMETER, PARAMETER_FILE, ENCLAVE, LOGGING } option_kind;

typedef struct {
    option_kind kind;
    const char *node; /* the only one that it is for, or NULL */
    const char *name, *value;
} option;

/* ---- Names */

static bool is_valid(const char *name) {
    if (*name != '/' || strlen(name) > TC_ROS_LONGEST_NAME) return false;
    for (const unsigned char *c = (const unsigned char *)name; *c; c++) {
        if (*c == '/' ? !isalpha(c[1]) && c[1] != '_' : !isalnum(*c) && *c != '_') return false;
    }
    return true;
}

static tc_status expand(tc_ros_arguments *a, const char *name, const char **full, tc_error *err) {
    if (*name == '/' || (*name == '~' && (!name[1] || name[1] == '/'))) {
        *full = tc_arena_format(&a->arena, "%s%s", *name == '~' ? a->full_name : "", name + (*name == '~'));
    } else {
        *full = tc_arena_format(&a->arena, "%s/%s", a->space[1] ? a->space : "", name);
    }
    if (!*full) return tc_out_of_memory(err);
    if (is_valid(*full)) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_INPUT,
                   "'%s' is no name in ROS: that has up to %d letters, digits and underscores between single slashes, "
                   "and no part starts with a digit",
                   *full, TC_ROS_LONGEST_NAME);
}

tc_status tc_ros_resolve(tc_ros_arguments *arguments, const char *name, const char **topic, tc_error *err) {
    TC_TRY(expand(arguments, name, topic, err));
    for (tc_remapping *rule = arguments->rules; rule != TC_END(arguments->rules, arguments->rule_count); rule++) {
        if (strcmp(rule->from, *topic) != 0) continue;
        rule->is_used = true;
        *topic = rule->to;
        break;
    }
    return TIERCEL_OK;
}

/* ---- Words */

/* [NODE:]NAME:=VALUE */
static tc_status split(const char *flag, tc_arena *arena, option *o, tc_error *err) {
    char *text = tc_arena_format(arena, "%s", o->value), *sign = text ? strstr(text, ":=") : NULL;
    if (!text) return tc_out_of_memory(err);
    if (!sign || sign == text) return tc_fail(err, TIERCEL_BAD_INPUT, "%s takes NAME:=VALUE, not '%s'", flag, o->value);
    *sign = '\0';
    o->value = sign + 2;
    char *colon = strchr(text, ':');
    if (colon && strncmp(colon, "://", 3) != 0) *colon = '\0', o->node = text, text = colon + 1;
    o->name = strncmp(text, "rostopic://", 11) ? text : text + 11;
    return TIERCEL_OK;
}

static tc_status read_option(const char *const **next, const char *const *end, tc_arena *arena, option *o,
                             tc_error *err) {
    static const char *const flags[] = {"-r", "--remap",   "-p",          "--param",           "--params-file",
                                        "-e", "--enclave", "--log-level", "--log-config-file", "--log-file-name"};
    static const option_kind kinds[] = {REMAP,   REMAP,   PARAMETER, PARAMETER, PARAMETER_FILE,
                                        ENCLAVE, ENCLAVE, LOGGING,   LOGGING,   LOGGING};
    const char *flag = *(*next)++;
    *o = (option){LOGGING};
    if (!fnmatch("--enable-*-logs", flag, 0) || !fnmatch("--disable-*-logs", flag, 0)) return TIERCEL_OK;
    const int index = tc_find_name(flag, flags, TC_COUNT(flags));
    if (index < 0) return tc_unknown_name(err, "argument", flag, flags, TC_COUNT(flags));
    if (*next == end) return tc_fail(err, TIERCEL_BAD_INPUT, "%s needs a value", flag);
    *o = (option){kinds[index], .value = *(*next)++};
    return o->kind == REMAP || o->kind == PARAMETER ? split(flag, arena, o, err) : TIERCEL_OK;
}

static bool is_for(const option *o, option_kind kind, const char *node) {
    return o->kind == kind && (!o->node || !strcmp(o->node, node));
}

/* As in ROS, the first rule that fits counts, and the name is settled before the namespace. */
static tc_status name_the_node(tc_ros_arguments *a, const option *options, int count, tc_error *err) {
    const char *born = a->name;
    for (const option *o = options + count; o-- > options;) {
        if (is_for(o, REMAP, born) && (!strcmp(o->name, "__node") || !strcmp(o->name, "__name"))) a->name = o->value;
    }
    for (const option *o = options + count; o-- > options;) {
        if (is_for(o, REMAP, a->name) && !strcmp(o->name, "__ns")) a->space = o->value;
    }
    if (*a->space != '/')
        return tc_fail(err, TIERCEL_BAD_INPUT, "the namespace '%s' must start with a slash", a->space);
    if (strpbrk(a->name, "/~")) return tc_fail(err, TIERCEL_BAD_INPUT, "'%s' is no name for a node", a->name);
    return expand(a, a->name, &a->full_name, err);
}

/* ---- Parameters */

static tc_status set_parameter(tc_ros_arguments *a, const char *name, const char *text, tc_error *err) {
    return json_object_set_new_nocheck(a->parameters, name, tc_json_text(text)) ? tc_out_of_memory(err) : TIERCEL_OK;
}

/* A file leads by namespaces and nodes, which may have wildcards, to `ros__parameters`, and on by groups. */
static tc_status walk(tc_ros_arguments *a, json_t *tree, const char *path, bool is_ours, tc_error *err) {
    if (is_ours && !json_is_object(tree)) return set_parameter(a, path, json_string_value(tree), err);
    if (!json_is_object(tree)) return tc_fail(err, TIERCEL_BAD_INPUT, "'%s' leads to no ros__parameters", path);
    const char *key;
    json_t *branch;
    json_object_foreach(tree, key, branch) {
        const char *joint = is_ours ? (*path ? "." : "") : (*key == '/' ? "" : "/");
        const char *longer = tc_arena_format(&a->arena, "%s%s%s", path, joint, key);
        const char *rooted = tc_arena_format(&a->arena, "/%s", a->full_name); /* Two stars may stand for nothing. */
        if (!longer || !rooted) return tc_out_of_memory(err);
        if (is_ours || strcmp(key, "ros__parameters") != 0) {
            TC_TRY(walk(a, branch, longer, is_ours, err));
        } else if (json_is_object(branch) && (!fnmatch(path, a->full_name, 0) || !fnmatch(path, rooted, 0))) {
            TC_TRY(walk(a, branch, "", true, err));
        }
    }
    return TIERCEL_OK;
}

static tc_status read_parameter_file(tc_ros_arguments *a, const char *path, tc_error *err) {
    tc_file file;
    json_t *tree = NULL;
    TC_TRY(tc_file_map(path, TIERCEL_BAD_INPUT, &file, err));
    tc_status status = tc_yaml_parse(file.bytes, file.size, &tree, err);
    tc_file_unmap(&file);
    if (status == TIERCEL_OK) status = walk(a, tree, "", false, err);
    json_decref(tree);
    if (status != TIERCEL_OK) tc_error_prefix(err, "%s", path);
    return status;
}

/* ---- The whole */

static tc_status apply(tc_ros_arguments *a, const option *o, tc_error *err) {
    if (o->kind == ENCLAVE) return strcmp(o->value, "/") ? expand(a, o->value, &a->enclave, err) : TIERCEL_OK;
    if (o->kind == PARAMETER_FILE) return read_parameter_file(a, o->value, err);
    if (is_for(o, PARAMETER, a->name)) return set_parameter(a, o->name, o->value, err);
    if (!is_for(o, REMAP, a->name) || !strncmp(o->name, "__", 2) || !strncmp(o->name, "rosservice://", 13)) {
        return TIERCEL_OK;
    }
    tc_remapping *rule = &a->rules[a->rule_count++];
    TC_TRY(expand(a, o->name, &rule->from, err));
    return expand(a, o->value, &rule->to, err);
}

tc_status tc_ros_arguments_parse(const char *const *words, int count, tc_ros_arguments *out, tc_error *err) {
    *out = (tc_ros_arguments){"tiercel", "/", .enclave = "/", .parameters = json_object()};
    option *options = TC_NEW(&out->arena, option, count + 1);
    out->rules = TC_NEW(&out->arena, tc_remapping, count + 1);
    if (!options || !out->rules || !out->parameters) return tc_out_of_memory(err);
    int option_count = 0;
    for (const char *const *next = words, *const *end = TC_END(words, count); next != end;) {
        TC_TRY(read_option(&next, end, &out->arena, &options[option_count++], err));
    }
    TC_TRY(name_the_node(out, options, option_count, err));
    for (int i = 0; i < option_count; i++) TC_TRY(apply(out, &options[i], err));
    return TIERCEL_OK;
}

void tc_ros_arguments_release(tc_ros_arguments *arguments) {
    json_decref(arguments->parameters);
    tc_arena_release(&arguments->arena);
}
