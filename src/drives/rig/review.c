/* Whether a model can run on the cameras that it was given. */
#include <stdarg.h>
#include <stdio.h>

#include "drives/rig/direction.h"
#include "drives/rig/mapping.h"
#include "vision/mistakes.h"

static const double doubtful_miss_deg = 50;

typedef struct {
    const tc_drive_options *options;
    const tc_log *log;
    json_t *problems;
    bool out_of_memory;
} review;

static void TC_PRINTF(2) object(review *r, const char *format, ...) {
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    r->out_of_memory |= r->problems && json_array_append_new(r->problems, tc_json_text(text));
}

static void report(review *r, const tc_source *source, tc_suspicion suspicion, bool in_use) {
    if (suspicion.severity == TC_MISTAKEN && !r->options->trust_calibration) {
        object(r, "%s: %s (if it is right, give --trust-calibration)", source->name, suspicion.text);
    } else if (suspicion.severity != TC_SOUND && in_use) {
        tc_log_write(r->log, TIERCEL_LOG_WARNING, "%s: %s", source->name, suspicion.text);
    }
}

static void review_source(review *r, const tc_source *source, bool in_use) {
    if (source->unreadable) object(r, "%s: %s", source->name, source->unreadable);
    if (source->unreadable || !r->options->camera_count) return;
    const tc_calibration calibration = tc_source_calibration(source);
    if (calibration.has_pose) {
        report(r, source, tc_check_mounting(&calibration.pose), in_use);
    } else {
        object(r, "%s has no pose on the vehicle%s%s; --calibration can give it", source->name,
               source->unplaced ? ": " : "", source->unplaced ? source->unplaced : "");
    }
    if (!calibration.has_intrinsics) {
        object(r, "%s has no intrinsics; --calibration can give them", source->name);
    } else if (source->width) {
        report(r, source, tc_check_intrinsics(&calibration, source->width, source->height), in_use);
    }
    if (source->distorted && in_use) {
        tc_log_write(r->log, TIERCEL_LOG_WARNING,
                     "%s: its lens distorts, and nothing is undistorted here; rectified images give better results",
                     source->name);
    }
}

static void compare_with_name(const review *r, const tc_slot *slot) {
    const tc_calibration calibration = tc_source_calibration(slot->source);
    double expected;
    if (!calibration.has_pose || !tc_is_upright(&calibration.pose) ||
        !tc_direction_yaw_deg(tc_direction_of(slot->name), &expected)) {
        return;
    }
    const double yaw = tc_source_yaw_deg(slot->source), miss = tc_degrees_apart(yaw, expected);
    if (miss <= doubtful_miss_deg) return;
    tc_log_write(r->log, TIERCEL_LOG_WARNING,
                 "%s looks %.0f degrees away from where %s should; are cameras swapped, or angles in degrees?",
                 slot->source->name, miss, slot->name);
}

tc_status tc_mapping_review(const tc_mapping *mapping, const tc_source *sources, int count,
                            const tc_drive_options *options, const tc_log *log, json_t *problems, tc_error *err) {
    review r = {options, log, problems};
    const char *missing[TC_MAX_CAMERAS];
    int missing_count = 0;
    for (const tc_slot *slot = mapping->slots; slot < mapping->slots + mapping->count; slot++) {
        if (slot->source && options->camera_count) compare_with_name(&r, slot);
        if (!slot->source && slot->required) missing[missing_count++] = slot->name;
    }
    /* What is wrong with a spare camera may be why one is missing, so it comes first. */
    for (const tc_source *source = sources; source < sources + count; source++) {
        const bool in_use = tc_mapping_uses(mapping, source);
        if (in_use || missing_count || !mapping->count) review_source(&r, source, in_use);
    }
    if (missing_count) {
        object(&r, "no camera was found for %s; --cameras NAME=SOURCE chooses among %s",
               tc_join_names(missing, missing_count).text, tc_source_names(sources, count).text);
    }
    return r.out_of_memory ? tc_out_of_memory(err) : TIERCEL_OK;
}
