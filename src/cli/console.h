/* Results go to standard output, and all else to standard error. */
#pragma once

#include <stdio.h>

#include "formats/json.h"
#include "hub/hub.h"

/* Makes a closed stream or a broken pipe fail as a write, where it would corrupt a file or kill the process. */
void tc_console_open(void);

void tc_console_log(void *unused, tiercel_log_level level, const char *message);
void tc_console_say(const char *format, ...) TC_PRINTF(1);

/* A terminal gets a bar that is redrawn; a log file gets a line for each tenth. */
void tc_console_progress(int64_t done, int64_t total, const char *format, ...) TC_PRINTF(3);

/* Prints the error if `status` is one. Returns the exit code for it. */
int tc_console_report(tc_status status, const tc_error *err);

/* Writes text that may come from a file or a server, as part of one line. Line breaks, other control characters and
 * bytes that are not UTF-8 become \xNN. */
void tc_console_write(FILE *stream, const char *text);

/* Fails if any write to standard output has failed since the last call. */
tc_status tc_console_flush(tc_error *err);

/* Takes `value`, and prints it as one line. */
tc_status tc_console_json(json_t *value, tc_error *err);

/* Prints one JSON line, flushed so that a pipeline sees each frame as it is done. */
tc_status tc_console_result(const tiercel_result *result, tc_error *err);

extern const tc_hub_listener tc_console_listener;
