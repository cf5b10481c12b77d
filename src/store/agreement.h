/* Comparing a stored result with the same one made again. */
#pragma once

#include "formats/json.h"

/* Whether `fresh` has the findings of `stored`, but for the rounding in which processors and builds differ. */
bool tc_results_agree(json_t *stored, json_t *fresh);
