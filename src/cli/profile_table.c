/* A profile for a person to read. Numbers come first in a row, so that no name, however long, is cut. */
#include <string.h>

#include "cli/console.h"
#include "cli/profile_views.h"

enum { LARGEST_CHANGES = 10, OPERANDS_SHOWN = 2 };

typedef void print_row_fn(json_t *row);

static void print_text(const char *before, json_t *object, const char *key) {
    fputs(before, stdout);
    tc_console_write(stdout, tc_member_text(object, key));
}

static double percent(double part, double whole) { return whole > 0 ? 100 * part / whole : 0; }

static void print_list(const char *columns, const char *title, json_t *rows, size_t most, print_row_fn *print_row) {
    if (json_array_size(rows)) printf("\n%s  %s\n", columns, title);
    for (size_t i = 0; i < json_array_size(rows) && i < most; i++) {
        print_row(json_array_get(rows, i));
        putchar('\n');
    }
}

static void print_subject(json_t *profile) {
    const char *model = tc_member_text(profile, "model");
    tc_console_write(stdout, *model ? model : "a graph");
    print_text(" on ", json_object_get(profile, "device"), "name");
    print_text(" (", json_object_get(profile, "device"), "description");
    print_text("), in ", profile, "precision");
    putchar('\n');
}

static void print_limits(json_t *limits) {
    const char *precision;
    json_t *rate;
    fputs("Measured limits:", stdout);
    json_object_foreach(json_object_get(limits, "gflop_per_s"), precision, rate) {
        printf(" %.1f GFLOP/s in %s,", json_number_value(rate), precision);
    }
    printf(" %.1f GB/s\n", tc_member_number(limits, "gb_per_s"));
}

static void print_phases(json_t *profile) {
    const double wall_ms = tc_member_number(profile, "wall_ms"), rest_ms = tc_member_number(profile, "unaccounted_ms");
    size_t index;
    json_t *phase;
    puts("\n        ms   share  launches  where     phase");
    json_array_foreach(json_object_get(profile, "phases"), index, phase) {
        const double ms = tc_member_number(phase, "ms");
        printf("%10.3f %6.1f%% %9.0f  %-8s  %s\n", ms, percent(ms, wall_ms), tc_member_number(phase, "launches"),
               tc_member_text(phase, "where"), tc_member_text(phase, "name"));
    }
    printf("%10.3f %6.1f%% %9s  %-8s  unaccounted\n", rest_ms, percent(rest_ms, wall_ms), "", "");
    printf("%10.3f %6.1f%% %9.0f  %-8s  wall\n", wall_ms, 100.0, tc_member_number(profile, "launches"), "");
}

static void print_summary(json_t *profile) {
    printf("\nPrograms take %.3f ms, of which %.1f%% only moves data. The gaps between them take %.3f ms.\n",
           tc_member_number(profile, "programs_ms"), 100 * tc_member_number(profile, "movement_share"),
           tc_member_number(profile, "gaps_ms"));
    printf("Host fallbacks: %.0f", tc_member_number(profile, "host_fallbacks"));
    size_t index;
    json_t *node;
    json_array_foreach(json_object_get(profile, "host_fallback_nodes"), index, node) {
        if (!index) printf(", taking %.3f ms", tc_member_number(profile, "host_fallback_ms"));
        fputs(index ? ", " : ": ", stdout);
        tc_console_write(stdout, json_string_value(node));
    }
    putchar('\n');
}

static const char work_columns[] = "        ms  launches     GFLOP        MB  of limit  excess ms";

static void print_work(json_t *row) {
    printf("%10.3f %9.0f %9.3f %9.2f %8.0f%% %10.3f", tc_member_number(row, "ms"), tc_member_number(row, "launches"),
           tc_member_number(row, "flop") * 1e-9, tc_member_number(row, "bytes") * 1e-6,
           100 * tc_member_number(row, "share_of_limit"), tc_member_number(row, "excess_ms"));
    print_text("  ", row, "name");
}

static void print_shape(json_t *shape) {
    fputs(" [", stdout);
    for (size_t axis = 0; axis < json_array_size(shape); axis++)
        printf("%s%.0f", axis ? "," : "", json_number_value(json_array_get(shape, axis)));
    putchar(']');
}

static void print_node(json_t *row) {
    print_text(": ", row, "op");
    json_t *inputs = json_object_get(row, "inputs");
    for (size_t i = 0; i < json_array_size(inputs) && i < OPERANDS_SHOWN; i++) print_shape(json_array_get(inputs, i));
    print_text(" by ", row, "kernel");
}

static void print_program(json_t *row) {
    print_work(row);
    print_node(row);
}

static double end_of(json_t *row, const char *range, size_t end) {
    return json_number_value(json_array_get(json_object_get(row, range), end));
}

static void print_estimated(json_t *row) {
    printf("%10.3f %10.3f %6.0f%%  %-11s", end_of(row, "ms", 0), end_of(row, "ms", 1),
           100 * tc_member_number(row, "matrix_busy"), tc_member_text(row, "bound"));
    print_text("  ", row, "name");
    print_node(row);
}

static void print_estimate(json_t *estimate) {
    print_list("    low ms    high ms  matrix  bound by   ", "estimate of each program",
               json_object_get(estimate, "programs"), SIZE_MAX, print_estimated);
    printf("%10.3f %10.3f %22s transfers\n", end_of(estimate, "transfers_ms", 0), end_of(estimate, "transfers_ms", 1),
           "");
    printf("\nThe estimate of a frame, which no card has checked, is %.3f to %.3f ms. It leaves out %.0f programs on "
           "the host.\n",
           end_of(estimate, "ms", 0), end_of(estimate, "ms", 1), tc_member_number(estimate, "host_programs"));
}

static void print_transfer(json_t *row) {
    printf("%10.3f %12.0f", tc_member_number(row, "ms"), tc_member_number(row, "bytes"));
    print_text("  ", row, "phase");
    print_text(": ", row, "name");
}

static void print_change(json_t *row) {
    printf("%10.3f %10.3f %+10.3f %9.0f %9.0f", tc_member_number(row, "old_ms"), tc_member_number(row, "ms"),
           tc_member_number(row, "change_ms"), tc_member_number(row, "old_launches"),
           tc_member_number(row, "launches"));
    print_text("  ", row, "name");
    if (json_object_get(row, "op")) print_text(": ", row, "op");
    if (json_object_get(row, "only_in")) {
        print_text(", only in the ", row, "only_in");
    } else if (strcmp(tc_member_text(row, "old_kernel"), tc_member_text(row, "kernel")) != 0) {
        print_text(", by ", row, "kernel");
        print_text(" and not ", row, "old_kernel");
    }
}

static void print_comparison(json_t *comparison, size_t most_programs) {
    static const char columns[] = "    old ms     new ms     change  launched       now";
    fputs("\nCompared with ", stdout);
    print_subject(json_object_get(comparison, "old"));
    print_list(columns, "phase", json_object_get(comparison, "phases"), SIZE_MAX, print_change);
    print_change(json_object_get(comparison, "wall"));
    putchar('\n');
    print_list(columns, "class", json_object_get(comparison, "classes"), SIZE_MAX, print_change);
    print_list(columns, "region", json_object_get(comparison, "regions"), SIZE_MAX, print_change);
    print_list(columns, "largest changes", json_object_get(comparison, "programs"), most_programs, print_change);
}

void tc_profile_print(json_t *profile, bool every_program) {
    print_subject(profile);
    if (json_object_get(profile, "estimate")) print_estimate(json_object_get(profile, "estimate"));
    if (!json_object_get(profile, "phases")) return;
    print_limits(json_object_get(profile, "limits"));
    print_phases(profile);
    print_summary(profile);
    print_list(work_columns, "class", json_object_get(profile, "classes"), SIZE_MAX, print_work);
    print_list(work_columns, "region", json_object_get(profile, "regions"), SIZE_MAX, print_work);
    print_list(work_columns, "largest sinks", json_object_get(profile, "sinks"), SIZE_MAX, print_program);
    if (every_program)
        print_list(work_columns, "program", json_object_get(profile, "programs"), SIZE_MAX, print_program);
    print_list("        ms        bytes", "transfer", json_object_get(profile, "transfers"), SIZE_MAX, print_transfer);
    json_t *comparison = json_object_get(profile, "comparison");
    if (comparison) print_comparison(comparison, every_program ? SIZE_MAX : LARGEST_CHANGES);
}
