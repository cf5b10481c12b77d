/* The simulator finishes every word and transfer at once, so a missing wait does no harm there. This finds one in a
 * program: two units that use the same memory, with no chain of waits from the end of one's work to the other's start.
 */
#pragma once

#include <stdint.h>

/* Returns NULL, or a description of the first hazard or deadlock. Other Tensix cores are taken to do their part. */
const char *find_hazard(const uint32_t *program);
