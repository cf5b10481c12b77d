/* What the profiling calls leave behind when they fail. */
#include <string.h>

#include "support/check.h"

static void a_failed_profile_leaves_the_model_as_it_was(void **state) {
    (void)state;
    tiercel_options *options;
    tiercel_model *model;
    tiercel_frame *empty, *frame;
    check_ok(tiercel_options_create(&options, &test_error));
    check_ok(tiercel_options_set(options, "weights", TIERCEL_SOURCE_DIR "/demo/model", &test_error));
    check_ok(tiercel_model_open("bevdet", options, &model, &test_error));
    check_ok(tiercel_frame_create(&empty, &test_error));
    check_ok(tiercel_frame_load(TIERCEL_SOURCE_DIR "/demo/drive/000.json", &frame, &test_error));

    tiercel_result *result = (tiercel_result *)options;
    char *text = (char *)options;
    check_fails(tiercel_model_profile(model, empty, &result, &text, &test_error), TIERCEL_BAD_INPUT, "images");
    assert_true(!result && !text);
    check_fails(tiercel_model_profile(model, NULL, NULL, &text, &test_error), TIERCEL_BAD_INPUT, "'frame' is NULL");
    check_fails(tiercel_model_profile(model, frame, NULL, NULL, &test_error), TIERCEL_BAD_INPUT, "'out' is NULL");
    assert_int_equal(tiercel_graph_profile(NULL, NULL, 0, NULL, &text, NULL), TIERCEL_BAD_INPUT);

    check_ok(tiercel_model_run(model, frame, &result, &test_error));
    check_ok(tiercel_result_json(result, &text, &test_error));
    assert_non_null(strstr(text, "\"frame\": 0"));
    tiercel_text_free(text);
    tiercel_result_free(result);
    tiercel_frame_free(frame);
    tiercel_frame_free(empty);
    tiercel_model_close(model);
    tiercel_options_free(options);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_failed_profile_leaves_the_model_as_it_was)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
