#include "devices/blackhole/firmware/blend.h"

/* A term takes eight rows of Dst, and so four vectors. The sum lies in registers 0 to 3. */
enum { TERM_ROWS = 8, SUM_ROW = TERM_ROWS * MOST_TERMS };
enum { WEIGHT = 4, EVEN, ODD };

/* The replay buffer holds the words that add a term, and then those that store the sum and clear it. */
enum { TERM_WORDS = 8, SUM_WORDS = 12 };

static void record_words(void) {
    push(TC_BH_WORD(REPLAY, (TERM_WORDS + SUM_WORDS) << 4 | 1));
    for (uint32_t reg = 0; reg < 4; reg += 2) {
        push(TC_BH_VECTOR_ACCESS(SFPLOAD, EVEN, NO_STEP, 2 * reg));
        push(TC_BH_VECTOR_ACCESS(SFPLOAD, ODD, reg ? NEXT_OCTET : NO_STEP, 2 * reg + 2));
        push(TC_BH_MAD(reg, WEIGHT, EVEN, reg));
        push(TC_BH_MAD(reg + 1, WEIGHT, ODD, reg + 1));
    }
    for (uint32_t reg = 0; reg < 4; reg++) push(TC_BH_MAD(reg, WEIGHT, reg, REG_ZERO));
    for (uint32_t reg = 0; reg < 4; reg++) push(TC_BH_VECTOR_ACCESS(SFPSTORE, reg, NO_STEP, SUM_ROW + 2 * reg));
    for (uint32_t reg = 0; reg < 4; reg++) push(TC_BH_WORD(SFPMOV, REG_ZERO << 8 | reg << 4));
}

static inline void rewind_terms(void) {
    PUSH_INLINE(TC_BH_WORD(SETRWC, 4));
    PUSH_INLINE(TC_BH_WORD(SETADCZW, ADC_UNPACKER_0 | 15));
}

void blends_begin(blender *b, uint32_t channels, uint32_t first) {
    b->first_channel = first;
    b->channel_bytes = 4 * least(channels - first, TC_BH_BLEND_CHANNELS);
    b->blended_bytes = 0;
    b->lane = b->run_start = b->run_end = TC_BH_ABSENT;
    configure(CFG_ARITHMETIC, FP32_SUMS);
    configure(CFG_UNPACK_MODE, 1 | 1 << 4);
    configure(CFG_IN_FORMAT, FORMAT_FP32 | 1 << 4);
    configure(CFG_OUT_FORMAT, FORMAT_FP32 | 2 << 4);
    configure(CFG_UNPACK_WIDTH, BLEND_ROW_BYTES / 4);
    configure(CFG_UNPACK_ADDRESS, tc_bh_unit_address((uintptr_t)workspace.granules));
    configure(CFG_DST_Z_STEP, TERM_ROWS * BLEND_ROW_BYTES);
    configure(CFG_RELU, 0);
    configure(CFG_PACK_MODE, 0);
    configure(CFG_PACK_Y_STEP, BLEND_ROW_BYTES << 16);
    configure(CFG_PACK_READS, 1);
    configure(CFG_PACK_FORMATS, 1);
    configure(CFG_PACK_ROW, SUM_ROW);
    push(TC_BH_WORD(SETC16, SET_SRC_A_ADDRESSING << 16));
    push(TC_BH_WORD(SETADCXY, ADC_UNPACKER_0 | 15));
    record_words();
    rewind_terms();
    for (uint32_t reg = 0; reg < 4; reg++) push(TC_BH_WORD(SFPMOV, REG_ZERO << 8 | reg << 4));
}

blend_source blend_source_of(const blender *b, const tc_bh_nhwc *map, uint32_t granule_room) {
    const tc_bh_address data = map->data + 4 * b->first_channel;
    const uint32_t step = 4 * map->pitch, bits = tc_bh_granule_bits(step, granule_room);
    return (blend_source){data, data + (pixels_in(map) - 1) * step + b->channel_bytes,
                          step, bits ? step : 4 * TC_BH_BLEND_CHANNELS + step % TC_BH_LINE,
                          bits, granule_room + TC_BH_LINE};
}

static inline void set_weight(float weight) {
    push(TC_BH_WORD(SFPLOADI, WEIGHT << 20 | bits_of(weight) >> 16));
    push(TC_BH_WORD(SFPLOADI, WEIGHT << 20 | 10 << 16 | (bits_of(weight) & 0xFFFF)));
}

/* Unlike SrcA and SrcB, Dst has no hand-over, so each unit waits for the other. */
inline __attribute__((always_inline)) void add_terms(const blender *b, const float *end) {
    PUSH_INLINE(TC_BH_AFTER(UNIT_UNPACKERS));
    for (const float *weight = b->weights; weight < end; weight++) {
        set_weight(*weight);
        PUSH_INLINE(TC_BH_WORD(REPLAY, TERM_WORDS << 4));
    }
    PUSH_INLINE(TC_BH_AFTER(UNIT_VECTOR));
    rewind_terms();
}

uint32_t start_granule(const blender *b, const blend_source *source, uint32_t granule, uint32_t slot) {
    const uint32_t bytes = source->pixel_bytes << source->granule_bits, start = source->data + granule * bytes;
    const uint32_t place = slot * source->slot_bytes + start % TC_BH_LINE;
    char *to = &workspace.granules[place];
    read_range(to, start,
               source->granule_bits ? least(bytes + b->channel_bytes, source->end - start) : b->channel_bytes);
    if (!source->granule_bits && start + bytes < source->end)
        read_range(to + source->near_bytes, start + bytes, b->channel_bytes);
    return place;
}

/* Results that are neighbours leave together. The network takes only a run that agrees with its place here modulo 16.
 */
static __attribute__((noinline)) void send_run(blender *b) {
    const uint32_t bytes = b->run_end - b->run_start;
    const char *run = &workspace.blended[b->blended_bytes - parts_of(bytes, 16) * 16];
    await_coprocessor(TC_BH_T0);
    b->run_start % 16 ? store_row(b->run_start, (const float *)run, bytes / 4) : write_range(b->run_start, run, bytes);
    if (b->blended_bytes + TERM_ROWS * BLEND_ROW_BYTES <= BLENDED_BYTES) return;
    await_network(&noc_0);
    b->blended_bytes = 0;
}

void blend_out(blender *b, const float *end, tc_bh_address to, float gain) {
    to += 4 * b->first_channel;
    add_terms(b, end);
    if (to != b->run_end || b->channel_bytes % 16 || b->blended_bytes + TERM_ROWS * BLEND_ROW_BYTES > BLENDED_BYTES) {
        send_run(b);
        b->run_start = to;
    }
    b->run_end = to + b->channel_bytes;
    const uint32_t address = tc_bh_unit_address((uintptr_t)&workspace.blended[b->blended_bytes]);
    b->blended_bytes += parts_of(b->channel_bytes, 16) * 16;
    push(TC_BH_WORD(SETDMAREG, address << 8)); /* Its upper half stays 0: see blends_begin()'s last configuration. */
    PUSH_INLINE(TC_BH_AFTER(UNIT_SCALAR | UNIT_PACKER));
    PUSH_INLINE(TC_BH_WORD(WRCFG, CFG_PACK_ADDRESS));
    set_weight(gain);
    PUSH_INLINE(TC_BH_WORD(REPLAY, TERM_WORDS << 14 | SUM_WORDS << 4));
    PUSH_INLINE(TC_BH_AFTER(UNIT_VECTOR));
    PUSH_INLINE(TC_BH_WORD(PACR, PACK_NEXT_QUAD << 15));
    PUSH_INLINE(TC_BH_WORD(PACR, PACK_REWIND << 15 | 1));
}

void blends_end(blender *b) {
    send_run(b);
    await_network(&noc_0);
}
