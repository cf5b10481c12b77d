/* The public calls on models. */
#include "api/entry.h"
#include "models/kinds.h"

tiercel_status tiercel_model_open(const char *name, const tiercel_options *options, tiercel_model **out,
                                  tiercel_error *err) {
    TC_ENTER_OUT(out, err);
    TC_REQUIRE(name, err);
    const tc_model_kind *kind;
    TC_TRY(tc_model_kind_find(name, &kind, err));
    return tc_model_open(kind, options, out, err);
}

void tiercel_model_close(tiercel_model *model) { tc_model_close(model); }

tiercel_status tiercel_model_run(tiercel_model *model, const tiercel_frame *frame, tiercel_result **out,
                                 tiercel_error *err) {
    return tiercel_model_run_ahead(model, frame, NULL, out, err);
}

tiercel_status tiercel_model_run_ahead(tiercel_model *model, const tiercel_frame *frame, const tiercel_frame *next,
                                       tiercel_result **out, tiercel_error *err) {
    TC_ENTER_OUT(out, err);
    TC_REQUIRE(model, err);
    TC_REQUIRE(frame, err);
    TC_TRY(tc_result_create(out, err));
    pthread_mutex_lock(&model->runtime.lock);
    const tc_status status = tc_model_run(model, frame, next, *out, err);
    pthread_mutex_unlock(&model->runtime.lock);
    return TC_KEEP_IF_OK(status, out, tc_result_free);
}

tiercel_status tiercel_model_info_json(tiercel_model *model, char **out, tiercel_error *err) {
    TC_ENTER_OUT(out, err);
    TC_REQUIRE(model, err);
    return tc_json_write(tc_model_json(model), out, err); /* Nothing in it waits for a run. */
}

tiercel_status tiercel_model_streams_json(tiercel_model *model, char **out, tiercel_error *err) {
    TC_ENTER_OUT(out, err);
    TC_REQUIRE(model, err);
    pthread_mutex_lock(&model->runtime.lock);
    json_t *streams = tc_model_streams_json(model);
    pthread_mutex_unlock(&model->runtime.lock);
    return tc_json_write(streams, out, err);
}
