/* The simulator finishes every word at once, so it cannot show that a wait is missing. The hardware hands the banks of
 * SrcA and SrcB back and forth itself. For Dst, a unit must be idle before another takes over: see the ISA documents'
 * pages on STALLWAIT and SEMWAIT. */
#include "devices/blackhole/assembler/blocks.h"

#include "base/numbers.h"

enum { UNPACKS = TC_BH_T0, FILLS = TC_BH_T1, PACKS = TC_BH_T2 };
enum { WHILE_ZERO = 0x1FF << 15 | 1, WHILE_FULL = 0x1FF << 15 | 2, FREES_BANKS = 3 << 22, ADDS = 1 << 21 };
enum { BYTE_SUMS = 1 << 16, ONE_ROW = 1 << 8, LAST = 1 };

static void push(tc_bh_assembler *a, int core, uint32_t opcode, int64_t fields) {
    tc_bh_push(a, (tc_bh_core)core, TC_BH_WORD(opcode, fields));
}

static void after(tc_bh_assembler *a, int core, uint32_t units) { tc_bh_push(a, (tc_bh_core)core, TC_BH_AFTER(units)); }

static int64_t first_row(const tc_bh_assembler *a) { return a->state.blocks % 2 * TC_BH_BLOCK_ROWS; }
static int64_t row_bytes(tc_dtype dtype) { return TC_PLANE * (int64_t)tc_dtype_size(dtype); }

static uint32_t format_of(tc_dtype dtype) {
    return dtype == TC_F16 ? FORMAT_FP16 : dtype == TC_BF16 ? FORMAT_BF16 : dtype == TC_U8 ? FORMAT_INT8 : FORMAT_FP32;
}

/* T0 sets this before a command's first unpacking, and whoever packs changes only the packer's format in it. */
static void set_arithmetic(tc_bh_assembler *a, tc_bh_core core, tc_dtype packed) {
    const uint32_t of_bytes = a->state.reads_bytes ? 1U << 31 | BYTE_SUMS : 0;
    tc_bh_configure(a, core, CFG_ARITHMETIC, FP32_SUMS | of_bytes | format_of(packed) << 25);
}

/* T1 clears the half itself: a card can lose a ZEROACC that another thread gives while Dst is being unpacked into. */
void tc_bh_open_block(tc_bh_assembler *a, bool is_cleared) {
    if (!a->state.is_set[CFG_ARITHMETIC]) set_arithmetic(a, TC_BH_T0, TC_F32);
    push(a, FILLS, SEMWAIT, WHILE_FULL | SEM_FULL_HALVES);
    push(a, FILLS, SETC16, SET_DST_OFFSET << 16 | first_row(a));
    if (is_cleared) push(a, FILLS, ZEROACC, 2 << 19 | 1 << 18 | NO_STEP << 14 | a->state.blocks % 2);
    if (a->state.vector_core == TC_BH_T1) tc_bh_cut(a, TC_BH_T1);
}

/* The word counts from the start of the open half. */
void tc_bh_clear_rows(tc_bh_assembler *a, int64_t first, int64_t rows) {
    for (int64_t row = first; row < first + rows; row += TC_PLANE)
        push(a, FILLS, ZEROACC, 1 << 19 | 1 << 18 | NO_STEP << 14 | row / TC_PLANE);
}

/* A place in Dst has ten bits, and wraps. */
int64_t tc_bh_kept_row(const tc_bh_assembler *a, int64_t row) { return (row - first_row(a)) & 1023; }

/* ---- Unpacking */

static void aim_first_unpacker(tc_bh_assembler *a, bool at_dst) {
    const uint32_t mode = 1 | at_dst << 4;
    if (a->state.is_set[CFG_UNPACK_MODE] && a->state.configuration[CFG_UNPACK_MODE] == mode) return;
    tc_bh_configure(a, TC_BH_T0, CFG_UNPACK_MODE, mode);
    push(a, UNPACKS, SETC16, SET_SRC_A_ADDRESSING << 16 | (at_dst ? 0 : 4));
}

/* An UNPACR will take `count` numbers from `address`, which each step of its Y moves on by `step` bytes. */
static void aim(tc_bh_assembler *a, int unpacker, uint32_t address, tc_dtype dtype, int64_t count, int64_t step,
                uint32_t mode) {
    const uint32_t own = unpacker * CFG_SECOND_UNPACKER, format = format_of(dtype),
                   counters = ADC_UNPACKER_0 << unpacker;
    const int64_t size = (int64_t)tc_dtype_size(dtype), first = address % 16 / size;
    const bool keeps_all = !unpacker && a->state.configuration[CFG_UNPACK_MODE] >> 4;
    tc_bh_configure(a, TC_BH_T0, CFG_IN_FORMAT + own, format | 1 << 4 | (unpacker ? step / size << 16 : 0));
    tc_bh_configure(a, TC_BH_T0, CFG_OUT_FORMAT + own,
                    (dtype == TC_F32 && !keeps_all ? FORMAT_TF32 : format) | 2 << 4 | mode);
    if (!unpacker) tc_bh_configure(a, TC_BH_T0, CFG_UNPACK_WIDTH, step / size);
    tc_bh_configure(a, TC_BH_T0, CFG_UNPACK_ADDRESS + own, tc_bh_unit_address(address));
    push(a, UNPACKS, SETADCXY, counters | ADC_BOTH_Y);
    const uint32_t span = TC_BH_WORD(SETADCXX, counters | (first + count - 1) << 10 | first);
    if (span != a->state.spans[unpacker]) tc_bh_push(a, TC_BH_T0, a->state.spans[unpacker] = span);
}

/* Rows that are no neighbours in L1 take a word each. `row` is of Dst, and counts only for unpacker 0. */
static void unpack_rows(tc_bh_assembler *a, int unpacker, const tc_bh_patch *patch, int64_t rows, int64_t row) {
    const bool together = patch->pixel_step == row_bytes(patch->dtype) && patch->address % 16 == 0;
    const uint32_t word = TC_BH_WORD(UNPACR, UNPACK | (unpacker ? TO_SRC_B : 0));
    aim(a, unpacker, patch->address, patch->dtype, TC_PLANE * (together ? rows : 1), together ? 0 : patch->pixel_step,
        0);
    if (!together) tc_bh_cut(a, TC_BH_T0);
    if (!unpacker) push(a, UNPACKS, SETADC, ADC_UNPACKER_0 | ADC_WRITE_Y | row);
    if (!together) {
        tc_bh_configure(a, TC_BH_T0, unpacker ? CFG_SRC_B_Z_STEP : CFG_DST_Z_STEP, row_bytes(patch->dtype));
        tc_bh_repeat(a, TC_BH_T0, &(uint32_t){word | READ_NEXT_Y | WRITE_NEXT_Z}, 1, rows - 1);
    }
    tc_bh_push(a, TC_BH_T0, word | (unpacker ? HAND_OVER : 0));
    if (!together) push(a, UNPACKS, SETADCZW, ADC_UNPACKER_0 << unpacker | 15);
}

/* Only 32 bits can be unpacked straight to Dst. Others go through SrcB, and are added to zeros in SrcA. */
static void load_rows(tc_bh_assembler *a, const tc_bh_patch *patch, int64_t pixels, int64_t row, uint32_t adds) {
    if (patch->dtype == TC_F32) return unpack_rows(a, 0, patch, pixels, first_row(a) + row);
    aim(a, 0, TC_BH_ZEROS, patch->dtype, TC_BH_OCTET * TC_PLANE, 0, 0);
    push(a, UNPACKS, UNPACR, UNPACK | HAND_OVER);
    if (pixels % TC_BH_OCTET) { /* ELWADD reads whole octets, and SrcB may still hold numbers of another format. */
        aim(a, 1, TC_BH_ZEROS, patch->dtype, tc_round_up(pixels, TC_BH_OCTET) * TC_PLANE, 0, 0);
        push(a, UNPACKS, UNPACR, UNPACK | TO_SRC_B);
    }
    unpack_rows(a, 1, patch, pixels, 0);
    for (int64_t done = 0; done < pixels; done += TC_BH_OCTET)
        push(a, FILLS, ELWADD, adds | NEXT_ROWS << 14 | (row + done));
    push(a, FILLS, SETRWC, FREES_BANKS | 15);
}

static void pass_on(tc_bh_assembler *a, int from, uint32_t units, int to, uint32_t semaphore) {
    if (units) after(a, from, units);
    push(a, from, SEMPOST, semaphore);
    push(a, to, SEMWAIT, WHILE_ZERO | semaphore);
    push(a, to, SEMGET, semaphore);
}

void tc_bh_share_packed(tc_bh_assembler *a) { pass_on(a, FILLS, 0, UNPACKS, SEM_LENT); }

/* Faces that follow one another in L1 as they do in Dst are moved as one. */
static tc_bh_faces joined(tc_bh_faces faces, const tc_bh_patch *patch) {
    const int64_t row = row_bytes(patch->dtype);
    if (patch->pixel_step != row || patch->plane_step != faces.pixels * row || faces.pixels % TC_BH_OCTET) return faces;
    return (tc_bh_faces){faces.first_row, tc_bh_rows_of(&faces), 1};
}

static void load(tc_bh_assembler *a, const tc_bh_patch *patch, tc_bh_faces to, uint32_t adds) {
    const bool is_direct = patch->dtype == TC_F32, shares_thread = a->state.vector_core == TC_BH_T1;
    to = joined(to, patch);
    tc_bh_cut(a, TC_BH_T1);
    tc_bh_will_read(a, TC_BH_T0, patch->slot);
    aim_first_unpacker(a, is_direct);
    if (is_direct) {
        tc_bh_configure(a, TC_BH_T0, CFG_DST_Y_STEP, row_bytes(TC_F32) << 16);
        pass_on(a, FILLS, UNIT_MATRIX | UNIT_VECTOR, UNPACKS, SEM_LENT);
    } else if (shares_thread) {
        after(a, FILLS, UNIT_VECTOR);
    }
    for (int64_t plane = 0; plane < to.planes; plane++) {
        for (int64_t done = 0; done < to.pixels; done += TC_BH_SOURCE_ROWS) {
            const tc_bh_patch part = tc_bh_patch_from(*patch, done, plane);
            load_rows(a, &part, tc_min(to.pixels - done, TC_BH_SOURCE_ROWS),
                      to.first_row + plane * tc_bh_face_rows(&to) + done, adds);
        }
    }
    if (is_direct) {
        pass_on(a, UNPACKS, UNIT_UNPACKERS, FILLS, SEM_RETURNED);
    } else if (shares_thread) {
        after(a, FILLS, UNIT_MATRIX);
    }
    tc_bh_cut(a, TC_BH_T1);
}

void tc_bh_load(tc_bh_assembler *a, const tc_bh_patch *patch, tc_bh_faces to) { load(a, patch, to, 0); }
void tc_bh_load_and_add(tc_bh_assembler *a, const tc_bh_patch *patch, tc_bh_faces to) { load(a, patch, to, ADDS); }

void tc_bh_load_zeros(tc_bh_assembler *a, tc_bh_faces to) {
    tc_bh_slot zeros = {TC_BH_ZEROS};
    load(a, &(tc_bh_patch){&zeros, zeros.address, TC_F16}, to, 0);
}

/* ---- Products */

/* The address is a routine of its own, since there are many more of those than of what surrounds them. */
static void set_address_apart(tc_bh_assembler *a, uint32_t address) {
    tc_bh_cut(a, TC_BH_T0);
    tc_bh_configure(a, TC_BH_T0, CFG_UNPACK_ADDRESS, tc_bh_unit_address(address));
    tc_bh_cut(a, TC_BH_T0);
}

static void aim_at_faces(tc_bh_assembler *a, uint32_t address, tc_dtype dtype, int64_t faces, int64_t step,
                         uint32_t mode) {
    aim_first_unpacker(a, false);
    aim(a, 0, address, dtype, faces * TC_PLANE * TC_PLANE, step, mode);
}

void tc_bh_aim_at_fixed_weights(tc_bh_assembler *a, uint32_t address, tc_dtype dtype, int64_t faces) {
    aim_at_faces(a, address, dtype, faces, faces * TC_PLANE * row_bytes(dtype), 0);
}

void tc_bh_aim_at_weights(tc_bh_assembler *a, uint32_t address, tc_dtype dtype, int64_t faces) {
    set_address_apart(a, address);
    tc_bh_aim_at_fixed_weights(a, address, dtype, faces);
}

void tc_bh_aim_at_transposed(tc_bh_assembler *a, const tc_bh_patch *patch, int64_t faces) {
    set_address_apart(a, patch->address);
    aim_at_faces(a, patch->address, patch->dtype, faces, patch->plane_step, TRANSPOSES);
}

void tc_bh_unpack_steps(tc_bh_assembler *a, const tc_bh_patch *patch, int64_t pixels, int64_t planes) {
    const uint32_t step[] = {TC_BH_WORD(UNPACR, UNPACK | HAND_OVER | READ_NEXT_Y),
                             TC_BH_WORD(UNPACR, UNPACK | HAND_OVER | READ_NEXT_Y | TO_SRC_B)};
    aim(a, 1, patch->address, patch->dtype, pixels * TC_PLANE, patch->plane_step, 0);
    tc_bh_repeat(a, TC_BH_T0, step, TC_COUNT(step), planes);
}

/* SrcA takes a word for each face. Y steps from one sixteen of the pixels to the next, and Z from plane to plane. */
void tc_bh_unpack_pairs(tc_bh_assembler *a, const tc_bh_patch *left, const tc_bh_patch *right, tc_bh_faces sums,
                        int64_t steps) {
    const int64_t face = TC_PLANE * row_bytes(right->dtype);
    set_address_apart(a, right->address);
    aim_at_faces(a, right->address, right->dtype, 1, face, 0);
    tc_bh_configure(a, TC_BH_T0, CFG_IN_SIZES, 1 << 16 | right->plane_step / face);
    tc_bh_configure(a, TC_BH_T0, CFG_DST_Z_STEP, face);
    aim(a, 1, left->address, left->dtype, tc_bh_face_rows(&sums) * TC_PLANE, left->plane_step, 0);
    tc_bh_begin_loop(a);
    for (int64_t plane = 1; plane < sums.planes; plane++) push(a, UNPACKS, UNPACR, UNPACK | READ_NEXT_Z | WRITE_NEXT_Z);
    push(a, UNPACKS, UNPACR, UNPACK | HAND_OVER | READ_NEXT_Y);
    push(a, UNPACKS, SETADCZW, ADC_UNPACKER_0 | 15);
    push(a, UNPACKS, UNPACR, UNPACK | HAND_OVER | READ_NEXT_Y | TO_SRC_B);
    tc_bh_end_loop(a, TC_BH_T0, steps);
}

/* With the phase outermost, no MVMUL waits for the rows that the one before has written. Returns their number. */
static int record_phase(tc_bh_assembler *a, tc_bh_faces sums) {
    const int64_t rows = tc_bh_face_rows(&sums), all = tc_bh_rows_of(&sums);
    uint32_t phase[TC_BH_REPLAY_WORDS] = {0};
    int count = 0;
    for (int64_t next = TC_BH_OCTET; next <= all; next += TC_BH_OCTET) {
        const int mode = next == all ? NEXT_PHASE : next % rows ? NEXT_ROWS : NEXT_FACE;
        phase[count++] = TC_BH_WORD(MVMUL, mode << 14 | (sums.first_row + next - TC_BH_OCTET));
    }
    tc_bh_record(a, TC_BH_T1, phase, count);
    return count;
}

/* A step's last MVMUL also gives the banks back. Returns the number of words. */
static int write_step(tc_bh_faces sums, int recorded, int phases, uint32_t step[5]) {
    int words = 0;
    while (words < phases - 1) step[words++] = tc_bh_replay(recorded);
    if (recorded > 1) step[words++] = tc_bh_replay(recorded - 1);
    step[words] =
        TC_BH_WORD(MVMUL, FREES_BANKS | END_STEP << 14 | (sums.first_row + tc_bh_rows_of(&sums) - TC_BH_OCTET));
    return words + 1;
}

void tc_bh_multiply(tc_bh_assembler *a, tc_bh_faces sums, int phases, int64_t steps, bool has_bias) {
    const int recorded = record_phase(a, sums);
    uint32_t step[5];
    const int bias_words = has_bias ? write_step(sums, recorded, (int)tc_min(phases, 2), step) : 0;
    for (int i = 0; i < bias_words; i++) tc_bh_push(a, TC_BH_T1, step[i]);
    const int words = write_step(sums, recorded, phases, step);
    tc_bh_repeat(a, TC_BH_T1, step, words, steps - has_bias);
}

/* ---- Packing */

void tc_bh_hand_over(tc_bh_assembler *a) {
    after(a, FILLS, a->state.vector_core == TC_BH_T1 ? UNIT_MATRIX | UNIT_VECTOR : UNIT_MATRIX);
    push(a, FILLS, SEMPOST, SEM_FULL_HALVES);
    tc_bh_cut(a, TC_BH_T1);
    push(a, PACKS, SEMWAIT, WHILE_ZERO | SEM_FULL_HALVES);
    push(a, PACKS, SETC16, SET_DST_OFFSET << 16 | first_row(a));
    tc_bh_cut(a, TC_BH_T2);
}

static void start_run(tc_bh_assembler *a, uint32_t address, int64_t row) {
    tc_bh_configure(a, a->state.pack_core, CFG_PACK_ADDRESS, tc_bh_unit_address(address));
    push(a, a->state.pack_core, SETADC, ADC_PACKER | ADC_READ_W | row);
}

static void pack_pixel(tc_bh_assembler *a, int64_t planes, uint32_t ending) {
    for (int64_t plane = 1; plane < planes; plane++) push(a, a->state.pack_core, PACR, PACK_NEXT_FACE << 15 | ONE_ROW);
    push(a, a->state.pack_core, PACR, ONE_ROW | ending);
}

/* Y steps from face to face, and Z from pixel to pixel. The packer leaves no gaps within a run. */
static void pack_pixels(tc_bh_assembler *a, tc_bh_faces from, const tc_bh_patch *patch) {
    const int64_t run = patch->pixel_step == from.planes * patch->plane_step ? from.pixels : 1;
    for (int64_t x = 0; x < from.pixels; x += run) {
        start_run(a, tc_bh_patch_from(*patch, x, 0).address, from.first_row + x);
        tc_bh_begin_loop(a);
        pack_pixel(a, from.planes, PACK_NEXT_PIXEL << 15);
        tc_bh_end_loop(a, a->state.pack_core, run - 1);
        pack_pixel(a, from.planes, PACK_REWIND << 15 | LAST);
    }
}

/* `y_rows` is the step of the counter Y. */
static void set_packer(tc_bh_assembler *a, const tc_bh_patch *patch, int64_t y_rows, tc_bh_packing packing) {
    const int64_t row = row_bytes(patch->dtype), format = format_of(patch->dtype);
    tc_bh_will_write(a, a->state.pack_core, patch->slot);
    tc_bh_configure(a, a->state.pack_core, CFG_PACK_ROW, first_row(a));
    set_arithmetic(a, a->state.pack_core, patch->dtype);
    tc_bh_configure(a, a->state.pack_core, CFG_RELU, (packing == TC_BH_WITH_RELU) << 2);
    tc_bh_configure(a, a->state.pack_core, CFG_PACK_MODE, packing == TC_BH_ADDED ? ADDS_TO_L1 : 0);
    tc_bh_configure(a, a->state.pack_core, CFG_PACK_FORMATS, 1 | format << 4 | format << 8);
    tc_bh_configure(a, a->state.pack_core, CFG_PACK_READS,
                    patch->dtype == TC_F16 ? 9 : 1); /* Bit 3 rounds to 11 bits. */
    tc_bh_configure(a, a->state.pack_core, CFG_PACK_Y_STEP, y_rows * row << 16);
    tc_bh_configure(a, a->state.pack_core, CFG_PACK_ZW_STEPS, row << 16 | row);
    if (a->state.pack_core == TC_BH_T1) after(a, FILLS, UNIT_MATRIX);
    if (a->state.pack_core == a->state.vector_core) after(a, PACKS, UNIT_VECTOR);
}

/* `rows` has a bit for each row of a quad that is taken, or is 0 for all. */
static void pack_quads(tc_bh_assembler *a, tc_bh_faces from, const tc_bh_patch *patch, uint32_t rows) {
    for (int64_t plane = 0; plane < from.planes; plane++) {
        start_run(a, tc_bh_patch_from(*patch, 0, plane).address, from.first_row + plane * tc_bh_face_rows(&from));
        tc_bh_repeat(a, a->state.pack_core, &(uint32_t){TC_BH_WORD(PACR, PACK_NEXT_QUAD << 15 | rows << 8)}, 1,
                     (from.pixels - 1) / 4);
        push(a, a->state.pack_core, PACR, PACK_REWIND << 15 | rows << 8 | LAST);
    }
}

void tc_bh_pack(tc_bh_assembler *a, tc_bh_faces from, const tc_bh_patch *patch, tc_bh_packing packing) {
    const bool by_pixels = patch->pixel_step != row_bytes(patch->dtype);
    set_packer(a, patch, by_pixels ? tc_bh_face_rows(&from) : 1, packing);
    by_pixels ? pack_pixels(a, from, patch) : pack_quads(a, joined(from, patch), patch, 0);
    if (a->state.pack_core == TC_BH_T1) after(a, FILLS, UNIT_PACKER);
}

void tc_bh_pack_alternate(tc_bh_assembler *a, tc_bh_faces from, const tc_bh_patch *patch, bool odd) {
    set_packer(a, patch, 1, TC_BH_AS_IT_IS);
    pack_quads(a, from, patch, odd ? 10 : 5);
}

void tc_bh_close_block(tc_bh_assembler *a) {
    after(a, PACKS, UNIT_PACKER | (a->state.vector_core == TC_BH_T2 ? UNIT_VECTOR : 0));
    push(a, PACKS, SEMGET, SEM_FULL_HALVES);
    tc_bh_cut(a, TC_BH_T2);
    a->state.blocks++;
}
