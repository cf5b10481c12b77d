/* What `verify` and `tune` share: from their arguments to a workload, and the table of a verdict. */
#pragma once

#include "accuracy/workload.h"
#include "cli/command.h"

/* Downloads the weights if it must. Returns an exit code, having reported any failure. Either way the caller ends with
 * tc_workload_end(). */
int tc_workload_from(tc_arguments *arguments, tc_workload *workload);

/* A line for each gate, or else the fault. */
void tc_print_verdict(const tc_verdict *verdict, const tc_workload *workload);
