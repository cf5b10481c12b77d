/* Where the memory lies that a graph keeps from one run to the next. */
#pragma once

#include "engine/engine.h"

/* A state [1, entries, ...] in device memory. Its type and layout are the device's, so an entry can only be copied. */
typedef struct {
    char *first;
    size_t entry_bytes;
} tc_state_memory;

/* Gives zeros if the graph has no such state. */
tc_state_memory tc_engine_state(const tc_engine *engine, const char *name);
