#include "accuracy/growth.h"

#include <math.h>
#include <string.h>

#include "accuracy/measures.h"

/* What one rounding may cost. For fp32 it is rather what a deep network makes of sums in another order. */
static const double rounding_error[TC_PRECISIONS] = {
    [TC_FP32] = 0x1p-20, [TC_BF16X3] = 0x1p-16, [TC_TF32] = 0x1p-11, [TC_FP16] = 0x1p-11, [TC_BFLOAT16] = 0x1p-8};

/* With nothing amiss, a region may multiply the error that it is given by the first. The second is for a region that is
 * given none, whose error is all its layers' roundings. */
static const double usual_gain = 16, most_roundings = 64;

/* `probe` stays NULL if the two have none in common. */
static tc_region_error error_of(const char *region, const tc_entries *reference, const tc_entries *got) {
    tc_region_error worst = {region};
    const size_t length = strlen(region);
    for (const tc_entry *probe = got->at; probe && probe < got->at + got->count; probe++) {
        if (strncmp(probe->name, region, length) != 0 || probe->name[length] != ':') continue;
        const tc_tensor *wanted = tc_entries_find(reference, probe->name);
        if (!wanted || !tc_shape_equal(&wanted->shape, &probe->tensor.shape)) continue;
        const double error = tc_mean_error(wanted, &probe->tensor);
        if (!worst.probe || error > worst.error)
            worst = (tc_region_error){region, .error = error, .probe = probe->name + length + strlen(": ")};
    }
    return worst;
}

/* A run that overflowed may have stopped at another prompt than its reference, so no finite error means much. */
static int first_overflow(const tc_growth *growth) {
    for (int i = 0; i < growth->count; i++) {
        if (isinf(growth->regions[i].error)) return i;
    }
    return -1;
}

static int first_jump(const tc_growth *growth) {
    double before = 0;
    for (int i = 0; i < growth->count; i++) {
        const tc_region_error *own = &growth->regions[i];
        const double gain = before > 0 ? usual_gain : most_roundings;
        if (own->error > gain * fmax(before, rounding_error[own->precision])) return i;
        before = fmax(before, own->error);
    }
    return -1;
}

/* The first of the coarsest regions that add to the error. */
static int first_rise(const tc_growth *growth) {
    int first = -1;
    double before = 0, coarsest = 0;
    for (int i = 0; i < growth->count; i++) {
        const tc_region_error *own = &growth->regions[i];
        if (own->error > before && rounding_error[own->precision] > coarsest) {
            first = i;
            coarsest = rounding_error[own->precision];
        }
        before = fmax(before, own->error);
    }
    return first;
}

tc_growth tc_growth_of(const tc_recording *reference, const tc_recording *got, int frame) {
    tc_growth growth = {0};
    const json_t *regions = json_object_get(got->about, "regions");
    for (size_t i = 0; i < json_array_size(regions); i++) {
        const char *region = json_string_value(json_array_get(regions, i));
        tc_region_error own = error_of(region, &reference->frames[frame].probes, &got->frames[frame].probes);
        own.precision = tc_policy_at(&got->policy, region);
        if (own.probe) growth.regions[growth.count++] = own;
    }
    growth.first = got->fault ? first_overflow(&growth) : -1;
    if (growth.first < 0) growth.first = first_jump(&growth);
    if (growth.first < 0) growth.first = first_rise(&growth);
    return growth;
}
