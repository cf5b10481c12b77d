#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "base/sorting.h"
#include "cli/arguments.h"
#include "cli/console.h"
#include "cli/subject.h"

enum { DEFAULT_RUNS = 10, DEFAULT_WARMUP = 1, MAX_RUNS = 1000000 };

typedef struct {
    int runs, warmup;
    tiercel_frame *frame; /* NULL for a bare graph */
    double *device_ms, *total_ms;
} trial;

typedef struct {
    double p50, p99;
} spread;

static tc_status prepare(tc_arguments *arguments, trial *t, tc_error *err) {
    TC_TRY(tc_arguments_count(arguments, TC_FLAG_RUNS, 1, MAX_RUNS, &t->runs, err));
    TC_TRY(tc_arguments_count(arguments, TC_FLAG_WARMUP, 0, MAX_RUNS, &t->warmup, err));
    t->device_ms = TC_NEW(&arguments->arena, double, t->runs);
    t->total_ms = TC_NEW(&arguments->arena, double, t->runs);
    if (!t->device_ms || !t->total_ms) return tc_out_of_memory(err);
    return arguments->model ? tc_frame_read(arguments, arguments->frames.items[0], &t->frame, err) : TIERCEL_OK;
}

static tc_status time_runs(const tc_subject *subject, trial *t, tc_error *err) {
    for (int run = -t->warmup; run < t->runs; run++) {
        if (t->frame) TC_TRY(tc_frame_drive_on(t->frame, run + t->warmup, err));
        tiercel_result *result;
        const double start = tc_now_ms();
        TC_TRY(tc_subject_run(subject, t->frame, &result, err));
        if (run >= 0) {
            t->total_ms[run] = tc_now_ms() - start;
            t->device_ms[run] = tiercel_result_ms(result, "device");
        }
        tiercel_result_free(result);
    }
    return TIERCEL_OK;
}

/* Percentiles go by nearest rank, so each figure is a time that was measured. */
static spread summarize(double *ms, int count) {
    tc_sort_numbers(ms, count);
    return (spread){ms[tc_ceil_div(50 * count, 100) - 1], ms[tc_ceil_div(99 * count, 100) - 1]};
}

/* getrusage() will not do: its peak survives exec, and so may be that of the process that started this one. */
static tc_status read_peak_rss(double *megabytes, tc_error *err) {
    FILE *status = fopen("/proc/self/status", "re");
    long kibibytes = 0;
    for (char line[256]; status && fgets(line, sizeof line, status);) {
        if (strncmp(line, "VmHWM:", 6) == 0) kibibytes = strtol(line + 6, NULL, 10);
    }
    if (status) fclose(status);
    *megabytes = (double)kibibytes * 1024e-6;
    return kibibytes ? TIERCEL_OK : tc_fail(err, TIERCEL_IO_FAILED, "/proc/self/status does not tell the peak memory");
}

static tc_status measure(const tc_subject *subject, trial *t, bool as_json, tc_error *err) {
    double peak_mb;
    TC_TRY(time_runs(subject, t, err));
    TC_TRY(read_peak_rss(&peak_mb, err));
    const spread device = summarize(t->device_ms, t->runs), total = summarize(t->total_ms, t->runs);
    if (as_json) {
        printf("{\"device_ms\": {\"p50\": %.6g, \"p99\": %.6g}, \"total_ms\": {\"p50\": %.6g, \"p99\": %.6g}, "
               "\"load_ms\": %.6g, \"peak_rss_mb\": %.1f}\n",
               device.p50, device.p99, total.p50, total.p99, subject->load_ms, peak_mb);
        return TIERCEL_OK;
    }
    printf("runs         %10d\n", t->runs);
    printf("device       %10.3f ms p50 %10.3f ms p99\n", device.p50, device.p99);
    printf("total        %10.3f ms p50 %10.3f ms p99\n", total.p50, total.p99);
    printf("load         %10.3f ms\n", subject->load_ms);
    printf("peak memory  %10.1f MB\n", peak_mb);
    return TIERCEL_OK;
}

static int bench(tc_arguments *arguments) {
    tc_error err;
    tc_subject subject = {0};
    trial t = {.runs = DEFAULT_RUNS, .warmup = DEFAULT_WARMUP};
    const tc_status status = prepare(arguments, &t, &err);
    int code = status == TIERCEL_OK ? tc_subject_open(arguments, &subject) : tc_console_report(status, &err);
    if (status == TIERCEL_OK && code == TC_EXIT_DONE) {
        code = tc_console_report(measure(&subject, &t, arguments->flags[TC_FLAG_JSON], &err), &err);
    }
    tc_subject_close(&subject);
    tiercel_frame_free(t.frame);
    return code;
}

const tc_command tc_command_bench = {
    .name = "bench",
    .summary = "Time a model or a graph",
    .forms = {"MODEL FRAME.json [--runs N] [--json]", "FILE.onnx --input NAME=FILE.npy... [--runs N] [--json]"},
    .details = "Prints the time per frame on the device and in total, the load time and the peak memory. The total "
               "runs from decoded pixels to the decoded result. Every run is a new frame of a moving vehicle: only "
               "what depends on the calibration alone is reused.",
    .flags = TC_TAKES_PROMPTS | TC_TAKES(INPUT) | TC_TAKES(RUNS) | TC_TAKES(WARMUP) | TC_TAKES(JSON) | TC_TAKES(SET),
    .takes_model = true,
    .takes_graph = true,
    .min_frames = 1,
    .max_frames = 1,
    .run = bench,
};
