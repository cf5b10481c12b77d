/* The files that turn nodes into Blackhole programs share these helpers. */
#pragma once

#include "base/numbers.h"
#include "devices/blackhole/assembler/functions.h"
#include "devices/blackhole/device.h"
#include "graph/patterns.h"

enum { TC_BH_MOST_INPUTS = 8 };

typedef struct {
    tc_blackhole *device;
    tc_capture *capture;
    const tc_node *node;
    tc_program *program;
    tc_bh_work *last;
    tc_view in[TC_BH_MOST_INPUTS], out; /* set by tc_bh_view_operands() */
    bool is_trial;
} tc_bh_build;

typedef struct {
    tc_op_kernel base;
    tc_status (*compile)(tc_bh_build *build, tc_error *err);
} tc_bh_op_kernel;

/* The kernels are in order of preference. The last is the host, which accepts every node; NULL follows it. */
extern const tc_op_kernel *const tc_bh_op_kernels[];

tc_status tc_bh_compile(tc_device *device, tc_capture *capture, const tc_node *node, tc_program *program,
                        tc_error *err);

/* These are the target's own rewrites, and one of them. */
tc_status tc_bh_lower(tc_graph *graph, tc_error *err);
tc_status tc_bh_add_pool_tables(tc_graph *graph, tc_error *err);

/* Views the node's first `count` inputs and its first output. */
tc_status tc_bh_view_operands(tc_bh_build *build, int count, tc_error *err);

/* ---- These append to the program. */

tc_status tc_bh_add_work(tc_bh_build *build, const tc_bh_work *work, tc_error *err);

/* The host runs this node's reference. */
tc_status tc_bh_add_host_work(tc_bh_build *build, const tc_node *node, tc_error *err);

/* Writes one Tensix core's share of the items from `first` to `end` - 1. */
typedef void tc_bh_assemble_fn(tc_bh_assembler *a, const void *kernel, int64_t first, int64_t end);

/* Adds a command, or several if one's programs would be too long. */
tc_status tc_bh_add_streams(tc_bh_build *build, tc_bh_assemble_fn *assemble, const void *kernel, int64_t items,
                            tc_error *err);

/* The high end of what they would be estimated to take, in ms, or infinity if they cannot be made. It adds nothing. */
double tc_bh_estimate_streams(const tc_bh_build *build, tc_bh_assemble_fn *assemble, const void *kernel, int64_t items);

/* What one item of a job is taken to cost: see docs/blackhole.md for how far that has been checked. */
typedef struct {
    double instructions;
    double read_bytes, written_bytes; /* in order */
    double round_trips;               /* for numbers that lie apart */
} tc_bh_item_cost;

tc_status tc_bh_add_job(tc_bh_build *build, int64_t items, tc_bh_job job, tc_bh_item_cost cost, tc_error *err);

/* ---- Memory */

/* Where the workspace ends while this node runs: it takes in the pages of the pool that hold nothing then. */
uint32_t tc_bh_workspace_end(const tc_bh_build *build);

/* Copies a table from the host to the chip. Without one, the memory is zeros. */
tc_status tc_bh_table(const tc_bh_build *build, const void *table, size_t bytes, tc_bh_address *address, tc_error *err);

/* The same for what only streams read, which may lie past 4 GiB. */
tc_status tc_bh_upload(const tc_bh_build *build, const void *data, size_t bytes, uint64_t *address, tc_error *err);

/* `data` may be NULL. */
tc_bh_address tc_bh_address_of(const tc_bh_build *build, const void *data);

static inline tc_bh_address tc_bh_input(const tc_bh_build *build, int input) {
    return tc_bh_address_of(build, build->in[input].data);
}

/* ---- Views, as streams and jobs take them */

/* The view lies in planes or NHWC, or has one pixel. Leading axes are images. */
tc_bh_map tc_bh_map_of(const tc_bh_build *build, const tc_view *view);

tc_bh_planes tc_bh_planes_of(const tc_bh_build *build, const tc_view *view);
tc_bh_nhwc tc_bh_nhwc_from(const tc_bh_build *build, tc_nhwc map);

/* The view is NHWC, and may be absent. */
static inline tc_bh_nhwc tc_bh_nhwc_of(const tc_bh_build *build, const tc_view *view) {
    return tc_bh_nhwc_from(build, tc_nhwc_of(view));
}

static inline int64_t tc_bh_pixels(const tc_bh_nhwc *map) { return (int64_t)map->images * map->height * map->width; }

/* A job keeps a pixel's channels, or a row, in L1. */
static inline bool tc_bh_row_fits(int64_t floats) { return floats <= TC_BH_MOST_FLOATS; }

/* ---- Storage */

static const tc_storage tc_bh_in_planes = {TC_NO_DTYPE, TC_LAYOUT_PLANES},
                        tc_bh_in_float_planes = {TC_F32, TC_LAYOUT_PLANES};

static inline bool tc_bh_is_in_planes(const tc_value *value) {
    return value && value->storage.layout == TC_LAYOUT_PLANES;
}

static inline bool tc_bh_has_one_pixel(const tc_shape *shape) {
    return tc_shape_product(shape, (int)tc_max(shape->rank - 2, 0), shape->rank) == 1;
}

/* Feature maps are in planes of any type, and all else is NCHW. */
tc_storage_fn tc_bh_takes_planes;

/* Adds a job that applies a chain to `view` in place. */
tc_status tc_bh_add_chain_job(tc_bh_build *build, const tc_view *view, const tc_chain_params *chain, tc_error *err);

/* These are the forms of a kernel that follows its inputs: on the vector unit where they suit it, or else as a job. */
bool tc_bh_chain_suits_planes(const tc_node *node);
bool tc_bh_chain_suits_rows(const tc_node *node);
tc_storage_fn tc_bh_rows_chain_storage;
tc_status tc_bh_compile_vector_chain(tc_bh_build *build, tc_error *err);
bool tc_bh_move_suits_planes(const tc_node *node);
tc_status tc_bh_compile_planes_move(tc_bh_build *build, tc_error *err);

/* Adds a copy that only B and NC take part in, if the views have long runs of neighbours that the network can move. */
tc_status tc_bh_try_copy_of_runs(tc_bh_build *build, const tc_view *to, const tc_view *from, bool *is_added,
                                 tc_error *err);
