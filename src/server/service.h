/* One model as it is served. */
#pragma once

#include "base/pool.h"
#include "models/model.h"
#include "server/config.h"
#include "server/histogram.h"
#include "server/request_queue.h"
#include "server/spares.h"

typedef enum {
    TC_REQUEST_PHASE_QUEUE,
    TC_REQUEST_PHASE_DECODE,
    TC_REQUEST_PHASE_MODEL_CALL,
    TC_REQUEST_PHASE_TOTAL,
    TC_REQUEST_PHASE_COUNT
} tc_request_phase;
extern const char *const tc_request_phase_names[TC_REQUEST_PHASE_COUNT];

typedef struct {
    const char *name;
    tiercel_model *model; /* or else */
    tiercel_graph_cache *graph;
    tc_pool *decoders; /* for the ticket that is decoding */
    tc_spares spares;
    tc_request_queue queue;

    atomic_int held;       /* frames, from their first byte to their answer */
    atomic_ullong arrived; /* whole, since the start */
    atomic_int last_run_ms;
    tc_histogram phases[TC_REQUEST_PHASE_COUNT];

    /* The streams are kept as they were after the last frame, since asking the model would wait for the present one. */
    pthread_mutex_t streams_lock;
    char *streams;
} tc_service;

/* The caller closes the service, also after a failure. */
tc_status tc_service_open(const tc_served *served, tc_service *service, tc_error *err);
void tc_service_close(tc_service *service); /* Accepts a zeroed struct. */

/* Only the ticket that is running may call this. */
tc_status tc_service_run(tc_service *service, const tiercel_frame *frame, const tiercel_frame *next,
                         tiercel_result **out, tc_error *err);

json_t *tc_service_streams(tc_service *service);

/* The settings that a frame may give, each as a JSON schema whose default is this model's value. */
json_t *tc_service_parameters(const tc_service *service);
