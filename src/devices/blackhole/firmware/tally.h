/* A tally is the work that one core gives to the coprocessor's units and the network. The host counts it from a
 * program, for the estimate. A counting build of the firmware counts it as it runs, so that the two can be compared. */
#pragma once

#include <stdbool.h>

#include "devices/blackhole/firmware/isa.h"
#include "devices/blackhole/firmware/program.h"

typedef struct {
    uint32_t pushed;                      /* words, before MOP and REPLAY are expanded */
    uint32_t products, matrix;            /* MVMULs, and the matrix unit's other words */
    uint32_t vector, vector_stalls;       /* the vector unit's words, and the further cycles that they take */
    uint32_t operand_bytes, loaded_bytes; /* unpacked for MVMUL, and for all else. A word counts as at least 128. */
    uint32_t packed_bytes;                /* Those that are added to what is in L1 count three times. */
    uint32_t others, blocks; /* words for the other units; and those of them that hand over a half of Dst */
    uint32_t requests, request_bytes;
} tc_bh_tally;

/* It follows a thread's words as the coprocessor's front end does. */
typedef struct {
    tc_bh_tally tally;
    uint32_t mop[TC_BH_MOP_WORDS], replay[32], recorded, recording, runs_too;
    uint32_t value, formats[2], numbers[2], pack_format, pack_adds;
    uint32_t pending; /* one more than the register that the last word's multiply-add writes, or 0 */
} tc_bh_tallier;

/* A counting build leaves each core's tallier here. */
enum { TC_BH_TALLIERS = 0x5000 };

static inline uint32_t tc_bh_format_size(uint32_t format) { return (format & 3) == 0 ? 4 : (format & 3) == 1 ? 2 : 1; }

static inline void tc_bh_tally_vector(tc_bh_tallier *t, uint32_t word) {
    const uint32_t opcode = word >> 24;
    const bool reads_late = t->pending && tc_bh_reads_register(word, t->pending - 1);
    t->tally.vector++;
    t->tally.vector_stalls += reads_late + (opcode == SFPSWAP || opcode == SFPSHFT2);
    t->pending = opcode == SFPMAD ? (word >> 4 & 15) + 1 : 0;
}

static inline void tc_bh_tally_setting(tc_bh_tallier *t, uint32_t word) {
    const uint32_t opcode = word >> 24, half = word >> 8 & 0xFFFF, target = word & 0xFF;
    t->tally.others++;
    t->tally.blocks += (opcode == SEMPOST || opcode == SEMGET) && word & SEM_FULL_HALVES;
    if (opcode == SETDMAREG) t->value = word & 1 ? t->value | half << 16 : half;
    if (opcode == WRCFG && target == CFG_PACK_FORMATS) t->pack_format = t->value >> 4 & 15;
    if (opcode == WRCFG && target == CFG_PACK_MODE) t->pack_adds = !!t->value;
    for (uint32_t unpacker = 0; unpacker < 2; unpacker++) {
        if (opcode == WRCFG && target == CFG_IN_FORMAT + unpacker * CFG_SECOND_UNPACKER)
            t->formats[unpacker] = t->value & 15;
        if (opcode == SETADCXX && word & ADC_UNPACKER_0 << unpacker)
            t->numbers[unpacker] = (word >> 10 & 1023) - (word & 1023) + 1;
    }
}

static inline void tc_bh_tally_executed(tc_bh_tallier *t, uint32_t word) {
    const uint32_t opcode = word >> 24, unpacker = word >> 23 & 1;
    if (opcode >= SFPLOAD && opcode <= SFPARECIP) {
        tc_bh_tally_vector(t, word);
    } else if (opcode == UNPACR) {
        const uint32_t bytes = t->numbers[unpacker] * tc_bh_format_size(t->formats[unpacker]);
        const bool is_operand = word & READ_NEXT_Z || (word & HAND_OVER && word & READ_NEXT_Y);
        *(is_operand ? &t->tally.operand_bytes : &t->tally.loaded_bytes) += bytes < 128 ? 128 : bytes;
    } else if (opcode == PACR) {
        const uint32_t rows = word >> 8 & 15 ? __builtin_popcount(word >> 8 & 15) : 4;
        t->tally.packed_bytes += rows * 16 * tc_bh_format_size(t->pack_format) * (t->pack_adds ? 3 : 1);
    } else if (opcode >= ZEROACC && opcode <= INCRWC) {
        *(opcode == MVMUL ? &t->tally.products : &t->tally.matrix) += 1;
    } else if (opcode != NOP) {
        tc_bh_tally_setting(t, word);
    }
}

static inline void tc_bh_tally_replayed(tc_bh_tallier *t, uint32_t word) {
    const uint32_t length = word >> 4 & 63;
    if (t->recorded < t->recording) {
        t->replay[t->recorded++] = word;
        if (t->runs_too) tc_bh_tally_executed(t, word);
    } else if (word >> 24 != REPLAY) {
        tc_bh_tally_executed(t, word);
    } else if (word & 1) {
        t->recorded = 0;
        t->recording = length;
        t->runs_too = word & 2;
    } else {
        for (uint32_t i = 0; i < length; i++) tc_bh_tally_executed(t, t->replay[i]);
    }
}

/* Tiercel uses only MOP's first template, with no mask: words 3 to 6 of its configuration, and then word 2. */
static inline void tc_bh_tally_word(tc_bh_tallier *t, uint32_t word) {
    t->tally.pushed++;
    if (word >> 24 != MOP) return tc_bh_tally_replayed(t, word);
    for (uint32_t turn = 0; turn <= (word >> 16 & 127); turn++) {
        for (uint32_t i = 3; i < (t->mop[1] & 2 ? 7 : 4); i++) tc_bh_tally_replayed(t, t->mop[i]);
        if (t->mop[1] & 1) tc_bh_tally_replayed(t, t->mop[2]);
    }
}
