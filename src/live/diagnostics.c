#include "live/diagnostics.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/numbers.h"
#include "drives/outputs/mcap/cdr_writer.h"

enum { OK, WARN, ERROR };
enum { TEXT_SIZE = sizeof(tc_diagnostics){0}.logged_state };

static const double silence_s = 2; /* without a frame */

typedef struct {
    int level;
    char text[TEXT_SIZE];
} verdict;

TC_PRINTF(3) static void remark(verdict *v, int level, const char *format, ...) {
    size_t length = strlen(v->text);
    if (length && length + 2 < sizeof v->text) length += (size_t)sprintf(v->text + length, "; ");
    va_list args;
    va_start(args, format);
    vsnprintf(v->text + length, sizeof v->text - length, format, args);
    va_end(args);
    v->level = (int)tc_max(v->level, level);
}

static tc_name_list absent_cameras(const tc_intake *in) {
    const char *names[TC_MAX_CAMERAS];
    int count = 0;
    for (int i = 0; in->rig.is_whole && i < in->rig.scene.mapping.count; i++) {
        if (in->absent >> i & 1) names[count++] = in->rig.scene.mapping.slots[i].name;
    }
    return count ? tc_join_names(names, count) : (tc_name_list){""};
}

/* What lasts, as against what befalls single frames. */
static verdict state_of(const tc_intake *in, int64_t now_ns) {
    verdict v = {OK};
    if (tc_intake_lack(in)) {
        remark(&v, ERROR, "waiting: %s", tc_intake_lack(in));
    } else if (!in->has_had_frame || tc_seconds_between(in->frame_ns, now_ns) > silence_s) {
        remark(&v, ERROR, "waiting: the cameras have sent no frame for over %g s", silence_s);
    } else {
        remark(&v, OK, "running");
        if (in->absent) remark(&v, WARN, "without %s", absent_cameras(in).text);
        if (in->lacks_motion && in->window.drive.options->camera_count)
            remark(&v, WARN, "no pose, and so no velocities");
    }
    return v;
}

/* ---- The log */

static bool is_news(char *logged, size_t size, const char *text) {
    if (!strncmp(logged, text, size - 1)) return false;
    snprintf(logged, size, "%.*s", (int)size - 1, text);
    return true;
}

static void log_cameras(tc_diagnostics *d, const tc_mapping *mapping) {
    char all[sizeof d->logged_cameras] = "";
    for (const tc_slot *slot = mapping->slots; slot < mapping->slots + mapping->count; slot++) {
        if (slot->source)
            snprintf(all + strlen(all), sizeof all - strlen(all), "%s=%s,", slot->name, slot->source->name);
    }
    if (!is_news(d->logged_cameras, sizeof d->logged_cameras, all)) return;
    for (const tc_slot *slot = mapping->slots; slot < mapping->slots + mapping->count; slot++) {
        if (!slot->source) continue;
        tc_log_write(d->log, TIERCEL_LOG_INFO, "%s is %s, by %s", slot->chosen_by ? slot->name : "the camera",
                     slot->source->name, slot->chosen_by ? slot->chosen_by : "default");
    }
}

static void log_news(tc_diagnostics *d, const tc_intake *in, const verdict *state, const tc_live_counts *counts) {
    if (in->rig.is_whole) log_cameras(d, &in->rig.scene.mapping);
    if (is_news(d->logged_state, sizeof d->logged_state, state->text)) {
        tc_log_write(d->log, state->level == WARN ? TIERCEL_LOG_WARNING : TIERCEL_LOG_INFO, "%s", state->text);
    }
    if (is_news(d->logged_failure.message, sizeof d->logged_failure.message, counts->failure.message)) {
        tc_log_write(d->log, TIERCEL_LOG_ERROR, "a frame is lost: %s", counts->failure.message);
    }
}

/* ---- The message */

/* A model that takes over a second keeps its figures from one result to the next. */
static void measure(tc_diagnostics *d, const tc_live_counts *now) {
    const tc_live_counts *before = &d->before;
    const double count = (double)(now->results - before->results);
    if (count == 0) {
        const double since_ms = tc_now_ms() - now->result_ms;
        d->rate_hz = since_ms > 2 * d->latency_ms + 1e3 * silence_s ? 0 : fmin(d->rate_hz, 1e3 / since_ms);
        return;
    }
    d->rate_hz = before->results ? 1e3 * count / (now->result_ms - before->result_ms) : count;
    d->latency_ms = (now->latency_ms - before->latency_ms) / count;
    d->decode_ms = (now->decode_ms - before->decode_ms) / count;
    d->model_ms = (now->model_ms - before->model_ms) / count;
    d->longest_ms = now->longest_ms;
}

/* A string in ROS is UTF-8, and a peer's names or a cut message may not be. */
static void put_utf8(tc_byte_buffer *m, const char *text) {
    json_t *clean = tc_json_text(text);
    tc_put_text(m, clean ? json_string_value(clean) : "");
    json_decref(clean);
}

static void put_values(tc_byte_buffer *m, const tc_diagnostics *d, const tc_intake *in, const tc_live_counts *c,
                       int64_t damaged, int64_t ros_ns) {
    const struct {
        const char *key;
        int digits;
        double value;
    } numbers[] = {
        {"rate_hz", 2, d->rate_hz},
        {"latency_ms", 2, d->latency_ms},
        {"longest_latency_ms", 2, d->longest_ms},
        {"decode_ms", 2, d->decode_ms},
        {"model_ms", 2, d->model_ms},
        {"age_ms", 0, c->results ? 1e3 * tc_seconds_between(c->time_ns, ros_ns) : 0},
        {"results", 0, (double)c->results},
        {"dropped_frames", 0, (double)c->dropped},
        {"failed_frames", 0, (double)c->failed},
        {"damaged_messages", 0, (double)damaged},
        {"unsent_messages", 0, (double)c->unsent},
        {"clock_restarts", 0, (double)in->matcher.restarts},
    };
    tc_put_u32(m, TC_COUNT(numbers) + 2);
    for (int i = 0; i < TC_COUNT(numbers); i++) {
        char text[32];
        snprintf(text, sizeof text, "%.*f", numbers[i].digits, numbers[i].value);
        tc_put_text(m, numbers[i].key);
        tc_put_text(m, text);
    }
    tc_put_text(m, "absent_cameras");
    put_utf8(m, absent_cameras(in).text);
    tc_put_text(m, "motion");
    put_utf8(m, in->motion.text);
}

void tc_diagnostics_report(tc_diagnostics *d, const tc_intake *in, const tc_live_counts *c, const tc_ros_clock *clock,
                           tc_byte_buffer *m) {
    verdict v = state_of(in, tc_steady_ns(clock, tc_now_ms()));
    log_news(d, in, &v, c);
    measure(d, c);
    int64_t damaged = 0;
    for (int i = 0; i < in->window.contents.topic_count; i++) damaged += in->window.contents.topics[i].damaged_count;
    if (c->failed > d->before.failed) {
        remark(&v, c->results > d->before.results ? WARN : ERROR, "frames fail: %s", c->failure.message);
    }
    if (c->dropped > d->before.dropped) remark(&v, WARN, "frames are dropped");
    if (damaged > d->damaged_before) remark(&v, WARN, "messages are damaged");
    if (c->unsent > d->before.unsent) remark(&v, WARN, "a subscriber has stalled");
    d->before = *c;
    d->damaged_before = damaged;

    char name[TEXT_SIZE];
    snprintf(name, sizeof name, "%s: %s", d->node_name, d->model_name);
    const int64_t ros_ns = tc_ros_now(clock);
    tc_put_start(m);
    tc_put_header(m, ros_ns, "");
    tc_put_u32(m, 1);
    tc_put_u8(m, (uint8_t)v.level);
    tc_put_text(m, name);
    put_utf8(m, v.text);
    tc_put_text(m, d->model_name); /* hardware_id */
    put_values(m, d, in, c, damaged, ros_ns);
}
