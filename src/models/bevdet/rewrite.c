#include "models/bevdet/rewrite.h"

#include "base/numbers.h"
#include "base/text.h"
#include "graph/params.h"
#include "models/bevdet/settings.h"

#define ADD_NODE(graph, out, err, ...) tc_graph_add_node(graph, &(tc_node_spec){__VA_ARGS__}, out, err)

/* ---- Inputs */

static int port_of(const tc_graph *graph, const tc_value *input) {
    for (int i = 0; i < graph->inputs.count; i++) {
        if (graph->inputs.at[i].value == input) return i;
    }
    return -1;
}

static int rig_port(const tc_graph *graph, tc_value *input) {
    if (input) input->rates = TC_RATE_RIG;
    return port_of(graph, input);
}

static tc_status add_frame_input(tc_graph *graph, const char *name, tc_dtype dtype, tc_shape shape, tc_value **input,
                                 int *port, tc_error *err) {
    *port = graph->inputs.count;
    return tc_graph_add_input(graph, name, dtype, shape, TC_RATE_FRAME, input, err);
}

/* The host picks the pixels that Preprocess would, an eighth of the image, as it resizes. */
static tc_status take_picked_pixels(tc_graph *graph, const tc_node *preprocess, tc_bevdet_ports *ports, tc_error *err) {
    const int64_t *size = preprocess->outputs[0]->shape.dim;
    tc_value *mean = preprocess->inputs[1], *std = preprocess->inputs[2], *pixels, *normalized;
    TC_TRY(add_frame_input(graph, "tiercel/pixels", TC_U8, TC_SHAPE(size[0], size[2], size[3], size[1]), &pixels,
                           &ports->pixels, err));
    TC_TRY(ADD_NODE(graph, &normalized, err, TC_NODE(TC_OP_NORMALIZE_IMAGE, "normalize", pixels, mean, std)));
    tc_graph_replace(graph, preprocess->outputs[0], normalized);
    ports->mean = rig_port(graph, mean);
    ports->std = rig_port(graph, std);
    return TIERCEL_OK;
}

/* Room for every point and every cell, so that no rig needs another trace. Nothing else depends on these lengths. */
static tc_status widen_tables(const tc_graph *graph, tc_node *pool, const tc_bevdet_config *config,
                              tc_bevdet_ports *ports, tc_error *err) {
    for (int i = TC_POOL_RANKS_DEPTH; i <= TC_POOL_LENGTHS; i++) {
        pool->inputs[i]->shape.dim[0] = i < TC_POOL_STARTS ? tc_bevdet_frustum_points(config) : tc_bevdet_cells(config);
        ports->tables[i - TC_POOL_RANKS_DEPTH] = rig_port(graph, pool->inputs[i]);
    }
    return pool->op->infer(pool, err);
}

/* The history becomes a store of maps on the device, which the host addresses by entry: see history.h. */
static tc_status keep_history(tc_graph *graph, const tc_bevdet_anatomy *parts, int entries, tc_bevdet_ports *ports,
                              tc_error *err) {
    tc_value *uploaded = parts->align->inputs[0], *current = parts->pool->outputs[0], *store, *read, *write, *gathered;
    tc_shape shape = uploaded->shape;
    shape.dim[1] = entries;
    TC_TRY(tc_graph_add_state(graph, "tiercel/history", TC_F32, shape, &store, err));
    TC_TRY(add_frame_input(graph, "tiercel/read_entries", TC_I32, TC_SHAPE(uploaded->shape.dim[1]), &read,
                           &ports->read_entries, err));
    TC_TRY(add_frame_input(graph, "tiercel/write_entry", TC_I32, TC_SHAPE(1), &write, &ports->write_entry, err));
    TC_TRY(ADD_NODE(graph, &gathered, err, TC_NODE(TC_OP_GATHER, "read_history", store, read),
                    TC_ATTRS(TC_INT_ATTR("axis", 1))));
    tc_graph_replace(graph, uploaded, gathered);
    TC_TRY(ADD_NODE(graph, NULL, err, TC_NODE(TC_OP_STORE, "write_history", store, current, write)));
    graph->nodes.at[graph->nodes.count - 1]->region = TC_BEVDET_POOL; /* It has no output to be claimed by. */
    ports->transforms = port_of(graph, parts->align->inputs[1]);
    ports->flag = port_of(graph, parts->gather->inputs[2]);
    return TIERCEL_OK;
}

/* ---- Candidate selection */

static tc_status add_integers(tc_graph *graph, tc_shape values, tc_value **out, tc_error *err) {
    return tc_graph_copy_constant(graph, "tiercel/size", &(tc_tensor){TC_I64, TC_SHAPE(values.rank), values.dim}, out,
                                  err);
}

static tc_status reshape(tc_graph *graph, const char *name, tc_value *value, tc_shape shape, tc_value **out,
                         tc_error *err) {
    tc_value *sizes;
    TC_TRY(add_integers(graph, shape, &sizes, err));
    return ADD_NODE(graph, out, err, TC_NODE(TC_OP_RESHAPE, name, value, sizes));
}

/* [1, C, H, W] -> [cells, C]. The map lies channels-last, so only the picked cells are moved. */
static tc_status pick_cells(tc_graph *graph, const char *name, tc_value *map, tc_value *cells, tc_value **out,
                            tc_error *err) {
    tc_value *pixels, *flat;
    TC_TRY(
        ADD_NODE(graph, &pixels, err, TC_NODE(TC_OP_TRANSPOSE, name, map), TC_ATTRS(TC_INTS_ATTR("perm", 0, 2, 3, 1))));
    TC_TRY(reshape(graph, name, pixels, TC_SHAPE(-1, map->shape.dim[1]), &flat, err));
    return ADD_NODE(graph, out, err, TC_NODE(TC_OP_GATHER, name, flat, cells));
}

static tc_status select_candidates(tc_graph *graph, tc_value *const *heads, int64_t cells, tc_value **best,
                                   tc_error *err) {
    tc_value *heatmap = heads[TC_HEAD_HEATMAP], *class_axis, *count, *peaks, *flat, *scores, *logits, *boxes, *picked;
    TC_TRY(add_integers(graph, TC_SHAPE(1), &class_axis, err));
    TC_TRY(add_integers(graph, TC_SHAPE(tc_min(cells, TC_BEVDET_MAX_CANDIDATES)), &count, err));
    TC_TRY(ADD_NODE(graph, &peaks, err, TC_NODE(TC_OP_REDUCE_MAX, "best_logits", heatmap, class_axis)));
    TC_TRY(reshape(graph, "best_logits", peaks, TC_SHAPE(cells), &flat, err));
    TC_TRY(ADD_NODE(graph, &scores, err, TC_NODE(TC_OP_SIGMOID, "scores", flat)));
    TC_TRY(ADD_NODE(graph, &best[TC_BEST_SCORES], err, TC_NODE(TC_OP_TOP_K, "best_cells", scores, count),
                    .output_count = 2));

    TC_TRY(pick_cells(graph, "pick_logits", heatmap, best[TC_BEST_CELLS], &logits, err));
    TC_TRY(ADD_NODE(graph, &best[TC_BEST_LABELS], err, TC_NODE(TC_OP_ARG_MAX, "labels", logits),
                    TC_ATTRS(TC_INT_ATTR("axis", 1), TC_INT_ATTR("keepdims", 0))));
    TC_TRY(ADD_NODE(graph, &boxes, err, .op = tc_op_get(TC_OP_CONCAT), .name = "boxes", .inputs = heads,
                    .input_count = TC_HEAD_HEATMAP, TC_ATTRS(TC_INT_ATTR("axis", 1))));
    TC_TRY(pick_cells(graph, "pick_boxes", boxes, best[TC_BEST_CELLS], &picked, err));
    TC_TRY(ADD_NODE(graph, &best[TC_BEST_BOXES], err, TC_NODE(TC_OP_TRANSPOSE, "best_boxes", picked)));

    tc_value *box_means, *class_means;
    TC_TRY(ADD_NODE(graph, &box_means, err, TC_NODE(TC_OP_GLOBAL_AVERAGE_POOL, "box_means", boxes)));
    TC_TRY(ADD_NODE(graph, &class_means, err, TC_NODE(TC_OP_GLOBAL_AVERAGE_POOL, "class_means", heatmap)));
    return ADD_NODE(graph, &best[TC_HEAD_MEANS], err, TC_NODE(TC_OP_CONCAT, "head_means", box_means, class_means),
                    TC_ATTRS(TC_INT_ATTR("axis", 1)));
}

/* ---- Outputs */

/* Leaves in `kept` the raw outputs that are wanted, in the file's order. */
static tc_status choose_outputs(const tc_graph *graph, const char *const *wanted, int wanted_count, const char **kept,
                                tc_bevdet_ports *ports, tc_error *err) {
    int known = 0;
    kept[known++] = "detections";
    kept[known++] = "raw";
    for (int i = 0; i < graph->outputs.count; i++) kept[known++] = graph->outputs.at[i].name;
    for (int i = 0; i < wanted_count; i++) {
        if (tc_find_name(wanted[i], kept, known) >= 0) continue;
        TC_TRY_IN(tc_unknown_name(err, "output", wanted[i], kept, known), err, "outputs");
    }
    ports->has_detections = tc_find_name("detections", wanted, wanted_count) >= 0;
    const bool all_raw = tc_find_name("raw", wanted, wanted_count) >= 0;
    for (int i = 0; i < graph->outputs.count; i++) {
        const char *name = graph->outputs.at[i].name;
        if (all_raw || tc_find_name(name, wanted, wanted_count) >= 0) kept[ports->raw_count++] = name;
    }
    return TIERCEL_OK;
}

static tc_status set_outputs(tc_graph *graph, tc_value *const *heads, int64_t cells, const char *const *wanted,
                             int wanted_count, tc_bevdet_ports *ports, tc_error *err) {
    static const char *const names[TC_BEST_OUTPUT_COUNT] = {"tiercel/scores", "tiercel/cells", "tiercel/labels",
                                                            "tiercel/boxes", "tiercel/means"};
    const char **kept = TC_NEW(&graph->arena, const char *, graph->outputs.count + TC_BEST_OUTPUT_COUNT);
    if (!kept) return tc_out_of_memory(err);
    TC_TRY(choose_outputs(graph, wanted, wanted_count, kept, ports, err));
    TC_TRY(tc_graph_select_outputs(graph, kept, ports->raw_count, err));
    if (!ports->has_detections) return TIERCEL_OK;

    tc_value *best[TC_BEST_OUTPUT_COUNT];
    TC_TRY(select_candidates(graph, heads, cells, best, err));
    for (int i = 0; i < TC_BEST_OUTPUT_COUNT; i++) TC_TRY(tc_graph_add_output(graph, names[i], best[i], err));
    return TIERCEL_OK;
}

static tc_status claim_regions(tc_graph *graph, const tc_node *pool, tc_error *err) {
    tc_value **ends = TC_NEW(&graph->arena, tc_value *, graph->outputs.count);
    if (!ends) return tc_out_of_memory(err);
    for (int i = 0; i < graph->outputs.count; i++) ends[i] = graph->outputs.at[i].value;
    TC_TRY(tc_graph_claim_region(graph, "encode", pool->inputs, TC_POOL_FEATURES + 1, err));
    TC_TRY(tc_graph_claim_region(graph, "bevpool", pool->outputs, 1, err));
    return tc_graph_claim_region(graph, "bev_decode", ends, graph->outputs.count, err);
}

tc_status tc_bevdet_rewrite(tc_graph *graph, const tc_bevdet_anatomy *anatomy, const tc_bevdet_config *config,
                            const char *const *outputs, int output_count, int history_entries, tc_bevdet_ports *ports,
                            tc_error *err) {
    *ports = (tc_bevdet_ports){.camera_params = rig_port(graph, anatomy->camera_params)};
    TC_TRY(take_picked_pixels(graph, anatomy->preprocess, ports, err));
    TC_TRY(widen_tables(graph, anatomy->pool, config, ports, err));
    TC_TRY(keep_history(graph, anatomy, history_entries, ports, err));
    TC_TRY(set_outputs(graph, anatomy->heads, tc_bevdet_cells(config), outputs, output_count, ports, err));
    TC_TRY(claim_regions(graph, anatomy->pool, err));
    return tc_graph_sort(graph, err);
}
