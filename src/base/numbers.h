/* Small integer helpers. */
#pragma once

#include <stdint.h>

#define TC_COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* The end of a list that is NULL while it is empty: C lets nothing be added to NULL, not even 0. */
#define TC_END(items, count) ((count) ? (items) + (count) : (items))

static inline int64_t tc_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t tc_max(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t tc_clamp(int64_t x, int64_t low, int64_t high) { return tc_min(tc_max(x, low), high); }

/* These need a >= 0 and b > 0. */
static inline int64_t tc_ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
static inline int64_t tc_round_up(int64_t a, int64_t b) { return tc_ceil_div(a, b) * b; }
