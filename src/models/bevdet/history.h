/* The streams' past feature maps. The maps stay on the device, in numbered entries; a ring is a list of those numbers.
 * Each frame stores its map in an entry that no ring names, and a ring takes it only once the frame has succeeded. So
 * no map is ever moved, and a failed frame leaves no trace. Entry 0 is never written: it is the empty history. */
#pragma once

#include "models/bevdet/config.h"

typedef struct {
    int32_t entry;
    tc_pose pose;
} tc_past_frame;

typedef struct {
    const tc_bevdet_config *config;
    int stride;
    tc_past_frame *rings; /* [stream, slot], newest first */
    int *users;           /* of each entry */
} tc_history;

/* What one frame's run is told. */
typedef struct {
    int32_t read_entries[TC_BEVDET_MAX_SLOTS], write_entry;
    float transforms[TC_BEVDET_MAX_SLOTS][TC_BEVDET_AFFINE]; /* from a present cell to that slot's cell */
    int32_t flag;                                            /* 0 puts copies of the present in place of the past */
} tc_history_plan;

static inline int tc_history_entries(const tc_bevdet_config *config, int streams) {
    return streams * config->slots + 2;
}

/* Borrows `config`. */
tc_status tc_history_create(const tc_bevdet_config *config, int streams, int stride, tc_arena *arena,
                            tc_history *history, tc_error *err);

tc_history_plan tc_history_prepare(const tc_history *history, const tc_stream_mark *mark, const tc_stream_step *step);

/* Fills the ring on a stream's first frame, and pushes on every `stride`th after it. */
void tc_history_commit(tc_history *history, const tc_stream_mark *mark, const tc_stream_step *step, int32_t entry);
