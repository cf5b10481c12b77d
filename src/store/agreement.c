#include "store/agreement.h"

#include <math.h>

#include "base/numbers.h"
#include "base/text.h"

static bool members_agree(json_t *stored, json_t *fresh) {
    /* The first are no findings. In the rest, a last bit can flip a pixel, or the direction of a standing object. */
    static const char *const passed_over[] = {"replay", "timing_ms", "meta", "counts", "lane", "twist"};
    const char *key;
    json_t *value;
    json_object_foreach(stored, key, value) {
        if (tc_find_name(key, passed_over, TC_COUNT(passed_over)) < 0 &&
            !tc_results_agree(value, json_object_get(fresh, key)))
            return false;
    }
    return true;
}

bool tc_results_agree(json_t *stored, json_t *fresh) {
    static const double tolerance = 1e-3;
    if (json_is_number(stored) && json_is_number(fresh)) {
        const double then = json_number_value(stored);
        return fabs(then - json_number_value(fresh)) <= tolerance * fmax(1, fabs(then));
    }
    if (json_is_object(stored)) return members_agree(stored, fresh);
    if (!json_is_array(stored)) return json_equal(stored, fresh);
    bool agree = json_array_size(stored) == json_array_size(fresh);
    for (size_t i = 0; agree && i < json_array_size(stored); i++)
        agree = tc_results_agree(json_array_get(stored, i), json_array_get(fresh, i));
    return agree;
}
