/* An estimate of a command's time, from counts of its work and the rates that others have published. No card has
 * checked it. docs/blackhole.md gives the method. */
#pragma once

#include "devices/blackhole/firmware/tally.h"
#include "engine/device.h"

/* What one RISC-V core does in a command. */
typedef struct {
    tc_bh_tally tally;
    double instructions; /* besides those that push words or make requests */
    double round_trips;  /* the times that it waits for the network */
} tc_bh_effort;

typedef enum {
    TC_BH_MATRIX_UNIT,
    TC_BH_VECTOR_UNIT,
    TC_BH_UNPACKERS,
    TC_BH_PACKER,
    TC_BH_FIRST_CORE,
    TC_BH_LINK = TC_BH_FIRST_CORE + TC_BH_CORES,
    TC_BH_DRAM,
    TC_BH_RESOURCES
} tc_bh_resource;

enum { TC_BH_GRID_COLUMNS = 17, TC_BH_GRID_ROWS = 12 };

/* What a command asks of the chip. It starts as zeros. */
typedef struct {
    double cycles[TC_BH_RESOURCES]; /* on the busiest Tensix core */
    double fill;                    /* of its pipeline */
    double products;                /* MVMULs, of all Tensix cores */
    int tensix_cores;               /* that have work */
    double dram_read, dram_written, l1_bytes, program_bytes;
    double links[2][TC_BH_GRID_ROWS][TC_BH_GRID_COLUMNS]
                [4];                   /* bytes, by network and router: along x and y, in and out */
    uint64_t counted_words;            /* a digest of the last program's routines and threads, */
    tc_bh_effort counted[TC_BH_CORES]; /* and its efforts, which the next program often shares */
} tc_bh_demand;

/* Adds one Tensix core's program, whose efforts are then in `counted`. */
void tc_bh_count_program(tc_bh_demand *demand, uint32_t tensix, const uint32_t *program, int length);

/* Adds one Tensix core's efforts, without their traffic. */
void tc_bh_count_efforts(tc_bh_demand *demand, const tc_bh_effort efforts[TC_BH_CORES]);

/* Adds the command to its program's estimate. */
void tc_bh_estimate(const tc_bh_demand *demand, tc_occupancy *program);

/* Of a transfer to or from the host, by tc_device_ops. */
void tc_bh_estimate_transfer(size_t bytes, bool uploads, double ms[2]);
