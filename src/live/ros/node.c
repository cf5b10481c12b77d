#include "live/ros/node.h"

#include <stdio.h>

#include "base/numbers.h"
#include "devices/module.h"
#include "drives/outputs/mcap/cdr_writer.h"
#include "drives/ros/cdr.h"

static const char topic_prefix[] = "rt", type_infix[] = "::msg::dds_::";
enum { HUMBLE_GID_SIZE = 24 };

/* From Iron on, an endpoint tells the hash of its type's definition, and peers warn of one that does not. */
static const struct {
    const char *type, *hash;
} hashes[] = {
    {"autoware_perception_msgs/DetectedObjects", "2facd6b15786cbd1f720cdd23d22e6d60d2e7e83b8dff8fd401330e24edb187b"},
    {"autoware_planning_msgs/Trajectory", "8259168af0abd0d3fa8297048f83aae4dad0955bd2d4e0904bcdc4f6f99a61b2"},
    {"diagnostic_msgs/DiagnosticArray", "5a8a36efb05fb25070fa0fb3810290c0e6cd4862b54a8fb975a1ee8dc55a333e"},
    {"nav_msgs/OccupancyGrid", "8d348150c12913a31ee0ec170fbf25089e4745d17035792a1ba94d6f0bc0cfc7"},
    {"rmw_dds_common/ParticipantEntitiesInfo", "91a0593bacdcc50ea9bdcf849a938b128412cc1ea821245c663bcd26f83c295e"},
    {"sensor_msgs/Image", "d31d41a9a4c4bc8eae9be757b0beed306564f7526c88ea6a4588fb9582527d47"},
    {"std_msgs/String", "df668c740482bbd48fb39d76a70dfd4bd59db1288021743503259e948f6b1a18"},
    {"vision_msgs/Classification", "f74db28d0eaef3afb78f48bf2161cd709a1383a0309d3454383b25be11345143"},
    {"vision_msgs/Detection2DArray", "214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968"},
    {"visualization_msgs/MarkerArray", "86cb8800b6fb05b5eff1abd7a56f62a5641d3ae9a1c29e78e67e704f1d067dcf"},
};

static tc_dds_terms terms_of(const char *prefix, const char *topic, const char *type) {
    tc_dds_terms terms = {.is_reliable = true, .depth = 1};
    const int package = (int)strcspn(type, "/");
    snprintf(terms.topic, sizeof terms.topic, "%s%s", prefix, topic);
    snprintf(terms.type, sizeof terms.type, "%.*s%s%s_", package, type, type_infix, type + package + 1);
    for (int i = 0; i < TC_COUNT(hashes); i++) {
        if (strcmp(hashes[i].type, type) != 0) continue;
        snprintf(terms.user_data, sizeof terms.user_data, "typehash=RIHS01_%s;", hashes[i].hash);
    }
    return terms;
}

tc_status tc_ros_node_prepare(tc_ros_node *node, tc_ros_arguments *arguments, tc_error *err) {
    const void *module;
    *node = (tc_ros_node){.arguments = arguments};
    TC_TRY_IN(tc_module_open("dds", "TIERCEL_DDS_MODULE", "tc_cyclone_module", &module, err), err,
              "live needs Cyclone DDS and its module, from `make live` or the package tiercel-live");
    node->module = module;
    return TIERCEL_OK;
}

tc_status tc_ros_node_join(tc_ros_node *node, const tc_ros_domain *domain, const tc_log *log, tc_error *err) {
    const char *enclave = tc_arena_format(&node->arena, "enclave=%s;", node->arguments->enclave);
    if (!enclave) return tc_out_of_memory(err);
    TC_TRY(node->module->join(domain->id, domain->configuration, enclave, log, &node->dds, node->guid, err));
    tc_dds_terms graph = terms_of("", "ros_discovery_info", "rmw_dds_common/ParticipantEntitiesInfo");
    graph.is_latched = true;
    TC_TRY(node->module->open_writer(node->dds, &graph, &node->graph_writer, err));
    graph.depth = 64; /* All peers write to one instance. */
    return node->module->open_reader(node->dds, &graph, &node->graph_reader, err);
}

void tc_ros_node_close(tc_ros_node *node) {
    if (node->module) node->module->leave(node->dds);
    tc_arena_release(&node->arena);
}

/* ---- Endpoints */

static tc_status add_endpoint(tc_ros_node *node, tc_endpoint_list *list, tc_dds_endpoint **out, tc_error *err) {
    tc_dds_endpoint **items = tc_arena_grow(&node->arena, list->items, list->count, &list->capacity, sizeof *items);
    *out = TC_NEW(&node->arena, tc_dds_endpoint, 1);
    if (!items || !*out) return tc_out_of_memory(err);
    list->items = items;
    items[list->count++] = *out;
    return TIERCEL_OK;
}

tc_status tc_ros_node_advertise(tc_ros_node *node, const char *name, const char *type, tc_dds_endpoint **out,
                                tc_error *err) {
    const char *topic;
    TC_TRY(tc_ros_resolve(node->arguments, name, &topic, err));
    TC_TRY(add_endpoint(node, &node->writers, out, err));
    const tc_dds_terms terms = terms_of(topic_prefix, topic, type);
    node->has_changed = true;
    TC_TRY_IN(node->module->open_writer(node->dds, &terms, *out, err), err, "%s", topic);
    return TIERCEL_OK;
}

bool tc_ros_node_publish(const tc_ros_node *node, const tc_dds_endpoint *writer, tc_byte_buffer *message) {
    return !message->failed && node->module->write(writer, message->at, message->size);
}

bool tc_ros_node_discover(tc_ros_node *node, tc_offer *offer) {
    while (node->module->discover(node->dds, &offer->terms)) {
        const char *type = offer->terms.type, *infix = strstr(type, type_infix);
        offer->topic = offer->terms.topic + strlen(topic_prefix);
        if (!infix || strncmp(offer->terms.topic, topic_prefix, strlen(topic_prefix)) != 0 || *offer->topic != '/')
            continue;
        const char *name = infix + strlen(type_infix);
        snprintf(offer->type, sizeof offer->type, "%.*s/msg/%.*s", (int)(infix - type), type,
                 (int)tc_max((int64_t)strlen(name) - 1, 0), name);
        return true;
    }
    return false;
}

tc_status tc_ros_node_subscribe(tc_ros_node *node, const tc_dds_terms *terms, tc_dds_endpoint **reader, tc_error *err) {
    if (!*reader) TC_TRY(add_endpoint(node, &node->readers, reader, err));
    node->has_changed = true;
    return node->module->open_reader(node->dds, terms, *reader, err);
}

void tc_ros_node_unsubscribe(tc_ros_node *node, tc_dds_endpoint *reader) {
    node->module->close(reader);
    node->has_changed = true;
}

/* ---- The graph. An announcement is the participant's id and then its nodes, of which ours has one. */

int tc_gid_size_of(tc_file announcement) {
    tc_cdr cdr = tc_cdr_open(TC_CDR, announcement.bytes, announcement.size);
    tc_bytes_take(&cdr.bytes, TC_DDS_GUID_SIZE);
    const uint32_t first = tc_cdr_u32(&cdr), second = tc_cdr_u32(&cdr), third = tc_cdr_u32(&cdr);
    if (cdr.bytes.overrun) return 0;
    if (!first && !second && third) return HUMBLE_GID_SIZE; /* eight zeros, and the count of nodes */
    return first && second ? TC_DDS_GUID_SIZE : 0;          /* that count, and the length of a namespace */
}

static void put_gid(tc_byte_buffer *m, const uint8_t *guid, int size) {
    tc_buffer_add(m, guid, TC_DDS_GUID_SIZE);
    tc_buffer_add(m, (const uint8_t[HUMBLE_GID_SIZE]){0}, size - TC_DDS_GUID_SIZE);
}

static void put_endpoints(tc_byte_buffer *m, const tc_endpoint_list *list, int gid_size) {
    int count = 0;
    for (int i = 0; i < list->count; i++) count += list->items[i]->handle != 0;
    tc_put_u32(m, count);
    for (int i = 0; i < list->count; i++) {
        if (list->items[i]->handle) put_gid(m, list->items[i]->guid, gid_size);
    }
}

tc_status tc_ros_node_announce(tc_ros_node *node, tc_error *err) {
    for (tc_payload *peer; (peer = node->module->take(&node->graph_reader)); tc_payload_release(peer)) {
        if (!node->gid_size) node->gid_size = tc_gid_size_of((tc_file){peer->bytes, peer->size});
    }
    if (!node->gid_size || !node->has_changed) return TIERCEL_OK;
    tc_byte_buffer m = {0};
    tc_put_start(&m);
    put_gid(&m, node->guid, node->gid_size);
    tc_put_u32(&m, 1);
    tc_put_text(&m, node->arguments->space);
    tc_put_text(&m, node->arguments->name);
    put_endpoints(&m, &node->readers, node->gid_size);
    put_endpoints(&m, &node->writers, node->gid_size);
    node->has_changed = !tc_ros_node_publish(node, &node->graph_writer, &m);
    const tc_status status = tc_buffer_check(&m, err);
    tc_buffer_release(&m);
    return status;
}
