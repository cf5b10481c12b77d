#include "cli/verify_workload.h"

#include <string.h>

#include "base/numbers.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/subject.h"

static tc_status read_frame(const void *arguments, const char *path, tiercel_frame **out, tc_error *err) {
    return tc_frame_read(arguments, path, out, err);
}

/* The `nth` of those before `end` that have this name, or the last if there are fewer. Returns how many there are. */
static int find_namesakes(const tiercel_tensor *given, int end, const char *name, int nth, tiercel_tensor *found) {
    int count = 0;
    for (int i = 0; i < end; i++) {
        if (!strcmp(given[i].name, name) && count++ <= nth && found) *found = given[i];
    }
    return count;
}

/* An input that is given several times makes as many frames, and one that is given once serves them all. */
static tc_status deal_inputs(tc_arguments *arguments, tc_workload *w, tc_error *err) {
    const int count = arguments->inputs.count;
    tiercel_tensor *given;
    TC_TRY(tc_subject_read_inputs(arguments, &given, err));
    w->frame_count = 1;
    for (int i = 0; i < count; i++)
        w->frame_count = (int)tc_max(w->frame_count, find_namesakes(given, count, given[i].name, 0, NULL));
    tiercel_tensor *next = TC_NEW(&arguments->arena, tiercel_tensor, w->frame_count * count + 1);
    const char **names = TC_NEW(&arguments->arena, const char *, w->frame_count);
    if (!next || !names) return tc_out_of_memory(err);
    w->inputs = next;
    w->frame_names = names;

    for (int frame = 0; frame < w->frame_count; frame++) {
        if (!(names[frame] = tc_arena_format(&arguments->arena, "inputs %d", frame + 1))) return tc_out_of_memory(err);
        for (int i = 0; i < count; i++) {
            if (find_namesakes(given, i, given[i].name, 0, NULL)) continue;
            const int times = find_namesakes(given, count, given[i].name, frame, next++);
            if (times == 1 || times == w->frame_count) continue;
            return tc_fail(err, TIERCEL_BAD_INPUT,
                           "input '%s' is given %d times; give it once, or %d times like another", given[i].name, times,
                           w->frame_count);
        }
    }
    w->input_count = (next - w->inputs) / w->frame_count;
    return TIERCEL_OK;
}

static tc_status begin(tc_arguments *arguments, tc_workload *workload, tc_error *err) {
    TC_TRY(tc_task_of(arguments->info, &workload->task, err));
    if (arguments->model && tc_find_name("outputs", arguments->settings.items, arguments->settings.count) >= 0)
        return tc_fail(err, TIERCEL_BAD_INPUT, "a model's gates choose its outputs; --gates NAME=off turns one off");
    if (arguments->graph) TC_TRY(deal_inputs(arguments, workload, err));
    return tc_workload_begin(workload, err);
}

int tc_workload_from(tc_arguments *arguments, tc_workload *workload) {
    *workload = (tc_workload){.options = arguments->options,
                              .bounds = arguments->flags[TC_FLAG_GATES],
                              .frame_names = arguments->frames.items,
                              .frame_count = arguments->frames.count,
                              .read_frame = read_frame,
                              .user = arguments,
                              .graph = arguments->graph};
    tc_error err;
    const int code = tc_console_report(begin(arguments, workload, &err), &err);
    return code == TC_EXIT_DONE && arguments->model ? tc_subject_find_weights(arguments, &(tc_weights){0}) : code;
}

static void print_finding(const tc_gate_finding *finding, const tc_workload *workload, int name_width) {
    const tc_gate *gate = finding->gate;
    char value[32] = "-", bound[32] = "-";
    if (finding->frames) snprintf(value, sizeof value, "%.6g", finding->value);
    if (finding->state != TC_GATE_OFF)
        snprintf(bound, sizeof bound, "%s %g", gate->measure->more_is_better ? ">=" : "<=", gate->bound);
    tc_console_write(stdout, gate->name);
    printf("%*s  %12s  %-10s %6d  %s", name_width - (int)strlen(gate->name), "", value, bound, finding->frames,
           finding->state == TC_GATE_FAILED ? "FAILED, worst on " : tc_gate_state_name(finding->state));
    if (finding->state == TC_GATE_FAILED) tc_console_write(stdout, workload->frame_names[finding->worst_frame]);
    putchar('\n');
}

void tc_print_verdict(const tc_verdict *verdict, const tc_workload *workload) {
    if (verdict->fault) {
        tc_console_write(stdout, workload->frame_names[verdict->failing_frame]);
        printf(": ");
        tc_console_write(stdout, verdict->fault);
        putchar('\n');
        return;
    }
    int width = (int)strlen("gate");
    for (int i = 0; i < verdict->count; i++) width = (int)tc_max(width, strlen(verdict->findings[i].gate->name));
    printf("%-*s  %12s  %-10s %6s\n", width, "gate", "value", "bound", "frames");
    for (int i = 0; i < verdict->count; i++) print_finding(&verdict->findings[i], workload, width);
}
