/* The host and the firmware both know the chip's Tensix cores, and where things lie in its memories. */
#pragma once

#include <stdint.h>

/* The counts are a p150's. Tensix core 0 leads: it takes the host's orders, and counts arrivals at a barrier. */
enum { TC_BH_COLUMNS = 12, TC_BH_TENSIX_CORES = 120, TC_BH_BANKS = 8 };

/* A node is a place on the network, as its registers take it: x + 64 y, in translated coordinates. */
static inline uint32_t tc_bh_tensix_node(uint32_t tensix) {
    const uint32_t column = tensix % TC_BH_COLUMNS;
    return (column < 7 ? column + 1 : column + 3) + 64 * (2 + tensix / TC_BH_COLUMNS);
}

/* The RISC-V cores of a Tensix core, in the order of its pipeline. B reads, over NoC 0. T0 unpacks: whoever issues
 * UNPACR, a card counts with thread 0's counters. T1 multiplies, T2 packs, and NC writes, over NoC 1. */
typedef enum { TC_BH_B, TC_BH_T0, TC_BH_T1, TC_BH_T2, TC_BH_NC } tc_bh_core;
enum { TC_BH_CORES = TC_BH_NC + 1 };

/* This register holds them in reset, a bit for each. */
#define TC_BH_SOFT_RESET 0xFFB121B0
enum { TC_BH_ALL_RISCV = 0x47800 };

static inline uint32_t tc_bh_reset_bit(tc_bh_core core) { return 1U << (core == TC_BH_NC ? 18 : 11 + core); }

/* Each Tensix core's L1 is laid out so. */
enum {
    TC_BH_MAILBOX = 0x1000,
    TC_BH_STAMPS = 0x1800,   /* the leader's clock at the start of a run, and after each command */
    TC_BH_OUTCOMES = 0x3C00, /* the leader's: a byte for each command, which is 0 unless it has failed */
    TC_BH_LARGEST = 0x4A00,  /* the vector of the largest magnitudes that the command has stored in fp16 */
    TC_BH_ZEROS = 0x6040,    /* between the places where T0 and T1 start */
    TC_BH_CODE = 0x12000,
    TC_BH_PROGRAM = 0x20000, /* of the running command */
    TC_BH_WORKSPACE = 0x38000,
    TC_BH_POOL = 0xD8000, /* from here on it is part of the chip's one address space */
    TC_BH_L1_END = 0x180000,
};
enum { TC_BH_MOST_COMMANDS = 2048, TC_BH_ZERO_BYTES = 0xA000 - TC_BH_ZEROS };

/* That space is pages, dealt out in turn: the first to the Tensix cores' L1, and the rest to the banks of DRAM. A page
 * is the most that one request can move. In L1 they are taken from the top down, so that a command may use those that
 * hold nothing as more workspace. All but weights and programs lies in the first 4 GiB. */
enum { TC_BH_PAGE = 16 << 10, TC_BH_L1_PAGES = (TC_BH_L1_END - TC_BH_POOL) / TC_BH_PAGE * TC_BH_TENSIX_CORES };

/* The network reads DRAM and the host only between addresses that agree modulo a line. */
enum { TC_BH_LINE = 64 };

typedef uint32_t tc_bh_address;

typedef struct {
    uint32_t node, offset;
} tc_bh_place;

/* A bank has three ports, and one that both networks use can hang. The card's own firmware uses one through NoC 0, and
 * which one depends on its version. So NoC 1 takes a port that no version uses, and NoC 0 another. */
static inline uint32_t tc_bh_bank_node(uint32_t bank, uint32_t noc) {
    const uint32_t of_noc_0 = bank < 4 ? 0 : 2, of_noc_1 = bank && bank < 4 ? 2 : 1;
    return 17 + bank / 4 + 64 * (12 + bank % 4 * 3 + (noc ? of_noc_1 : of_noc_0));
}

static inline tc_bh_place tc_bh_place_of(uint64_t address, uint32_t noc) {
    const uint32_t page = address / TC_BH_PAGE, offset = address % TC_BH_PAGE;
    if (page < TC_BH_L1_PAGES)
        return (tc_bh_place){tc_bh_tensix_node(page % TC_BH_TENSIX_CORES),
                             TC_BH_L1_END - (page / TC_BH_TENSIX_CORES + 1) * TC_BH_PAGE + offset};
    return (tc_bh_place){tc_bh_bank_node(page % TC_BH_BANKS, noc), page / TC_BH_BANKS * TC_BH_PAGE + offset};
}

/* Each core notes what it is doing, for the host to report if the chip stops. The last two are no fault of its own. */
typedef enum {
    TC_BH_NOT_STARTED,
    TC_BH_WORKING,
    TC_BH_AWAITS_NETWORK,
    TC_BH_AWAITS_COPROCESSOR,
    TC_BH_IDLE,
    TC_BH_AWAITS_CORE,
} tc_bh_activity;

typedef enum { TC_BH_REFUSED = 1, TC_BH_OVERFLOWED } tc_bh_outcome;

/* The network moves whole words only between addresses that agree modulo 16. */
typedef struct __attribute__((aligned(16))) {
    uint32_t value;
} tc_bh_word;

typedef enum { TC_BH_ON_CHIP, TC_BH_UPLOAD, TC_BH_DOWNLOAD } tc_bh_direction;

/* The host's end of an upload or a download is the address by which the network knows the pinned buffer. */
typedef struct {
    uint64_t to, from, bytes;
    uint32_t direction;
} tc_bh_transfer;

/* A command gives each Tensix core a program: see program.h. All meet at a barrier before the next. */
typedef struct {
    uint64_t programs;
    uint32_t stride;                    /* With a stride of 0, all have the same. */
    uint16_t lines[TC_BH_TENSIX_CORES]; /* Each fetches only as much as its own is long. */
} tc_bh_command;
_Static_assert(sizeof(tc_bh_command) % TC_BH_LINE == 0, "DRAM is read only between addresses that agree modulo a line");

/* An order is either a list of commands or, if that is empty, a transfer. */
typedef struct {
    tc_bh_address commands;
    uint32_t count;
    tc_bh_transfer transfer;
} tc_bh_order;

/* Within a command, cores wait for counters that only grow. The first five are the cores' own progress. */
enum { TC_BH_ANNOUNCED = TC_BH_CORES, TC_BH_CREDITS, TC_BH_COUNTERS };

typedef struct {
    tc_bh_word tensix, on_card;                     /* from the host, before the cores start */
    tc_bh_word activity[TC_BH_CORES];               /* for the host */
    tc_bh_word command, arrived, passed;            /* likewise; the last two count barriers */
    tc_bh_word released;                            /* from the leader: the barriers that have opened */
    tc_bh_order order __attribute__((aligned(16))); /* from the host to the leader, and from it to the others */
    tc_bh_word is_set_up, done[TC_BH_CORES];        /* from B to the other cores, and back */
    tc_bh_word counters[TC_BH_COUNTERS];
    /* The leader's: */
    tc_bh_word started, finished; /* runs, counted by the host and by the leader */
    tc_bh_word arrivals;
    tc_bh_word failed; /* Some command has an outcome. */
} tc_bh_mailbox;
_Static_assert(sizeof(tc_bh_order) == 40 && sizeof(tc_bh_mailbox) <= TC_BH_STAMPS - TC_BH_MAILBOX,
               "the host and the firmware lay the mailbox out alike, below the stamps");
