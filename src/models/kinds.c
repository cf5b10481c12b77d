/* The models that Tiercel knows. */
#include "base/numbers.h"
#include "base/text.h"
#include "models/bevdet/bevdet.h"
#include "models/meteor/meteor.h"
#include "models/sam3/sam3.h"

static const tc_model_kind *const kinds[] = {&tc_bevdet, &tc_meteor, &tc_sam3};

const tc_model_kind *tc_model_kind_at(size_t index) { return index < TC_COUNT(kinds) ? kinds[index] : NULL; }

tc_status tc_model_kind_find(const char *name, const tc_model_kind **kind, tc_error *err) {
    const char *names[TC_COUNT(kinds)];
    for (int i = 0; i < TC_COUNT(kinds); i++) names[i] = kinds[i]->settings.owner;
    const int index = tc_find_name(name, names, TC_COUNT(kinds));
    if (index < 0) return tc_unknown_name(err, "model", name, names, TC_COUNT(kinds));
    *kind = kinds[index];
    return TIERCEL_OK;
}
