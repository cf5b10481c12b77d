/* The 16-bit floats. Narrowing rounds to nearest, ties to even, overflows to infinity, and keeps NaN a NaN. */
#pragma once

#include <math.h>
#include <stdint.h>

typedef union {
    float value;
    uint32_t bits;
} tc_f32_bits;

static inline float tc_bf16_to_f32(uint16_t x) { return (tc_f32_bits){.bits = (uint32_t)x << 16}.value; }

static inline uint16_t tc_f32_to_bf16(float x) {
    const uint32_t bits = (tc_f32_bits){x}.bits;
    return isnan(x) ? bits >> 16 | 0x40 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

static inline float tc_f16_to_f32(uint16_t x) {
    const uint32_t exponent = x >> 10 & 31, fraction = x & 1023;
    const uint32_t wide_exponent = exponent == 31 ? 255 : exponent + 127 - 15;
    const float magnitude =
        exponent ? (tc_f32_bits){.bits = wide_exponent << 23 | fraction << 13}.value : (float)fraction * 0x1p-24F;
    return x >> 15 ? -magnitude : magnitude;
}

static inline uint16_t tc_f32_to_f16(float x) {
    const uint32_t sign = signbit(x) ? 0x8000 : 0;
    const float magnitude = fabsf(x);
    if (isnan(x)) return sign | 0x7E00;
    if (magnitude >= 65520) return sign | 0x7C00;
    if (magnitude < 0x1p-14F) return sign | (uint32_t)rintf(magnitude * 0x1p24F);
    const uint32_t bits = (tc_f32_bits){magnitude}.bits - ((127 - 15) << 23);
    return sign | (bits + 0xFFF + (bits >> 13 & 1)) >> 13;
}

/* The way from a double to a 16-bit float. Rounding to nearest twice could make a tie where there was none. */
static inline float tc_f64_to_f32_odd(double x) {
    tc_f32_bits nearest = {(float)x};
    if (nearest.value == x || isnan(x)) return nearest.value;
    nearest.bits = (nearest.bits - (fabsf(nearest.value) > fabs(x))) | 1;
    return nearest.value;
}
