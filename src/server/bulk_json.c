/* Long plain strings are cut out of the text, the rest is parsed, and they are put back into the tree. The tree keeps
 * the order of the text, so the number of strings before each tells where it belongs. */
#include "server/bulk_json.h"

#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"

enum { LONG_STRING = 1024, MOST_CUTS = 64, MOST_VALUES = 1 << 20 };

typedef struct {
    const char *start;
    size_t size, strings_before;
} cut;

typedef struct {
    cut at[MOST_CUTS];
    int count, restored;
    size_t strings_seen;
} cuts;

/* Whether it stands for itself in JSON. The inner loop has a fixed length, so that the compiler vectorises it. */
static bool is_plain(const char *text, size_t size) {
    enum { BLOCK = 256 };
    uint8_t odd = 0;
    for (size_t done = 0; done < size && !odd; done += BLOCK) {
        const int8_t *block = (const int8_t *)text + (done + BLOCK <= size ? done : size - BLOCK);
        for (int i = 0; i < BLOCK; i++) odd |= (block[i] < ' ') | (block[i] == '\\');
    }
    return !odd;
}

static bool is_key(const char *after, const char *end) {
    while (after < end && (uint8_t)*after <= ' ') after++;
    return after < end && *after == ':';
}

static void find_cuts(const char *at, const char *end, cuts *found) {
    for (size_t strings = 0; found->count < MOST_CUTS && (at = memchr(at, '"', end - at)); strings++) {
        const char *start = at + 1, *quote = tc_json_closing_quote(start, end);
        if (!quote) return;
        const size_t size = quote - start;
        at = quote + 1;
        if (size >= LONG_STRING && is_plain(start, size) && !is_key(at, end)) {
            found->at[found->count++] = (cut){start, size, strings};
        }
    }
}

static json_t *parse_the_rest(const char *at, const char *end, const cuts *found) {
    size_t size = end - at;
    for (int i = 0; i < found->count; i++) size -= found->at[i].size;
    char *rest = malloc(size), *next = rest;
    if (!rest) return NULL;
    for (const cut *c = found->at; c != TC_END(found->at, found->count); at = c->start + c->size, c++) {
        next = mempcpy(next, at, c->start - at);
    }
    memcpy(next, at, end - at);
    json_t *tree = json_loadb(rest, size, JSON_REJECT_DUPLICATES, NULL);
    free(rest);
    return tree;
}

static bool restore(json_t *tree, cuts *found) {
    if (json_is_string(tree) && found->restored < found->count) {
        const cut *next = &found->at[found->restored];
        if (found->strings_seen++ != next->strings_before) return true;
        found->restored++;
        return json_string_setn_nocheck(tree, next->start, next->size) == 0;
    }
    for (size_t i = 0; i < json_array_size(tree); i++) {
        if (!restore(json_array_get(tree, i), found)) return false;
    }
    const char *key;
    json_t *value;
    json_object_foreach(tree, key, value) {
        found->strings_seen++;
        if (!restore(value, found)) return false;
    }
    return true;
}

/* A value takes up to a hundred times its text in memory. Base64 holds none of these marks. */
static bool has_too_many_values(tc_file text) {
    size_t marks = 0;
    for (const char *mark = ",[{"; *mark && text.size > MOST_VALUES; mark++) {
        const uint8_t *at = text.bytes, *end = at + text.size;
        for (; marks <= MOST_VALUES && (at = memchr(at, *mark, end - at)); at++) marks++;
    }
    return marks > MOST_VALUES;
}

tc_status tc_bulk_json_parse(tc_file text, json_t **out, tc_error *err) {
    *out = NULL;
    if (has_too_many_values(text)) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "the JSON has over %d values; send images as files or in binary",
                       MOST_VALUES);
    }
    const char *start = (const char *)text.bytes, *end = start + text.size;
    cuts found = {0};
    find_cuts(start, end, &found);
    if (found.count) *out = parse_the_rest(start, end, &found);
    if (*out && restore(*out, &found)) return TIERCEL_OK;
    json_decref(*out);
    return tc_json_parse(text.bytes, text.size, out, err); /* It knows more forms, and names a fault's true place. */
}
