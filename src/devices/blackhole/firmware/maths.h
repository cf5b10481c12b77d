/* A RISC-V core adds and multiplies floats, flushing subnormals, and has no library. */
#pragma once

#include "devices/blackhole/firmware/core.h"

#define INFINITE __builtin_inff()

typedef union {
    float value;
    uint32_t bits;
} float_bits;

static inline uint32_t bits_of(float x) { return (float_bits){x}.bits; }
static inline float float_of(uint32_t bits) { return (float_bits){.bits = bits}.value; }
static inline bool is_nan(float x) { return x != x; }

/* NaN wins. */
static inline float greater(float a, float b) { return a >= b || is_nan(a) ? a : b; }
static inline float lesser(float a, float b) { return a <= b || is_nan(a) ? a : b; }
static inline float within(tc_bh_clamp_range clamp, float x) { return lesser(greater(x, clamp.low), clamp.high); }

/* The core converts only to nearest, so a cast must not be used. */
static inline int32_t nearest(float x) { return (int32_t)__builtin_lrintf(x); }

float rounded_down(float x);
float square_root(float x);
float exponential(float x);
float logarithm(float x);
float sine(float x, uint32_t quarter_turns); /* of x plus so many */
float hyperbolic_tangent(float x);
float error_function(float x);

/* This sum carries its rounding errors along, so that it may be long. */
typedef struct {
    float total, lost;
} long_sum;

static inline void add_to(long_sum *sum, float x) {
    const float term = x + sum->lost, total = sum->total + term;
    sum->lost = __builtin_fabsf(total) < INFINITE ? term - (total - sum->total) : 0;
    sum->total = total;
}

float greatest(const float *row, uint32_t count);

/* out = e^(row - level). Returns their sum. */
float exponentiate(const float *row, uint32_t count, float level, float *out);
