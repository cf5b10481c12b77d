/* Suppress and RoiAlign. */
#include "support/suite_parts.h"

/* Whole numbers give ties, and boxes of no area. */
void draw_suppression(sketch *s) {
    const int64_t images = pick(s, 1, 2), count = pick(s, 1, 90);
    tc_value *boxes = whole_numbers(s, TC_F32, TC_SHAPE(images, count, 4), 0, 9);
    tc_value *scores = whole_numbers(s, TC_F32, TC_SHAPE(images, pick(s, 1, 3), count), 0, 20);
    output(s, APPLY_WITH(s, TC_OP_SUPPRESS,
                         TC_ATTRS(TC_INT_ATTR("most", pick(s, 1, 50)), TC_INT_ATTR("centred", pick(s, 0, 1))), boxes,
                         scores, scalar(s, 0.25F), pick(s, 0, 1) ? scalar(s, 8) : NULL));
}

void draw_roi_align(sketch *s) {
    const int64_t count = pick(s, 1, 6);
    const tc_shape shape = map_shape(s, 5);
    const char *mapping = pick(s, 0, 1) ? "half_pixel" : "output_half_pixel";
    output(s,
           APPLY_WITH(s, TC_OP_ROI_ALIGN,
                      TC_ATTRS(TC_INT_ATTR("output_height", pick(s, 1, 4)), TC_INT_ATTR("output_width", pick(s, 1, 4)),
                               TC_INT_ATTR("sampling_ratio", pick(s, 0, 2)), TC_FLOAT_ATTR("spatial_scale", 0.5F),
                               TC_TEXT_ATTR("mode", pick(s, 0, 2) ? "avg" : "max"),
                               TC_TEXT_ATTR("coordinate_transformation_mode", mapping)),
                      input_map(s, shape), whole_numbers(s, TC_F32, TC_SHAPE(count, 4), -6, 20),
                      whole_numbers(s, TC_I64, TC_SHAPE(count), 0, (int)shape.dim[0] - 1)));
}
