#pragma once

#include <time.h>

/* The clock is monotonic, and has an arbitrary start. */
static inline double tc_now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}
