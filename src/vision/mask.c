#include "vision/mask.h"

#include "base/memory.h"
#include "base/numbers.h"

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

/* Five bits a character, lowest first, in two's complement. A sixth bit says that more follow. */
static char *put_number(char *text, int64_t number) {
    enum { SIGN = 0x10, MORE = 0x20 };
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
