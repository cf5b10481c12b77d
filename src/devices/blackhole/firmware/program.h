/* A program is what one Tensix core does in one command: a stream of operations for each of its five cores, and the
 * routines that they call. The host has worked out every address, so the firmware only follows.
 *
 * It starts with the five streams' offsets. Offsets count words. */
#pragma once

#include "devices/blackhole/firmware/chip.h"

enum { TC_BH_PROGRAM_WORDS = (TC_BH_WORKSPACE - TC_BH_PROGRAM) / sizeof(uint32_t) };

/* A program of so many words is fetched in whole lines. */
static inline uint32_t tc_bh_program_lines(uint32_t words) {
    return (words * sizeof(uint32_t) + TC_BH_LINE - 1) / TC_BH_LINE;
}

/* An operation's first word holds its code, and two numbers of 12 and 16 bits. Any further words are in brackets. */
typedef enum {
    TC_BH_END,
    TC_BH_PUSH,          /* -, count [words for the coprocessor, as code, and a return] */
    TC_BH_CALL,          /* times, offset */
    TC_BH_CONFIGURE_MOP, /* [the nine words] */
    TC_BH_AWAIT,         /* counter [value] */
    TC_BH_SETTLE,        /* waits until the core's own requests or words are done */
    TC_BH_SIGNAL,        /* -, value: settles, and sets the core's counter */
    TC_BH_READ,          /* node, bytes [far address, near address] */
    TC_BH_WRITE,         /* likewise */
    TC_BH_MULTICAST,     /* receivers, bytes [rectangle, address] */
    TC_BH_ANNOUNCE,      /* receivers, value [rectangle]: settles, and sets TC_BH_ANNOUNCED there, and here */
    TC_BH_CREDIT,        /* node: adds one to its TC_BH_CREDITS */
    TC_BH_ZERO,          /* count, bytes [address, stride] */
    TC_BH_INTERLEAVE,    /* see tc_bh_interleaving */
    TC_BH_CHECK,         /* [address]: reports an overflow if one of the 32 floats at its even words is too large */
    TC_BH_KERNEL,        /* [a tc_bh_job] */
} tc_bh_operation;

enum { TC_BH_MOP_WORDS = 9, TC_BH_MOST_SMALL = 0xFFF };

static inline uint32_t tc_bh_encode(tc_bh_operation code, uint32_t small, uint32_t large) {
    return code | small << 4 | large << 16;
}

static inline tc_bh_operation tc_bh_code_of(uint32_t word) { return (tc_bh_operation)(word & 15); }
static inline uint32_t tc_bh_small_of(uint32_t word) { return word >> 4 & TC_BH_MOST_SMALL; }
static inline uint32_t tc_bh_large_of(uint32_t word) { return word >> 16; }

/* A word that is rotated by two bits is an instruction, which pushes it in one cycle. A load and a store take three. */
#define TC_BH_AS_CODE(word) ((uint32_t)(word) << 2 | (uint32_t)(word) >> 30)
enum { TC_BH_RETURN = 0x8067 };

static inline uint32_t tc_bh_word_in(uint32_t code) { return code >> 2 | code << 30; }

/* Copies planes to pixels whose channels are no whole planes, which the packer cannot write. Each element keeps the
 * first `size` of its bytes. */
typedef struct {
    uint32_t from, plane_step, from_size, to, pixel_step, size, pixels, channels;
} tc_bh_interleaving;

/* The words that follow an operation's first. A kernel's job ends its stream, and is not counted. */
static inline uint32_t tc_bh_operands_of(uint32_t word) {
    static const uint8_t counts[16] = {
        [TC_BH_CONFIGURE_MOP] = TC_BH_MOP_WORDS,
        [TC_BH_AWAIT] = 1,
        [TC_BH_READ] = 2,
        [TC_BH_WRITE] = 2,
        [TC_BH_MULTICAST] = 2,
        [TC_BH_ANNOUNCE] = 1,
        [TC_BH_ZERO] = 2,
        [TC_BH_INTERLEAVE] = sizeof(tc_bh_interleaving) / sizeof(uint32_t),
        [TC_BH_CHECK] = 1,
    };
    return tc_bh_code_of(word) == TC_BH_PUSH ? tc_bh_large_of(word) + 1 : counts[tc_bh_code_of(word)];
}
