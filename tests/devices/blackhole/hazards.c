/* Each unit numbers its pieces of work, and each core has a vector clock: the last piece of each unit that it knows to
 * be done. Only waits move a vector_clock on, so the order in which the streams are followed does not matter. */
#include "hazards.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "devices/blackhole/firmware/tally.h"
#include "graph/graph.h"
#include "support/check.h"

/* B and NC store to L1 themselves, besides making requests. */
typedef enum { READER, WRITER, B_ITSELF, NC_ITSELF, UNPACKER, MATRIX, VECTOR, PACKER, UNITS } unit;
static const char *const unit_names[UNITS] = {"NoC 0",           "NoC 1",           "B",         "NC", "the unpacker",
                                              "the matrix unit", "the vector unit", "the packer"};

typedef struct {
    int of[UNITS];
} vector_clock;

typedef struct {
    unit writer;
    int written;
    vector_clock read;
} cell;

/* An operation, or with no `more` a coprocessor word after MOP and REPLAY. */
typedef struct {
    uint32_t word;
    const uint32_t *more;
} event;

typedef struct {
    TC_LIST(event) events;
    int next;
    uint32_t mop[TC_BH_MOP_WORDS], replay[32], recorded, recording, runs_too, value, dst_row;
    vector_clock done, given;
    TC_LIST(vector_clock) signals;
    int taken[3], steps; /* of each semaphore, and of the banks of SrcB */
} core;

typedef struct {
    uint32_t first, last, y, z;
} counters;

enum { CELL_BYTES = 16 };

static struct {
    tc_arena arena;
    core cores[TC_BH_CORES];
    TC_LIST(vector_clock) posted[3], freed, banks;
    vector_clock pieces;
    uint32_t configuration[CFG_WORDS], unpacked_row, packed_at;
    counters unpackers[2];
    cell halves[2];
    char hazard[200];
} chip;

static cell l1[TC_BH_L1_END / CELL_BYTES];

#define APPEND(list, item)                                                                                             \
    do {                                                                                                               \
        (list).at = tc_arena_grow(&chip.arena, (list).at, (list).count, &(list).capacity, sizeof *(list).at);          \
        check((list).at, "out of memory");                                                                             \
        (list).at[(list).count++] = item;                                                                              \
    } while (0)

/* ---- Streams become lists of events */

static void add_word(core *c, uint32_t word) {
    const uint32_t length = word >> 4 & 63;
    if (c->recorded < c->recording) {
        c->replay[c->recorded++] = word;
        if (c->runs_too) APPEND(c->events, (event){word});
    } else if (word >> 24 == MOP) {
        for (uint32_t turn = 0; turn <= (word >> 16 & 127); turn++) {
            for (int i = 3; i < (c->mop[1] & 2 ? 7 : 4); i++) add_word(c, c->mop[i]);
            if (c->mop[1] & 1) add_word(c, c->mop[2]);
        }
    } else if (word >> 24 != REPLAY) {
        APPEND(c->events, (event){word});
    } else if (word & 1) {
        c->recorded = 0, c->recording = length, c->runs_too = word & 2;
    } else {
        for (uint32_t i = 0; i < length; i++) APPEND(c->events, (event){c->replay[i]});
    }
}

static void unroll(core *c, const uint32_t *program, const uint32_t *next) {
    for (uint32_t word; (word = *next++) != TC_BH_END; next += tc_bh_operands_of(word)) {
        const tc_bh_operation code = tc_bh_code_of(word);
        for (uint32_t i = 0; code == TC_BH_PUSH && i < tc_bh_large_of(word); i++) add_word(c, tc_bh_word_in(next[i]));
        for (uint32_t i = 0; code == TC_BH_CALL && i < tc_bh_small_of(word); i++)
            unroll(c, program, program + tc_bh_large_of(word));
        if (code == TC_BH_CONFIGURE_MOP) memcpy(c->mop, next, sizeof c->mop);
        if (code > TC_BH_CONFIGURE_MOP) APPEND(c->events, ((event){word, next}));
    }
}

/* ---- Accesses */

static void join(vector_clock *own, const vector_clock *other) {
    for (int u = 0; u < UNITS; u++) own->of[u] = (int)tc_max(own->of[u], other->of[u]);
}

static void start_piece(core *c, unit u) {
    c->given.of[u] = ++chip.pieces.of[u];
    if (u == B_ITSELF || u == NC_ITSELF) c->done.of[u] = c->given.of[u];
}

/* A unit of the coprocessor keeps its own order. */
static void require(const core *c, unit user, unit earlier, int piece, const char *place, uint32_t at) {
    if (piece <= c->done.of[earlier] || (user == earlier && user >= UNPACKER) || *chip.hazard) return;
    snprintf(chip.hazard, sizeof chip.hazard, "%s may still use %s %#x at event %d of core %td, which is for %s",
             unit_names[earlier], place, at, c->next, c - chip.cores, unit_names[user]);
}

static void use_cell(const core *c, unit u, bool writes, cell *used, const char *place, uint32_t at) {
    require(c, u, used->writer, used->written, place, at);
    for (int reader = 0; writes && reader < UNITS; reader++) require(c, u, reader, used->read.of[reader], place, at);
    if (writes) used->writer = u, used->written = c->given.of[u];
    if (!writes) used->read.of[u] = c->given.of[u];
}

/* Requests that follow each other may share a cell at their ends, so one that is written in part does not count. */
static void use_l1(core *c, unit u, bool writes, uint32_t address, uint32_t bytes) {
    check(address + bytes <= TC_BH_L1_END && (!writes || address >= TC_BH_WORKSPACE || address == TC_BH_LARGEST),
          "%s leaves the workspace, at %#x", unit_names[u], address);
    const uint32_t lead = u == READER ? CELL_BYTES - 1 : 0;
    start_piece(c, u);
    for (uint32_t i = (address + lead) / CELL_BYTES; i < (address + bytes + CELL_BYTES - 1 - lead) / CELL_BYTES; i++)
        use_cell(c, u, writes, &l1[i], "L1 at", i * CELL_BYTES);
}

static void use_dst(core *c, unit u, uint32_t row) {
    start_piece(c, u);
    use_cell(c, u, true, &chip.halves[row / 256 % 2], "Dst at row", row);
}

/* ---- Words */

static void unpack(core *c, uint32_t word) {
    const uint32_t which = word >> 23 & 1, *own = chip.configuration + which * CFG_SECOND_UNPACKER;
    const uint32_t size = tc_bh_format_size(own[CFG_IN_FORMAT]),
                   width = which ? own[CFG_IN_FORMAT] >> 16 : own[CFG_UNPACK_WIDTH];
    counters *at = &chip.unpackers[which];
    check(c == &chip.cores[TC_BH_T0], "only T0 may unpack");
    use_l1(c, UNPACKER, false,
           (own[CFG_UNPACK_ADDRESS] + 1) * 16 +
               ((at->z * (own[CFG_IN_SIZES] & 255) + at->y) * width + at->first) * size,
           (at->last - at->first + 1) * size);
    if (!which && chip.configuration[CFG_UNPACK_MODE] >> 4) use_dst(c, UNPACKER, chip.unpacked_row);
    at->y += !!(word & READ_NEXT_Y);
    at->z += !!(word & READ_NEXT_Z);
    if (which && word & HAND_OVER) APPEND(chip.banks, (vector_clock){{[UNPACKER] = c->given.of[UNPACKER]}});
}

static void pack(core *c, uint32_t word) {
    const uint32_t rows = word >> 8 & 15 ? __builtin_popcount(word >> 8 & 15) : 4;
    const uint32_t bytes = rows * 16 * tc_bh_format_size(chip.configuration[CFG_PACK_FORMATS] >> 4);
    use_dst(c, PACKER, chip.configuration[CFG_PACK_ROW]);
    use_l1(c, PACKER, true, (chip.configuration[CFG_PACK_ADDRESS] + 1) * 16 + chip.packed_at, bytes);
    chip.packed_at = word & 1 ? 0 : chip.packed_at + bytes;
}

static void finish(core *c, uint32_t units) {
    static const uint32_t bits[UNITS] = {[UNPACKER] = UNIT_UNPACKERS, UNIT_MATRIX, UNIT_VECTOR, UNIT_PACKER};
    for (int u = UNPACKER; u < UNITS; u++)
        c->done.of[u] = (int)tc_max(c->done.of[u], units & bits[u] ? c->given.of[u] : 0);
}

/* A semaphore counts to 2, so T1 waits for the half that T2 freed last but one. */
static bool pass_semaphore(core *c, uint32_t word) {
    const int which = __builtin_ctz(word >> 2 & 7), turn = c->taken[which];
    const bool wants_room = word & 2;
    if (turn - 2 * wants_room >= (wants_room ? chip.freed.count : chip.posted[which].count)) return false;
    if (!wants_room || turn >= 2) join(&c->done, wants_room ? &chip.freed.at[turn - 2] : &chip.posted[which].at[turn]);
    c->taken[which]++;
    return true;
}

static void set_counters(uint32_t word) {
    for (int which = 0; which < 2; which++) {
        counters *at = &chip.unpackers[which];
        if (!(word & ADC_UNPACKER_0 << which)) continue;
        if (word >> 24 == SETADCXY && word & ADC_BOTH_X) at->first = at->last = 0;
        if (word >> 24 == SETADCXY && word & ADC_BOTH_Y) at->y = 0;
        if (word >> 24 == SETADCZW) at->z = 0;
        if (word >> 24 == SETADCXX) at->first = word & 1023, at->last = word >> 10 & 1023;
        if (word >> 24 == SETADC) chip.unpacked_row = word & 0xFFFF;
    }
}

static bool take_word(core *c, uint32_t word) {
    const unit configured = c == &chip.cores[TC_BH_T0] ? UNPACKER : PACKER;
    if ((word >> 24 == SETRWC || word >> 24 == MVMUL) &&
        word >> 22 & 3) { /* T1 frees only a bank that T0 has filled. */
        if (c->steps == chip.banks.count) return false;
        join(&c->done, &chip.banks.at[c->steps++]);
    }
    switch (word >> 24) {
    case SEMWAIT: return pass_semaphore(c, word);
    case SEMPOST: APPEND(chip.posted[__builtin_ctz(word >> 2 & 7)], c->done); break;
    case SEMGET:
        if (word & SEM_FULL_HALVES) APPEND(chip.freed, c->done);
        break;
    case STALLWAIT: finish(c, word); break;
    case SETDMAREG: c->value = word & 1 ? c->value | (word >> 8 & 0xFFFF) << 16 : word >> 8 & 0xFFFF; break;
    case WRCFG:
        require(c, B_ITSELF, configured, c->given.of[configured], "configuration word", word & 0xFF);
        chip.configuration[word & 0xFF] = c->value;
        break;
    case SETC16:
        if ((word >> 16 & 0xFF) == SET_DST_OFFSET) c->dst_row = word & 0xFFFF;
        break;
    case SETADC:
    case SETADCXY:
    case SETADCZW:
    case SETADCXX: set_counters(word); break;
    case UNPACR: unpack(c, word); break;
    case PACR: pack(c, word); break;
    case ZEROACC:
    case MVMUL:
    case ELWADD: use_dst(c, MATRIX, c->dst_row); break;
    case SFPLOAD:
    case SFPSTORE: use_dst(c, VECTOR, c->dst_row); break;
    default: break;
    }
    return true;
}

/* ---- Operations */

static bool take_operation(core *c, uint32_t word, const uint32_t *more) {
    const uint32_t small = tc_bh_small_of(word), large = tc_bh_large_of(word);
    const tc_bh_interleaving *copy = (const tc_bh_interleaving *)more;
    switch (tc_bh_code_of(word)) {
    case TC_BH_AWAIT:
        if (small >= TC_BH_CORES) break;
        if ((int)more[0] > chip.cores[small].signals.count) return false;
        join(&c->done, &chip.cores[small].signals.at[more[0] - 1]);
        break;
    case TC_BH_SIGNAL:
        join(&c->done, &c->given);
        while (c->signals.count < (int)large) APPEND(c->signals, c->done);
        break;
    case TC_BH_SETTLE:
    case TC_BH_ANNOUNCE: join(&c->done, &c->given); break;
    case TC_BH_READ: use_l1(c, READER, true, more[1], large); break;
    case TC_BH_WRITE:
    case TC_BH_MULTICAST: use_l1(c, WRITER, false, more[1], large); break;
    case TC_BH_ZERO:
        for (uint32_t i = 0; i < small; i++) use_l1(c, B_ITSELF, true, more[0] + i * more[1], large);
        break;
    case TC_BH_INTERLEAVE:
        use_l1(c, NC_ITSELF, false, copy->from, copy->pixels * 16 * copy->from_size);
        use_l1(c, NC_ITSELF, true, copy->to, (copy->pixels - 1) * copy->pixel_step + copy->channels * copy->size);
        break;
    case TC_BH_CHECK: use_l1(c, NC_ITSELF, false, more[0], 256); break;
    default: break;
    }
    return true;
}

static bool go_on(core *c) {
    const int before = c->next;
    for (; c->next < c->events.count; c->next++) {
        const event *e = &c->events.at[c->next];
        if (!(e->more ? take_operation(c, e->word, e->more) : take_word(c, e->word))) break;
    }
    return c->next > before;
}

const char *find_hazard(const uint32_t *program) {
    memset(&chip, 0, sizeof chip);
    memset(l1, 0, sizeof l1);
    for (int i = 0; i < TC_BH_CORES; i++) unroll(&chip.cores[i], program, program + program[i]);
    for (bool moved = true; moved;) {
        moved = false;
        for (int i = 0; i < TC_BH_CORES; i++) moved |= go_on(&chip.cores[i]);
    }
    for (int i = 0; i < TC_BH_CORES && !*chip.hazard; i++) {
        if (chip.cores[i].next < chip.cores[i].events.count)
            snprintf(chip.hazard, sizeof chip.hazard, "core %d waits for ever, at event %d", i, chip.cores[i].next);
    }
    tc_arena_release(&chip.arena);
    return *chip.hazard ? chip.hazard : NULL;
}
