/* Each kind of result is written just as it was read, and a damaged one is refused by its field. */
#include <openssl/evp.h>
#include <string.h>

#include "base/numbers.h"
#include "models/result_kinds.h"
#include "support/check.h"
#include "vision/image.h"

#define PATH "[[1.0,2.0],[3.0,4.0],[5.0,6.0],[7.0,8.0],[9.0,10.0],[11.0,12.0]]"
#define STILL "[[0.0,0.0],[0.0,0.0],[0.0,0.0],[0.0,0.0],[0.0,0.0],[0.0,0.0]]"
#define AGENT "'label':'VRU','label_id':1,'score':0.5,'center':[1.5,2.5],'size':[3.5,4.5],'yaw':0.25,'stationary':true"
#define DETECTION                                                                                                      \
    "'label':'bus','label_id':3,'autoware_label':'BUS','score':0.5,'center':[1.0,2.0,3.0],'size':[4.0,5.0,6.0],"       \
    "'yaw':0.25,'velocity':[7.0,8.0]"

static const struct {
    tc_result_kind kind;
    const char *text;
} samples[] = {
    {TC_RESULT_AGENTS, "{'detections':[{" AGENT ",'future':" PATH ",'future_mode':2},{" AGENT
                       ",'future':null,'future_mode':null}],'stationary_head_healthy':true}"},
    {TC_RESULT_PLAN,
     "{'trajectory':" PATH
     ",'columns':['x','y'],'plan':{'mode':1,'mode_probs':[0.25,0.5,0.125],'mode_logits':[1.0,2.0,3.0],'paths':[" STILL
     "," PATH "," STILL "],'steer':0.5,'accel':1.5,'brake_prob':0.75,'dt':0.5}}"},
    {TC_RESULT_BOXES_2D,
     "{'detections_2d':{'B':[],'A':[{'label':'car','label_id':2,'score':0.5,'box_xyxy':[1.0,2.0,3.0,4.0]}]}}"},
    {TC_RESULT_OBSTACLES, "{'unknown_obstacles':[[1.5,2.5],[3.5,4.5]]}"},
    {TC_RESULT_TRAFFIC_LIGHT, "{'traffic_light':{'state':'red','state_id':3,'probs':[0.0,0.125,0.25,0.5]}}"},
    {TC_RESULT_DETECTIONS, "{'detections':[]}"},
    {TC_RESULT_DETECTIONS, "{'detections':[{" DETECTION ",'twist':{'linear_x':1.0,'linear_y':2.0,'angular_z':3.0}}]}"},
    {TC_RESULT_DETECTIONS, "{'detections':[{" DETECTION ",'twist':{'linear_x':1.0,'angular_z':3.0}}]}"},
    {TC_RESULT_ANSWERS, "{'results':[{'prompt':'cone','presence':0.5,'instances':[{'score':0.25,'box_xyxy':[1.0,2.0,3."
                        "0,4.0],'mask':{'size':[2,3],'counts':'123'}},{'score':0.75,'box_xyxy':[5.0,6.0,7.0,8.0]}]}]}"},
};

static json_t *parse(const char *text) {
    char quoted[1024];
    snprintf(quoted, sizeof quoted, "%s", text);
    for (char *quote = quoted; (quote = strchr(quote, '\''));) *quote = '"';
    json_t *object = json_loads(quoted, 0, NULL);
    check(object, "not JSON: %s", quoted);
    return object;
}

/* Takes `object`. The caller frees `*result`. */
static tc_status read_as(unsigned kinds, json_t *object, tiercel_result **result) {
    const tc_model_info model = {.results = kinds, .box_image_size = {64, 32}, .lane_extent = {30, 6, 40, 12}};
    check_ok(tc_result_create(result, &test_error));
    const tc_status status =
        tc_result_kinds_read(object, &(tc_result_origin){&model, EVP_DecodeBlock}, *result, &test_error);
    json_decref(object);
    return status;
}

/* Takes `wanted`. Comparing text checks the members' order too. */
static void check_written(const tiercel_result *result, json_t *wanted) {
    char *got_text, *wanted_text;
    check_ok(tc_json_write(tc_result_kinds_write(result), &got_text, &test_error));
    check_ok(tc_json_write(wanted, &wanted_text, &test_error));
    assert_string_equal(got_text, wanted_text);
    tc_free(got_text);
    tc_free(wanted_text);
}

static void each_kind_comes_back_whole_and_only_for_a_model_that_gives_it(void **state) {
    (void)state;
    for (int i = 0; i < TC_COUNT(samples); i++) {
        tiercel_result *result;
        check_ok(read_as(1U << samples[i].kind, parse(samples[i].text), &result));
        check_written(result, parse(samples[i].text));
        if (samples[i].kind == TC_RESULT_BOXES_2D)
            assert_int_equal(tiercel_result_box_2d(result, 0)->image_size[1], 32);
        tc_result_free(result);

        check_ok(read_as(TC_GIVES(LANE_MAP), parse(samples[i].text), &result));
        check_written(result, json_object());
        tc_result_free(result);
    }
}

static void a_lane_map_lies_where_its_model_says(void **state) {
    (void)state;
    const uint8_t cells[] = {0, 1, 1, 0, 0, 1};
    size_t size;
    uint8_t *png = tc_png_encode_grey(cells, 3, 2, &size);
    json_t *object = json_pack("{s:o, s:[s, s]}", "lane", tc_json_base64(png, size), "lane_classes", "bg", "road");
    tc_free(png);
    tiercel_result *result;
    check_ok(read_as(TC_GIVES(LANE_MAP), json_incref(object), &result));
    check_written(result, object);
    const tiercel_lane_map *map = tiercel_result_lane_map(result);
    assert_memory_equal(map->classes, cells, sizeof cells);
    assert_true(map->front == 30 && map->left == 6 && map->cell_size[0] == 20 && map->cell_size[1] == 4);
    tc_result_free(result);
}

static void damage_is_refused_by_its_field(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"{'detections':{}}", "detections: expected a list"},
        {"{'detections':[{" DETECTION "}]}", "detections[0].twist.linear_x"},
        {"{'plan':{'mode':3}}", "plan.mode: expected 0 to 2"},
        {"{'traffic_light':{'state':'red','state_id':0,'probs':[1,2,3]}}", "traffic_light.probs[3]"},
        {"{'traffic_light':{'state':'red','state_id':0,'probs':[1,2,3,4,5]}}", "probs: expected 4 items, found 5"},
        {"{'detections_2d':{'A':7}}", "detections_2d.A: expected a list"},
        {"{'unknown_obstacles':[[1]]}", "unknown_obstacles[0]"},
        {"{'lane':'AAAA'}", "lane: expected a PNG in base64"},
        {"{'results':[{'prompt':'','presence':1,'instances':[{'score':1,'box_xyxy':[1,2,3,4],'mask':{'size':[2,3],'"
         "counts':'124'}}]}]}",
         "results[0].instances[0].mask: its runs do not add up"},
    };
    for (int i = 0; i < TC_COUNT(cases); i++) {
        tiercel_result *result;
        check_fails(read_as(~TC_GIVES(AGENTS), parse(cases[i][0]), &result), TIERCEL_BAD_INPUT, cases[i][1]);
        tc_result_free(result);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_comes_back_whole_and_only_for_a_model_that_gives_it),
        cmocka_unit_test(a_lane_map_lies_where_its_model_says),
        cmocka_unit_test(damage_is_refused_by_its_field),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
