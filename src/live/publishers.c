#include "live/publishers.h"

#include "base/numbers.h"
#include "drives/outputs/output.h"
#include "live/messages/messages.h"

/* One result, while its messages are made. */
typedef struct {
    const tc_live_frame *frame;
    const tiercel_result *result;
    tc_scene_view scene;
    tc_ros_header header;         /* the frame's time on the vehicle */
    const tiercel_camera *camera; /* that the message is about, as the model saw it, */
    const tc_ros_header *seen;    /* and its image's own header */
    bool parity;
    tc_arena arena;
} outcome;

/* Each leaves `m` empty if the result has no such part. */
typedef tc_status make_fn(tc_byte_buffer *m, outcome *o, tc_error *err);

static tc_status make_objects(tc_byte_buffer *m, outcome *o, tc_error *err) {
    if (!o->result->detections && !o->result->scene.agents)
        return TIERCEL_OK; /* An empty list would mean a clear road. */
    tc_message_objects(m, o->header.time_ns, o->header.frame_id.text, &o->scene,
                       tc_twist_form_of(o->parity, o->frame->moment.has_motion));
    return tc_buffer_check(m, err);
}

static tc_status make_trajectory(tc_byte_buffer *m, outcome *o, tc_error *err) {
    const char *world = o->frame->world_frame.text;
    if (!o->scene.plan) return TIERCEL_OK;
    tc_message_trajectory(m, o->header.time_ns, *world ? world : o->header.frame_id.text, o->scene.plan,
                          *world ? &o->frame->moment.pose : &tc_pose_identity);
    return tc_buffer_check(m, err);
}

static tc_status make_lanes(tc_byte_buffer *m, outcome *o, tc_error *err) {
    if (o->scene.lanes) tc_message_lanes(m, &o->header, o->scene.lanes);
    return tc_buffer_check(m, err);
}

static tc_status make_light(tc_byte_buffer *m, outcome *o, tc_error *err) {
    if (o->scene.light) tc_message_light(m, &o->header, o->scene.light);
    return tc_buffer_check(m, err);
}

static tc_status make_boxes(tc_byte_buffer *m, outcome *o, tc_error *err) {
    if (o->camera && o->result->scene.boxes_2d) tc_message_boxes(m, o->seen, o->camera, &o->scene.image_boxes);
    return tc_buffer_check(m, err);
}

static tc_status make_instances(tc_byte_buffer *m, outcome *o, tc_error *err) {
    tc_image_boxes boxes;
    if (!o->result->answers) return TIERCEL_OK;
    TC_TRY(tc_instance_boxes(o->result, o->camera, &o->arena, &boxes, err));
    tc_message_boxes(m, o->seen, o->camera, &boxes);
    return tc_buffer_check(m, err);
}

static tc_status make_masks(tc_byte_buffer *m, outcome *o, tc_error *err) {
    return o->result->answers ? tc_message_masks(m, o->seen, o->camera, o->result, &o->arena, err) : TIERCEL_OK;
}

static tc_status make_markers(tc_byte_buffer *m, outcome *o, tc_error *err) {
    tc_message_markers(m, &o->header, &o->scene);
    return tc_buffer_check(m, err);
}

static tc_status make_json(tc_byte_buffer *m, outcome *o, tc_error *err) {
    char *text;
    json_t *stamp = json_pack("{s:I}", "timestamp_ns", (json_int_t)o->header.time_ns);
    TC_TRY(tc_json_write(tc_json_merge(stamp, tc_result_json(o->result)), &text, err));
    tc_put_start(m);
    tc_put_text(m, text);
    tc_free(text);
    return tc_buffer_check(m, err);
}

#define IN_SPACE (TC_GIVES(DETECTIONS) | TC_GIVES(AGENTS))

/* They are sent in this order, with what a vehicle acts on first. */
static const struct tc_result_topic {
    const char *name, *type;
    make_fn *make;
    unsigned results; /* A model that gives any of these has the topic. */
    bool is_by_camera;
} topics[] = {
    {"objects", "autoware_perception_msgs/DetectedObjects", make_objects, IN_SPACE},
    {"trajectory", "autoware_planning_msgs/Trajectory", make_trajectory, TC_GIVES(PLAN)},
    {"traffic_light", "vision_msgs/Classification", make_light, TC_GIVES(TRAFFIC_LIGHT)},
    {"boxes", "vision_msgs/Detection2DArray", make_boxes, TC_GIVES(BOXES_2D), .is_by_camera = true},
    {"boxes", "vision_msgs/Detection2DArray", make_instances, TC_GIVES(ANSWERS)},
    {"masks", "sensor_msgs/Image", make_masks, TC_GIVES(ANSWERS)},
    {"lane_map", "nav_msgs/OccupancyGrid", make_lanes, TC_GIVES(LANE_MAP)},
    {"markers", "visualization_msgs/MarkerArray", make_markers, IN_SPACE | TC_GIVES(OBSTACLES) | TC_GIVES(PLAN)},
    {"result", "std_msgs/String", make_json, ~0U},
};

tc_status tc_publishers_open(tc_publishers *p, tc_ros_node *node, const tiercel_model *model, const char *ego_frame,
                             tc_error *err) {
    *p = (tc_publishers){node, ego_frame, tc_model_parity(model)};
    for (const struct tc_result_topic *kind = topics; kind < topics + TC_COUNT(topics); kind++) {
        const int count = !(model->info.results & kind->results) ? 0
                          : kind->is_by_camera                   ? model->info.camera_count
                                                                 : 1;
        for (int slot = 0; slot < count; slot++) {
            char name[sizeof(tc_short_text)];
            snprintf(name, sizeof name, "~/%s", kind->name);
            if (kind->is_by_camera) {
                snprintf(name, sizeof name, "~/camera/%s/%s", tc_plain_name_of(model->info.cameras[slot], "").text,
                         kind->name);
            }
            tc_publisher *item = &p->items[p->count++];
            *item = (tc_publisher){kind, slot};
            TC_TRY(tc_ros_node_advertise(node, name, kind->type, &item->writer, err));
        }
    }
    return TIERCEL_OK;
}

void tc_publishers_close(tc_publishers *p) { tc_buffer_release(&p->message); }

static tc_status send_all(tc_publishers *p, outcome *o, int *unsent, tc_error *err) {
    tiercel_frame copy;
    const tiercel_frame *behind = tc_frame_behind(o->result, o->frame->frame, &copy);
    TC_TRY(tc_scene_gather(o->result, &o->arena, &o->scene, err));
    for (const tc_publisher *item = p->items; item < p->items + p->count; item++) {
        if (!p->node->module->has_readers(item->writer)) continue;
        const tc_live_image *image = &o->frame->images[item->slot];
        o->camera = image->payload ? &tc_frame_find(behind, image->packed.camera)->view : NULL;
        o->seen = &image->header;
        p->message.size = 0;
        TC_TRY(item->kind->make(&p->message, o, err));
        if (p->message.size) *unsent += !tc_ros_node_publish(p->node, item->writer, &p->message);
    }
    return TIERCEL_OK;
}

tc_status tc_publishers_send(tc_publishers *p, const tc_live_frame *frame, const tiercel_result *result, int *unsent,
                             tc_error *err) {
    outcome o = {frame, result, .header.time_ns = frame->moment.time_ns, .parity = p->parity};
    snprintf(o.header.frame_id.text, sizeof o.header.frame_id.text, "%s", p->ego_frame);
    const tc_status status = send_all(p, &o, unsent, err);
    tc_arena_release(&o.arena);
    return status;
}
