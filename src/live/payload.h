/* One serialised message, as it came. Threads share it, and nobody changes it. */
#pragma once

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"

typedef struct tc_payload {
    atomic_int holders;
    double arrived_ms; /* by tc_now_ms() */
    size_t size;
    uint8_t bytes[]; /* DDS may read on to the next multiple of four. */
} tc_payload;

/* The caller holds it, and fills it. NULL without memory. It is not from tc_alloc(), whose fresh pages would cost a raw
 * image several times as much as copying it. */
static inline tc_payload *tc_payload_create(size_t size) {
    const double now_ms = tc_now_ms();
    tc_payload *payload = malloc(sizeof *payload + size + 3);
    if (!payload) return NULL;
    atomic_init(&payload->holders, 1);
    payload->arrived_ms = now_ms;
    payload->size = size;
    memset(payload->bytes + size, 0, 3);
    return payload;
}

static inline tc_payload *tc_payload_hold(tc_payload *payload) {
    atomic_fetch_add(&payload->holders, 1);
    return payload;
}

/* Accepts NULL. */
static inline void tc_payload_release(tc_payload *payload) {
    if (payload && atomic_fetch_sub(&payload->holders, 1) == 1) free(payload);
}
