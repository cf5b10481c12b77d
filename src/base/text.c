#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <utf8proc.h>

#include "base/numbers.h"

static const char spaces[] = " \t\r\n";

bool tc_parse_number(const char *text, double *number) {
    char *end;
    *number = strtod(text, &end);
    return end != text && !end[strspn(end, spaces)] && !strpbrk(text, "xX");
}

bool tc_parse_boolean(const char *text, bool *value) {
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (int i = 0; i < TC_COUNT(words); i++) {
        if (strcasecmp(text, words[i]) != 0) continue;
        *value = i % 2;
        return true;
    }
    return false;
}

bool tc_next_item(const char **list, char separator, char *item, size_t size) {
    if (!*list) return false;
    const char *start = *list + strspn(*list, spaces), *end = strchrnul(start, separator);
    *list = *end ? end + 1 : NULL;
    while (end > start && strchr(spaces, end[-1])) end--;
    snprintf(item, size, "%.*s", (int)tc_min(end - start, (int64_t)size), start);
    return true;
}

int tc_find_name(const char *name, const char *const *names, int count) {
    for (int i = 0; i < count; i++) {
        if (!strcmp(name, names[i])) return i;
    }
    return -1;
}

enum { LONGEST_NAME = 64 };

static bool same_letter(char a, char b) { return tolower((unsigned char)a) == tolower((unsigned char)b); }

/* Letters added, dropped, changed or swapped with their neighbour. Case is free. */
static int count_slips(const char *a, const char *b) {
    const int rows = (int)strnlen(a, LONGEST_NAME), columns = (int)strnlen(b, LONGEST_NAME);
    uint8_t slips[LONGEST_NAME + 1][LONGEST_NAME + 1] = {{0}};
    for (int i = 0; i <= rows; i++) slips[i][0] = i;
    for (int j = 0; j <= columns; j++) slips[0][j] = j;
    for (int i = 1; i <= rows; i++) {
        for (int j = 1; j <= columns; j++) {
            int64_t least = tc_min(slips[i - 1][j], slips[i][j - 1]) + 1;
            least = tc_min(least, slips[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1])) {
                least = tc_min(least, slips[i - 2][j - 2] + 1);
            }
            slips[i][j] = least;
        }
    }
    return slips[rows][columns];
}

const char *tc_closest_name(const char *name, const char *const *names, int count) {
    const char *closest = NULL;
    int fewest = (int)tc_min((int64_t)strlen(name) / 3, 3) + 1;
    for (int i = 0; i < count; i++) {
        const int slips = count_slips(name, names[i]);
        if (slips >= fewest) continue;
        fewest = slips;
        closest = names[i];
    }
    return closest;
}

bool tc_list_has(const char *list, const char *name) {
    for (char item[64]; tc_next_item(&list, ',', item, sizeof item);) {
        if (!strcmp(item, name)) return true;
    }
    return false;
}

tc_name_list tc_join_names(const char *const *names, int count) {
    tc_name_list list = {""};
    for (int i = 0; i < count; i++) {
        const size_t length = strlen(list.text);
        snprintf(list.text + length, sizeof list.text - length, "%s%s", i ? ", " : "", names[i]);
    }
    return list;
}

void tc_error_unknown_name(tc_error *err, const char *what, const char *name, const char *const *names, int count) {
    const char *closest = tc_closest_name(name, names, count);
    if (closest) {
        tc_error_set(err, TIERCEL_BAD_INPUT, "unknown %s '%.200s'; did you mean '%s'?", what, name, closest);
    } else {
        tc_error_set(err, TIERCEL_BAD_INPUT, "unknown %s '%.200s'; known: %s", what, name,
                     count ? tc_join_names(names, count).text : "none");
    }
}

bool tc_is_utf8(const char *text) {
    utf8proc_int32_t code;
    for (utf8proc_ssize_t length; *text; text += length) {
        length = utf8proc_iterate((const utf8proc_uint8_t *)text, -1, &code);
        if (length < 0) return false;
    }
    return true;
}
