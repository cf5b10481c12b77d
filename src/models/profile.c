#include "models/profile.h"

#include "base/clock.h"
#include "base/numbers.h"
#include "engine/peaks.h"
#include "models/estimate.h"
#include "models/profile_parts.h"

static tc_status measure_compute(tc_runtime *runtime, tc_precision precision, tc_error *err) {
    double rate = runtime->limits.flop_per_ms[precision];
    if (rate == 0) TC_TRY(tc_measure_compute(runtime->device, precision, &rate, err));
    runtime->limits.flop_per_ms[precision] = rate;
    return TIERCEL_OK;
}

static tc_status measure_limits(tc_runtime *runtime, tc_error *err) {
    for (int i = 0, count = tc_engine_describe(runtime->engine).program_count; i < count; i++)
        TC_TRY(measure_compute(runtime, tc_arithmetic_of(tc_engine_program(runtime->engine, i).node), err));
    double rate = runtime->limits.bytes_per_ms;
    if (rate == 0) TC_TRY(tc_measure_bandwidth(runtime->device, &rate, err));
    runtime->limits.bytes_per_ms = rate;
    return TIERCEL_OK;
}

static json_t *limits_json(const tc_limits *limits) {
    json_t *compute = json_object();
    for (int precision = 0; precision < TC_COUNT(limits->flop_per_ms); precision++) {
        const double rate = limits->flop_per_ms[precision];
        if (rate > 0) compute = tc_json_put(compute, tc_precision_name(precision), tc_json_float((float)(rate * 1e-6)));
    }
    return json_pack("{s:o, s:o}", "gflop_per_s", compute, "gb_per_s",
                     tc_json_float((float)(limits->bytes_per_ms * 1e-6)));
}

static json_t *heading_json(const tc_profile_request *request) {
    const tc_runtime *runtime = request->runtime;
    json_t *heading = json_pack("{s:i, s:s?, s:{s:s, s:o}, s:s}", "format", TC_PROFILE_FORMAT, "model", request->model,
                                "device", "name", runtime->device->name, "description",
                                tc_json_text(runtime->device->description), "precision", runtime->precision);
    return tc_json_merge(heading, tc_estimate_json(runtime->engine, runtime->device, true));
}

static tc_status profile_call(const tc_profile_request *request, tc_timeline *timeline, tiercel_result *result,
                              json_t **out, tc_error *err) {
    tc_engine *engine = request->runtime->engine;
    TC_TRY(tc_engine_begin_profile(engine, timeline, err));
    const double start_ms = tc_now_ms();
    tc_engine_host_phase(engine, TC_PHASE_PREPARE);
    const tc_status status = request->call(request->context, result, err);
    tc_engine_end_profile(engine);
    const double call_ms = tc_now_ms() - start_ms;
    TC_TRY(status);
    if (timeline->out_of_memory) return tc_out_of_memory(err);

    *out = tc_json_put(heading_json(request), "limits", limits_json(&request->runtime->limits));
    *out = tc_json_merge(*out, tc_profile_phases_json(timeline, request->decode_ms, start_ms, call_ms));
    *out = tc_json_merge(*out, tc_profile_programs_json(request->runtime, timeline, start_ms - request->decode_ms));
    return *out ? TIERCEL_OK : tc_out_of_memory(err);
}

tc_status tc_profile(const tc_profile_request *request, tiercel_result *result, json_t **out, tc_error *err) {
    if (request->runtime->device->only_plans && !request->needs_result) {
        *out = heading_json(request);
        return *out ? TIERCEL_OK : tc_out_of_memory(err);
    }
    if (request->runtime->device->target.emulates) {
        return tc_fail(err, TIERCEL_UNSUPPORTED,
                       "precision: the CPU only emulates %s, so its times would be no device's; profile cpu in fp32",
                       request->runtime->precision);
    }
    TC_TRY_IN(measure_limits(request->runtime, err), err, "measuring the device's limits");
    tc_timeline timeline = {0};
    const tc_status status = profile_call(request, &timeline, result, out, err);
    tc_arena_release(&timeline.arena);
    return status;
}
