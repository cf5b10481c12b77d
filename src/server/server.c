/* libmicrohttpd, with a thread for each connection: a request may then simply wait for its model. */
#include "server/server.h"

#include "server/exchange.h"

enum { SPARE_CONNECTIONS = 64 };              /* beyond the limit: these are told so, and any more are dropped */
enum { CONNECTION_BUFFER_BYTES = 256 << 10 }; /* a frame in a few reads */

struct tc_server {
    tc_site site;
    struct MHD_Daemon *daemon;
    pthread_mutex_t lock;
    pthread_cond_t request_ended;
    int requests_under_way;
    bool is_stopping;
};

/* A connection within the limit has the server as its context. Only the accepting thread comes here. */
static void on_connection(void *user, struct MHD_Connection *connection, void **context,
                          enum MHD_ConnectionNotificationCode event) {
    (void)connection;
    tc_site *site = &((tc_server *)user)->site;
    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
        *context = site->connections < site->config.limits.connections ? user : NULL;
        site->connections += *context != NULL;
    } else {
        site->connections -= *context != NULL;
    }
}

static const char *why_not(const tc_server *server, struct MHD_Connection *connection) {
    if (server->is_stopping) return "the server is stopping";
    if (MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context) return NULL;
    return "the server is at its limit of connections (--max-connections)";
}

static void count_as_ended(tc_server *server) {
    pthread_mutex_lock(&server->lock);
    server->requests_under_way--;
    pthread_cond_signal(&server->request_ended);
    pthread_mutex_unlock(&server->lock);
}

static tc_exchange *begin(tc_server *server, struct MHD_Connection *connection, const char *method, const char *path) {
    pthread_mutex_lock(&server->lock);
    const char *refusal = why_not(server, connection);
    server->requests_under_way += !refusal;
    pthread_mutex_unlock(&server->lock);
    tc_exchange *exchange = tc_exchange_begin(&server->site, connection, method, path, refusal);
    if (!exchange && !refusal) count_as_ended(server);
    return exchange;
}

/* Called for the headers, for each piece of the body, and once more at its end. */
static enum MHD_Result on_request(void *server, struct MHD_Connection *connection, const char *path, const char *method,
                                  const char *version, const char *piece, size_t *piece_size, void **exchange) {
    (void)version;
    if (!*exchange) {
        *exchange = begin(server, connection, method, path);
        return *exchange ? tc_exchange_ask_for_body(*exchange) : MHD_NO;
    }
    const size_t size = *piece_size;
    *piece_size = 0;
    return size ? tc_exchange_receive(*exchange, piece, size) : tc_exchange_answer(*exchange);
}

static void on_request_end(void *server, struct MHD_Connection *connection, void **exchange,
                           enum MHD_RequestTerminationCode how) {
    (void)connection;
    if (*exchange && tc_exchange_end(*exchange, how == MHD_REQUEST_TERMINATED_TIMEOUT_REACHED)) count_as_ended(server);
    *exchange = NULL;
}

static tc_status start(tc_server *server, tc_error *err) {
    const tc_server_config *config = &server->site.config;
    for (int i = 0; i < config->model_count; i++) {
        TC_TRY(tc_service_open(&config->models[i], &server->site.services[i], err));
    }
    TC_TRY(tc_listener_open(config->listener, err));
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, config->listener->socket},
        {MHD_OPTION_CONNECTION_LIMIT, config->limits.connections + SPARE_CONNECTIONS},
        {MHD_OPTION_CONNECTION_TIMEOUT, config->limits.idle_seconds},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_BUFFER_BYTES},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)on_connection, server},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_request_end, server},
        {MHD_OPTION_END},
    };
    server->daemon = MHD_start_daemon(MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC, 0,
                                      NULL, NULL, on_request, server, MHD_OPTION_ARRAY, options, MHD_OPTION_END);
    return server->daemon ? TIERCEL_OK : tc_fail(err, TIERCEL_IO_FAILED, "cannot start the server's threads");
}

tc_status tc_server_start(const tc_server_config *config, tc_server **out, tc_error *err) {
    *out = NULL;
    tc_server *server = tc_alloc(1, sizeof *server);
    if (!server) return tc_out_of_memory(err);
    server->site.config = *config;
    server->site.services = tc_alloc(config->model_count, sizeof(tc_service));
    pthread_mutex_init(&server->lock, NULL);
    pthread_cond_init(&server->request_ended, NULL);
    const tc_status status = server->site.services ? start(server, err) : tc_out_of_memory(err);
    if (status == TIERCEL_OK) {
        *out = server;
    } else {
        tc_server_stop(server);
    }
    return status;
}

static void finish_requests(tc_server *server) {
    pthread_mutex_lock(&server->lock);
    server->is_stopping = true;
    pthread_mutex_unlock(&server->lock);
    MHD_quiesce_daemon(server->daemon);
    tc_listener_refuse(server->site.config.listener);

    pthread_mutex_lock(&server->lock);
    while (server->requests_under_way) pthread_cond_wait(&server->request_ended, &server->lock);
    pthread_mutex_unlock(&server->lock);
}

void tc_server_stop(tc_server *server) {
    if (!server) return;
    if (server->daemon) {
        finish_requests(server);
        MHD_stop_daemon(server->daemon);
    }
    tc_service *services = server->site.services;
    for (int i = 0; services && i < server->site.config.model_count; i++) tc_service_close(&services[i]);
    tc_free(services);
    tc_free(server);
}
