#include "drives/outputs/output.h"

#include <ctype.h>
#include <string.h>

tc_plain_name tc_plain_name_of(const char *name, const char *also) {
    tc_plain_name plain = {0};
    for (size_t i = 0; name[i] && i + 1 < sizeof plain.text; i++) {
        plain.text[i] = isalnum((unsigned char)name[i]) || strchr(also, name[i]) ? name[i] : '_';
    }
    return plain;
}
