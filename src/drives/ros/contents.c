#include "drives/ros/contents.h"

#include "base/path.h"

enum { MOST_TOPICS = 1 << 16 };

static tc_status keep_first(tc_drive *drive, const char **kept, const char *text, tc_error *err) {
    if (!*kept) *kept = tc_arena_format(&drive->arena, "%s", text);
    return *kept ? TIERCEL_OK : tc_out_of_memory(err);
}

tc_status tc_contents_add_topic(tc_drive *drive, tc_bag_contents *c, const char *name, const char *type_name,
                                tc_serialisation serialisation, tc_error *err) {
    if (c->topic_count == MOST_TOPICS) return tc_fail(err, TIERCEL_BAD_INPUT, "there are over %d topics", MOST_TOPICS);
    tc_topic topic = {.type = serialisation ? tc_ros_type_of(type_name) : TC_ROS_OTHER, serialisation};
    TC_TRY(keep_first(drive, &topic.name, name, err));
    TC_TRY(keep_first(drive, &topic.type_name, type_name, err));
    if (tc_ros_is_image(topic.type)) {
        const tc_image_topic images = {topic.name, topic.type, serialisation};
        topic.images = tc_arena_copy(&drive->arena, &images, sizeof images);
        if (!topic.images) return tc_out_of_memory(err);
    }
    tc_topic *topics = tc_arena_grow(c->transforms.arena, c->topics, c->topic_count, &c->topic_capacity, sizeof topic);
    if (!topics) return tc_out_of_memory(err);
    c->topics = topics;
    topics[c->topic_count++] = topic;
    return TIERCEL_OK;
}

/* ---- Messages. One that is damaged is counted, and leaves nothing behind. */

typedef struct {
    tc_drive *drive;
    tc_bag_contents *contents;
    tc_arena *arena;
    tc_stamp arrival;
} gatherer;

/* A bag's topic keeps its first frame. Live, a driver that is started again may have been given another. */
static tc_status keep_frame(const gatherer *g, const char **kept, const tc_short_text *frame, tc_error *err) {
    if (!g->contents->is_live) return keep_first(g->drive, kept, frame->text, err);
    if (*kept && !strcmp(*kept, frame->text)) return TIERCEL_OK;
    char *room = *kept ? (char *)*kept : TC_NEW(&g->drive->arena, char, sizeof *frame);
    if (!room) return tc_out_of_memory(err);
    *kept = memcpy(room, frame->text, sizeof *frame);
    g->contents->calibration_count++;
    return TIERCEL_OK;
}

/* Some drivers go on sending empty messages for a camera that has died. */
static tc_status take_image(const gatherer *g, tc_topic *topic, tc_cdr *cdr, tc_shot shot, tc_error *err) {
    const tc_ros_image image = tc_ros_read_image(cdr, topic->type);
    bool is_shot = true;
    if (!cdr->bytes.overrun && !image.size && !g->drive->parity) return topic->damaged_count++, TIERCEL_OK;
    if (g->contents->is_live) {
        if (cdr->bytes.overrun) return topic->damaged_count++, TIERCEL_OK;
        TC_TRY(tc_image_topic_follow(g->drive, topic->images, &image, topic->image_count, err));
    } else if (!cdr->bytes.overrun && tc_image_topic_wants(topic->images, topic->image_count)) {
        TC_TRY(tc_image_topic_probe(g->drive, topic->images, &image, &shot, &is_shot, err));
    } else if (topic->images->video) {
        return topic->damaged_count++, TIERCEL_OK;
    }
    if (!is_shot) return TIERCEL_OK;
    topic->shots = tc_arena_grow(g->arena, topic->shots, topic->shot_count, &topic->shot_capacity, sizeof shot);
    if (!topic->shots) return tc_out_of_memory(err);
    topic->shots[topic->shot_count++] = shot;
    topic->image_count++;
    return TIERCEL_OK;
}

static tc_status take_camera_info(const gatherer *g, tc_topic *topic, tc_cdr *cdr, tc_error *err) {
    const tc_camera_info info = tc_ros_read_camera_info(cdr, topic->type);
    topic->damaged_count += cdr->bytes.overrun;
    if (cdr->bytes.overrun || info.K[0] == 0) return TIERCEL_OK; /* So a driver says that it has no calibration. */
    const bool is_new = !topic->info || tc_camera_info_differs(topic->info, &info);
    topic->info_changes |= is_new && topic->info && !g->contents->is_live;
    if (!is_new || topic->info_changes) return TIERCEL_OK;
    if (!topic->info) topic->info = TC_NEW(&g->drive->arena, tc_camera_info, 1);
    if (!topic->info) return tc_out_of_memory(err);
    *topic->info = info;
    g->contents->calibration_count++;
    return TIERCEL_OK;
}

static tc_status take_motion(const gatherer *g, tc_topic *topic, tc_cdr *cdr, tc_stamp stamp, tc_error *err) {
    tc_ros_placement placement = {.sample.stamp = stamp};
    tc_pose_sample *sample = &placement.sample;
    if (topic->type == TC_ROS_ODOMETRY) placement = tc_ros_read_placement(cdr, stamp);
    tc_ros_read_twist(cdr, topic->type, sample);
    const double *q = sample->wxyz;
    const bool has_pose = q[0] != 0 || q[1] != 0 || q[2] != 0 || q[3] != 0;
    if (!has_pose) sample->wxyz[0] = 1;
    if (cdr->bytes.overrun || !tc_pose_sample_is_valid(sample)) return topic->damaged_count++, TIERCEL_OK;
    topic->has_speed |= sample->speed != 0;
    topic->has_yaw_rate |= sample->yaw_rate != 0;
    if (topic->type == TC_ROS_ODOMETRY) TC_TRY(keep_frame(g, &topic->child_frame, &placement.child, err));
    return tc_track_add(has_pose ? &topic->track : &topic->twists, sample, g->arena, err);
}

/* Some drivers leave the stamp at zero. */
static tc_stamp stamp_of(const gatherer *g, const tc_ros_header *header) {
    return (tc_stamp){header->time_ns ? header->time_ns : g->arrival.time_ns, g->arrival.recorded_ns, g->arrival.order};
}

static tc_status take_transforms(const gatherer *g, tc_topic *topic, tc_cdr *cdr, tc_error *err) {
    tc_transforms *tree = &g->contents->transforms;
    bool sound = true;
    for (uint32_t left = tc_cdr_u32(cdr); left && !cdr->bytes.overrun; left--) {
        const tc_ros_header header = tc_ros_read_header(cdr, topic->type);
        const tc_ros_placement link = tc_ros_read_placement(cdr, stamp_of(g, &header));
        if (cdr->bytes.overrun || !tc_pose_sample_is_valid(&link.sample)) {
            sound = false;
        } else if (tc_has_ending(topic->name, "tf_static")) {
            const tc_pose pose = tc_pose_of_sample(&link.sample);
            TC_TRY(tc_transforms_fix(tree, header.frame_id.text, link.child.text, &pose, err));
        } else {
            if (g->contents->is_live)
                TC_TRY(tc_transforms_adopt(tree, header.frame_id.text, link.child.text, g->arrival.recorded_ns, err));
            TC_TRY(tc_transforms_add(tree, header.frame_id.text, link.child.text, &link.sample, err));
        }
    }
    topic->damaged_count += !sound || cdr->bytes.overrun;
    return TIERCEL_OK;
}

tc_status tc_contents_take(tc_drive *drive, tc_bag_contents *contents, tc_topic *topic, tc_file bytes, tc_shot arrival,
                           tc_error *err) {
    const gatherer g = {drive, contents, contents->transforms.arena, arrival.stamp};
    tc_cdr cdr = tc_cdr_open(topic->serialisation, bytes.bytes, bytes.size);
    if (topic->type == TC_ROS_TF) return take_transforms(&g, topic, &cdr, err);

    const tc_ros_header header = tc_ros_read_header(&cdr, topic->type);
    arrival.stamp = stamp_of(&g, &header);
    if (cdr.bytes.overrun) return topic->damaged_count++, TIERCEL_OK;
    TC_TRY(keep_frame(&g, &topic->frame_id, &header.frame_id, err));
    if (topic->images) return take_image(&g, topic, &cdr, arrival, err);
    if (topic->type == TC_ROS_CAMERA_INFO || topic->type == TC_FOXGLOVE_CALIBRATION)
        return take_camera_info(&g, topic, &cdr, err);
    return take_motion(&g, topic, &cdr, arrival.stamp, err);
}

bool tc_contents_copy(const tc_bag_contents *whole, tc_arena *arena, tc_bag_contents *copy) {
    const tc_transforms *tree = &whole->transforms;
    *copy = *whole;
    if (whole->topic_count) copy->topics = tc_arena_copy(arena, whole->topics, whole->topic_count * sizeof(tc_topic));
    if (tree->count) copy->transforms.links = tc_arena_copy(arena, tree->links, tree->count * sizeof(tc_link));
    return (copy->topics || !whole->topic_count) && (copy->transforms.links || !tree->count);
}

void tc_bag_contents_sort(tc_bag_contents *contents) {
    tc_transforms_sort(&contents->transforms);
    for (int i = 0; i < contents->topic_count; i++) {
        const tc_topic *topic = &contents->topics[i];
        tc_series_sort(tc_topic_images(topic));
        tc_series_sort(tc_track_series(&topic->track));
        tc_series_sort(tc_track_series(&topic->twists));
    }
}
