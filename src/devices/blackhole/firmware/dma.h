/* The Tensix cores copy in bulk between the pinned buffer and the chip's address space, and within that space. */
#pragma once

#include "devices/blackhole/firmware/network.h"

enum { DMA_SLOTS = 8 };

/* A slot is the L1 that one page passes through. It has room to start anywhere in a line, and to be shifted. */
typedef uint8_t dma_slot[TC_BH_PAGE + 2 * TC_BH_LINE];

/* Moves this Tensix core's share, which has arrived on return. `slots` must start a line. */
void run_transfer(const tc_bh_transfer *transfer, dma_slot slots[DMA_SLOTS]);
