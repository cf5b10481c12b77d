#pragma once

#include "devices/blackhole/firmware/core.h"

/* Runs the core's stream of a program, all of whose work is done on return. */
void run_program(tc_bh_core core, const uint32_t *program);

/* Of a counting build: clears the core's tallier from this byte on. */
void clear_tally(tc_bh_core core, uint32_t from);
