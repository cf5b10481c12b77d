#include "live/subscriptions.h"

#include <strings.h>

#include "base/numbers.h"
#include "drives/rig/direction.h"

enum { IMAGE_DEPTH = 4, OTHER_DEPTH = 100 };

static int64_t system_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

int64_t tc_ros_now(const tc_ros_clock *clock) { return clock->is_simulated ? clock->simulated_ns : system_ns(); }

int64_t tc_steady_ns(const tc_ros_clock *clock, double ms) { return clock->epoch_ns + (int64_t)(ms * 1e6); }

/* ---- Names */

tc_status tc_subscriptions_begin(tc_subscriptions *s, tc_ros_arguments *arguments, tc_error *err) {
    const char *wish = json_string_value(json_object_get(arguments->parameters, "use_sim_time"));
    s->clock = (tc_ros_clock){system_ns() - (int64_t)(tc_now_ms() * 1e6)};
    if (wish && !tc_parse_boolean(wish, &s->clock.is_simulated)) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "use_sim_time takes true or false, not '%s'", wish);
    }
    s->clock.ignores_topic = wish && !s->clock.is_simulated;
    TC_TRY(tc_ros_resolve(arguments, "/tf", &s->tf, err));
    TC_TRY(tc_ros_resolve(arguments, "/tf_static", &s->tf_static, err));
    return tc_ros_resolve(arguments, "/clock", &s->clock_topic, err);
}

static const char *camera_called(const tc_drive_options *options, const char *name) {
    if (!options->camera_count) return strcmp(name, TC_LONE_CAMERA) ? NULL : TC_LONE_CAMERA;
    const unsigned words = tc_direction_of(name);
    for (int i = 0; i < options->camera_count; i++) {
        const char *camera = options->cameras[i];
        if (!strcasecmp(camera, name) || (words && words == tc_direction_of(camera))) return camera;
    }
    return NULL;
}

tc_status tc_remap_cameras(tc_ros_arguments *arguments, tc_drive_options *options, tc_error *err) {
    const char *prefix = tc_arena_format(&arguments->arena, "%s/input/", arguments->full_name);
    if (!prefix) return tc_out_of_memory(err);
    for (tc_remapping *rule = arguments->rules; rule != TC_END(arguments->rules, arguments->rule_count); rule++) {
        if (strncmp(rule->from, prefix, strlen(prefix)) != 0) continue;
        const char *name = rule->from + strlen(prefix), *others = options->camera_map;
        const char *camera = strchr(name, '/') ? NULL : camera_called(options, name);
        if (!camera) continue;
        rule->is_used = true;
        options->camera_map =
            tc_arena_format(&arguments->arena, "%s%s%s=%s", others ? others : "", others ? "," : "", camera, rule->to);
        if (!options->camera_map) return tc_out_of_memory(err);
    }
    return TIERCEL_OK;
}

/* ---- New writers */

/* The topic's name in the window, or NULL if it is of no use. Transforms on other topics are another robot's. */
static const char *name_for(const tc_subscriptions *s, const tc_offer *offer, tc_ros_type type) {
    if (type != TC_ROS_TF) return type == TC_ROS_OTHER ? NULL : offer->topic;
    return !strcmp(offer->topic, s->tf) ? "/tf" : !strcmp(offer->topic, s->tf_static) ? "/tf_static" : NULL;
}

static bool is_open(const tc_subscription *item) { return item->reader && item->reader->handle; }

/* A reader is reliable while all its writers are, since it would hear nothing of one that is not. Its user data is the
 * writer's hash of the type. A writer that keeps its last message gets a reader of its own, which asks for that. */
static tc_status take_up(tc_subscriptions *s, tc_dds_terms terms, int topic, tc_error *err) {
    tc_subscription *item = s->items;
    while (item < s->items + s->count && (item->topic != topic || item->terms.is_latched != terms.is_latched)) item++;
    if (item == s->items + TC_COUNT(s->items)) return tc_fail(err, TIERCEL_BAD_INPUT, "there are too many topics");
    if (item == s->items + s->count) {
        s->items[s->count++] = (tc_subscription){terms, .topic = topic};
    } else if (item->terms.is_reliable && !terms.is_reliable) {
        item->terms.is_reliable = false;
        if (!is_open(item)) return TIERCEL_OK;
        tc_ros_node_unsubscribe(s->node, item->reader);
    } else {
        return TIERCEL_OK;
    }
    return tc_ros_node_subscribe(s->node, &item->terms, &item->reader, err);
}

static tc_status consider(tc_subscriptions *s, tc_offer *offer, tc_error *err) {
    if (!strcmp(offer->type, "rosgraph_msgs/msg/Clock") && !strcmp(offer->topic, s->clock_topic)) {
        offer->terms.depth = 1;
        return s->clock.ignores_topic ? TIERCEL_OK : take_up(s, offer->terms, -1, err);
    }
    const tc_ros_type type = tc_ros_type_of(offer->type);
    const char *name = name_for(s, offer, type);
    if (!name) return TIERCEL_OK;
    int topic;
    TC_TRY(tc_live_window_find_or_add_topic(&s->intake->window, name, offer->type, &topic, err));
    offer->terms.depth = tc_ros_is_image(type) ? IMAGE_DEPTH : OTHER_DEPTH;
    offer->terms.is_latched &= type == TC_ROS_CAMERA_INFO || !strcmp(name, "/tf_static");
    return take_up(s, offer->terms, topic, err);
}

/* ---- Messages */

static void set_clock(tc_ros_clock *clock, const tc_payload *payload) {
    tc_cdr cdr = tc_cdr_open(TC_CDR, payload->bytes, payload->size);
    const int64_t seconds = (int32_t)tc_cdr_u32(&cdr), nanoseconds = tc_cdr_u32(&cdr);
    if (cdr.bytes.overrun) return;
    clock->is_simulated = true;
    clock->simulated_ns = seconds * 1000000000 + nanoseconds;
}

/* A writer that never pauses must not keep the frames from being made. */
static tc_status drain(tc_subscriptions *s, const tc_subscription *item, tc_error *err) {
    tc_status status = TIERCEL_OK;
    tc_payload *payload;
    for (int left = item->terms.depth; !status && left && (payload = s->node->module->take(item->reader)); left--) {
        const tc_stamp arrival = {tc_ros_now(&s->clock), tc_steady_ns(&s->clock, payload->arrived_ms)};
        if (item->topic < 0) set_clock(&s->clock, payload);
        if (item->topic >= 0) status = tc_live_window_take(&s->intake->window, item->topic, payload, arrival, err);
        tc_payload_release(payload);
    }
    return status;
}

static const tc_topic *topic_of(const tc_subscriptions *s, const tc_subscription *item) {
    return item->topic < 0 ? NULL : &s->intake->window.contents.topics[item->topic];
}

static int turn_of(const tc_topic *topic) { return !topic ? 0 : topic->images ? 1 : 2; }

/* A topic that cannot be read costs only itself. Poses are taken after images, so that a frame has all which came
 * before its images did. */
tc_status tc_subscriptions_poll(tc_subscriptions *s, tc_error *err) {
    for (tc_offer offer; tc_ros_node_discover(s->node, &offer);) {
        const tc_status status = consider(s, &offer, err);
        if (status == TIERCEL_NO_MEMORY) return status;
        if (status) tc_drive_warn(&s->intake->window.drive, "%s is not read: %s", offer.topic, err->message);
    }
    for (int turn = 0; turn < 3; turn++) {
        for (const tc_subscription *item = s->items; item < s->items + s->count; item++) {
            if (is_open(item) && turn_of(topic_of(s, item)) == turn) TC_TRY(drain(s, item, err));
        }
    }
    return TIERCEL_OK;
}

tc_status tc_subscriptions_prune(tc_subscriptions *s, tc_error *err) {
    for (tc_subscription *item = s->items; item < s->items + s->count; item++) {
        const tc_topic *topic = topic_of(s, item);
        if (!topic || !topic->image_count) continue;
        const bool is_wanted = !s->intake->rig.is_whole || s->intake->window.watches[item->topic].is_in_use;
        if (is_wanted && !is_open(item)) TC_TRY(tc_ros_node_subscribe(s->node, &item->terms, &item->reader, err));
        if (!is_wanted && is_open(item)) tc_ros_node_unsubscribe(s->node, item->reader);
    }
    return TIERCEL_OK;
}
