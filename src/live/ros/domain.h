/* Which DDS domain to join, and how far to look for peers, as ROS's environment variables say. */
#pragma once

#include "base/memory.h"

typedef struct {
    int id;
    const char *configuration; /* for Cyclone DDS: ours, and then the user's CYCLONEDDS_URI */
} tc_ros_domain;

/* A value that is not understood is an error, since to ignore it could send discovery further than was meant. */
tc_status tc_ros_domain_read(tc_arena *arena, tc_ros_domain *domain, tc_error *err);
