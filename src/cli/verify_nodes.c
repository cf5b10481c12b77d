#include "cli/verify_nodes.h"

#include "accuracy/nodes.h"
#include "cli/console.h"
#include "cli/verify_workload.h"

static void print_wrong(const tc_node_finding *finding, const tc_workload *workload) {
    printf("WRONG  ");
    tc_console_write(stdout, finding->node);
    printf(" (%s), in region %s, by kernel '%s', on ", finding->op, finding->region, finding->kernel);
    tc_console_write(stdout, workload->frame_names[finding->worst_frame]);
    printf("\n       %s\n", tc_discrepancy_text(&finding->worst).text);
}

static void print_text(const tc_node_comparison *c, const tc_workload *workload) {
    printf("%s in %s%s against each node's reference, on %d frame%s\n\n", tc_recording_fact(&c->got, "device"),
           tc_recording_fact(&c->got, "precision"), tc_recording_is_emulated(&c->got) ? " (emulated)" : "",
           c->got.frame_count, c->got.frame_count == 1 ? "" : "s");
    for (int i = 0; i < c->findings.count; i++) {
        if (c->findings.at[i].worst.wrong) print_wrong(&c->findings.at[i], workload);
    }
    if (c->stopped) {
        tc_console_write(stdout, c->stopped);
        putchar('\n');
    }
    const char *verdict = tc_nodes_pass(c) ? "passed" : c->compared || c->stopped ? "\nFAILED" : "NOT VERIFIED";
    printf("%s: %d of %d nodes are wrong", verdict, c->wrong, c->compared);
    if (c->compared < c->findings.count) printf("; %d more were not compared", c->findings.count - c->compared);
    putchar('\n');
}

int tc_verify_nodes(tc_workload *workload, bool as_json) {
    tc_error err;
    tc_node_comparison comparison;
    tc_status status = tc_compare_nodes(workload, &comparison, &err);
    if (status == TIERCEL_OK && as_json) status = tc_console_json(tc_node_comparison_json(&comparison, workload), &err);
    if (status == TIERCEL_OK && !as_json) print_text(&comparison, workload);
    const bool failed = status == TIERCEL_OK && !tc_nodes_pass(&comparison);
    tc_node_comparison_release(&comparison);
    return failed ? TC_EXIT_FAILED : tc_console_report(status, &err);
}
