/* Help, made from the tables of commands, flags and settings. It goes to standard output unless a stream is named. */
#pragma once

#include <stdio.h>

#include "cli/command.h"

void tc_help_overview(FILE *stream);
void tc_help_usage(FILE *stream, const tc_command *command);

/* With a model or a graph among the arguments, only its settings are listed. */
void tc_help_command(const tc_command *command, const tc_arguments *arguments);

/* docs/settings.md */
void tc_help_settings_page(void);
