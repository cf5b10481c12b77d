#include "played_bag.h"

#include "base/numbers.h"

static const int64_t second_ns = 1000000000;

typedef struct {
    tc_intake *intake;
    tc_bag_file *file;
    tc_pool *pool;
    played_frame_fn *show;
    int64_t now_ns, again_ns, tidy_ns;
} player;

static tc_status make_frames(player *p, tc_error *err) {
    for (tc_live_frame *frame;;) {
        TC_TRY(tc_intake_next(p->intake, p->now_ns, &frame, &p->again_ns, err));
        if (!frame) return TIERCEL_OK;
        const bool has_failed = tc_live_frame_decode(frame, p->intake->window.drive.parity, p->pool, err);
        p->show(frame, p->now_ns, has_failed ? err : NULL);
        tc_live_frame_free(frame);
    }
}

static tc_status wait_until(player *p, int64_t time_ns, tc_error *err) {
    while (p->again_ns < time_ns) {
        p->now_ns = p->again_ns;
        TC_TRY(make_frames(p, err));
    }
    p->now_ns = tc_max(p->now_ns, time_ns);
    if (p->now_ns < p->tidy_ns) return TIERCEL_OK;
    p->tidy_ns = p->now_ns + second_ns;
    return tc_intake_tidy(p->intake, p->now_ns, err);
}

static tc_status add_topic(void *user, const char *name, const char *type, tc_serialisation serialisation, int *number,
                           tc_error *err) {
    const player *p = user;
    const bool is_read = serialisation == TC_CDR && tc_ros_type_of(type) != TC_ROS_OTHER && *name == '/';
    *number = TC_MAX_LIVE_TOPICS;
    return is_read ? tc_live_window_find_or_add_topic(&p->intake->window, name, type, number, err) : TIERCEL_OK;
}

static tc_status deliver(void *user, int topic, int64_t recorded_ns, tc_message_place place, tc_error *err) {
    player *p = user;
    tc_file bytes;
    if (topic == TC_MAX_LIVE_TOPICS || tc_bag_file_fetch(p->file, place, place.size, &bytes, err)) return TIERCEL_OK;
    TC_TRY(wait_until(p, tc_clamp(recorded_ns, 0, INT64_MAX / 2), err));
    tc_payload *payload = tc_payload_create(bytes.size);
    if (!payload) return tc_out_of_memory(err);
    if (bytes.size) memcpy(payload->bytes, bytes.bytes, bytes.size);
    const tc_status status =
        tc_live_window_take(&p->intake->window, topic, payload, (tc_stamp){p->now_ns, p->now_ns}, err);
    tc_payload_release(payload);
    TC_TRY(status);
    return make_frames(p, err);
}

static tc_status play(player *p, const char *path, const tc_drive_options *options, tc_error *err) {
    TC_TRY(tc_intake_create(options, false, &p->intake, err));
    TC_TRY(tc_pool_create(1, &p->pool, err));
    TC_TRY(tc_bag_file_open(path, &p->file, err));
    TC_TRY(tc_bag_file_scan(p->file, &(tc_bag_visitor){add_topic, deliver, p}, err));
    TC_TRY(wait_until(p, p->now_ns + 10 * second_ns, err));
    const char *lack = tc_intake_lack(p->intake);
    return lack ? tc_fail(err, TIERCEL_BAD_INPUT, "waiting: %s", lack) : TIERCEL_OK;
}

tc_status play_bag(const char *path, const tc_drive_options *options, played_frame_fn *show, tc_error *err) {
    player p = {.show = show, .again_ns = INT64_MAX};
    const tc_status status = play(&p, path, options, err);
    tc_bag_file_close(p.file);
    tc_pool_free(p.pool);
    tc_intake_free(p.intake);
    return status;
}
