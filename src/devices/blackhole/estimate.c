#include "devices/blackhole/estimate.h"

#include <math.h>
#include <string.h>

#include "base/fnv.h"
#include "base/numbers.h"
#include "devices/blackhole/transport.h"

static const double cycles_per_ms = 1.35e6;

/* The share of the modelled speed that a card reaches. */
static const double reached[2] = {0.8, 0.5};

static const double instruction_cycles = 1.75, pushed_word_cycles = 1.2, setting_cycles = 2, request_cycles = 100;
static const double round_trip_cycles = 450, barrier_cycles = 4050, start_cycles = 566;

/* Bytes a cycle. */
static const double unpackers_rate = 64, packer_rate = 32, link_rate = 64;
static const double dram_read_rate = 450 / 1.35, dram_write_rate = 390 / 1.35, upload_rate = 20 / 1.35,
                    download_rate = 27 / 1.35;

/* The firmware's instructions for an operation, besides its words and requests. */
enum { PUSH_INSTRUCTIONS = 16, CALL_INSTRUCTIONS = 30, OPERATION_INSTRUCTIONS = 50, CHECK_INSTRUCTIONS = 140 };
enum { ZEROED_BYTES_PER_INSTRUCTION = 2, INTERLEAVE_INSTRUCTIONS = 7 };

enum { ALONG_X, ALONG_Y, INTO_NODE, OUT_OF_NODE };

/* ---- Traffic */

typedef struct {
    int x, y;
} router;

static bool is_bank(uint32_t node) { return node % 64 >= TC_BH_GRID_COLUMNS; }

static router router_of(uint32_t node) {
    static const uint8_t port_rows[] = {0, 1, 11, 2, 10, 3, 9, 4, 8, 5, 7, 6};
    if (!is_bank(node)) return (router){(int)node % 64, (int)node / 64};
    return (router){node % 64 == TC_BH_GRID_COLUMNS ? 0 : 9, port_rows[node / 64 - 12]};
}

/* Both networks are tori. NoC 0 goes right and then down, and NoC 1 up and then left. */
static void route(tc_bh_demand *d, int noc, router at, router to, double bytes) {
    d->links[noc][at.y][at.x][OUT_OF_NODE] += bytes;
    while (at.x != to.x || at.y != to.y) {
        const bool along_x = noc ? at.y == to.y : at.x != to.x;
        d->links[noc][at.y][at.x][along_x ? ALONG_X : ALONG_Y] += bytes;
        if (along_x) at.x = (at.x + (noc ? TC_BH_GRID_COLUMNS - 1 : 1)) % TC_BH_GRID_COLUMNS;
        if (!along_x) at.y = (at.y + (noc ? TC_BH_GRID_ROWS - 1 : 1)) % TC_BH_GRID_ROWS;
    }
    d->links[noc][to.y][to.x][INTO_NODE] += bytes;
}

static void count_transfer(tc_bh_demand *d, uint32_t tensix, bool writes, uint32_t node, double bytes) {
    const router own = router_of(tc_bh_tensix_node(tensix)), far = router_of(node);
    route(d, writes, writes ? own : far, writes ? far : own, bytes);
    *(!is_bank(node) ? &d->l1_bytes : writes ? &d->dram_written : &d->dram_read) += bytes;
}

/* It is taken to use every link of its rectangle. */
static void count_multicast(tc_bh_demand *d, uint32_t rectangle, double bytes) {
    const router first = router_of(rectangle & 0xFFF), last = router_of(rectangle >> 12);
    for (int y = first.y; y <= last.y; y++) {
        for (int x = first.x; x <= last.x; x++) {
            for (int link = ALONG_X; link <= INTO_NODE; link++) d->links[1][y][x][link] += bytes;
        }
    }
}

/* ---- Following a program */

typedef struct {
    tc_bh_demand *demand;
    uint32_t tensix;
    const uint32_t *program;
    tc_bh_tallier tallier;
    tc_bh_effort effort;
    bool has_requests; /* in flight */
} follower;

static void settle(follower *f) {
    f->effort.round_trips += f->has_requests;
    f->has_requests = false;
}

static void count_request(follower *f, uint32_t bytes) {
    f->has_requests = true;
    f->tallier.tally.requests++;
    f->tallier.tally.request_bytes += bytes;
}

static void count_operation(follower *f, uint32_t word, const uint32_t *more) {
    const uint32_t small = tc_bh_small_of(word), large = tc_bh_large_of(word);
    const tc_bh_operation code = tc_bh_code_of(word);
    const uint32_t sent = code == TC_BH_MULTICAST ? large : sizeof(uint32_t);
    tc_bh_interleaving copy;
    f->effort.instructions += OPERATION_INSTRUCTIONS;
    switch (code) {
    case TC_BH_CONFIGURE_MOP: memcpy(f->tallier.mop, more, sizeof f->tallier.mop); break;
    case TC_BH_SETTLE:
    case TC_BH_SIGNAL: settle(f); break;
    case TC_BH_READ:
    case TC_BH_WRITE:
        count_request(f, large);
        count_transfer(f->demand, f->tensix, code == TC_BH_WRITE, small, large);
        break;
    case TC_BH_MULTICAST:
    case TC_BH_ANNOUNCE:
        if (code == TC_BH_ANNOUNCE) settle(f);
        count_request(f, sent);
        count_multicast(f->demand, more[0], sent);
        break;
    case TC_BH_CREDIT: count_request(f, sent); break;
    case TC_BH_ZERO: f->effort.instructions += (double)small * large / ZEROED_BYTES_PER_INSTRUCTION; break;
    case TC_BH_INTERLEAVE:
        memcpy(&copy, more, sizeof copy);
        f->effort.instructions += (double)copy.pixels * copy.channels * INTERLEAVE_INSTRUCTIONS;
        break;
    case TC_BH_CHECK: f->effort.instructions += CHECK_INSTRUCTIONS; break;
    default: break;
    }
}

/* From its second turn on, each turn of a MOP adds the same. */
static void count_word(tc_bh_tallier *t, uint32_t word) {
    const uint32_t turns = (word >> 16 & 127) + 1;
    if (word >> 24 != MOP || turns < 3) return tc_bh_tally_word(t, word);
    uint32_t before[sizeof t->tally / sizeof(uint32_t)], after[TC_COUNT(before)];
    tc_bh_tally_word(t, TC_BH_WORD(MOP, 0));
    memcpy(before, &t->tally, sizeof before);
    tc_bh_tally_word(t, TC_BH_WORD(MOP, 0));
    t->tally.pushed--;
    memcpy(after, &t->tally, sizeof after);
    for (int i = 0; i < TC_COUNT(after); i++) after[i] += (after[i] - before[i]) * (turns - 2);
    memcpy(&t->tally, after, sizeof after);
}

static void follow(follower *f, const uint32_t *next) {
    for (uint32_t word; (word = *next++) != TC_BH_END; next += tc_bh_operands_of(word)) {
        if (tc_bh_code_of(word) == TC_BH_PUSH) {
            f->effort.instructions += PUSH_INSTRUCTIONS;
            for (uint32_t i = 0; i < tc_bh_large_of(word); i++) count_word(&f->tallier, tc_bh_word_in(next[i]));
        } else if (tc_bh_code_of(word) == TC_BH_CALL) {
            f->effort.instructions += CALL_INSTRUCTIONS * tc_bh_small_of(word);
            for (uint32_t turn = 0; turn < tc_bh_small_of(word); turn++) follow(f, f->program + tc_bh_large_of(word));
        } else {
            count_operation(f, word, next);
        }
    }
}

void tc_bh_count_program(tc_bh_demand *d, uint32_t tensix, const uint32_t *program, int length) {
    const uint32_t *threads = program + program[TC_BH_T0];
    const uint64_t routines =
        tc_digest(TC_EMPTY_DIGEST, program + TC_BH_CORES, (program[TC_BH_B] - TC_BH_CORES) * sizeof *program);
    const uint64_t words = tc_digest(routines, threads, (program[TC_BH_NC] - program[TC_BH_T0]) * sizeof *program);
    for (int core = 0; core < TC_BH_CORES; core++) {
        if (core != TC_BH_B && core != TC_BH_NC && words == d->counted_words) continue;
        follower f = {d, tensix, program};
        follow(&f, program + program[core]);
        settle(&f);
        d->counted[core] = f.effort;
        d->counted[core].tally = f.tallier.tally;
    }
    d->counted_words = words;
    d->program_bytes += (double)(sizeof(tc_bh_command) + (size_t)tc_bh_program_lines(length) * TC_BH_LINE);
    tc_bh_count_efforts(d, d->counted);
}

/* ---- Cycles */

/* A thread gives its words in order, and a busy unit holds it up. */
static double thread_cycles(const tc_bh_tally *t) {
    return (double)t->products + t->matrix + t->vector + t->vector_stalls +
           ((double)t->operand_bytes + t->loaded_bytes) / unpackers_rate + t->packed_bytes / packer_rate +
           t->others * setting_cycles;
}

static double processor_cycles(const tc_bh_effort *e) {
    return e->instructions * instruction_cycles + e->tally.pushed * pushed_word_cycles +
           fmax(e->tally.requests * request_cycles, e->tally.request_bytes / link_rate) +
           e->round_trips * round_trip_cycles;
}

/* The pipeline is full once each stage but the slowest has had one piece or block. T0 runs in step with T1. */
static double fill_cycles(const tc_bh_effort *efforts, const double *cycles) {
    int slowest = TC_BH_B;
    double sum = 0;
    for (int core = 0; core < TC_BH_CORES; core++) slowest = cycles[core] > cycles[slowest] ? core : slowest;
    for (int core = 0; core < TC_BH_CORES; core++) {
        if (core == TC_BH_T0 || core == (slowest == TC_BH_T0 ? TC_BH_T1 : slowest)) continue;
        sum += cycles[core] / fmax(efforts[core].round_trips + efforts[core].tally.blocks, 1);
    }
    return sum;
}

void tc_bh_count_efforts(tc_bh_demand *d, const tc_bh_effort efforts[TC_BH_CORES]) {
    double cycles[TC_BH_RESOURCES] = {0}, *cores = cycles + TC_BH_FIRST_CORE;
    for (int core = 0; core < TC_BH_CORES; core++) {
        const tc_bh_tally *t = &efforts[core].tally;
        cycles[TC_BH_MATRIX_UNIT] += (double)t->products + t->matrix;
        cycles[TC_BH_VECTOR_UNIT] += (double)t->vector + t->vector_stalls;
        cycles[TC_BH_UNPACKERS] += ((double)t->operand_bytes + t->loaded_bytes) / unpackers_rate;
        cycles[TC_BH_PACKER] += t->packed_bytes / packer_rate;
        d->products += t->products;
    }
    d->tensix_cores += efforts[TC_BH_T0].instructions > 0;
    for (int core = 0; core < TC_BH_CORES; core++) {
        /* T1 waits while T0 loads its block. */
        const double waits = core == TC_BH_T1 ? efforts[TC_BH_T0].tally.loaded_bytes / unpackers_rate : 0;
        cores[core] = fmax(processor_cycles(&efforts[core]), thread_cycles(&efforts[core].tally)) + waits;
    }
    for (int r = 0; r < TC_BH_RESOURCES; r++) d->cycles[r] = fmax(d->cycles[r], cycles[r]);
    d->fill = fmax(d->fill, fill_cycles(efforts, cores));
}

/* A core that does little but feed one unit is named by that unit. */
static const char *bound_of(const double *cycles, double most) {
    static const char *const names[TC_BH_RESOURCES] = {"matrix unit", "vector unit", "unpackers", "packer",
                                                       "core B",      "core T0",     "core T1",   "core T2",
                                                       "core NC",     "network",     "DRAM"};
    int first = 0;
    while (cycles[first] < (first < TC_BH_FIRST_CORE ? 0.8 : 1) * most) first++;
    return names[first];
}

static void add_time(double cycles, double ms[2]) {
    for (int end = 0; end < 2; end++) ms[end] += cycles / reached[end] / cycles_per_ms;
}

void tc_bh_estimate(const tc_bh_demand *d, tc_occupancy *program) {
    double cycles[TC_BH_RESOURCES], busiest_link = 0;
    const double *links = &d->links[0][0][0][0];
    for (size_t i = 0; i < sizeof d->links / sizeof *links; i++) busiest_link = fmax(busiest_link, links[i]);
    /* The programs are fetched while the barrier before them opens. */
    const double barrier = fmax(barrier_cycles, d->program_bytes / dram_read_rate + 2 * round_trip_cycles);
    memcpy(cycles, d->cycles, sizeof cycles);
    cycles[TC_BH_LINK] = busiest_link / link_rate;
    cycles[TC_BH_DRAM] = d->dram_read / dram_read_rate + d->dram_written / dram_write_rate;
    double most = 0;
    for (int r = 0; r < TC_BH_RESOURCES; r++) most = fmax(most, cycles[r]);
    const double before = program->estimate.ms[1];
    add_time(start_cycles + most + d->fill + barrier, program->estimate.ms);
    if (program->estimate.ms[1] > 2 * before)
        program->estimate.bound = most < barrier ? "barrier" : bound_of(cycles, most);
    program->estimate.matrix_ms += d->products / TC_BH_TENSIX_CORES / cycles_per_ms;
    program->tiles = (int)tc_max(program->tiles, d->tensix_cores);
    program->dram_bytes += d->dram_read + d->dram_written;
    program->dram_bytes_without_l1 += d->dram_read + d->dram_written + d->l1_bytes;
}

/* Each buffer's worth is an order, with two barriers. The host's own copy into the buffer is not counted. */
void tc_bh_estimate_transfer(size_t bytes, bool uploads, double ms[2]) {
    const double cycles = (double)bytes / (uploads ? upload_rate : download_rate) +
                          (double)tc_ceil_div((int64_t)bytes, TC_BH_PINNED_BYTES) * 2 * barrier_cycles;
    add_time(cycles, ms);
}
