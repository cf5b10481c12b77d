/* This file makes commands of a kernel's streams or its job, puts their programs on the chip, and estimates them. */
#include <math.h>
#include <string.h>

#include "devices/blackhole/kernels/build.h"

/* Most of a job's own cost is to empty its cache. It finds the addresses for its requests itself. */
enum { JOB_INSTRUCTIONS = 600, TRIP_INSTRUCTIONS = 140 };

typedef struct {
    tc_bh_assembler assembler;
    tc_bh_demand demand;
    int lengths[TC_BH_TENSIX_CORES];
    uint32_t programs[TC_BH_TENSIX_CORES][TC_BH_PROGRAM_WORDS];
} workshop;

tc_status tc_bh_add_work(tc_bh_build *build, const tc_bh_work *work, tc_error *err) {
    tc_bh_work *kept = tc_arena_copy(&build->capture->graph->arena, work, sizeof *work);
    if (!kept) return tc_out_of_memory(err);
    if (!kept->node) kept->node = build->node;
    kept->overflow = &build->capture->overflows[build->node->position];
    if (build->last) {
        build->last->next = kept;
    } else {
        build->program->launch = tc_bh_launch;
        build->program->args = kept;
    }
    build->last = kept;
    return TIERCEL_OK;
}

/* Returns the size of the longest program, or 0 if one is too long. */
static uint32_t assemble_all(const tc_bh_build *build, workshop *w, tc_bh_assemble_fn *assemble, const void *kernel,
                             int64_t first, int64_t end) {
    const uint32_t workspace_end = tc_bh_workspace_end(build);
    int longest = 0;
    for (uint32_t tensix = 0; tensix < TC_BH_TENSIX_CORES; tensix++) {
        tc_bh_begin_program(&w->assembler, tensix, workspace_end);
        assemble(&w->assembler, kernel, first, end);
        tc_bh_report_overflow(&w->assembler);
        w->lengths[tensix] = tc_bh_link(&w->assembler, w->programs[tensix]);
        if (!w->lengths[tensix]) return 0;
        longest = (int)tc_max(longest, w->lengths[tensix]);
    }
    return tc_bh_program_lines(longest) * TC_BH_LINE;
}

/* The commands of a trial are only estimated. */
static tc_status add_range(tc_bh_build *build, workshop *w, tc_bh_assemble_fn *assemble, const void *kernel,
                           int64_t first, int64_t end, tc_error *err) {
    const uint32_t bytes = assemble_all(build, w, assemble, kernel, first, end);
    if (!bytes) {
        if (end - first == 1) return tc_fail(err, TIERCEL_UNSUPPORTED, "its work does not fit a Tensix core's memory");
        const int64_t half = (end - first) / 2; /* All the Tensix cores get as many of the first part. */
        const int64_t middle = first + (half > TC_BH_TENSIX_CORES / 2 ? tc_round_up(half, TC_BH_TENSIX_CORES) : half);
        TC_TRY(add_range(build, w, assemble, kernel, first, middle, err));
        return add_range(build, w, assemble, kernel, middle, end, err);
    }
    tc_bh_work work = {{.stride = bytes}};
    memset(&w->demand, 0, sizeof w->demand);
    for (uint32_t tensix = 0; tensix < TC_BH_TENSIX_CORES; tensix++) {
        tc_bh_count_program(&w->demand, tensix, w->programs[tensix], w->lengths[tensix]);
        work.command.lines[tensix] = tc_bh_program_lines(w->lengths[tensix]);
        memmove((char *)w->programs + (size_t)tensix * bytes, w->programs[tensix], bytes);
    }
    tc_bh_estimate(&w->demand, &build->program->placement);
    if (build->is_trial) return TIERCEL_OK;
    TC_TRY(tc_bh_upload(build, w->programs, (size_t)TC_BH_TENSIX_CORES * bytes, &work.command.programs, err));
    return tc_bh_add_work(build, &work, err);
}

tc_status tc_bh_add_streams(tc_bh_build *build, tc_bh_assemble_fn *assemble, const void *kernel, int64_t items,
                            tc_error *err) {
    tc_blackhole *device = build->device;
    if (!device->workshop) device->workshop = tc_alloc(1, sizeof(workshop));
    if (!device->workshop) return tc_out_of_memory(err);
    return add_range(build, device->workshop, assemble, kernel, 0, items, err);
}

double tc_bh_estimate_streams(const tc_bh_build *build, tc_bh_assemble_fn *assemble, const void *kernel,
                              int64_t items) {
    tc_program program = {0};
    tc_bh_build trial = {build->device, build->capture, build->node, &program, .is_trial = true};
    tc_error unused;
    return tc_bh_add_streams(&trial, assemble, kernel, items, &unused) ? INFINITY : program.placement.estimate.ms[1];
}

/* Each operand costs at least one round trip. All of a job's traffic is taken to be with DRAM. */
static void estimate_job(tc_bh_build *build, int64_t items, tc_bh_item_cost cost) {
    const double share = (double)tc_ceil_div(items, TC_BH_TENSIX_CORES),
                 cores = (double)tc_min(items, TC_BH_TENSIX_CORES);
    const double trips =
        share * (cost.round_trips + cost.read_bytes / TC_BH_CACHE_LINE + cost.written_bytes / TC_BH_PAGE) +
        build->node->input_count + 1;
    const double read = cost.read_bytes + cost.round_trips * TC_BH_CACHE_LINE;
    tc_bh_demand demand = {.dram_read = read * (double)items, .dram_written = cost.written_bytes * (double)items};
    tc_bh_effort efforts[TC_BH_CORES] = {0};
    efforts[TC_BH_T0] = (tc_bh_effort){{.requests = (uint32_t)fmin(trips, UINT32_MAX)},
                                       JOB_INSTRUCTIONS + share * cost.instructions + trips * TRIP_INSTRUCTIONS,
                                       trips};
    tc_bh_count_efforts(&demand, efforts);
    demand.tensix_cores = (int)cores;
    tc_bh_estimate(&demand, &build->program->placement);
}

tc_status tc_bh_add_job(tc_bh_build *build, int64_t items, tc_bh_job job, tc_bh_item_cost cost, tc_error *err) {
    enum { NOTHING = TC_BH_CORES, KERNEL = NOTHING + 2 }; /* The job starts on 8 bytes, for its doubles. */
    struct {
        uint32_t words[KERNEL + 1];
        tc_bh_job job;
    } program = {{NOTHING, KERNEL, NOTHING, NOTHING, NOTHING, [NOTHING] = TC_BH_END, [KERNEL] = TC_BH_KERNEL}, job};
    program.job.items = items;
    tc_bh_work work = {0};
    for (int i = 0; i < TC_BH_TENSIX_CORES; i++)
        work.command.lines[i] = tc_bh_program_lines(sizeof program / sizeof(uint32_t));
    estimate_job(build, items, cost);
    TC_TRY(tc_bh_upload(build, &program, sizeof program, &work.command.programs, err));
    return tc_bh_add_work(build, &work, err);
}
