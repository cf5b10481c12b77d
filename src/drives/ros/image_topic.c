#include "drives/ros/image_topic.h"

#include "base/numbers.h"
#include "drives/ros/transport.h"
#include "drives/ros/video_topic.h"
#include "drives/video/player.h"
#include "photos/photo.h"

enum { FIRST_PROBES = 16, DEPTH_PROBE_STRIDE = 16 };

/* No message says how many of its 16 bits are in use, and a drive may start in the dark. */
bool tc_image_topic_wants(const tc_image_topic *topic, int64_t index) {
    if (topic->video || (!topic->width && index < FIRST_PROBES)) return true;
    return topic->depth && topic->depth < 16 && (index < FIRST_PROBES || index % DEPTH_PROBE_STRIDE == 0);
}

static tc_status measure(const tc_drive *drive, tc_image_topic *topic, const tc_ros_image *image, bool may_resize,
                         tc_packed_image *packed, tc_error *err) {
    if (!strncmp(image->encoding.text, "16UC1", 5) && strcasestr(topic->name, "depth")) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "its images are of depth");
    }
    TC_TRY(tc_transport_view(image, drive->parity, packed, err));
    if (!packed->is_raw && !tc_is_photo(packed->bytes, packed->size)) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "its images are '%.60s', and not H.264, H.265, " TC_PHOTO_FORMATS,
                       image->encoding.text);
    }
    int width, height, depth = 0;
    TC_TRY(tc_packed_image_size(packed, &width, &height, err));
    if (packed->is_deep && !drive->parity) TC_TRY(tc_packed_image_depth(packed, &depth, err));
    if (may_resize || !topic->width) topic->width = width, topic->height = height;
    topic->depth = (int)tc_max(topic->depth, depth);
    topic->was_cut = !packed->is_raw && *packed->bytes == 0xff;
    return TIERCEL_OK;
}

/* Bad input makes only this topic unreadable, and only until one of its images can be read. */
static tc_status note_outcome(tc_drive *drive, tc_image_topic *topic, tc_status status, tc_error *err) {
    if (topic->width) topic->unreadable = NULL;
    if (status != TIERCEL_BAD_INPUT && status != TIERCEL_UNSUPPORTED) return status;
    if (topic->width || topic->unreadable) return TIERCEL_OK;
    topic->unreadable = tc_arena_format(&drive->arena, "%s", err->message);
    return topic->unreadable ? TIERCEL_OK : tc_out_of_memory(err);
}

static tc_status look_at(tc_drive *drive, tc_image_topic *topic, const tc_ros_image *image, bool may_resize,
                         tc_error *err) {
    tc_packed_image packed = {0};
    const tc_status status = measure(drive, topic, image, may_resize, &packed, err);
    tc_packed_image_release(&packed);
    return note_outcome(drive, topic, status, err);
}

tc_status tc_image_topic_follow(tc_drive *drive, tc_image_topic *topic, const tc_ros_image *image, int64_t index,
                                tc_error *err) {
    if (!topic->width && tc_is_video(image)) {
        return note_outcome(drive, topic, tc_fail(err, TIERCEL_BAD_INPUT, "it is video, which is read only from a bag"),
                            err);
    }
    const bool is_costly = topic->depth || !strcmp(image->encoding.text, "zstd"); /* All pixels must be read. */
    if (topic->width && is_costly && index >= FIRST_PROBES && index % DEPTH_PROBE_STRIDE) return TIERCEL_OK;
    return look_at(drive, topic, image, true, err);
}

tc_status tc_image_topic_probe(tc_drive *drive, tc_image_topic *topic, const tc_ros_image *image, tc_shot *shot,
                               bool *is_shot, tc_error *err) {
    if (topic->video || (!topic->width && tc_is_video(image))) {
        return tc_video_topic_add(&topic->video, image, &drive->arena, shot, is_shot, err);
    }
    return look_at(drive, topic, image, false, err);
}

tc_status tc_image_topic_settle(tc_drive *drive, tc_image_topic *topic, tc_error *err) {
    if (topic->video) return note_outcome(drive, topic, tc_video_topic_measure(drive, topic, err), err);
    if (topic->was_cut && topic->depth && topic->depth < 16) {
        topic->unreadable =
            "its images are all but black, as JPEG kept only the high 8 of their 16 bits; record them as "
            "PNG, or raw";
    } else if (topic->depth && topic->depth < 16) {
        tc_drive_warn(drive, "%s uses %d of its 16 bits, and is scaled to full brightness", topic->name, topic->depth);
    }
    return TIERCEL_OK;
}

tc_status tc_image_topic_read(tc_drive *drive, const tc_image_topic *topic, const tc_shot *shot, tc_player **player,
                              tc_packed_image *image, tc_error *err) {
    if (topic->video) {
        TC_TRY(tc_video_topic_play(drive, topic, shot->packet, player, err));
        return tc_player_pack(*player, topic->name, image, err);
    }
    tc_ros_image message;
    TC_TRY(tc_image_topic_fetch(drive, topic, shot->path, shot->place, &message, err));
    tc_packed_image view = {0};
    tc_status status = tc_transport_view(&message, drive->parity, &view, err);
    view.layout.depth = topic->depth;
    if (status == TIERCEL_OK) {
        *image = view;
        status = tc_packed_image_copy(image, view.bytes, view.size, topic->name, err);
    }
    tc_packed_image_release(&view);
    return status;
}
