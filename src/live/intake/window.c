#include "live/intake/window.h"

#include "base/numbers.h"

enum {
    HELD_IN_USE = 16, /* images of a camera that can wait for a later camera's */
    HELD_SPARE = 2,
    FEWEST_SAMPLES = 64, /* that a track keeps however old they are, since a bag may be paused */
    MOST_SAMPLES = 8192,
    MOST_LINKS = 4096,
    MOST_WARNINGS = 1024,
};

static const double kept_s = 8;
static const double disorder_s = 0.2; /* Two senders' samples may be this far out of turn. */

tc_status tc_live_window_open(tc_live_window *window, const tc_drive_options *options, tc_error *err) {
    window->drive = (tc_drive){.parity = options->parity, .options = options, .warnings = json_object()};
    window->contents = (tc_bag_contents){.transforms.arena = &window->series, .is_live = true};
    return window->drive.warnings ? TIERCEL_OK : tc_out_of_memory(err);
}

void tc_live_window_close(tc_live_window *window) {
    for (int i = 0; i < window->contents.topic_count; i++) {
        tc_topic_release(&window->contents.topics[i], 0, window->contents.topics[i].shot_count);
    }
    json_decref(window->drive.warnings);
    tc_arena_release(&window->drive.scratch);
    tc_arena_release(&window->drive.arena);
    tc_arena_release(&window->series);
}

tc_status tc_live_window_find_or_add_topic(tc_live_window *window, const char *name, const char *type, int *topic,
                                           tc_error *err) {
    tc_bag_contents *contents = &window->contents;
    for (*topic = 0; *topic < contents->topic_count; ++*topic) {
        const tc_topic *known = &contents->topics[*topic];
        if (!strcmp(known->name, name) && !strcmp(known->type_name, type)) return TIERCEL_OK;
    }
    if (*topic == TC_MAX_LIVE_TOPICS) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "there are over %d topics of images, calibration and motion", *topic);
    }
    return tc_contents_add_topic(&window->drive, contents, name, type, TC_CDR, err);
}

/* ---- Images */

void tc_topic_release(tc_topic *topic, int first, int end) {
    for (int i = first; i < end; i++) {
        tc_payload_release(topic->shots[i].payload);
        topic->shots[i].payload = NULL;
    }
}

/* A stamp that goes back does away with the later ones before it: they were wild, or of a bag's earlier lap. */
static void file_last_shot(tc_topic *topic, tc_camera_watch *watch) {
    tc_shot shot = topic->shots[--topic->shot_count];
    shot.stamp.time_ns = tc_time_after(shot.stamp.time_ns, -topic->clock_offset_s);
    int count = topic->shot_count;
    if (count && topic->shots[count - 1].stamp.time_ns == shot.stamp.time_ns) return;
    while (count && topic->shots[count - 1].stamp.time_ns >= shot.stamp.time_ns) count--;
    watch->has_gone_back |= count < topic->shot_count;
    watch->heard_ns = shot.stamp.recorded_ns;
    watch->is_given_up = false;

    tc_topic_release(topic, count, topic->shot_count);
    tc_topic_release(topic, 0, count + 1 - (watch->is_in_use ? HELD_IN_USE : HELD_SPARE));
    if (count == TC_KEPT_SHOTS) memmove(topic->shots, topic->shots + 1, --count * sizeof shot);
    tc_payload_hold(shot.payload);
    topic->shots[count] = shot;
    topic->shot_count = count + 1;
}

tc_status tc_live_window_take(tc_live_window *window, int index, tc_payload *payload, tc_stamp arrival, tc_error *err) {
    tc_topic *topic = &window->contents.topics[index];
    const int shots_before = topic->shot_count;
    arrival.order = ++window->message_count;
    TC_TRY(tc_contents_take(&window->drive, &window->contents, topic, (tc_file){payload->bytes, payload->size},
                            (tc_shot){arrival, .payload = payload}, err));
    if (topic->shot_count > shots_before) file_last_shot(topic, &window->watches[index]);
    return TIERCEL_OK;
}

/* ---- Forgetting. What stays is copied to new memory. */

static bool copy_samples(tc_track *track, int first, tc_arena *arena) {
    const int count = track->count - first;
    tc_pose_sample *samples = count ? tc_arena_copy(arena, track->samples + first, count * sizeof *samples) : NULL;
    *track = (tc_track){samples, count, count};
    return samples || !count;
}

static int first_kept(const tc_track *track, int64_t since_ns) {
    int first = (int)tc_max(track->count - MOST_SAMPLES, 0);
    while (first < track->count - FEWEST_SAMPLES && track->samples[first].stamp.recorded_ns < since_ns) first++;
    return first;
}

static bool keep_topic(tc_topic *topic, int64_t since_ns, tc_arena *arena) {
    topic->shot_capacity = topic->shot_count;
    topic->shots = topic->shot_count ? tc_arena_copy(arena, topic->shots, topic->shot_count * sizeof(tc_shot)) : NULL;
    return (topic->shots || !topic->shot_count) &&
           copy_samples(&topic->track, first_kept(&topic->track, since_ns), arena) &&
           copy_samples(&topic->twists, first_kept(&topic->twists, since_ns), arena);
}

static tc_status keep_link(const tc_link *link, int64_t since_ns, tc_transforms *tree, tc_error *err) {
    if (link->fixed) return tc_transforms_fix(tree, link->parent, link->child, &link->pose, err);
    for (int i = first_kept(&link->track, since_ns); i < link->track.count; i++) {
        TC_TRY(tc_transforms_add(tree, link->parent, link->child, &link->track.samples[i], err));
    }
    return TIERCEL_OK;
}

static bool leads_to_root(const tc_transforms *tree, const char *frame, const tc_link *link) {
    for (int steps = 0; frame && steps < 64; steps++, frame = tc_transforms_parent(tree, frame)) {
        if (!strcmp(frame, link->child)) return true;
    }
    return false;
}

static bool is_needed(const tc_live_window *window, const tc_link *link) {
    const tc_bag_contents *c = &window->contents;
    bool needed = leads_to_root(&c->transforms, tc_ego_frame(window->drive.options->ego_frame), link);
    for (const tc_topic *topic = c->topics; !needed && topic != TC_END(c->topics, c->topic_count); topic++) {
        needed = leads_to_root(&c->transforms, topic->child_frame ? topic->child_frame : topic->frame_id, link);
    }
    return needed;
}

/* A tracker may give each object a frame of its own, so a tree that has grown large is cut down to the vehicle's. */
static tc_status keep(const tc_live_window *window, int64_t since_ns, tc_bag_contents *kept, tc_error *err) {
    const tc_transforms *tree = &window->contents.transforms;
    tc_arena *arena = kept->transforms.arena;
    for (const tc_link *link = tree->links; link != TC_END(tree->links, tree->count); link++) {
        const bool has_room = tree->count <= MOST_LINKS || (link->fixed && kept->transforms.count < MOST_LINKS / 2);
        if (has_room || is_needed(window, link)) TC_TRY(keep_link(link, since_ns, &kept->transforms, err));
    }
    kept->transforms.fix_count = tree->fix_count;
    kept->topic_capacity = kept->topic_count;
    if (!kept->topic_count) return TIERCEL_OK;
    kept->topics = tc_arena_copy(arena, kept->topics, kept->topic_count * sizeof(tc_topic));
    bool has_memory = kept->topics;
    for (int i = 0; has_memory && i < kept->topic_count; i++)
        has_memory = keep_topic(&kept->topics[i], since_ns, arena);
    return has_memory ? TIERCEL_OK : tc_out_of_memory(err);
}

tc_status tc_live_window_forget(tc_live_window *window, int64_t now_ns, tc_error *err) {
    tc_arena fresh = {0};
    tc_bag_contents kept = window->contents;
    kept.transforms = (tc_transforms){&fresh};
    const tc_status status = keep(window, tc_time_after(now_ns, -kept_s), &kept, err);
    tc_arena_release(status == TIERCEL_OK ? &window->series : &fresh);
    TC_TRY(status);
    window->series = fresh;
    window->contents = kept;
    window->contents.transforms.arena = &window->series;
    if (json_object_size(window->drive.warnings) > MOST_WARNINGS) json_object_clear(window->drive.warnings);
    return TIERCEL_OK;
}

/* ---- Excerpts */

/* The samples are in the order of arrival, and are read from the last. A wild stamp lies outside the span. */
static bool excerpt_track(tc_track *track, tc_excerpt_span span, tc_arena *arena) {
    if (!track->count) return true;
    tc_pose_sample *room = TC_NEW(arena, tc_pose_sample, track->count), *end = room + track->count, *first = end;
    if (!room) return false;
    for (const tc_pose_sample *sample = track->samples + track->count; sample-- > track->samples;) {
        const tc_stamp *stamp = &sample->stamp;
        if (stamp->time_ns < span.from_ns || stamp->time_ns > span.to_ns || stamp->recorded_ns < span.since_ns)
            continue;
        if (first < end && tc_seconds_between(first->stamp.time_ns, stamp->time_ns) > disorder_s) break;
        *--first = *sample;
    }
    *track = (tc_track){first, (int)(end - first), (int)(end - first)};
    return true;
}

/* A link that was sent only once holds for good. One that has stopped must not pass for such a link. */
static bool excerpt_link(tc_track *track, tc_excerpt_span span, tc_arena *arena) {
    const tc_track whole = *track;
    if (whole.count < 2) return true;
    if (!excerpt_track(track, span, arena)) return false;
    if (track->count > 1) return true;
    const tc_pose_sample only = track->count ? track->samples[0] : whole.samples[whole.count - 1];
    *track = (tc_track){tc_arena_copy(arena, (tc_pose_sample[]){only, only}, 2 * sizeof only), 2, 2};
    return track->samples;
}

static bool excerpt_topic(tc_topic *topic, tc_excerpt_span span, tc_arena *arena) {
    for (; topic->shot_count && topic->shots->stamp.recorded_ns < span.since_ns; topic->shots++) topic->shot_count--;
    if (topic->shot_count) topic->shots = tc_arena_copy(arena, topic->shots, topic->shot_count * sizeof(tc_shot));
    return (topic->shots || !topic->shot_count) && excerpt_track(&topic->track, span, arena) &&
           excerpt_track(&topic->twists, span, arena);
}

tc_status tc_live_window_excerpt(tc_live_window *window, tc_excerpt_span span, tc_bag_contents *excerpt,
                                 tc_error *err) {
    tc_arena *arena = &window->drive.scratch;
    tc_transforms *tree = &excerpt->transforms;
    bool has_memory = tc_contents_copy(&window->contents, arena, excerpt);
    for (int i = 0; has_memory && i < excerpt->topic_count; i++)
        has_memory = excerpt_topic(&excerpt->topics[i], span, arena);
    for (int i = 0; has_memory && i < tree->count; i++) has_memory = excerpt_link(&tree->links[i].track, span, arena);
    if (!has_memory) return tc_out_of_memory(err);
    tc_bag_contents_sort(excerpt);
    return TIERCEL_OK;
}
