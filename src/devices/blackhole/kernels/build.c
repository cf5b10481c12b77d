#include "devices/blackhole/kernels/build.h"

tc_status tc_bh_view_operands(tc_bh_build *build, int count, tc_error *err) {
    const tc_node *node = build->node;
    return tc_capture_operands(build->capture, node, count, build->in, node->output_count ? &build->out : NULL, err);
}

uint32_t tc_bh_workspace_end(const tc_bh_build *build) {
    const size_t layer = (size_t)TC_BH_TENSIX_CORES * TC_BH_PAGE, pool = (size_t)TC_BH_L1_PAGES * TC_BH_PAGE;
    const tc_place *place = build->capture->plan.places;
    size_t used = 0;
    for (const tc_place *end = place + build->capture->graph->values.count; place < end; place++) {
        const bool is_live = place->first <= build->node->position && build->node->position <= place->last;
        if (place->segment == TC_SEGMENT_TRANSIENT && is_live && place->offset < pool)
            used = tc_max(used, tc_min(place->end, pool));
    }
    return TC_BH_L1_END - tc_ceil_div(used, layer) * TC_BH_PAGE;
}

tc_status tc_bh_table(const tc_bh_build *build, const void *table, size_t bytes, tc_bh_address *address,
                      tc_error *err) {
    void *memory;
    TC_TRY(tc_capture_weights(build->capture, bytes, &memory, err));
    *address = tc_bh_address_of(build, memory);
    return table ? tc_bh_write(&build->device->chip, *address, table, bytes, err) : TIERCEL_OK;
}

tc_status tc_bh_upload(const tc_bh_build *build, const void *data, size_t bytes, uint64_t *address, tc_error *err) {
    void *memory;
    TC_TRY(tc_bh_space_take(&build->device->space, TC_BH_WEIGHTS, bytes, &memory, err));
    TC_TRY(tc_capture_hold(build->capture, TC_HOLD_MEMORY, memory, err));
    build->capture->weight_bytes += bytes;
    *address = tc_bh_offset(&build->device->space, memory);
    return tc_bh_write(&build->device->chip, *address, data, bytes, err);
}

tc_bh_address tc_bh_address_of(const tc_bh_build *build, const void *data) {
    return data ? (tc_bh_address)tc_bh_offset(&build->device->space, data) : TC_BH_ABSENT;
}

tc_bh_map tc_bh_map_of(const tc_bh_build *build, const tc_view *view) {
    const tc_view raised = view->shape.rank < 4 ? tc_view_at_rank(view, 4) : *view;
    const int c = raised.shape.rank - 3;
    const int64_t *dim = &raised.shape.dim[c], *stride = &raised.stride[c], size = (int64_t)tc_dtype_size(view->dtype);
    const int64_t pixel = view->in_planes || dim[2] > 1 ? stride[2] : dim[0];
    return (tc_bh_map){tc_bh_address_of(build, view->data),
                       view->dtype,
                       view->in_planes,
                       tc_shape_product(&raised.shape, 0, c),
                       dim[0],
                       dim[1],
                       dim[2],
                       stride[-1] * size,
                       stride[1] * size,
                       pixel * size,
                       (view->in_planes ? stride[0] : TC_PLANE) * size};
}

tc_bh_planes tc_bh_planes_of(const tc_bh_build *build, const tc_view *view) {
    const tc_bh_map map = tc_bh_map_of(build, view);
    return (tc_bh_planes){map.address, map.images, map.height, map.width, map.channels, map.line_step, map.plane_step};
}

tc_bh_nhwc tc_bh_nhwc_from(const tc_bh_build *build, tc_nhwc map) {
    return (tc_bh_nhwc){tc_bh_address_of(build, map.data), map.images, map.height, map.width, map.channels, map.pitch};
}

tc_storage tc_bh_takes_planes(const tc_node *node, int operand) {
    const tc_storage storage = tc_takes_nhwc(node, operand);
    return storage.layout == TC_LAYOUT_NHWC ? tc_bh_in_planes : storage;
}
