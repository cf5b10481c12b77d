#include "cli/command.h"

#include "base/numbers.h"
#include "base/text.h"

const tc_command *const tc_commands[] = {
    &tc_command_run,
    &tc_command_label,
    &tc_command_replay,
    &tc_command_live,
    &tc_command_serve,
    &tc_command_graph,
    &tc_command_bench,
    &tc_command_profile,
    &tc_command_verify,
    &tc_command_tune,
    &tc_command_pull,
    &tc_command_info,
    NULL,
};

tc_status tc_command_find(const char *name, const tc_command **found, tc_error *err) {
    enum { COUNT = TC_COUNT(tc_commands) - 1 };
    const char *names[COUNT + 2] = {[COUNT] = "--help", "--version"};
    for (int i = 0; i < COUNT; i++) names[i] = tc_commands[i]->name;
    const int index = tc_find_name(name, names, COUNT);
    if (index < 0) return tc_unknown_name(err, "command", name, names, TC_COUNT(names));
    *found = tc_commands[index];
    return TIERCEL_OK;
}
