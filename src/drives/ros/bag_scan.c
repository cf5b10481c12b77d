#include "drives/ros/bag_scan.h"

#include <inttypes.h>
#include <stdio.h>

#include "drives/ros/parts.h"

enum { IMAGE_HEAD = 1024 };

typedef struct {
    tc_drive *drive;
    tc_bag_contents *contents;
    tc_bag_file *file;
    json_t *numbers; /* of the topics, by type and name */
    int64_t message_count;
} gatherer;

static tc_status take_topic(void *user, const char *name, const char *type_name, tc_serialisation serialisation,
                            int *number, tc_error *err) {
    const gatherer *g = user;
    char key[2 * sizeof(tc_short_text)];
    snprintf(key, sizeof key, "%d %d %s", serialisation ? tc_ros_type_of(type_name) : TC_ROS_OTHER, serialisation,
             name);
    const json_t *known = json_object_get(g->numbers, key);
    *number = known ? (int)json_integer_value(known) : g->contents->topic_count;
    if (known) return TIERCEL_OK;
    TC_TRY(tc_contents_add_topic(g->drive, g->contents, name, type_name, serialisation, err));
    return json_object_set_new_nocheck(g->numbers, key, json_integer(*number)) ? tc_out_of_memory(err) : TIERCEL_OK;
}

static tc_status take_message(void *user, int number, int64_t recorded_ns, tc_message_place place, tc_error *err) {
    gatherer *g = user;
    tc_topic *topic = &g->contents->topics[number];
    g->message_count++;
    if (topic->type == TC_ROS_OTHER) return TIERCEL_OK;
    const bool needs_only_head = topic->images && !tc_image_topic_wants(topic->images, topic->image_count);
    tc_file bytes;
    const tc_status status = tc_bag_file_fetch(g->file, place, needs_only_head ? IMAGE_HEAD : place.size, &bytes, err);
    if (status == TIERCEL_BAD_INPUT) return topic->damaged_count++, TIERCEL_OK;
    TC_TRY(status);
    const tc_shot arrival = {{recorded_ns, recorded_ns, g->message_count}, g->file->path, place};
    return tc_contents_take(g->drive, g->contents, topic, bytes, arrival, err);
}

static tc_status scan_file(gatherer *g, const char *path, tc_error *err) {
    const char *kept = tc_arena_format(&g->drive->arena, "%s", path);
    tc_drive_announce(g->drive, path);
    TC_TRY(kept ? tc_drive_bag_file(g->drive, kept, &g->file, err) : tc_out_of_memory(err));
    return tc_bag_file_scan(g->file, &(tc_bag_visitor){take_topic, take_message, g, g->drive->options->log}, err);
}

/* A split bag's last file may be no more than a name after a power loss, so one bad file among others is a warning. */
static tc_status scan_files(gatherer *g, tc_paths files, tc_error *err) {
    tc_error first_fault = {0};
    for (int i = 0; i < files.count; i++) {
        const tc_status status = scan_file(g, files.paths[i], err);
        if (status != TIERCEL_BAD_INPUT) {
            TC_TRY(status);
        } else if (first_fault.status) {
            tc_drive_warn(g->drive, "%s", err->message);
        } else {
            first_fault = *err;
        }
    }
    if (first_fault.status && !g->contents->topic_count) return *err = first_fault, TIERCEL_BAD_INPUT;
    if (first_fault.status) tc_drive_warn(g->drive, "%s", first_fault.message);
    return TIERCEL_OK;
}

tc_status tc_bag_scan(tc_drive *drive, const char *path, tc_bag_contents *contents, tc_error *err) {
    gatherer g = {drive, contents};
    *contents = (tc_bag_contents){.transforms.arena = &drive->scratch};
    tc_paths files;
    TC_TRY(tc_bag_parts(drive, path, &files, err));
    g.numbers = json_object();
    const tc_status status = g.numbers ? scan_files(&g, files, err) : tc_out_of_memory(err);
    json_decref(g.numbers);
    TC_TRY(status);
    for (int i = 0; i < contents->topic_count; i++) {
        tc_topic *topic = &contents->topics[i];
        if (topic->images) TC_TRY(tc_image_topic_settle(drive, topic->images, err));
        if (topic->images && topic->images->unreadable && !topic->shot_count) {
            tc_drive_warn(drive, "%s: %s", topic->name, topic->images->unreadable);
        }
        if (!topic->damaged_count) continue;
        tc_drive_warn(drive, "%s: damaged messages are left out of %s: %" PRId64, path, topic->name,
                      topic->damaged_count);
    }
    return TIERCEL_OK;
}
