/* Masks from logits, against PyTorch's resize and pycocotools' encoding. */
#include "support/goldens.h"

#include "vision/mask.h"
#include "vision/mask_tracer.h"

static void check_mask(json_t *row, tc_arena *arena) {
    int side, width, height, level, as_probabilities, area, box[4];
    const char *counts;
    assert_int_equal(json_unpack(row, "{s:[iiiib], s:s, s:i, s:[iiii]}", "given", &side, &width, &height, &level,
                                 &as_probabilities, "counts", &counts, "area", &area, "bounds", box, box + 1, box + 2,
                                 box + 3),
                     0);
    check_context("%d to %dx%d at level %d", side, width, height, level);
    float *logits = TC_NEW(arena, float, side *side);
    tc_mask_tracer *tracer = tc_mask_tracer_create(arena, side, width, height);
    for (int i = 0; i < side * side; i++) logits[i] = (float)(i % 2);
    tc_mask_trace(tracer, logits, false); /* An earlier mask must leave nothing behind. */
    for (int i = 0; i < side * side; i++) logits[i] = ((float)(noise_at(i + 1) - level) - 0.37F) / 16;
    const tiercel_mask mask = tc_mask_trace(tracer, logits, as_probabilities);

    json_t *found = tc_mask_json(&mask), *wanted = json_pack("{s:[ii], s:s}", "size", height, width, "counts", counts);
    check(json_equal(found, wanted), "the runs differ");
    json_decref(found);
    json_decref(wanted);
    int64_t bounds[4];
    tc_mask_bounds(&mask, bounds);
    for (int i = 0; i < 4; i++) check(bounds[i] == box[i], "bound %d is %d, not %d", i, (int)bounds[i], box[i]);
    assert_int_equal(tc_mask_area(&mask), area);
}

static void masks_are_pytorchs_in_pycocotools_form(void **state) {
    (void)state;
    tc_arena arena = {0};
    json_t *rows = load_goldens("vision/masks.json");
    for (size_t i = 0; i < json_array_size(rows); i++) check_mask(json_array_get(rows, i), &arena);
    json_decref(rows);
    tc_arena_release(&arena);
}

static void runs_are_painted_down_the_columns(void **state) {
    (void)state;
    uint8_t pixels[] = "...|...|";
    tc_mask_paint(&(tiercel_mask){3, 2, (uint32_t[]){1, 2, 2, 1}, 4}, '#', pixels, 4);
    assert_string_equal((char *)pixels, ".#.|#.#|");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(masks_are_pytorchs_in_pycocotools_form),
        cmocka_unit_test(runs_are_painted_down_the_columns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
