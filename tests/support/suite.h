/* The operator suite: every device runs these graphs, in ragged random sizes, against the references. */
#pragma once

#include "support/sketch.h"

typedef struct {
    const char *name;
    sketch_fn *draw;
    int seeds;
} suite_case;

extern const suite_case suite_cases[]; /* A row of zeros follows the last. */
