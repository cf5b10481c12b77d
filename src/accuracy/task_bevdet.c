#include <string.h>

#include "accuracy/task.h"
#include "base/numbers.h"

static const tc_gate gates[] = {TC_BOX_GATES};

static tc_status record(const tiercel_result *result, tc_entries *outputs, tc_arena *arena, tc_error *err) {
    float(*boxes)[TC_BOX_FIELDS] =
        tc_entries_add(outputs, arena, "boxes", TC_F32, TC_SHAPE(result->detection_count, TC_BOX_FIELDS));
    if (!boxes) return tc_out_of_memory(err);
    for (int i = 0; i < result->detection_count; i++) {
        const tiercel_detection *detection = &result->detections[i];
        boxes[i][TC_BOX_CLASS] = (float)detection->label_id;
        memcpy(&boxes[i][TC_BOX_X], detection->center, sizeof detection->center);
    }
    return TIERCEL_OK;
}

const tc_task tc_bevdet_task = {"bevdet", "detections", record, gates, TC_COUNT(gates)};
