/* T0, T1 and T2 each feed one thread of the coprocessor. */
#pragma once

#include "devices/blackhole/firmware/core.h"
#include "devices/blackhole/firmware/isa.h"
#include "devices/blackhole/firmware/program.h"

static inline void push(uint32_t word) { AT(uint32_t, 0xFFE40000) = word; }

#ifdef __riscv
#define PUSH_INLINE(word) __asm__ volatile(".word %0" ::"i"(TC_BH_AS_CODE(word)) : "memory")

/* The core would fuse neighbouring words in its code, which spoils a recording for REPLAY. Bit 18 of this CSR stops it.
 */
static inline void keep_words_apart(void) { __asm__ volatile(".insn i 0x73, 2, x0, %0, 0x7C0" ::"r"(1 << 18)); }
#else
#define PUSH_INLINE(word) push(word)
#endif

void configure(uint32_t word, uint32_t value);
void configure_mop(const uint32_t *words);

/* Each of the three calls this. T0's call also sets up what the threads share. */
void coprocessor_start(tc_bh_core core);

/* On return all of the core's words are done, and it can see what was packed. */
void await_coprocessor(tc_bh_core core);
