#include "cli/console.h"
#include "cli/dump.h"
#include "cli/subject.h"

static tc_status run_once(const tc_subject *subject, const char *dump, tc_error *err) {
    tiercel_result *result;
    if (dump) TC_TRY(tc_dump_prepare(dump, err));
    TC_TRY(tc_subject_run(subject, NULL, &result, err));
    tc_status status = dump ? tc_dump_write(result, dump, err) : TIERCEL_OK;
    if (status == TIERCEL_OK) status = tc_console_result(result, err);
    tiercel_result_free(result);
    return status;
}

static int graph(tc_arguments *arguments) {
    tc_error err;
    tc_subject subject;
    int code = tc_subject_open(arguments, &subject);
    if (code == TC_EXIT_DONE) code = tc_console_report(run_once(&subject, arguments->flags[TC_FLAG_DUMP], &err), &err);
    tc_subject_close(&subject);
    return code;
}

const tc_command tc_command_graph = {
    .name = "graph",
    .summary = "Run any ONNX graph of supported operators",
    .forms = {"FILE.onnx --input NAME=FILE.npy... [--dump DIR]"},
    .details = "Compiles the graph for these inputs and runs it once. Prints one JSON line that describes the outputs; "
               "--dump writes their values. A graph with an unsupported operator is refused, with every such node "
               "listed.",
    .flags = TC_TAKES(INPUT) | TC_TAKES(DUMP) | TC_TAKES(SET),
    .takes_graph = true,
    .run = graph,
};
