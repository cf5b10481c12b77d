#include "models/bevdet/history.h"

#include <string.h>

tc_status tc_history_create(const tc_bevdet_config *config, int streams, int stride, tc_arena *arena,
                            tc_history *history, tc_error *err) {
    *history = (tc_history){config, stride, TC_NEW(arena, tc_past_frame, streams * config->slots),
                            TC_NEW(arena, int, tc_history_entries(config, streams))};
    if (!history->rings || !history->users) return tc_out_of_memory(err);
    history->users[0] = streams * config->slots;
    return TIERCEL_OK;
}

/* G^-1 E G, where E is the motion seen from above and G takes cells to metres. In double: world coordinates are large.
 */
static void cell_transform(const tc_bevdet_config *config, const tc_pose *then, const tc_pose *now, float *transform) {
    const tc_pose motion = tc_pose_between(then, now);
    const tc_grid_axis axes[2] = {config->x, config->y};
    for (int i = 0; i < 2; i++, transform += 3) {
        const double *row = motion.rotation[i];
        const double corner = row[0] * axes[0].start + row[1] * axes[1].start + motion.translation[i];
        transform[0] = (float)(row[0] * axes[0].step / axes[i].step);
        transform[1] = (float)(row[1] * axes[1].step / axes[i].step);
        transform[2] = (float)((corner - axes[i].start) / axes[i].step);
    }
}

tc_history_plan tc_history_prepare(const tc_history *history, const tc_stream_mark *mark, const tc_stream_step *step) {
    /* The lowest free entry, because pages that were never touched cost no memory. */
    tc_history_plan plan = {.write_entry = 1, .flag = !mark->reset};
    while (history->users[plan.write_entry]) plan.write_entry++;

    const tc_past_frame *ring = history->rings + step->slot * history->config->slots;
    const tc_past_frame nothing = {0, tc_pose_identity};
    for (int slot = 0; slot < history->config->slots; slot++) {
        const tc_past_frame *past = step->frame ? &ring[slot] : &nothing;
        plan.read_entries[slot] = past->entry;
        cell_transform(history->config, &past->pose, step->frame ? &mark->pose : &nothing.pose, plan.transforms[slot]);
    }
    return plan;
}

void tc_history_commit(tc_history *history, const tc_stream_mark *mark, const tc_stream_step *step, int32_t entry) {
    const int slots = history->config->slots;
    tc_past_frame *ring = history->rings + step->slot * slots;
    for (int pushes = step->frame ? step->frame % history->stride == 0 : slots; pushes; pushes--) {
        history->users[ring[slots - 1].entry]--;
        memmove(ring + 1, ring, (slots - 1) * sizeof *ring);
        ring[0] = (tc_past_frame){entry, mark->pose};
        history->users[entry]++;
    }
}
