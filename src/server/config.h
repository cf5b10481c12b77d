/* What a server is started with. */
#pragma once

#include "server/listener.h"

typedef struct {
    int body_mib;
    int connections;
    int queue; /* frames that one model holds, from their first byte to their answer */
    int idle_seconds;
} tc_server_limits;

/* One of the two is NULL. */
typedef struct {
    const char *name;
    tiercel_model *model;
    tiercel_graph_cache *graph;
} tc_served;

typedef struct {
    const tc_listener *listener;
    const tc_served *models; /* the first also answers the routes that name none */
    int model_count;
    const char *token; /* NULL lets anyone in */
    tc_server_limits limits;
    tc_log log; /* called on many threads */
} tc_server_config;
