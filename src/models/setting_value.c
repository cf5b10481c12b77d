#include "models/setting_value.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

/* The range is read from the very text that users see, so the two cannot differ. */
static bool in_range(const char *range, double number) {
    char *end;
    const double low = strtod(range + 1, &end), high = strtod(end + 1, &end);
    return (*range == '(' ? number > low : number >= low) && (*end == ')' ? number < high : number <= high);
}

static tc_status parse_number(const tiercel_setting *row, const char *text, double *number, tc_error *err) {
    const bool whole = row->type == TIERCEL_SETTING_INTEGER || row->type == TIERCEL_SETTING_SET;
    if (tc_parse_number(text, number) && in_range(row->range, *number) && (!whole || *number == floor(*number))) {
        return TIERCEL_OK;
    }
    return tc_fail(err, TIERCEL_BAD_INPUT, "expected %s in %s, found '%.80s'", whole ? "an integer" : "a number",
                   row->range, text);
}

static tc_status parse_set(const tiercel_setting *row, const char *text, double *bits, tc_error *err) {
    uint32_t members = 0;
    char item[256];
    for (const char *rest = *text && strcasecmp(text, "none") != 0 ? text : NULL;
         tc_next_item(&rest, ',', item, sizeof item);) {
        double member;
        TC_TRY(parse_number(row, item, &member, err));
        members |= 1U << (int)member;
    }
    *bits = members;
    return TIERCEL_OK;
}

static tc_status parse_choice(const tiercel_setting *row, const char *text, double *number, tc_error *err) {
    char choice[32];
    *number = 0;
    for (const char *rest = row->range; tc_next_item(&rest, '|', choice, sizeof choice); ++*number) {
        if (!strcasecmp(text, choice)) return TIERCEL_OK;
    }
    return tc_fail(err, TIERCEL_BAD_INPUT, "expected one of %s, found '%.80s'", row->range, text);
}

static tc_status parse_boolean(const char *text, double *number, tc_error *err) {
    bool value;
    if (!tc_parse_boolean(text, &value)) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "expected true or false, found '%.80s'", text);
    }
    *number = value;
    return TIERCEL_OK;
}

/* Without `classes`, this checks just the form and the range. */
static tc_status parse_classes(const tiercel_setting *row, const char *text, const char *const *classes, int count,
                               float *values, tc_error *err) {
    const bool by_name = strchr(text, '=');
    char item[256], name[256];
    int position = 0;
    for (const char *rest = text; tc_next_item(&rest, ',', item, sizeof item); position++) {
        const char *number_text = item;
        if (by_name) tc_next_item(&number_text, '=', name, sizeof name);
        if (!number_text) return tc_fail(err, TIERCEL_BAD_INPUT, "expected class=number, found '%.80s'", item);
        const int index = by_name ? tc_find_name(name, classes, count) : position;
        if (classes && index < 0) return tc_unknown_name(err, "class", name, classes, count);
        double number;
        TC_TRY(parse_number(row, number_text, &number, err));
        if (classes && index < count) values[index] = (float)number;
    }
    if (!classes || by_name || position == count) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_INPUT, "expected %d numbers, one for each of %s; found %d", count,
                   tc_join_names(classes, count).text, position);
}

tc_status tc_setting_read_classes(const tiercel_setting *row, const char *text, const char *const *classes, int count,
                                  float *values, tc_error *err) {
    TC_TRY_IN(parse_classes(row, text, classes, count, values, err), err, "%s", row->name);
    return TIERCEL_OK;
}

static tc_status parse(const tiercel_setting *row, const char *text, double *number, tc_error *err) {
    switch (row->type) {
    case TIERCEL_SETTING_CHOICE: return parse_choice(row, text, number, err);
    case TIERCEL_SETTING_BOOLEAN: return parse_boolean(text, number, err);
    case TIERCEL_SETTING_INTEGER:
    case TIERCEL_SETTING_NUMBER: return parse_number(row, text, number, err);
    case TIERCEL_SETTING_PER_CLASS: return parse_classes(row, text, NULL, 0, NULL, err);
    case TIERCEL_SETTING_SET: return parse_set(row, text, number, err);
    case TIERCEL_SETTING_TEXT: break;
    }
    return *text ? TIERCEL_OK : tc_fail(err, TIERCEL_BAD_INPUT, "the value is empty");
}

tc_status tc_setting_parse(const tiercel_setting *row, const char *text, tc_setting_value *value, tc_error *err) {
    TC_TRY_IN(parse(row, text, &value->number, err), err, "%s", row->name);
    value->text = text;
    return TIERCEL_OK;
}
