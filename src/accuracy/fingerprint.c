#include "accuracy/fingerprint.h"

#include <math.h>
#include <string.h>
#include <zlib.h>

#include "base/numbers.h"
#include "graph/tensor.h"
#include "models/frame.h"

static uint32_t add_bytes(uint32_t sum, const void *bytes, size_t size) {
    return size ? (uint32_t)crc32_z(sum, bytes, size) : sum;
}

static uint32_t add_text(uint32_t sum, const char *text) { return add_bytes(sum, text, strlen(text) + 1); }

/* Numbers count only coarsely, since a pose's last bits depend on how it was written. */
static uint32_t add_numbers(uint32_t sum, const double *numbers, int count) {
    for (int i = 0; i < count; i++) sum = add_bytes(sum, &(int64_t){llround(numbers[i] * 1024)}, sizeof(int64_t));
    return sum;
}

static uint32_t of_camera(const tiercel_camera *camera) {
    uint32_t sum = add_text(0, camera->name);
    for (int row = 0; row < camera->height; row++)
        sum = add_bytes(sum, camera->pixels + row * camera->row_stride, 3 * (size_t)camera->width);
    if (!camera->calibrated) return sum;
    if (camera->lens.model) {
        sum = add_numbers(add_text(sum, tc_lens_name(&camera->lens)), camera->lens.coefficients,
                          TIERCEL_LENS_COEFFICIENTS);
    }
    sum = add_numbers(sum, camera->intrinsics, TC_COUNT(camera->intrinsics));
    return add_numbers(sum, camera->T_ref_from_camera, TC_COUNT(camera->T_ref_from_camera));
}

static uint32_t add_prompt(uint32_t sum, const tiercel_prompt *prompt) {
    sum = add_text(sum, prompt->text);
    sum = add_bytes(sum, prompt->boxes_xyxy, prompt->box_count * sizeof(float[4]));
    return add_bytes(sum, prompt->box_labels, prompt->box_count * sizeof *prompt->box_labels);
}

uint32_t tc_frame_fingerprint(const tiercel_frame *frame) {
    uint32_t sum = 0;
    for (int i = 0; i < frame->camera_count; i++)
        sum += frame->cameras[i].view.pixels ? of_camera(&frame->cameras[i].view) : 0;
    for (int i = 0; i < frame->prompt_count; i++) sum = add_prompt(sum, &frame->prompts[i]);
    return add_numbers(sum, &(double){frame->ego_speed}, frame->has_ego_speed);
}

uint32_t tc_inputs_fingerprint(const tiercel_tensor *inputs, size_t count) {
    uint32_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        const tc_tensor tensor = tc_tensor_view(&inputs[i]);
        sum += add_bytes(add_text(0, inputs[i].name), tensor.data, tc_tensor_bytes(&tensor));
    }
    return sum;
}
