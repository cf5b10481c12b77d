#include "models/estimate.h"

#include <string.h>

#include "models/profile_parts.h"

static void add_transfers(const tc_device *device, const tc_port *ports, int count, bool uploads, double ms[2]) {
    for (const tc_port *port = ports; port < ports + count; port++) {
        if (port->value->rates & TC_RATE_FRAME && port->value->uses)
            device->ops->estimate_transfer(tc_value_bytes(port->value), uploads, ms);
    }
}

tc_frame_estimate tc_estimate_frame(const tc_engine *engine, const tc_device *device) {
    const tc_graph *graph = tc_engine_graph(engine);
    tc_frame_estimate frame = {0};
    double matrix_ms = 0, gemm_ms = 0;
    add_transfers(device, graph->inputs.at, graph->inputs.count, true, frame.transfers_ms);
    add_transfers(device, graph->outputs.at, graph->outputs.count, false, frame.transfers_ms);
    memcpy(frame.ms, frame.transfers_ms, sizeof frame.ms);
    for (int i = 0, end = tc_engine_describe(engine).program_count; i < end; i++) {
        const tc_program_facts program = tc_engine_program(engine, i);
        const tc_estimate *own = &program.placement.estimate;
        if (!(program.node->rates & TC_RATE_FRAME)) continue;
        frame.host_programs += program.on_host;
        frame.ms[0] += own->ms[0], frame.ms[1] += own->ms[1];
        if (own->matrix_ms > 0) matrix_ms += own->matrix_ms, gemm_ms += own->ms[1];
    }
    frame.matrix_busy = gemm_ms > 0 ? matrix_ms / gemm_ms : 0;
    return frame;
}

/* More digits would only feign precision. */
static double rounded(double x) { return round(x * 1000) / 1000; }

static json_t *range_json(const double ms[2]) { return json_pack("[f, f]", rounded(ms[0]), rounded(ms[1])); }

static json_t *program_json(const tc_graph *graph, const tc_program_facts *program) {
    const tc_estimate *own = &program->placement.estimate;
    json_t *facts = json_pack("{s:o, s:o, s:s, s:f}", "name", tc_json_text(program->node->name), "ms",
                              range_json(own->ms), "bound", program->on_host || !own->bound ? "host" : own->bound,
                              "matrix_busy", own->ms[1] > 0 ? rounded(own->matrix_ms / own->ms[1]) : 0);
    return tc_json_merge(facts, tc_profile_node_json(graph, program));
}

json_t *tc_estimate_json(const tc_engine *engine, const tc_device *device, bool by_program) {
    if (!device->ops->estimate_transfer) return json_object();
    const tc_frame_estimate frame = tc_estimate_frame(engine, device);
    json_t *estimate = json_pack("{s:o, s:i, s:f}", "ms", range_json(frame.ms), "host_programs", frame.host_programs,
                                 "matrix_busy", rounded(frame.matrix_busy));
    if (by_program) {
        json_t *programs = json_array();
        for (int i = 0, end = tc_engine_describe(engine).program_count; i < end; i++) {
            const tc_program_facts program = tc_engine_program(engine, i);
            if (program.node->rates & TC_RATE_FRAME)
                programs = tc_json_append(programs, program_json(tc_engine_graph(engine), &program));
        }
        estimate =
            tc_json_put(tc_json_put(estimate, "transfers_ms", range_json(frame.transfers_ms)), "programs", programs);
    }
    return json_pack("{s:o}", "estimate", estimate);
}
