/* Which streams a model remembers, and how each has been moving through time. The model keeps its own state in an array
 * that parallels the slots. A frame is planned first and committed last, so one that fails changes nothing. */
#pragma once

#include "base/memory.h"
#include "vision/pose.h"

enum { TC_MAX_STREAM_ID = 255 };

/* What a frame says of its stream. */
typedef struct {
    char id[TC_MAX_STREAM_ID + 1];
    bool reset, has_timestamp, has_pose;
    double timestamp_s;
    tc_pose pose; /* ego to world; the identity if none was given */
    double yaw;   /* of the pose; not wrapped, if it was given as an angle */
} tc_stream_mark;

typedef struct {
    tc_stream_mark last;
    int64_t frame;     /* of `last`, counted from the stream's latest start or reset */
    uint64_t last_use; /* 0 for an empty slot */
} tc_stream;

typedef struct {
    tc_stream *slots;
    int capacity;
    double max_gap_s; /* 0 means that no jump in time restarts a stream */
    uint64_t clock;
    const char *without_pose; /* ends the warning that only some frames have a pose */
} tc_streams;

typedef struct {
    int slot;       /* the stream's own, an empty one, or that of the stream to be evicted */
    int64_t frame;  /* 0 if nothing in the slot is this frame's past */
    bool jumped;    /* time ran backwards or too far forwards, */
    double gap_s;   /* by this much, */
    bool restarted; /* and the stream starts as new for it */
} tc_stream_step;

tc_status tc_streams_create(tc_arena *arena, int capacity, double max_gap_s, tc_streams *streams, tc_error *err);

tc_stream_step tc_streams_plan(const tc_streams *streams, const tc_stream_mark *mark);

/* Cannot fail. Tells `log` of jumps, evictions, and poses that come and go. */
void tc_streams_commit(tc_streams *streams, const tc_stream_mark *mark, const tc_stream_step *step, const tc_log *log);

/* For when the device has failed, and what it holds of any stream may be damaged. */
void tc_streams_forget_all(tc_streams *streams, const tc_log *log);

json_t *tc_stream_step_json(const tc_stream_mark *mark, const tc_stream_step *step);
json_t *tc_streams_json(const tc_streams *streams);
