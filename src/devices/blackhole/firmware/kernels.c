#include "devices/blackhole/firmware/kernels.h"

union workspace workspace IN_WORKSPACE;

static kernel *const kernels[] = {
    [TC_BH_FLOAT_GEMM] = float_gemm,
    [TC_BH_COPY] = copy,
    [TC_BH_CHAIN] = chain,
    [TC_BH_SOFTMAX] = softmax,
    [TC_BH_MOMENTS] = moments,
    [TC_BH_BEV_POOL] = bev_pool,
    [TC_BH_STORE] = store_entry,
    [TC_BH_WARP] = warp_history,
    [TC_BH_SHIFT] = shift_history,
    [TC_BH_LIFT] = lift,
    [TC_BH_GRID_SAMPLE] = grid_sample,
    [TC_BH_SELECT] = select_best,
    [TC_BH_CENTER_LOOKUP] = center_lookup,
    [TC_BH_REDUCE] = reduce,
    [TC_BH_RUNNING_SUM] = running_sum,
    [TC_BH_ARG] = arg,
    [TC_BH_GATHER] = gather,
    [TC_BH_ATTENTION] = attention,
};

/* B has no stream in such a program, so NoC 0 is free. */
void run_job(const tc_bh_job *job) {
    const uint32_t tensix = MAILBOX.tensix.value, share = job->items / TC_BH_TENSIX_CORES,
                   more = job->items % TC_BH_TENSIX_CORES;
    const uint32_t first = tensix * share + least(tensix, more), end = first + share + (tensix < more);
    if (first == end) return;
    noc_0.user = TC_BH_T0;
    forget_loads();
    kernels[job->kernel](job, first, end);
    finish_stores();
    await_network(&noc_0);
    noc_0.user = TC_BH_B;
}
