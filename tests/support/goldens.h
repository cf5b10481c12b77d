/* What tools/sam3/host_goldens.py has stored, and the inputs that it used. */
#pragma once

#include "support/check.h"

#include <stdio.h>

#include <jansson.h>

static inline uint8_t noise_at(uint32_t index) {
    const uint32_t mixed = index * 2654435761U;
    return (mixed ^ mixed >> 15) * 2246822519U >> 24;
}

/* A list that is not empty. */
static inline json_t *load_goldens(const char *below_tests) {
    char path[4096];
    json_error_t problem;
    snprintf(path, sizeof path, "%s/tests/%s", TIERCEL_SOURCE_DIR, below_tests);
    json_t *rows = json_load_file(path, 0, &problem);
    check(json_array_size(rows), "%s: %s", path, problem.text);
    return rows;
}
