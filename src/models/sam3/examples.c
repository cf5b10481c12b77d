#include "models/sam3/examples.h"

#include <math.h>

/* Adds up [bins, grid] for one axis of RoIAlign without the half-pixel shift: each bin is the mean of as many linear
 * samples as it is cells long. `start` and `end` are in cells. */
static void add_taps(float start, float end, int bins, int grid, float *taps) {
    const float bin_length = fmaxf(end - start, 1) / (float)bins;
    const int samples = (int)ceilf(bin_length);
    for (int bin = 0; bin < bins; bin++, taps += grid) {
        for (int i = 0; i < samples; i++) {
            const float at = start + ((float)bin + ((float)i + 0.5F) / (float)samples) * bin_length;
            if (at < -1 || at > (float)grid) continue;
            const float inside = fminf(fmaxf(at, 0), (float)grid - 1), beyond = inside - floorf(inside);
            taps[(int)inside] += (1 - beyond) / (float)samples;
            taps[(int)ceilf(inside)] += beyond / (float)samples;
        }
    }
}

void tc_sam3_write_examples(const tc_sam3_network *network, tc_engine *engine, const tiercel_prompt *prompt,
                            const tc_image *image) {
    const tc_sam3_ports *ports = &network->ports;
    const int bins = network->config.roi_size, grid = network->config.grid, count = (int)prompt->box_count;
    float(*boxes)[4] = tc_engine_write_zeros(engine, ports->boxes);
    int32_t *labels = tc_engine_write_zeros(engine, ports->labels);
    float *padding = tc_engine_write_zeros(engine, ports->box_padding);
    float *taps[] = {tc_engine_write_zeros(engine, ports->column_taps), tc_engine_write_zeros(engine, ports->row_taps)};
    if (!boxes) return;

    const float sides[] = {(float)image->width, (float)image->height};
    for (int i = 0; i < count; i++) {
        labels[i] = prompt->box_labels[i];
        for (int axis = 0; axis < 2; axis++) {
            const float low = prompt->boxes_xyxy[4 * i + axis] / sides[axis];
            const float high = prompt->boxes_xyxy[4 * i + 2 + axis] / sides[axis];
            boxes[i][axis] = (low + high) / 2;
            boxes[i][2 + axis] = high - low;
            for (int copies = axis ? 1 : bins; copies--; taps[axis] += (size_t)bins * grid)
                add_taps(low * (float)grid, high * (float)grid, bins, grid, taps[axis]);
        }
    }
    for (int i = count; i < network->box_room; i++) padding[i] = -INFINITY;
    const bool has_class_token = count || network->reference == TC_SAM3_META;
    tc_fill_input(engine, ports->class_padding, &(float){has_class_token ? 0 : -INFINITY});
}
