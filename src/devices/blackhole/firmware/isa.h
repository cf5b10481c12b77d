/* The words of the Tensix coprocessor, and the settings that Tiercel gives it. Names are those of the ISA documents. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define TC_BH_WORD(opcode, fields) ((uint32_t)(opcode) << 24 | (uint32_t)(fields))

typedef enum {
    MOP = 0x01,
    NOP = 0x02,
    REPLAY = 0x04,
    ZEROACC = 0x10,
    MVMUL = 0x26,
    ELWADD = 0x28,
    SETRWC = 0x37,
    INCRWC = 0x38,
    PACR = 0x41,
    UNPACR = 0x42,
    SETDMAREG = 0x45,
    SETADC = 0x50,
    SETADCXY = 0x51,
    SETADCZW = 0x54,
    SETADCXX = 0x5E,
    DMANOP = 0x60,
    SFPLOAD = 0x70,
    SFPLOADI = 0x71,
    SFPSTORE = 0x72,
    SFPEXEXP = 0x77,
    SFPIADD = 0x79,
    SFPSHFT = 0x7A,
    SFPSETCC = 0x7B,
    SFPMOV = 0x7C,
    SFPAND = 0x7E,
    SFPSETEXP = 0x82,
    SFPMAD = 0x84,
    SFPSETSGN = 0x89,
    SFPENCC = 0x8A,
    SFPTRANSP = 0x8C,
    SFPXOR = 0x8D,
    SFP_STOCH_RND = 0x8E,
    SFPNOP = 0x8F,
    SFPCAST = 0x90,
    SFPCONFIG = 0x91,
    SFPSWAP = 0x92,
    SFPSHFT2 = 0x94,
    SFPLE = 0x96,
    SFPGT = 0x97,
    SFPARECIP = 0x99,
    STALLWAIT = 0xA2,
    SEMINIT = 0xA3,
    SEMPOST = 0xA4,
    SEMGET = 0xA5,
    SEMWAIT = 0xA6,
    WRCFG = 0xB0,
    SETC16 = 0xB2,
} tc_bh_opcode;

/* These are configuration words, which the three threads share. Unpacker 0 serves SrcA or Dst. The words of unpacker 1,
 * which serves SrcB, lie CFG_SECOND_UNPACKER after its own, but for the steps. */
enum {
    CFG_ARITHMETIC = 1,
    CFG_RELU = 2,
    CFG_RESET_ALL = 4, /* A write to it zeroes the words below CFG_PACK_ROW. */
    CFG_DST_BASE = 6,
    CFG_PACK_Y_STEP = 12,
    CFG_PACK_ZW_STEPS = 13,
    CFG_PACK_READS = 18,
    CFG_PACK_EDGE = 24,
    CFG_PACK_COUNTERS = 28,
    CFG_SRC_A_ADDRESSING = 50,
    CFG_DST_Y_STEP = 56,
    CFG_DST_Z_STEP = 57,
    CFG_SRC_B_Z_STEP = 59,
    CFG_IN_FORMAT = 64,
    CFG_IN_SIZES = 65,
    CFG_PACK_ADDRESS = 69,
    CFG_PACK_FORMATS = 70,
    CFG_PACK_MODE = 71,
    CFG_OUT_FORMAT = 72,
    CFG_UNPACK_MODE = 73,
    CFG_UNPACK_ADDRESS = 76,
    CFG_UNPACK_ROW = 84,
    CFG_UNPACK_WIDTH = 86,
    CFG_PACK_ROW = 180,
    CFG_DST_ACCESS = 220,
    CFG_WORDS,
    CFG_SECOND_UNPACKER = 48,
};

/* Each thread has these settings to itself. The last three start a list, with an entry for each address mode. */
enum { SET_DST_OFFSET = 1, SET_SRC_A_ADDRESSING = 5, SET_SOURCE_STEPS = 12, SET_DST_STEPS = 28, SET_PACK_STEPS = 37 };

/* An address mode says how an instruction moves the counters on. */
enum { NEXT_ROWS, NEXT_FACE, NEXT_PHASE, NO_STEP, NEXT_VECTOR, NEXT_QUAD, NEXT_OCTET, END_STEP, ADDRESS_MODES };
enum { PACK_NEXT_QUAD, PACK_REWIND, PACK_NEXT_FACE, PACK_NEXT_PIXEL };

enum { FORMAT_FP32 = 0, FORMAT_FP16 = 1, FORMAT_TF32 = 4, FORMAT_BF16 = 5, FORMAT_INT8 = 14 };
enum { FP32_SUMS = 3 << 29 };  /* in CFG_ARITHMETIC */
enum { TRANSPOSES = 1 << 8 };  /* in CFG_OUT_FORMAT: each face, on its way to SrcA */
enum { ADDS_TO_L1 = 1 << 19 }; /* in CFG_PACK_MODE */

/* STALLWAIT waits for these. */
enum { UNIT_SCALAR = 1, UNIT_UNPACKERS = 6, UNIT_PACKER = 8, UNIT_MATRIX = 16, UNIT_VECTOR = 0x800 };

/* The unpackers and the packer each have counters X, Y, Z and W, for where they read and for where they write. */
enum { ADC_UNPACKER_0 = 1 << 21, ADC_UNPACKER_1 = 2 << 21, ADC_PACKER = 4 << 21 };
enum { ADC_READ_Y = 1 << 18, ADC_READ_W = 3 << 18, ADC_WRITE_Y = 5 << 18 };
enum { ADC_BOTH_X = 5, ADC_BOTH_Y = 10 }; /* which of them SETADCXY sets */

/* These are fields of UNPACR. */
enum { UNPACK = 1 << 7 | 1, HAND_OVER = 1 << 6, TO_SRC_B = 1 << 23 };
enum { READ_NEXT_Z = 1 << 15, READ_NEXT_Y = 1 << 17, WRITE_NEXT_Z = 1 << 19 };

/* The first counts the halves of Dst that T2 has yet to pack. By the other two, T1 lends its half to T0. */
enum { SEM_FULL_HALVES = 1 << 2, SEM_LENT = 2 << 2, SEM_RETURNED = 4 << 2 };

/* The vector unit has eight registers and these constants. A program can set the four from REG_CONSTANTS on. The
 * last holds twice each lane's number. */
enum { REG_ZERO = 9, REG_ONE = 10, REG_CONSTANTS = 11, REG_LANES = 15 };

/* A multiply-add takes two cycles. This tells whether a word of the vector unit needs a register in the second. */
static inline bool tc_bh_reads_register(uint32_t word, uint32_t reg) {
    const uint32_t opcode = word >> 24;
    if (opcode == SFPMAD) return reg == (word >> 16 & 15) || reg == (word >> 12 & 15) || reg == (word >> 8 & 15);
    if (opcode == SFPLOAD || opcode == SFPLOADI || opcode == SFPNOP) return false;
    return opcode == SFPSTORE ? reg == (word >> 20 & 15) : reg == (word >> 8 & 15) || reg == (word >> 4 & 15);
}

/* Words start in order, but units finish at their own pace. This holds back all later words until `units` are idle. */
#define TC_BH_AFTER(units) TC_BH_WORD(STALLWAIT, 0x1FF << 15 | (units))

/* A vector is the even or the odd columns of four rows of Dst: `at` is the first row, plus 2 for the odd ones. */
#define TC_BH_VECTOR_ACCESS(opcode, reg, mode, at) TC_BH_WORD(opcode, (reg) << 20 | 3 << 16 | (mode) << 13 | (at))

#define TC_BH_MAD(to, a, b, c) TC_BH_WORD(SFPMAD, (a) << 16 | (b) << 12 | (c) << 8 | (to) << 4)

/* The units count in 16 bytes, and skip a header of one such. */
static inline uint32_t tc_bh_unit_address(uint32_t address) { return address / 16 - 1; }

/* A busy unpacker or packer reads its configuration as it goes, so `units` must be idle. WRCFG takes two cycles. */
#define TC_BH_CONFIGURE(word, value, units)                                                                            \
    {                                                                                                                  \
        TC_BH_WORD(SETDMAREG, ((value)&0xFFFF) << 8), TC_BH_WORD(SETDMAREG, (value) >> 16 << 8 | 1),                   \
            TC_BH_AFTER(UNIT_SCALAR | (units)), TC_BH_WORD(WRCFG, word), TC_BH_WORD(DMANOP, 0)                         \
    }
