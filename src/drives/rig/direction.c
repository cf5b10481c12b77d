#include "drives/rig/direction.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/numbers.h"

static const struct {
    const char *text;
    tc_direction_word meaning;
} vocabulary[] = {
    {"front", TC_FRONT}, {"forward", TC_FRONT}, {"back", TC_BACK},   {"rear", TC_BACK},     {"left", TC_LEFT},
    {"right", TC_RIGHT}, {"narrow", TC_NARROW}, {"tele", TC_NARROW}, {"zoomed", TC_NARROW},
};

/* A word is letters, up to a capital that follows a small one. */
static size_t word_length(const unsigned char *text) {
    size_t length = 0;
    while (isalpha(text[length]) && !(length && isupper(text[length]) && islower(text[length - 1]))) length++;
    return length;
}

unsigned tc_direction_of(const char *name) {
    unsigned words = 0;
    for (size_t length; *name; name += length ? length : 1) {
        length = word_length((const unsigned char *)name);
        for (int i = 0; i < TC_COUNT(vocabulary); i++) {
            const char *text = vocabulary[i].text;
            if (length == strlen(text) && !strncasecmp(name, text, length)) words |= vocabulary[i].meaning;
        }
    }
    return words;
}

bool tc_direction_yaw_deg(unsigned words, double *yaw) {
    const double side = 60 * (!!(words & TC_LEFT) - !!(words & TC_RIGHT));
    *yaw = words & TC_BACK ? 180 - side : side;
    return !(words & TC_FRONT) != !(words & TC_BACK);
}

double tc_degrees_apart(double a, double b) { return fabs(remainder(a - b, 360)); }
