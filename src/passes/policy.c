#include "passes/policy.h"

#include <string.h>

#include "base/numbers.h"
#include "base/text.h"

static const char *const names[] = {
    [TC_FP32] = "fp32", [TC_TF32] = "tf32", [TC_FP16] = "fp16", [TC_BFLOAT16] = "bf16", [TC_BF16X3] = "bf16x3"};

const char *tc_precision_name(tc_precision precision) { return names[precision]; }

tc_status tc_precision_find(const char *name, tc_precision *precision, tc_error *err) {
    const int found = tc_find_name(name, names, TC_COUNT(names));
    if (found < 0) return tc_unknown_name(err, "precision", name, names, TC_COUNT(names));
    *precision = (tc_precision)found;
    return TIERCEL_OK;
}

tc_status tc_policy_add_exception(tc_policy *policy, const char *region, tc_precision precision, tc_error *err) {
    for (int i = 0; i < policy->exception_count; i++) {
        if (!strcmp(policy->exceptions[i].region, region))
            return tc_fail(err, TIERCEL_BAD_INPUT, "region '%s' is given twice", region);
    }
    if (policy->exception_count == TC_MAX_REGIONS || strlen(region) > TC_MAX_REGION_NAME) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "there is no region '%s'", region);
    }
    policy->exceptions[policy->exception_count].precision = precision;
    memcpy(policy->exceptions[policy->exception_count++].region, region, strlen(region) + 1);
    return TIERCEL_OK;
}

tc_status tc_policy_parse(const char *text, tc_precision usual, tc_policy *policy, tc_error *err) {
    *policy = (tc_policy){.whole = usual};
    bool has_whole = false;
    for (char item[128]; text && tc_next_item(&text, ',', item, sizeof item);) {
        char *equals = strchr(item, '=');
        const char *name = equals ? equals + 1 : item;
        tc_precision precision = usual;
        if (strcmp(name, "default") != 0) TC_TRY(tc_precision_find(name, &precision, err));
        if (equals) {
            *equals = '\0';
            TC_TRY(tc_policy_add_exception(policy, item, precision, err));
            continue;
        }
        if (has_whole) return tc_fail(err, TIERCEL_BAD_INPUT, "two precisions are given for the whole graph");
        has_whole = true;
        policy->whole = precision;
    }
    return TIERCEL_OK;
}

const char *tc_policy_text(const tc_policy *policy, tc_arena *arena) {
    const char *text = names[policy->whole];
    for (int i = 0; text && i < policy->exception_count; i++) {
        text = tc_arena_format(arena, "%s,%s=%s", text, policy->exceptions[i].region,
                               names[policy->exceptions[i].precision]);
    }
    return text;
}

tc_precision tc_policy_at(const tc_policy *policy, const char *region) {
    for (int i = 0; i < policy->exception_count; i++) {
        if (!strcmp(policy->exceptions[i].region, region)) return policy->exceptions[i].precision;
    }
    return policy->whole;
}

unsigned tc_policy_precisions(const tc_policy *policy) {
    unsigned used = 1U << policy->whole;
    for (int i = 0; i < policy->exception_count; i++) used |= 1U << policy->exceptions[i].precision;
    return used;
}
