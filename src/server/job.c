#include "server/job.h"

#include <math.h>

#include "base/clock.h"
#include "models/result.h"

/* Adds the time since `*since` to a phase, and moves `*since` on. */
static void account(tc_job *job, tc_request_phase phase, double *since) {
    const double now = tc_now_ms();
    job->ms[phase] += now - *since;
    *since = now;
}

static tc_status decode_and_run(tc_job *job, const tc_protocol *protocol, tc_ticket *ticket, tc_error *err) {
    tc_service *service = job->request->service;
    TC_TRY(protocol->read(job, err));
    TC_TRY(tc_frame_create(&job->frame, err));
    TC_TRY(tc_uploads_read_frame(&job->uploads, job->frame_json, job->frame, err));

    double since = tc_now_ms();
    tc_request_queue_wait_to_decode(&service->queue, ticket);
    account(job, TC_REQUEST_PHASE_QUEUE, &since);
    TC_TRY(tc_uploads_decode(&job->uploads, service->decoders, job->frame, err));
    account(job, TC_REQUEST_PHASE_DECODE, &since);
    const tiercel_frame *next = tc_request_queue_wait_to_run(&service->queue, ticket, job->frame);
    account(job, TC_REQUEST_PHASE_QUEUE, &since);
    TC_TRY(tc_service_run(service, job->frame, next, &job->result, err));
    account(job, TC_REQUEST_PHASE_MODEL_CALL, &since);

    job->ms[TC_REQUEST_PHASE_TOTAL] = since - job->request->arrived_ms;
    for (int phase = 0; phase < TC_REQUEST_PHASE_COUNT; phase++)
        tc_histogram_add(&service->phases[phase], job->ms[phase]);
    return TIERCEL_OK;
}

tc_status tc_job_serve(tc_request *request, const tc_protocol *protocol, void *own) {
    tc_job job = {request, own, .uploads.spares = &request->service->spares};
    tc_ticket ticket;
    /* It joins before parsing, which a later, smaller frame could finish first. */
    tc_request_queue_join(&request->service->queue, &ticket);
    request->service->arrived++;
    tc_status status = decode_and_run(&job, protocol, &ticket, &request->err);
    tc_request_queue_leave(&request->service->queue, &ticket);
    if (status == TIERCEL_OK) status = protocol->answer(&job, &request->err);

    tiercel_result_free(job.result);
    tc_frame_free(job.frame);
    tc_uploads_release(&job.uploads);
    json_decref(job.frame_json);
    return status;
}

/* A time of the model's that has the same name stays, as "model_NAME". */
static json_t *add_time(json_t *times, const char *name, double ms) {
    json_t *models = json_object_get(times, name);
    if (models) {
        char other_name[32];
        snprintf(other_name, sizeof other_name, "model_%s", name);
        times = tc_json_put(times, other_name, json_incref(models));
        json_object_del(times, name);
    }
    return tc_json_put(times, name, json_real(round(ms * 1e3) / 1e3));
}

json_t *tc_job_result_json(const tc_job *job) {
    json_t *result = tc_result_json(job->result), *times = json_incref(json_object_get(result, "timing_ms"));
    for (int phase = 0; phase < TC_REQUEST_PHASE_COUNT; phase++)
        times = add_time(times, tc_request_phase_names[phase], job->ms[phase]);
    return tc_json_put(result, "timing_ms", times);
}
