#include <errno.h>
#include <malloc.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "cli/arguments.h"
#include "cli/console.h"
#include "cli/serve_models.h"
#include "models/model.h"

enum { DEFAULT_PORT = 20000 };
static const char default_host[] = "127.0.0.1", token_variable[] = "TIERCEL_TOKEN";
static const tc_server_limits default_limits = {.body_mib = 64, .connections = 128, .queue = 16, .idle_seconds = 30};

static tc_status read_limits(const tc_arguments *arguments, tc_server_limits *limits, tc_error *err) {
    *limits = default_limits;
    TC_TRY(tc_arguments_count(arguments, TC_FLAG_MAX_BODY, 1, 256, &limits->body_mib, err));
    TC_TRY(tc_arguments_count(arguments, TC_FLAG_MAX_CONNECTIONS, 1, 10000, &limits->connections, err));
    TC_TRY(tc_arguments_count(arguments, TC_FLAG_MAX_QUEUE, 1, 10000, &limits->queue, err));
    return tc_arguments_count(arguments, TC_FLAG_IDLE_TIMEOUT, 1, 86400, &limits->idle_seconds, err);
}

/* The token does not come from a flag, which every user of the machine can read. An empty one is most likely a script's
 * mistake. */
static tc_status read_token(const char **token, tc_error *err) {
    const char *end = *token = getenv(token_variable);
    while (end && *end > ' ' && *end <= '~') end++;
    if (!end || (end > *token && !*end)) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_INPUT, "%s must be printable ASCII without spaces or line ends, and not empty",
                   token_variable);
}

static sem_t stop_asked;

/* A second signal ends the process at once. */
static void on_signal(int number) {
    (void)number;
    signal(SIGINT, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
    sem_post(&stop_asked);
}

static tc_status announce(const tc_server_config *config, tc_error *err) {
    if (!config->listener->is_loopback && !config->token) {
        tc_log_write(&config->log, TIERCEL_LOG_WARNING,
                     "anyone who can reach this machine can use the server; set %s to ask for a token", token_variable);
    }
    for (int i = 0; i < config->model_count; i++) {
        const tc_served *served = &config->models[i];
        tc_log_write(&config->log, TIERCEL_LOG_INFO, "serving %s at %s%s/models/%s/%s", served->name,
                     config->listener->url, served->graph ? "/v2" : "", served->name,
                     served->graph ? "infer" : "predict");
    }
    puts(config->listener->url);
    return tc_console_flush(err);
}

static tc_status serve_until_signal(const tc_server_config *config, tc_error *err) {
    sem_init(&stop_asked, 0, 0);
    signal(SIGINT, on_signal);
    signal(SIGTERM, on_signal);
    tc_server *server;
    TC_TRY(tc_server_start(config, &server, err));
    const tc_status status = announce(config, err);
    if (status == TIERCEL_OK) {
        while (sem_wait(&stop_asked) && errno == EINTR) continue;
        tc_log_write(&config->log, TIERCEL_LOG_INFO, "finishing the requests under way; a second signal stops at once");
    }
    tc_server_stop(server);
    return status;
}

/* All that can be refused without loading a model. */
static tc_status prepare(tc_arguments *arguments, tc_server_config *config, tc_model_list *models,
                         tc_listener *listener, tc_error *err) {
    int port = DEFAULT_PORT;
    const char *host = arguments->flags[TC_FLAG_HOST];
    TC_TRY(tc_arguments_count(arguments, TC_FLAG_PORT, 0, UINT16_MAX, &port, err));
    TC_TRY(read_limits(arguments, &config->limits, err));
    TC_TRY(read_token(&config->token, err));
    TC_TRY(tc_model_list_read(arguments, config->log, models, err));
    return tc_listener_bind(host ? host : default_host, port, listener, err);
}

/* Left alone, glibc gives threads up to eight heaps a core, and each in turn grows to hold the largest picture. */
static void keep_one_small_heap(void) {
#ifdef __GLIBC__
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, 4 << 20); /* A usual body still comes from the heap, whose pages are there already. */
    mallopt(M_TRIM_THRESHOLD, 16 << 20);
#endif
}

static int serve(tc_arguments *arguments) {
    keep_one_small_heap();
    tc_error err;
    tc_listener listener = {.socket = -1};
    tc_model_list models = {0};
    tc_server_config config = {&listener, models.served, .log = {tc_console_log}};
    int code = tc_console_report(prepare(arguments, &config, &models, &listener, &err), &err);
    if (code == TC_EXIT_DONE) code = tc_model_list_open(&models);
    config.model_count = models.count;
    if (code == TC_EXIT_DONE) code = tc_console_report(serve_until_signal(&config, &err), &err);
    tc_model_list_close(&models);
    tc_listener_close(&listener);
    return code;
}

const tc_command tc_command_serve = {
    .name = "serve",
    .summary = "Serve models over HTTP",
    .forms = {"MODEL... [--host HOST] [--port N]", "FILE.onnx... [the same]"},
    .details = "Loads the models, prints the server's address, and answers until SIGTERM or Ctrl-C. POST a frame to "
               "/predict, or open the address in a browser. An ONNX file takes tensors, by the Open Inference "
               "Protocol. A setting goes to every model that has it, and --set "
               "MODEL.NAME=VALUE to one. If TIERCEL_TOKEN is set, clients must send it as a bearer token.",
    .flags = TC_TAKES(HOST) | TC_TAKES(PORT) | TC_TAKES(MAX_BODY) | TC_TAKES(MAX_CONNECTIONS) | TC_TAKES(MAX_QUEUE) |
             TC_TAKES(IDLE_TIMEOUT) | TC_TAKES(SET),
    .takes_model = true,
    .takes_graph = true,
    .takes_more_models = true,
    .run = serve,
};
