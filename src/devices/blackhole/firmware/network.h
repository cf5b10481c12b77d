/* Each of the two networks has one user at a time: NC has NoC 1, and B has NoC 0 unless it has lent it to T0's job. */
#pragma once

#include "devices/blackhole/firmware/core.h"

typedef struct {
    uint32_t registers, own_node;
    tc_bh_core user;
    uint32_t reads, writes, atomics; /* the answers that are due */
} noc;

extern noc noc_0, noc_1;

void network_start(noc *n, tc_bh_core user);

/* These only start a transfer, of at most a page. What the core has stored in `from` must be published. */
void start_read(noc *n, uint32_t to, tc_bh_place from, uint32_t bytes);
void start_write(noc *n, tc_bh_place to, uint32_t from, uint32_t bytes);
void start_increment(noc *n, tc_bh_place word);

/* These do the same over NoC 0, with any range of the chip's address space, */
void read_range(void *to, uint64_t from, uint32_t bytes);
void write_range(uint64_t to, const void *from, uint32_t bytes);

/* and with the host's pinned buffer. */
void start_host_read(void *to, uint64_t from, uint32_t bytes);
void start_host_write(uint64_t to, const void *from, uint32_t bytes);

/* On return all that was started has arrived, and the core can see it. */
void await_network(noc *n);

/* Sends up to a page to the same address in the other Tensix cores of a rectangle. It reserves its path, and can hang
 * the network if that meets another sender's. */
void start_multicast(noc *n, uint32_t rectangle, uint32_t receivers, uint32_t address, uint32_t bytes);

/* The leader's B sends to all, where it has arrived on return. */
void broadcast(uint32_t address, uint32_t bytes);

/* B's barrier has two halves, so that it can fetch in between. The second returns once every Tensix core has done the
 * first, and so all that they have awaited is in place. */
void arrive(void);
void depart(void);

/* Tells the host that the running command has failed. */
void report_failure(noc *n, tc_bh_outcome outcome);
