/* A running system, seen as a bag of its last few seconds. What reads a bag's contents reads these too. */
#pragma once

#include "drives/ros/contents.h"
#include "live/payload.h"

enum { TC_MAX_LIVE_TOPICS = 1024, TC_KEPT_SHOTS = 32 };

/* What is known of a camera besides its shots, which are in the order of time. */
typedef struct {
    int64_t heard_ns;
    bool is_in_use;
    bool has_gone_back; /* Its stamps have, and have not passed the last frame since. */
    bool is_given_up;   /* A frame has gone without it, and it has sent nothing since. */
    double suspected_offset_s;
} tc_camera_watch;

/* It must stay where it is. Times of arrival are on a steady clock, in `recorded_ns`. */
typedef struct {
    tc_drive drive; /* for its options, memory and warnings: it has no scenes */
    tc_bag_contents contents;
    tc_camera_watch watches[TC_MAX_LIVE_TOPICS]; /* by topic */
    tc_arena series;                             /* the contents' */
    int64_t message_count;
} tc_live_window;

/* Borrows the options. The caller closes it, also after a failure. */
tc_status tc_live_window_open(tc_live_window *window, const tc_drive_options *options, tc_error *err);
void tc_live_window_close(tc_live_window *window); /* Accepts a zeroed struct. */

tc_status tc_live_window_find_or_add_topic(tc_live_window *window, const char *name, const char *type, int *topic,
                                           tc_error *err);

/* Holds an image's payload for as long as it may be needed. `arrival.time_ns` stands in for a stamp of zero. */
tc_status tc_live_window_take(tc_live_window *window, int index, tc_payload *payload, tc_stamp arrival, tc_error *err);

/* Lets go of the payloads of a topic's shots, from `first` up to `end`. */
void tc_topic_release(tc_topic *topic, int first, int end);

/* Forgets what is old. This is called about once a second, and bounds the memory. */
tc_status tc_live_window_forget(tc_live_window *window, int64_t now_ns, tc_error *err);

typedef struct {
    int64_t from_ns, to_ns; /* by the stamps */
    int64_t since_ns;       /* by arrival */
} tc_excerpt_span;

/* Copies the series within a span, since their clocks last ran back, into the drive's scratch memory, and sorts them.
 * The shots are those that arrived in the span. */
tc_status tc_live_window_excerpt(tc_live_window *window, tc_excerpt_span span, tc_bag_contents *excerpt, tc_error *err);
