/* The server's socket. It is bound before the models load, so that a port in use is reported at once. */
#pragma once

#include "base/error.h"

typedef struct {
    int socket;
    bool is_loopback;
    char url[128]; /* "http://127.0.0.1:20000" */
} tc_listener;

/* Port 0 takes any free one. The caller closes the listener, also after a failure. */
tc_status tc_listener_bind(const char *host, int port, tc_listener *listener, tc_error *err);
tc_status tc_listener_open(const tc_listener *listener, tc_error *err); /* Until now, connections are refused. */
void tc_listener_refuse(const tc_listener *listener);                   /* From now on they are again. */
void tc_listener_close(tc_listener *listener);
