/* Reads Protocol Buffers where they lie, by field number. Nothing is copied or allocated.
 * Damage is noted once, in one place, and from then on every message reads as empty: callers check at the end. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const char *cause; /* NULL while all is well */
    const uint8_t *where;
} tc_proto_damage;

/* A message, or the bytes of a string. */
typedef struct {
    const uint8_t *at, *end;
    tc_proto_damage *damage;
} tc_proto;

typedef enum { TC_WIRE_VARINT = 0, TC_WIRE_FIXED64 = 1, TC_WIRE_BYTES = 2, TC_WIRE_FIXED32 = 5 } tc_wire;

static inline size_t tc_proto_size(tc_proto bytes) { return bytes.end - bytes.at; }

int tc_proto_count(tc_proto message, int field);

/* Moves `message` past the next string or message in a repeated field. */
bool tc_proto_next(tc_proto *message, int field, tc_proto *item);

/* A field that is absent reads as empty, or 0. If it comes twice, the last one counts. */
tc_proto tc_proto_bytes(tc_proto message, int field);
int64_t tc_proto_integer(tc_proto message, int field);
float tc_proto_float(tc_proto message, int field);

/* A repeated field of numbers, packed or not. Start it as {message, field, wire}. */
typedef struct {
    tc_proto message;
    int field;
    tc_wire wire;
    tc_proto run;
} tc_proto_numbers;

int tc_proto_count_numbers(tc_proto_numbers numbers);

/* Stores the low `size` bytes of each of the first `count`. */
void tc_proto_read_numbers(tc_proto_numbers numbers, void *items, int64_t count, size_t size);

/* If the fixed-size numbers lie in one piece of exactly `size` bytes, that piece. Otherwise NULL. */
const void *tc_proto_packed(tc_proto_numbers numbers, size_t size);
