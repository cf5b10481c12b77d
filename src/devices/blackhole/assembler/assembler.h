/* The assembler writes one Tensix core's program. A kernel describes its work in order, as if for one processor: each
 * operation goes to the stream of the core that does it, and the assembler adds the waits between the streams.
 *
 * Runs of coprocessor words become routines, and equal ones are kept once. Nothing here fails: a program that outgrows
 * its room is found when it is linked. */
#pragma once

#include <stdbool.h>

#include "devices/blackhole/firmware/isa.h"
#include "devices/blackhole/firmware/program.h"

enum { TC_BH_LIST_WORDS = 2 * TC_BH_PROGRAM_WORDS, TC_BH_ROUTINE_BUCKETS = 4096, TC_BH_REPLAY_WORDS = 32 };

typedef struct {
    int count;
    int pushed; /* the words of the last operation, if that is a PUSH */
    uint32_t words[TC_BH_LIST_WORDS];
} tc_bh_list;

/* A mark is a place in a stream, at which the core signals its progress if another needs to know. They count from 1. */
typedef struct {
    int marks, marked_at;
    int awaited[TC_BH_COUNTERS];
    uint32_t last_word, mop[TC_BH_MOP_WORDS], wanted_mop[TC_BH_MOP_WORDS];
} tc_bh_stream;

/* The state of the hardware, as the words so far will leave it. */
typedef struct {
    bool is_set[CFG_WORDS];
    uint32_t configuration[CFG_WORDS];
    uint32_t spans[2];      /* each unpacker's last SETADCXX, since no UNPACR moves X */
    tc_bh_core vector_core; /* The vector unit has one set of registers, so one thread has it for a whole command. */
    tc_bh_core pack_core;   /* Likewise, the packer has one configuration. */
    bool reads_bytes, watches_overflow;
    int blocks;
} tc_bh_state;

typedef struct {
    uint32_t tensix;
    uint32_t free, end; /* the workspace that is left */
    int64_t clock;      /* counts the uses of slots */
    bool is_full, is_looping;
    tc_bh_state state;
    tc_bh_stream streams[TC_BH_CORES];
    struct {
        int at, count;
    } buckets[TC_BH_ROUTINE_BUCKETS];
    int routine_count;
    /* The rest is large, and is not cleared. */
    tc_bh_list body; /* bare words */
    tc_bh_list routines, callee, operations[TC_BH_CORES], pending[TC_BH_CORES];
    bool is_awaited[TC_BH_CORES][TC_BH_LIST_WORDS];
} tc_bh_assembler;

void tc_bh_begin_program(tc_bh_assembler *a, uint32_t tensix, uint32_t workspace_end);

/* Writes the program, of at most TC_BH_PROGRAM_WORDS. Returns its length in words, or 0 if it is too long. */
int tc_bh_link(tc_bh_assembler *a, uint32_t *program);

/* Appends an operation with the further words that its code calls for. */
void tc_bh_operate(tc_bh_assembler *a, tc_bh_core core, uint32_t word, const uint32_t *more);

/* ---- Coprocessor words */

void tc_bh_push(tc_bh_assembler *a, tc_bh_core core, uint32_t word);

/* Ends the routine that is being written, where what follows will differ more often than what came before. */
void tc_bh_cut(tc_bh_assembler *a, tc_bh_core core);

/* The words between these two are repeated, by REPLAY if they are few. Loops do not nest. */
void tc_bh_begin_loop(tc_bh_assembler *a);
void tc_bh_end_loop(tc_bh_assembler *a, tc_bh_core core, int64_t times);

/* One fills the replay buffer, and the other is the word that replays the first so many of it. */
void tc_bh_record(tc_bh_assembler *a, tc_bh_core core, const uint32_t *words, int count);
static inline uint32_t tc_bh_replay(int count) { return TC_BH_WORD(REPLAY, count << 4); }

/* Repeats one to five words, which may be REPLAYs, by MOP if they are many. */
void tc_bh_repeat(tc_bh_assembler *a, tc_bh_core core, const uint32_t *words, int count, int64_t times);

/* Sets a configuration word of the core's own unit, unless it has that value already. */
void tc_bh_configure(tc_bh_assembler *a, tc_bh_core core, uint32_t word, uint32_t value);

/* ---- Waits */

/* Returns the mark that will follow the operations which come next. */
int tc_bh_next_mark(tc_bh_assembler *a, tc_bh_core core);

/* The core waits for another's mark, or for a count that other Tensix cores send. */
void tc_bh_await(tc_bh_assembler *a, tc_bh_core core, int counter, int value);
