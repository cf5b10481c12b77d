/* A frame's prompts and a result's instances, through the public calls. */
#include "support/check.h"

#include <math.h>

#include "models/sam3/decode.h"

static void a_frame_copies_its_prompts_and_keeps_them_through_a_refusal(void **state) {
    (void)state;
    tiercel_frame *frame;
    check_ok(tiercel_frame_create(&frame, &test_error));
    char text[] = "cone";
    float boxes[] = {1, 2, 3, 4, 5, 6, 7, 8};
    check_ok(tiercel_frame_add_prompt(frame, text, boxes, (int32_t[]){0, 1}, 2, &test_error));
    for (int i = 0; i < 40; i++) check_ok(tiercel_frame_add_prompt(frame, NULL, boxes, NULL, 1, &test_error));
    check_fails(tiercel_frame_add_prompt(frame, text, boxes, (int32_t[]){1, 2}, 2, &test_error), TIERCEL_BAD_INPUT,
                "prompts[41].boxes[1]: its label is 2");
    check_fails(tiercel_frame_add_prompt(frame, text, NULL, NULL, 1, &test_error), TIERCEL_BAD_INPUT, "boxes_xyxy");
    text[0] = 'b', boxes[7] = NAN;
    check_fails(tiercel_frame_add_prompt(frame, text, boxes, NULL, 2, &test_error), TIERCEL_BAD_INPUT, "boxes[1]");

    const tiercel_prompt *first = tiercel_frame_prompt(frame, 0), *last = tiercel_frame_prompt(frame, 40);
    assert_string_equal(first->text, "cone");
    assert_true(first->box_count == 2 && first->boxes_xyxy[7] == 8 && !first->box_labels[0] && first->box_labels[1]);
    assert_true(!*last->text && last->box_count == 1 && last->box_labels[0] == 1);
    assert_null(tiercel_frame_prompt(frame, 41));
    tiercel_frame_clear_prompts(frame);
    assert_null(tiercel_frame_prompt(frame, 0));
    check_ok(tiercel_frame_add_prompt(frame, text, NULL, NULL, 0, &test_error));
    assert_string_equal(tiercel_frame_prompt(frame, 0)->text, "bone");
    tiercel_frame_free(frame);
}

static void instances_score_above_the_threshold_and_are_in_the_images_pixels(void **state) {
    (void)state;
    tc_sam3_decoding d = {false, 0.25F, .width = 4, .height = 2, .queries = 3, .mask_size = 2};
    check_ok(tc_pool_create(2, &d.pool, &test_error));
    check_ok(tc_result_create(&d.result, &test_error));
    const float logits[] = {1, 0, 40}, boxes[] = {-0.25F, 0, 0.5F, 1.5F, 0, 0, 0, 0, 0, 0, 1, 1};
    const float masks[] = {1, -1, 1, -1, -1, -1, 1, 1};
    tc_answer *answer;
    check_ok(tc_sam3_decode_instances(&d, "absent", -9, logits, boxes, &answer, &test_error));
    check_ok(tc_sam3_decode_instances(&d, "car", 0, logits, boxes, &answer, &test_error));
    check_ok(tc_sam3_decode_masks(&d, masks, answer->instances, answer->instance_count, &test_error));

    assert_null(tiercel_result_instance(d.result, 0, 0));
    assert_true(tiercel_result_answer(d.result, 1)->presence == 0.5F);
    const tiercel_instance *left = tiercel_result_instance(d.result, 1, 0),
                           *low = tiercel_result_instance(d.result, 1, 1);
    assert_memory_equal(left->box_xyxy, ((float[]){-1, 0, 2, 3}), sizeof left->box_xyxy);
    assert_true(left->query == 0 && low->query == 2 && low->score == 0.5F);
    assert_true(left->mask.run_count == 3 && low->mask.run_count == 8);
    assert_memory_equal(left->mask.runs, ((uint32_t[]){0, 4, 4}), sizeof(uint32_t[3]));
    assert_null(tiercel_result_instance(d.result, 1, 2));
    assert_null(tiercel_result_instance(d.result, 2, 0));
    assert_null(tiercel_result_answer(d.result, 2));
    tiercel_result_free(d.result);
    tc_pool_free(d.pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_frame_copies_its_prompts_and_keeps_them_through_a_refusal),
        cmocka_unit_test(instances_score_above_the_threshold_and_are_in_the_images_pixels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
