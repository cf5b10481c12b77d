/* The CPU's own bfloat16 products. Few machines have AMX, so its kernel also runs on a model of the instructions. */
#include <string.h>

#include "devices/cpu/program.h"
#include "graph/half.h"
#include "support/suite.h"
#include "support/suite_parts.h"

#ifdef __x86_64__
#include <immintrin.h>

static union {
    float sums[16][16];
    uint16_t pairs[16][16][2];
} tiles[8];
static bool configured;

static void configure(const uint8_t *config) {
    for (int t = 0; t < 8; t++) check(config[0] == 1 && config[16 + 2 * t] == 64 && config[48 + t] == 16, "tile %d", t);
    configured = true;
}

static void move_tile(int tile, const void *memory, int64_t stride, bool stores) {
    check(configured, "the tiles are not set up");
    for (int r = 0; r < 16; r++) {
        char *row = (char *)memory + r * stride;
        stores ? memcpy(row, tiles[tile].sums[r], 64) : memcpy(tiles[tile].sums[r], row, 64);
    }
}

static void multiply_tiles(int sums, int a, int b) {
    for (int i = 0; i < 16 * 16 * 32; i++) {
        const int m = i / 512, n = i / 32 % 16, k = i / 2 % 16, half = i % 2;
        tiles[sums].sums[m][n] +=
            tc_bf16_to_f32(tiles[a].pairs[m][k][half]) * tc_bf16_to_f32(tiles[b].pairs[k][n][half]);
    }
}

/* NOLINTBEGIN(bugprone-reserved-identifier,bugprone-suspicious-include): the kernel is compiled again, on the model. */
#undef _tile_loadd
#undef _tile_stored
#undef _tile_dpbf16ps
#define _tile_loadconfig(config) configure((const uint8_t *)(config))
#define _tile_release() (configured = false)
#define _tile_loadd(tile, memory, stride) move_tile(tile, memory, stride, false)
#define _tile_stored(tile, memory, stride) move_tile(tile, memory, stride, true)
#define _tile_dpbf16ps multiply_tiles
#define tc_bf16_multiply_amx multiply_on_model
static void multiply_on_model(const tc_bf16_panel *p);
#include "devices/cpu/kernels/amx.c"
/* NOLINTEND(bugprone-reserved-identifier,bugprone-suspicious-include) */

static void narrow_in_c(const float *from, int64_t count, uint16_t *to) {
    for (int64_t i = 0; i < count; i++) to[i] = tc_f32_to_bf16(from[i]);
}

static bool always(void) { return true; }

static const tc_bf16_kernels amx_model = {"AMX on a model", always, narrow_in_c, multiply_on_model, true};
#endif

static tc_value *exact_in_bf16(sketch *s, tc_shape shape, bool is_input) {
    float *numbers = TC_NEW(&s->arena, float, tc_shape_count(&shape));
    check(numbers, "out of memory");
    for (int64_t i = 0; i < tc_shape_count(&shape); i++) numbers[i] = pick(s, -255, 255) / 256.0F;
    return (is_input ? input_of : constant_of)(s, TC_F32, shape, numbers);
}

/* With operands that need no rounding, the result is as exact as in float32. */
static void draw_exact_layer(sketch *s) {
    const int64_t depth = pick(s, 1, 70), filters = pick(s, 1, 150), size = pick(s, 1, 3), pad = pick(s, 0, 4);
    if (!pick(s, 0, 2)) {
        tc_value *x = exact_in_bf16(s, TC_SHAPE(pick(s, 1, 200), depth), true);
        output(s, APPLY(s, TC_OP_GELU, APPLY(s, TC_OP_MATMUL, x, exact_in_bf16(s, TC_SHAPE(depth, filters), false))));
        return;
    }
    tc_value *x = exact_in_bf16(s, TC_SHAPE(1, size == 3 ? depth % 9 + 1 : depth, pick(s, 3, 9), pick(s, 3, 9)), true);
    tc_value *y = APPLY_WITH(s, TC_OP_CONV, TC_ATTRS(TC_INTS_ATTR("pads", pad, 0, 1, pad)), x,
                             exact_in_bf16(s, TC_SHAPE(filters, x->shape.dim[1], size, size), false),
                             constant(s, TC_SHAPE(filters), -1, 1));
    output(s, APPLY(s, TC_OP_RELU, APPLY(s, TC_OP_ADD, y, APPLY(s, TC_OP_RELU, input(s, y->shape)))));
}

static int check_case(const suite_case *row, int seed, tc_device *device, double tolerance) {
    check_context("%s, seed %d", row->name, seed);
    tc_engine *engine = suite_run(row, seed, device);
    sketch plain = sketch_draw(row->draw, seed);
    check_against_references(engine, &plain, tolerance);
    const int products = count_kernel(engine, "conv_bf16") + count_kernel(engine, "matmul_bf16");
    sketch_free(&plain);
    tc_engine_free(engine);
    return products;
}

static void check_exact_layers(tc_device *device) {
    for (int seed = 0; seed < 40; seed++)
        assert_int_equal(check_case(&(suite_case){"exact layer", draw_exact_layer}, seed, device, 1e-5), 1);
}

static void computes_in_bf16(void **state) {
    const tc_bf16_kernels *set = *state;
    if (!set->available()) skip();
    test_device cpu;
    check_ok(tc_pool_create(3, &cpu.pool, &test_error));
    check_ok(tc_device_open(&(tc_device_options){"cpu", "bf16", set->name, cpu.pool}, &cpu.device, &test_error));
    assert_false(cpu.device->target.emulates);
    check_exact_layers(cpu.device);
    for (const suite_case *row = suite_cases; row->name; row++) {
        for (int seed = 0; seed < row->seeds && !row->fp32_only; seed += 5)
            check_case(row, seed, cpu.device, 20 * 0x1p-8);
    }
    close_test_device(&cpu);
}

static void amx_works_on_a_model(void **state) {
    (void)state;
#ifdef __x86_64__
    test_device cpu = open_test_cpu(1, NULL);
    ((tc_cpu *)cpu.device)->bf16 = &amx_model;
    cpu.device->target.policy = (tc_policy){TC_BFLOAT16};
    cpu.device->target.precisions |= 1 << TC_BFLOAT16;
    extern const tc_cpu_op_kernel tc_cpu_conv_bf16, tc_cpu_matmul_bf16;
    const tc_op_kernel *const preferred[] = {&tc_cpu_conv_bf16.base, &tc_cpu_matmul_bf16.base, NULL};
    cpu.device->target.preferred = preferred;
    const bool has_wide_vectors = ((tc_cpu *)cpu.device)->kernels->lanes == 16;
    if (has_wide_vectors) check_exact_layers(cpu.device);
    close_test_device(&cpu);
    if (has_wide_vectors) return;
#endif
    skip();
}

int main(void) {
    const struct CMUnitTest model[] = {cmocka_unit_test(amx_works_on_a_model)};
    int failed = cmocka_run_group_tests(model, NULL, NULL);
    for (const tc_bf16_kernels *set = tc_bf16_kernel_sets; set->name; set++) {
        const struct CMUnitTest tests[] = {{set->name, computes_in_bf16, .initial_state = (void *)set}};
        failed += cmocka_run_group_tests(tests, NULL, NULL);
    }
    return failed;
}
