/* What is found in one image, as vision_msgs has it. */
#include <stdlib.h>
#include <strings.h>

#include "base/numbers.h"
#include "live/messages/messages.h"
#include "vision/mask.h"

enum { COVARIANCE = 36 };

static void put_hypothesis(tc_byte_buffer *m, const char *label, double score) {
    tc_put_text(m, label);
    TC_PUT_F64(m, score);
}

static void put_detection(tc_byte_buffer *m, const tc_ros_header *header, const tiercel_camera *camera,
                          const tiercel_box_2d *box) {
    const double across = (double)camera->width / box->image_size[0],
                 down = (double)camera->height / box->image_size[1];
    const double left = box->box_xyxy[0] * across, right = box->box_xyxy[2] * across;
    const double top = box->box_xyxy[1] * down, bottom = box->box_xyxy[3] * down;
    tc_put_header(m, header->time_ns, header->frame_id.text);
    tc_put_u32(m, 1);
    put_hypothesis(m, box->label, box->score);
    tc_put_pose(m, tc_placement_of(&tc_pose_identity));
    tc_put_zeros(m, COVARIANCE);
    TC_PUT_F64(m, (left + right) / 2, (top + bottom) / 2, 0, right - left, bottom - top);
    tc_put_text(m, ""); /* id: tracks are only in ~/result */
}

void tc_message_boxes(tc_byte_buffer *m, const tc_ros_header *header, const tiercel_camera *camera,
                      const tc_image_boxes *boxes) {
    int count = 0;
    for (int i = 0; i < boxes->count; i++) count += !strcasecmp(boxes->items[i].camera, camera->name);
    tc_put_start(m);
    tc_put_header(m, header->time_ns, header->frame_id.text);
    tc_put_u32(m, count);
    for (int i = 0; i < boxes->count; i++) {
        if (!strcasecmp(boxes->items[i].camera, camera->name)) put_detection(m, header, camera, &boxes->items[i]);
    }
}

void tc_message_light(tc_byte_buffer *m, const tc_ros_header *header, const tiercel_traffic_light *light) {
    static const char *const states[] = {"none", "green", "yellow", "red"}; /* as tiercel.h numbers them */
    tc_put_start(m);
    tc_put_header(m, header->time_ns, header->frame_id.text);
    tc_put_u32(m, TC_COUNT(states));
    put_hypothesis(m, light->state, light->probs[light->state_id]);
    for (int i = 0; i < TC_COUNT(states); i++) {
        if (i != light->state_id) put_hypothesis(m, states[i], light->probs[i]);
    }
}

/* ---- Masks */

typedef struct {
    const tiercel_mask *mask;
    int64_t area;
    uint16_t number;
} patch;

static int largest_first(const void *left, const void *right) {
    const patch *a = left, *b = right;
    return a->area != b->area ? (a->area < b->area) - (a->area > b->area) : a->number - b->number;
}

static void paint(const patch *p, uint8_t *pixels) {
    const size_t width = p->mask->width, height = p->mask->height;
    for (size_t run = 0, at = 0; run < p->mask->run_count; at += p->mask->runs[run++]) {
        for (size_t i = at; run % 2 && i < at + p->mask->runs[run]; i++) {
            memcpy(pixels + sizeof p->number * (i % height * width + i / height), &p->number, sizeof p->number);
        }
    }
}

tc_status tc_message_masks(tc_byte_buffer *m, const tc_ros_header *header, const tiercel_camera *camera,
                           const tiercel_result *result, tc_arena *arena, tc_error *err) {
    patch *patches = NULL;
    int count = 0, capacity = 0;
    for (size_t answer = 0; tiercel_result_answer(result, answer); answer++) {
        const tiercel_instance *found;
        for (size_t i = 0; (found = tiercel_result_instance(result, answer, i)); i++, count++) {
            if (!found->mask.runs) return TIERCEL_OK;
            if (count == UINT16_MAX) return tc_fail(err, TIERCEL_BAD_INPUT, "there are over %d masks", count);
            if (!(patches = tc_arena_grow(arena, patches, count, &capacity, sizeof *patches)))
                return tc_out_of_memory(err);
            patches[count] = (patch){&found->mask, tc_mask_area(&found->mask), (uint16_t)(count + 1)};
        }
    }
    if (count) qsort(patches, count, sizeof *patches, largest_first);
    const size_t step = sizeof patches->number * camera->width, size = step * camera->height;
    tc_put_start(m);
    tc_put_header(m, header->time_ns, header->frame_id.text);
    tc_put_u32(m, camera->height);
    tc_put_u32(m, camera->width);
    tc_put_text(m, "16UC1");
    tc_put_u8(m, false); /* is_bigendian */
    tc_put_u32(m, step);
    tc_put_u32(m, size);
    uint8_t *pixels = tc_buffer_extend(m, size);
    if (!pixels) return tc_out_of_memory(err);
    memset(pixels, 0, size);
    for (int i = 0; i < count; i++) paint(&patches[i], pixels);
    return TIERCEL_OK;
}
