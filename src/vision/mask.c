#include "vision/mask.h"

#include <string.h>

#include "base/numbers.h"
#include "vision/image.h"

int64_t tc_mask_area(const tiercel_mask *mask) {
    int64_t area = 0;
    for (size_t i = 1; i < mask->run_count; i += 2) area += mask->runs[i];
    return area;
}

void tc_mask_bounds(const tiercel_mask *mask, int64_t bounds[4]) {
    const int64_t height = mask->height;
    int64_t left = mask->width, top = height, right = 0, bottom = 0, start = 0;
    for (size_t i = 0; i < mask->run_count; start += mask->runs[i++]) {
        if (i % 2 == 0 || !mask->runs[i]) continue;
        const int64_t last = start + mask->runs[i] - 1;
        const bool wraps = start / height != last / height; /* then it touches both the bottom and the top */
        left = tc_min(left, start / height);
        right = last / height + 1;
        top = wraps ? 0 : tc_min(top, start % height);
        bottom = wraps ? height : tc_max(bottom, last % height + 1);
    }
    bounds[0] = right ? left : 0;
    bounds[1] = right ? top : 0;
    bounds[2] = right - bounds[0];
    bounds[3] = bottom - bounds[1];
}

void tc_mask_paint(const tiercel_mask *mask, uint8_t value, uint8_t *pixels, size_t row_stride) {
    uint32_t start = 0;
    for (size_t i = 0; i < mask->run_count; start += mask->runs[i++]) {
        for (uint32_t at = start; i % 2 && at < start + mask->runs[i]; at++) {
            pixels[at % mask->height * row_stride + at / mask->height] = value;
        }
    }
}

tiercel_mask tc_mask_subtract(const tiercel_mask *mask, const tiercel_mask *other, tc_arena *arena) {
    uint32_t *runs = TC_NEW(arena, uint32_t, mask->run_count + other->run_count + 1);
    if (!runs) return (tiercel_mask){0};
    size_t last = 0, own = 0, theirs = 0;
    int64_t own_end = mask->runs[0], their_end = other->runs[0];
    for (int64_t at = 0; at < (int64_t)mask->width * mask->height;) {
        while (own_end == at) own_end += mask->runs[++own];
        while (their_end == at) their_end += other->runs[++theirs];
        const int64_t end = tc_min(own_end, their_end);
        last += last % 2 != (own % 2 && theirs % 2 == 0);
        runs[last] += end - at;
        at = end;
    }
    return (tiercel_mask){mask->width, mask->height, runs, last + 1};
}

/* Five bits a character, lowest first, in two's complement. A sixth bit says that more follow. */
enum { SIGN = 0x10, MORE = 0x20, MOST_BITS = 35 };

static char *put_number(char *text, int64_t number) {
    for (bool more = true; more;) {
        const int bits = (int)(number & 0x1F);
        number >>= 5;
        more = number != (bits & SIGN ? -1 : 0);
        *text++ = (char)('0' + bits + (more ? MORE : 0));
    }
    return text;
}

json_t *tc_mask_json(const tiercel_mask *mask) {
    enum { LONGEST_NUMBER = 7 };
    char *text = tc_alloc(mask->run_count + 1, LONGEST_NUMBER), *end = text;
    if (!text) return NULL;
    for (size_t i = 0; i < mask->run_count; i++) {
        end = put_number(end, (int64_t)mask->runs[i] - (i > 2 ? mask->runs[i - 2] : 0));
    }
    json_t *object = json_pack("{s:[i, i], s:s}", "size", (int)mask->height, (int)mask->width, "counts", text);
    tc_free(text);
    return object;
}

tc_status tc_mask_read(tc_field field, tc_arena *arena, tiercel_mask *mask, tc_error *err) {
    const tc_field size = tc_field_get(field, "size");
    const char *letter;
    TC_TRY(tc_field_text(tc_field_get(field, "counts"), &letter, err));
    uint32_t *runs = TC_NEW(arena, uint32_t, strlen(letter) + 1);
    if (!runs) return tc_out_of_memory(err);
    *mask = (tiercel_mask){.runs = runs};
    TC_TRY(tc_field_index(tc_field_at(size, 0), TC_MAX_IMAGE_SIDE + 1, &mask->height, err));
    TC_TRY(tc_field_index(tc_field_at(size, 1), TC_MAX_IMAGE_SIDE + 1, &mask->width, err));
    int64_t left = (int64_t)mask->width * mask->height;
    while (*letter && left >= 0) {
        int64_t run = 0;
        int bits = 0, digit = MORE;
        for (; digit & MORE && *letter && bits < MOST_BITS; bits += 5) {
            digit = *letter++ - '0';
            run |= (int64_t)(digit & 0x1F) << bits;
        }
        if (digit & SIGN) run -= (int64_t)1 << bits;
        if (mask->run_count > 2) run += runs[mask->run_count - 2];
        runs[mask->run_count++] = (uint32_t)run;
        left = run < 0 ? -1 : left - run;
    }
    return left ? tc_field_fail(field, err, "its runs do not add up to its size") : TIERCEL_OK;
}
