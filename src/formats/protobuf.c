#include "formats/protobuf.h"

#include <limits.h>
#include <string.h>

#include "graph/half.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are used where they lie in the file");

static bool damaged(const tc_proto *where, const char *cause) {
    if (!where->damage->cause) *where->damage = (tc_proto_damage){cause, where->at};
    return false;
}

static bool take_bytes(tc_proto *from, uint64_t size, tc_proto *taken) {
    if (size > tc_proto_size(*from)) return damaged(from, "a field runs past the end");
    *taken = (tc_proto){from->at, from->at + size, from->damage};
    from->at += size;
    return true;
}

static bool take_number(tc_proto *from, tc_wire wire, uint64_t *bits) {
    *bits = 0;
    if (wire != TC_WIRE_VARINT) {
        tc_proto bytes;
        if (!take_bytes(from, wire == TC_WIRE_FIXED32 ? 4 : 8, &bytes)) return false;
        memcpy(bits, bytes.at, tc_proto_size(bytes));
        return true;
    }
    for (int shift = 0; shift < 64; shift += 7) {
        if (from->at == from->end) return damaged(from, "a number runs past the end");
        *bits |= (uint64_t)(*from->at & 127) << shift;
        if (*from->at++ < 128) return true;
    }
    return damaged(from, "a number is too long");
}

/* A lone number's payload is its own bytes, so it reads like a packed run of one. */
static bool take_payload(tc_proto *from, tc_wire wire, tc_proto *payload) {
    uint64_t bits;
    if (wire == TC_WIRE_BYTES) return take_number(from, TC_WIRE_VARINT, &bits) && take_bytes(from, bits, payload);
    if (wire != TC_WIRE_VARINT && wire != TC_WIRE_FIXED32 && wire != TC_WIRE_FIXED64) {
        return damaged(from, "a field is of no known kind");
    }
    *payload = *from;
    if (!take_number(from, wire, &bits)) return false;
    payload->end = from->at;
    return true;
}

static bool find_field(tc_proto *message, int field, tc_wire *wire, tc_proto *payload) {
    for (uint64_t tag; message->at < message->end && !message->damage->cause;) {
        if (!take_number(message, TC_WIRE_VARINT, &tag)) return false;
        if (tag >> 3 == 0) return damaged(message, "a field has no number");
        *wire = (tc_wire)(tag & 7);
        if (!take_payload(message, *wire, payload)) return false;
        if (tag >> 3 == (uint64_t)field) return true;
    }
    return false;
}

static bool next_payload(tc_proto *message, int field, tc_wire wanted, tc_proto *payload) {
    tc_wire wire;
    if (!find_field(message, field, &wire, payload)) return false;
    return wire == wanted || wire == TC_WIRE_BYTES || damaged(payload, "a field is of the wrong kind");
}

static int checked_count(const tc_proto *message, int64_t count) {
    return count <= INT_MAX / 4 ? (int)count : damaged(message, "a list is too long");
}

int tc_proto_count(tc_proto message, int field) {
    int64_t count = 0;
    tc_wire wire;
    for (tc_proto payload; find_field(&message, field, &wire, &payload);) count++;
    return checked_count(&message, count);
}

bool tc_proto_next(tc_proto *message, int field, tc_proto *item) {
    return next_payload(message, field, TC_WIRE_BYTES, item);
}

tc_proto tc_proto_bytes(tc_proto message, int field) {
    tc_proto last = {message.end, message.end, message.damage};
    for (tc_proto item; tc_proto_next(&message, field, &item);) last = item;
    return last;
}

static bool next_number(tc_proto_numbers *numbers, uint64_t *bits) {
    while (numbers->run.at == numbers->run.end) {
        if (!next_payload(&numbers->message, numbers->field, numbers->wire, &numbers->run)) return false;
    }
    return take_number(&numbers->run, numbers->wire, bits);
}

static uint64_t last_number(tc_proto_numbers numbers) {
    uint64_t last = 0;
    for (uint64_t bits; next_number(&numbers, &bits);) last = bits;
    return last;
}

int64_t tc_proto_integer(tc_proto message, int field) {
    return (int64_t)last_number((tc_proto_numbers){message, field, TC_WIRE_VARINT});
}

float tc_proto_float(tc_proto message, int field) {
    return (tc_f32_bits){.bits = (uint32_t)last_number((tc_proto_numbers){message, field, TC_WIRE_FIXED32})}.value;
}

int tc_proto_count_numbers(tc_proto_numbers numbers) {
    int64_t count = 0;
    for (uint64_t bits; next_number(&numbers, &bits);) count++;
    return checked_count(&numbers.message, count);
}

void tc_proto_read_numbers(tc_proto_numbers numbers, void *items, int64_t count, size_t size) {
    uint64_t bits;
    for (int64_t i = 0; i < count && next_number(&numbers, &bits); i++) memcpy((char *)items + i * size, &bits, size);
}

const void *tc_proto_packed(tc_proto_numbers numbers, size_t size) {
    tc_proto piece = {0}, another;
    if (numbers.wire == TC_WIRE_VARINT || !next_payload(&numbers.message, numbers.field, numbers.wire, &piece))
        return NULL;
    const bool whole =
        tc_proto_size(piece) == size && !next_payload(&numbers.message, numbers.field, numbers.wire, &another);
    return whole ? piece.at : NULL;
}
