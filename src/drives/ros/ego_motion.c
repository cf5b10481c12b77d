#include "drives/ros/ego_motion.h"

#include <math.h>

#include "base/numbers.h"
#include "drives/ros/twist.h"

enum { MOST_LISTED = 32 };

/* ---- Poses */

/* `is_local` holds still the links of /tf that only correct the vehicle's own, such as map to odom. */
static bool locate(const tc_ego_motion *motion, const tc_pose_source *source, bool is_local, int64_t time_ns,
                   tc_pose *pose) {
    if (source->link) {
        return tc_transforms_locate(motion->transforms, motion->ego, is_local ? source->link : NULL, time_ns, pose);
    }
    tc_pose_sample sample;
    if (!source->track || !tc_track_at(source->track, time_ns, &sample)) return false;
    *pose = tc_pose_of_sample(&sample);
    *pose = tc_pose_compose(pose, &source->child_from_ego);
    return true;
}

tc_drive_moment tc_ego_motion_at(const tc_ego_motion *motion, int64_t time_ns) {
    tc_drive_moment moment = {.has_time = true, .time_ns = time_ns};
    tc_pose pose, smooth;
    if (locate(motion, &motion->world, false, time_ns, &pose)) tc_moment_set_pose(&moment, &pose);
    if (!motion->parity) {
        const bool is_known = locate(motion, &motion->local, true, time_ns, &pose);
        const bool moves = tc_smooth_chain_at(&motion->chain, time_ns, is_known ? &pose : NULL, &smooth);
        tc_moment_set_motion(&moment, moves ? &smooth : NULL);
    }
    tc_pose_sample sample;
    moment.has_speed = motion->speeds && tc_track_at(motion->speeds, time_ns, &sample);
    if (moment.has_speed) moment.speed = sample.speed;
    return moment;
}

static int64_t local_time(const void *user, int index) {
    return ((const tc_ego_motion *)user)->local.track->samples[index].stamp.time_ns;
}

static tc_pose local_pose(const void *user, int index) {
    const tc_ego_motion *motion = user;
    tc_pose pose = tc_pose_identity;
    locate(motion, &motion->local, true, local_time(user, index), &pose);
    return pose;
}

/* ---- Odometry */

/* Some drivers fill in only the twist. */
static bool has_poses(const tc_topic *topic, bool parity) {
    if (parity || topic->track.count < 2 || tc_track_travels(&topic->track, 0)) return topic->track.count;
    return tc_track_path_by_twist(&topic->track) < 0.5;
}

/* Autoware's fused estimate is best, and then any that is about the ego frame itself. */
static int merit(const tc_topic *topic, const char *ego) {
    return 2 * !strcmp(topic->name, "/localization/kinematic_state") + !strcmp(topic->child_frame, ego);
}

static tc_status choose_odometry(tc_drive *drive, const tc_bag_contents *contents, const char *ego,
                                 const tc_topic **chosen, tc_error *err) {
    const char *wanted = drive->options->odometry, *names[MOST_LISTED] = {NULL};
    int count = 0;
    *chosen = NULL;
    for (const tc_topic *topic = contents->topics; topic != TC_END(contents->topics, contents->topic_count); topic++) {
        if (wanted ? !tc_topic_twists(topic)->count : !has_poses(topic, drive->parity)) continue;
        if (count < MOST_LISTED) names[count++] = topic->name;
        if (wanted ? !strcmp(topic->name, wanted) : !*chosen || merit(topic, ego) > merit(*chosen, ego))
            *chosen = topic;
    }
    if (wanted && !*chosen) TC_TRY_IN(tc_unknown_name(err, "odometry topic", wanted, names, count), err, "--odometry");
    if (!wanted && count > 1) {
        tc_drive_warn(drive, "the odometry is taken from %s; --odometry chooses among %s", (*chosen)->name,
                      tc_join_names(names, count).text);
    }
    return TIERCEL_OK;
}

static tc_pose_source source_of(tc_drive *drive, const tc_ego_motion *motion, const tc_topic *odometry) {
    tc_pose_source source = {&odometry->track, odometry->frame_id, .child_from_ego = tc_pose_identity};
    const char *child = *odometry->child_frame ? odometry->child_frame : motion->ego;
    if (!tc_transforms_mounting(motion->transforms, child, motion->ego, source.track->samples[0].stamp.time_ns,
                                &source.child_from_ego)) {
        tc_drive_warn(drive, "%s follows %s, which no transform joins to %s; the two are taken as one", odometry->name,
                      child, motion->ego);
    }
    return source;
}

/* ---- The choice */

static tc_status choose_world(tc_drive *drive, const tc_topic *odometry, tc_indexed_scene *scene, tc_ego_motion *motion,
                              tc_error *err) {
    if (odometry && has_poses(odometry, motion->parity)) {
        motion->world = source_of(drive, motion, odometry);
        scene->pose_origin = odometry->name;
        /* A speed that is always zero was never filled in, and one along a turned sensor's x is not the vehicle's. */
        if (odometry->has_speed && motion->world.child_from_ego.rotation[0][0] > cos(0.1)) {
            motion->speeds = &odometry->track;
            scene->speed_origin = odometry->name;
        }
    }
    const tc_link *link = drive->options->odometry ? NULL : tc_transforms_carrier(motion->transforms, motion->ego);
    if (!link) return TIERCEL_OK;
    motion->world = (tc_pose_source){&link->track, link->parent, link};
    scene->pose_origin = tc_arena_format(&drive->scratch, "/tf, %s in %s", motion->ego,
                                         tc_transforms_root(motion->transforms, motion->ego));
    return scene->pose_origin ? TIERCEL_OK : tc_out_of_memory(err);
}

/* By ROS's convention, a pose in the frame "odom" drifts and never jumps. */
static bool is_odom(const char *frame) { return strstr(frame, "odom"); }

static bool covers(const tc_track *track, const tc_track *other) {
    const tc_stamp *start = &other->samples[0].stamp, *end = &other->samples[other->count - 1].stamp;
    return tc_seconds_between(start->time_ns, track->samples[0].stamp.time_ns) < TC_TRACK_GAP_S &&
           tc_seconds_between(track->samples[track->count - 1].stamp.time_ns, end->time_ns) < TC_TRACK_GAP_S;
}

static tc_status choose_local(tc_drive *drive, const tc_bag_contents *contents, tc_indexed_scene *scene,
                              tc_ego_motion *motion, tc_error *err) {
    const tc_link *link = motion->world.link;
    motion->local = motion->world;
    if (link) {
        scene->motion_origin = tc_arena_format(&drive->scratch, "/tf, %s in %s", motion->ego, link->parent);
        if (!scene->motion_origin) return tc_out_of_memory(err);
    }
    if (drive->options->odometry || is_odom(motion->world.frame)) return TIERCEL_OK;
    for (const tc_topic *topic = contents->topics; topic != TC_END(contents->topics, contents->topic_count); topic++) {
        if (!tc_track_travels(&topic->track, 0) || !is_odom(topic->frame_id) ||
            strcmp(topic->child_frame, motion->ego) != 0 || !covers(&topic->track, motion->world.track)) {
            continue;
        }
        motion->local = source_of(drive, motion, topic);
        scene->motion_origin = topic->name;
        break;
    }
    return TIERCEL_OK;
}

tc_status tc_ego_motion_choose(tc_drive *drive, const tc_bag_contents *contents, tc_indexed_scene *scene,
                               tc_ego_motion *motion, tc_error *err) {
    *motion = (tc_ego_motion){&contents->transforms, tc_ego_frame(drive->options->ego_frame), .parity = drive->parity};
    const tc_topic *odometry;
    TC_TRY(choose_odometry(drive, contents, motion->ego, &odometry, err));
    TC_TRY(choose_world(drive, odometry, scene, motion, err));
    if (motion->parity) return TIERCEL_OK;

    const tc_topic *twist = tc_twist_choose(contents, motion->ego, drive->options->odometry ? odometry : NULL);
    if (twist && !twist->has_speed && motion->world.track) twist = NULL;
    if (twist) TC_TRY(tc_twist_integrate(contents, twist, motion->ego, &drive->scratch, &motion->chain.reckoned, err));
    if (twist && !motion->speeds) motion->speeds = &motion->chain.reckoned, scene->speed_origin = twist->name;
    if (motion->world.track) {
        TC_TRY(choose_local(drive, contents, scene, motion, err));
        motion->chain.fills_holes = twist && twist->has_yaw_rate;
        const tc_pose_record record = {motion->local.track->count, local_time, local_pose, motion};
        return tc_scene_smooth(drive, scene, record, &motion->chain, err);
    }
    if (!twist) return TIERCEL_OK;
    motion->world = motion->local = (tc_pose_source){&motion->chain.reckoned, .child_from_ego = tc_pose_identity};
    if (twist->has_speed && !twist->has_yaw_rate) motion->straight_twist = twist->name;
    scene->pose_origin = tc_arena_format(&drive->scratch, "%s, integrated", twist->name);
    return scene->pose_origin ? TIERCEL_OK : tc_out_of_memory(err);
}
