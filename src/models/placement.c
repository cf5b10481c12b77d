#include "models/placement.h"

#include <string.h>

#include "base/numbers.h"

static int program_count(const tc_engine *engine) { return tc_engine_describe(engine).program_count; }

/* A NULL `op` counts the nodes of any operator. A device's own tables are the host's to make, and lack no kernel. */
static int count_on_host(const tc_engine *engine, const tc_op *op) {
    int count = 0;
    for (int i = 0, end = program_count(engine); i < end; i++) {
        const tc_program_facts program = tc_engine_program(engine, i);
        count += program.on_host && (op ? program.node->op == op : program.node->op->code != TC_OP_DEVICE_TABLE);
    }
    return count;
}

void tc_warn_of_host_operators(const tc_engine *engine, const tc_log *log) {
    if (!count_on_host(engine, NULL)) return;
    char list[400] = "";
    for (int i = 0; tc_op_at(i); i++) {
        const int count = count_on_host(engine, tc_op_at(i));
        const size_t length = strlen(list);
        if (count)
            snprintf(list + length, sizeof list - length, "%s%d %s", length ? ", " : "", count, tc_op_at(i)->name);
    }
    tc_log_write(log, TIERCEL_LOG_WARNING, "these nodes have no kernel, and run on the host: %s", list);
}

json_t *tc_placement_json(const tc_engine *engine) {
    tc_occupancy frame = {0};
    for (int i = 0, end = program_count(engine); i < end; i++) {
        const tc_program_facts program = tc_engine_program(engine, i);
        frame.tiles = (int)tc_max(frame.tiles, program.placement.tiles);
        if (!(program.node->rates & TC_RATE_FRAME)) continue;
        frame.dram_bytes += program.placement.dram_bytes;
        frame.dram_bytes_without_l1 += program.placement.dram_bytes_without_l1;
    }
    if (!frame.tiles && !count_on_host(engine, NULL)) return json_object();
    json_t *on_host = json_object();
    for (int i = 0; tc_op_at(i); i++) {
        const int count = count_on_host(engine, tc_op_at(i));
        if (count) on_host = tc_json_put(on_host, tc_op_at(i)->name, json_integer(count));
    }
    return json_pack("{s:{s:i, s:I, s:I, s:o}}", "placement", "tiles", frame.tiles, "dram_bytes",
                     (json_int_t)frame.dram_bytes, "dram_bytes_without_l1", (json_int_t)frame.dram_bytes_without_l1,
                     "host_operators", on_host);
}
