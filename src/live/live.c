#include "live/live.h"

#include <math.h>

#include "base/numbers.h"
#include "live/diagnostics.h"
#include "live/publishers.h"

static const double report_ms = 1000;
static const double longest_wait_ms = 100; /* before a signal or a failed device is noticed */

struct tc_live {
    tc_live_request request;
    tc_ros_domain domain;
    tc_ros_node node;
    tc_subscriptions subscriptions;
    tc_intake *intake;
    tc_live_pipeline *pipeline;
    tc_diagnostics diagnostics;
    tc_dds_endpoint *diagnostics_writer;
    tc_byte_buffer message;

    /* These are the model's thread's. */
    tc_publishers publishers;
    int64_t restarts; /* of the clock, before the frames of the model's history; -1 at first */
};

tc_status tc_live_create(tc_ros_arguments *arguments, tc_live **out, tc_error *err) {
    tc_live *live = *out = tc_alloc(1, sizeof *live);
    if (!live) return tc_out_of_memory(err);
    live->restarts = -1;
    TC_TRY(tc_ros_domain_read(&arguments->arena, &live->domain, err));
    TC_TRY(tc_subscriptions_begin(&live->subscriptions, arguments, err));
    return tc_ros_node_prepare(&live->node, arguments, err);
}

void tc_live_free(tc_live *live) {
    if (!live) return;
    tc_ros_node_close(&live->node);
    tc_publishers_close(&live->publishers);
    tc_intake_free(live->intake);
    tc_buffer_release(&live->message);
    tc_free(live);
}

static tc_status run_frame(void *user, tc_live_frame *frame, double *model_ms, int *unsent, tc_error *err) {
    tc_live *live = user;
    const tc_live_request *request = &live->request;
    tiercel_result *result;
    TC_TRY(request->prepare(request->user, frame->frame, err));
    frame->frame->stream.reset = frame->restarts != live->restarts;
    const double start_ms = tc_now_ms();
    TC_TRY(tiercel_model_run(request->model, frame->frame, &result, err));
    *model_ms = tc_now_ms() - start_ms;
    live->restarts = frame->restarts;
    const tc_status status = tc_publishers_send(&live->publishers, frame, result, unsent, err);
    tiercel_result_free(result);
    return status;
}

static void warn_of_unused_rules(const tc_ros_arguments *arguments, const tc_log *log) {
    for (const tc_remapping *rule = arguments->rules; rule != TC_END(arguments->rules, arguments->rule_count); rule++) {
        if (rule->is_used) continue;
        tc_log_write(log, TIERCEL_LOG_WARNING, "%s:=%s remaps nothing, since the node %s has no such topic", rule->from,
                     rule->to, arguments->full_name);
    }
}

static tc_status start(tc_live *live, tc_error *err) {
    tc_drive_options *options = &live->request.options;
    tc_ros_arguments *arguments = live->node.arguments;
    const tc_model_info *info = &live->request.model->info;
    TC_TRY(tc_remap_cameras(arguments, options, err));
    TC_TRY(tc_intake_create(options, info->needs_speed, &live->intake, err));
    live->subscriptions.node = &live->node;
    live->subscriptions.intake = live->intake;
    live->diagnostics = (tc_diagnostics){arguments->name, info->name, &options->log};

    TC_TRY(tc_ros_node_join(&live->node, &live->domain, &options->log, err));
    TC_TRY(
        tc_publishers_open(&live->publishers, &live->node, live->request.model, tc_ego_frame(options->ego_frame), err));
    TC_TRY(tc_ros_node_advertise(&live->node, "/diagnostics", "diagnostic_msgs/DiagnosticArray",
                                 &live->diagnostics_writer, err));
    warn_of_unused_rules(arguments, &options->log);
    tc_log_write(&options->log, TIERCEL_LOG_INFO, "%s has joined domain %d", arguments->full_name, live->domain.id);
    return tc_live_pipeline_start(run_frame, live, info->camera_count, options->parity, &live->pipeline, err);
}

/* `*wait_ms` is cut to when the next frame falls due. */
static tc_status make_frames(tc_live *live, double *wait_ms, tc_error *err) {
    TC_TRY(tc_subscriptions_poll(&live->subscriptions, err));
    const int64_t now_ns = tc_steady_ns(&live->subscriptions.clock, tc_now_ms());
    for (;;) {
        tc_live_frame *frame;
        int64_t again_ns;
        TC_TRY(tc_intake_next(live->intake, now_ns, &frame, &again_ns, err));
        *wait_ms = fmin(*wait_ms, 1e3 * tc_seconds_between(now_ns, again_ns));
        if (!frame) return TIERCEL_OK;
        tc_live_pipeline_offer(live->pipeline, frame);
    }
}

static tc_status keep_house(tc_live *live, tc_error *err) {
    const tc_ros_clock *clock = &live->subscriptions.clock;
    const tc_live_counts counts = tc_live_pipeline_read(live->pipeline);
    tc_diagnostics_report(&live->diagnostics, live->intake, &counts, clock, &live->message);
    TC_TRY(tc_buffer_check(&live->message, err));
    tc_ros_node_publish(&live->node, live->diagnostics_writer, &live->message);
    TC_TRY(tc_subscriptions_prune(&live->subscriptions, err));
    return tc_intake_tidy(live->intake, tc_steady_ns(clock, tc_now_ms()), err);
}

static tc_status spin(tc_live *live, tc_error *err) {
    for (double report_at_ms = tc_now_ms() + report_ms; !atomic_load(live->request.is_to_stop);) {
        double wait_ms = longest_wait_ms;
        TC_TRY(make_frames(live, &wait_ms, err));
        TC_TRY(tc_live_pipeline_check(live->pipeline, err));
        TC_TRY(tc_ros_node_announce(&live->node, err));
        if (tc_now_ms() >= report_at_ms) {
            TC_TRY(keep_house(live, err));
            report_at_ms = tc_now_ms() + report_ms;
        }
        live->node.module->wait(live->node.dds, fmax(fmin(wait_ms, report_at_ms - tc_now_ms()), 0));
    }
    return TIERCEL_OK;
}

tc_status tc_live_run(tc_live *live, const tc_live_request *request, tc_live_report *report, tc_error *err) {
    live->request = *request;
    tc_status status = start(live, err);
    if (status == TIERCEL_OK) status = spin(live, err);
    tc_live_counts counts = {0};
    tc_live_pipeline_stop(live->pipeline, &counts);
    *report = (tc_live_report){counts.results, counts.dropped, counts.failed};
    return status;
}
