/* A ROS 2 node on plain DDS: ROS's names for topics and types, and the announcement by which ROS's tools list it. */
#pragma once

#include "base/file.h"
#include "drives/outputs/buffer.h"
#include "live/dds.h"
#include "live/ros/arguments.h"
#include "live/ros/domain.h"

/* A writer of another node. */
typedef struct {
    const char *topic; /* "/a/b", in `terms` */
    char type[256];    /* "package/msg/Type" */
    tc_dds_terms terms;
} tc_offer;

typedef struct {
    tc_dds_endpoint **items;
    int count, capacity;
} tc_endpoint_list;

/* Any thread may publish. All else is for one thread. */
typedef struct {
    const tc_dds_module *module;
    tc_dds *dds;
    tc_ros_arguments *arguments;
    uint8_t guid[TC_DDS_GUID_SIZE];

    tc_endpoint_list readers, writers; /* Some may be closed. */
    tc_dds_endpoint graph_reader, graph_writer;
    int gid_size; /* 0 until a peer has shown it */
    bool has_changed;
    tc_arena arena;
} tc_ros_node;

/* Loads the DDS module, and touches no network. The caller closes the node, also after a failure. */
tc_status tc_ros_node_prepare(tc_ros_node *node, tc_ros_arguments *arguments, tc_error *err);
tc_status tc_ros_node_join(tc_ros_node *node, const tc_ros_domain *domain, const tc_log *log, tc_error *err);
void tc_ros_node_close(tc_ros_node *node); /* Accepts a zeroed struct. */

/* `name` is the node's own for the topic, and `type` "package/Type". Endpoints live as long as the node. */
tc_status tc_ros_node_advertise(tc_ros_node *node, const char *name, const char *type, tc_dds_endpoint **out,
                                tc_error *err);
bool tc_ros_node_publish(const tc_ros_node *node, const tc_dds_endpoint *writer, tc_byte_buffer *message);

/* Gives the next writer on one of ROS's topics that has become known, if there is one. */
bool tc_ros_node_discover(tc_ros_node *node, tc_offer *offer);

/* `*reader` is NULL, or one that has been unsubscribed. */
tc_status tc_ros_node_subscribe(tc_ros_node *node, const tc_dds_terms *terms, tc_dds_endpoint **reader, tc_error *err);
void tc_ros_node_unsubscribe(tc_ros_node *node, tc_dds_endpoint *reader);

/* Tells the other nodes of its endpoints, if they have changed. */
tc_status tc_ros_node_announce(tc_ros_node *node, tc_error *err);

/* An endpoint's id has 24 bytes up to Humble and 16 from Iron on, under one type name, and the wrong size can crash the
 * other nodes. This reads the size from a peer's announcement; 0 if that does not show it. */
int tc_gid_size_of(tc_file announcement);
