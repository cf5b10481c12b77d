/* The estimate's counts against those of a firmware that counts, and its rates against times that others have
 * published. */
#include <math.h>
#include <string.h>

#include "base/file.h"
#include "base/numbers.h"
#include "chip.h"
#include "devices/blackhole/kernels/build.h"
#include "support/suite.h"
#include "support/suite_parts.h"

/* ---- Counts */

static tc_bh_tally planned[TC_BH_TENSIX_CORES][TC_BH_CORES];
static bool is_trial; /* The plans that the search only weighs never run. */

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
__typeof__(tc_bh_count_program) __real_tc_bh_count_program, __wrap_tc_bh_count_program;
__typeof__(tc_bh_estimate_streams) __real_tc_bh_estimate_streams, __wrap_tc_bh_estimate_streams;

double __wrap_tc_bh_estimate_streams(const tc_bh_build *build, tc_bh_assemble_fn *assemble, const void *kernel,
                                     int64_t items) {
    is_trial = true;
    const double ms = __real_tc_bh_estimate_streams(build, assemble, kernel, items);
    is_trial = false;
    return ms;
}

void __wrap_tc_bh_count_program(tc_bh_demand *demand, uint32_t tensix, const uint32_t *program, int length) {
    __real_tc_bh_count_program(demand, tensix, program, length);
    if (is_trial) return;
    for (int core = 0; core < TC_BH_CORES; core++) {
        uint32_t *sum = (uint32_t *)&planned[tensix][core];
        for (size_t i = 0; i < sizeof(tc_bh_tally) / sizeof *sum; i++)
            sum[i] += ((uint32_t *)&demand->counted[core].tally)[i];
    }
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static void draw_layers(sketch *s) {
    tc_value *x = APPLY(s, TC_OP_RELU, conv(s, input(s, TC_SHAPE(2, pick(s, 3, 40), 40, pick(s, 20, 90))), 48, 3, 2));
    x = APPLY_WITH(s, TC_OP_MAX_POOL, TC_ATTRS(TC_INTS_ATTR("kernel_shape", 3, 3)), x);
    x = APPLY(s, TC_OP_MUL, x, APPLY(s, TC_OP_SIGMOID, conv(s, x, 48, 1, 1)));
    output(s, conv(s, x, pick(s, 5, 150), 3, 1));
}

static void read_tallies(tc_bh_chip *chip, tc_bh_tally tallies[][TC_BH_CORES]) {
    for (uint32_t i = 0; i < TC_BH_TENSIX_CORES * TC_BH_CORES; i++) {
        check_ok(tc_bh_peek(chip, i / TC_BH_CORES, TC_BH_TALLIERS + i % TC_BH_CORES * sizeof(tc_bh_tallier),
                            &tallies[i / TC_BH_CORES][i % TC_BH_CORES], sizeof(tc_bh_tally), &test_error));
    }
}

static void the_planner_counts_what_each_core_does(void **state) {
    static const char *const precisions[] = {"fp16", "tf32", "bf16x3"};
    static tc_bh_tally counted[TC_BH_TENSIX_CORES][TC_BH_CORES];
    (void)state;
    skip_without_chip();
    tc_file firmware;
    check_ok(tc_file_map(TIERCEL_COUNTING_FIRMWARE, TIERCEL_BAD_INPUT, &firmware, &test_error));
    for (int seed = 0; seed < TC_COUNT(precisions); seed++) {
        tc_device *device = open_linked(0, precisions[seed]);
        tc_bh_chip *chip = &((tc_blackhole *)device)->chip;
        chip->firmware = firmware.bytes, chip->firmware_bytes = firmware.size;
        memset(planned, 0, sizeof planned);
        tc_engine_free(sketch_run(draw_layers, seed, device));
        read_tallies(chip, counted);
        for (int tensix = 0; tensix < TC_BH_TENSIX_CORES; tensix++) {
            check_context("%s, Tensix core %d", precisions[seed], tensix);
            assert_memory_equal(counted[tensix], planned[tensix], sizeof *counted);
        }
        assert_true(counted[0][TC_BH_T1].products && counted[0][TC_BH_T1].vector && counted[0][TC_BH_B].request_bytes);
        tc_device_close(device);
    }
    tc_file_unmap(&firmware);
}

/* ---- Rates. The times are those of sam3-p150, a port of SAM 3 to tt-metal. It does not publish its plan, so these are
 * TT-NN's usual ones: bf16 in tiles of 32 x 32, two phases, and every tensor in DRAM, with a request for each tile. */

enum { TOKENS = 5184, WINDOW = 576, WIDTH = 1024, HEADS = 16, HEAD_WIDTH = 64, SIDE = 32, TILE_BYTES = 2048 };
enum { TILE_PRODUCT = 16 * 2, TILE_VECTORS = 32, TILE_ELEMENTWISE = 8 }; /* in words */

/* Tiles, of the whole chip. */
typedef struct {
    double read, written, products, unpacked, packed, elementwise;
    double vector_words; /* for each vector of so many tiles: */
    double vector_tiles;
    double rounds, tasks; /* if its work comes in tasks that do not divide evenly */
} port_plan;

static tc_estimate estimate_of(port_plan p) {
    static tc_bh_demand demand;
    const double share = p.tasks ? ceil(p.tasks / TC_BH_TENSIX_CORES) / p.tasks : 1.0 / TC_BH_TENSIX_CORES;
    const tc_bh_effort efforts[TC_BH_CORES] = {
        [TC_BH_B] = {{.requests = share * p.read, .request_bytes = share * p.read * TILE_BYTES, .blocks = p.rounds}},
        [TC_BH_T0] = {{.operand_bytes = share * p.unpacked * TILE_BYTES}},
        [TC_BH_T1] = {{.products = share * p.products * TILE_PRODUCT,
                       .matrix = share * p.elementwise * TILE_ELEMENTWISE,
                       .vector = share * p.vector_tiles * p.vector_words * TILE_VECTORS,
                       .blocks = p.rounds}},
        [TC_BH_T2] = {{.packed_bytes = share * p.packed * TILE_BYTES, .blocks = p.rounds}},
        [TC_BH_NC] = {{.requests = share * p.written,
                       .request_bytes = share * p.written * TILE_BYTES,
                       .blocks = p.rounds}},
    };
    tc_occupancy program = {0};
    demand = (tc_bh_demand){.dram_read = p.read * TILE_BYTES, .dram_written = p.written * TILE_BYTES};
    tc_bh_count_efforts(&demand, efforts);
    tc_bh_estimate(&demand, &program);
    return program.estimate;
}

/* The low end is the one for kernels that have been tuned on a card. */
static void check_within_a_third(const char *name, tc_estimate estimate, double published_ms) {
    const double *ms = estimate.ms;
    print_message("%s: %.3f to %.3f ms, bound by %s; published: %.3f ms\n", name, ms[0], ms[1], estimate.bound,
                  published_ms);
    check(fabs(ms[0] - published_ms) <= published_ms / 3, "%s is off by more than a third", name);
}

static double tiles(double rows, double columns) { return rows * columns / (SIDE * SIDE); }

/* Dst holds 2 x 4 tiles, so eight products unpack six. The depth goes in eight rounds, and each packs its partial sums.
 */
static port_plan projection(double filters) {
    const double out = tiles(TOKENS, filters), products = out * WIDTH / SIDE;
    return (port_plan){tiles(TOKENS + filters, WIDTH), out,        products, products * 6 / 8,
                       out * WIDTH / (8 * SIDE),       .rounds = 4};
}

/* A task is a chunk of queries of one head, and reads all its keys and values. A tile of scores takes two products to
 * make and two to use. It is packed, reduced to its maxima, shifted, exponentiated by the rough formula, and packed
 * again. */
static port_plan attention(double keys) {
    const double chunk = WINDOW / 2.0;
    const double scores = HEADS * tiles(TOKENS, keys), tasks = HEADS * TOKENS / chunk, out = tiles(TOKENS, WIDTH);
    return (port_plan){out + tasks * 2 * tiles(keys, HEAD_WIDTH),
                       out,
                       4 * scores,
                       (4 * 6 / 8.0 + 2) * scores,
                       2 * scores,
                       3 * scores,
                       6,
                       scores,
                       keys / chunk,
                       tasks};
}

/* Six steps, for the mean, the variance, the gain and the bias, each unpack and pack every tile. */
static port_plan norm(void) {
    const double all = tiles(TOKENS, WIDTH);
    return (port_plan){all, all, 0, 9 * all, 4 * all, 7 * all, .rounds = 2, .tasks = tiles(TOKENS, SIDE)};
}

static void the_ports_times_are_reproduced(void **state) {
    (void)state;
    check_context("the port");
    check_within_a_third("qkv", estimate_of(projection(3 * WIDTH)), 0.229);
    check_within_a_third("windowed attention", estimate_of(attention(WINDOW)), 0.247);
    check_within_a_third("global attention", estimate_of(attention(TOKENS)), 1.31);
    check_within_a_third("norm", estimate_of(norm()), 0.088);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_planner_counts_what_each_core_does),
        cmocka_unit_test(the_ports_times_are_reproduced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
