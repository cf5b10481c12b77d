/* The HTTP server. docs/server.md describes what it answers. */
#pragma once

#include "server/listener.h"

typedef struct {
    const char *name;
    tiercel_model *model;
} tc_served_model;

typedef struct {
    int body_mib;
    int connections;
    int queue; /* frames that one model holds, from their first byte to their answer */
    int idle_seconds;
} tc_server_limits;

typedef struct {
    const tc_listener *listener;
    const tc_served_model *models; /* the first also answers the routes that name none */
    int model_count;
    const char *token; /* NULL lets anyone in */
    tc_server_limits limits;
    tc_log log; /* called on many threads */
} tc_server_config;

typedef struct tc_server tc_server;

/* Answers on threads of its own. Borrows all that `config` points to. */
tc_status tc_server_start(const tc_server_config *config, tc_server **out, tc_error *err);

/* Refuses new requests, finishes those under way, and frees the server. Accepts NULL. */
void tc_server_stop(tc_server *server);
