/* What a command line says of the files that its command writes. store/draft.h writes them. */
#pragma once

#include "cli/command.h"
#include "store/journal.h"

/* From now on no output replaces a file that the line names as an input, or one that is read. */
void tc_outputs_spare_inputs(const tc_arguments *arguments);

/* Opens a draft that replaces what --overwrite allows. Call it before the work, so that a bad path costs no run. */
tc_status tc_output_open(const tc_arguments *arguments, const char *path, tc_draft *draft, tc_error *err);

/* This does the same for an output that is dear to make, or never the same twice: a name that is taken is refused at
 * once. */
tc_status tc_output_open_new(const tc_arguments *arguments, const char *path, tc_draft *draft, tc_error *err);

/* The start is chosen by --resume and --overwrite. */
tc_status tc_output_start(const tc_arguments *arguments, tc_start *start, tc_error *err);
