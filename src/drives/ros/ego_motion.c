#include "drives/ros/ego_motion.h"

#include <math.h>

enum { MOST_LISTED = 32 };

/* Autoware's fused estimate, and then any that is about the ego frame itself. */
static int merit(const tc_topic *topic, const char *ego) {
    return 2 * !strcmp(topic->name, "/localization/kinematic_state") + !strcmp(topic->child_frame, ego);
}

static tc_status choose_odometry(tc_drive *drive, const tc_bag_contents *contents, tc_ego_motion *motion,
                                 tc_error *err) {
    const char *wanted = drive->options->odometry, *names[MOST_LISTED] = {NULL};
    int count = 0;
    for (int i = 0; i < contents->topic_count; i++) {
        const tc_topic *topic = &contents->topics[i];
        if (!topic->track.count) continue;
        if (count < MOST_LISTED) names[count++] = topic->name;
        if (wanted ? !strcmp(topic->name, wanted)
                   : !motion->odometry || merit(topic, motion->ego) > merit(motion->odometry, motion->ego)) {
            motion->odometry = topic;
        }
    }
    if (wanted && !motion->odometry)
        TC_TRY_IN(tc_unknown_name(err, "odometry topic", wanted, names, count), err, "--odometry");
    if (!wanted && count > 1) {
        tc_drive_warn(drive, "the odometry is taken from %s; --odometry chooses among %s", motion->odometry->name,
                      tc_join_names(names, count).text);
    }
    return TIERCEL_OK;
}

static void place_odometry(tc_drive *drive, tc_ego_motion *motion) {
    const tc_topic *topic = motion->odometry;
    const char *child = *topic->child_frame ? topic->child_frame : motion->ego;
    if (!tc_transforms_mounting(motion->transforms, child, motion->ego, topic->track.samples[0].time_ns,
                                &motion->odometry_from_ego)) {
        tc_drive_warn(drive, "%s follows %s, which no transform joins to %s; the two are taken as one", topic->name,
                      child, motion->ego);
    }
    /* A speed that is always zero was never filled in, and one along a turned sensor's x is not the vehicle's. */
    motion->uses_odometry_speed = topic->has_speed && motion->odometry_from_ego.rotation[0][0] > cos(0.1);
}

tc_status tc_ego_motion_choose(tc_drive *drive, const tc_bag_contents *contents, tc_indexed_scene *scene,
                               tc_ego_motion *motion, tc_error *err) {
    *motion = (tc_ego_motion){&contents->transforms, tc_ego_frame(drive->options->ego_frame),
                              .odometry_from_ego = tc_pose_identity};
    TC_TRY(choose_odometry(drive, contents, motion, err));
    motion->uses_transforms = !drive->options->odometry && tc_transforms_moves(motion->transforms, motion->ego);
    if (motion->odometry) {
        place_odometry(drive, motion);
        scene->pose_origin = motion->odometry->name;
        if (motion->uses_odometry_speed) scene->speed_origin = motion->odometry->name;
    }
    if (!motion->uses_transforms) return TIERCEL_OK;
    scene->pose_origin = tc_arena_format(&drive->scratch, "/tf, %s in %s", motion->ego,
                                         tc_transforms_root(motion->transforms, motion->ego));
    return scene->pose_origin ? TIERCEL_OK : tc_out_of_memory(err);
}

tc_drive_moment tc_ego_motion_at(const tc_ego_motion *motion, int64_t time_ns) {
    tc_drive_moment moment = {.has_time = true, .time_ns = time_ns};
    tc_pose pose;
    tc_pose_sample sample;
    if (motion->uses_transforms && tc_transforms_locate(motion->transforms, motion->ego, time_ns, &pose)) {
        tc_moment_set_pose(&moment, &pose);
    }
    if (!motion->odometry || !tc_track_at(&motion->odometry->track, time_ns, &sample)) return moment;
    if (motion->uses_odometry_speed) moment.has_speed = true, moment.speed = sample.speed;
    if (motion->uses_transforms) return moment;
    pose = tc_pose_of_sample(&sample);
    pose = tc_pose_compose(&pose, &motion->odometry_from_ego);
    tc_moment_set_pose(&moment, &pose);
    return moment;
}
