#include "devices/blackhole/firmware/coprocessor.h"

/* A store to either keeps the load that follows from overtaking the pushes, and that load waits. */
#define WORDS_DONE AT(uint32_t, 0xFFE80004)
#define MOP_DONE AT(uint32_t, 0xFFE80008)

static void set_thread(uint32_t setting, uint32_t value) { push(TC_BH_WORD(SETC16, setting << 16 | value)); }

void configure(uint32_t word, uint32_t value) {
    const uint32_t words[] = TC_BH_CONFIGURE(word, value, UNIT_UNPACKERS | UNIT_PACKER);
    for (uint32_t i = 0; i < sizeof words / sizeof *words; i++) push(words[i]);
}

/* The expander reads its configuration as it goes. The fences keep its loads and stores in their place. */
void configure_mop(const uint32_t *words) {
    MOP_DONE = 0;
    (void)MOP_DONE;
    fence();
    for (uint32_t i = 0; i < TC_BH_MOP_WORDS; i++) AT(uint32_t, 0xFFB80000 + 4 * i) = words[i];
    fence();
}

static void start_thread(void) {
    static const uint8_t zero_settings[] = {0, 1, 2, 3, 7, 41, 47, 48, 49, 50, 51, 52, 53, 54};
    static const uint16_t source_steps[ADDRESS_MODES] = {[NEXT_ROWS] = 8 << 8,
                                                         [NEXT_FACE] = 1 << 15 | 16,
                                                         [NEXT_PHASE] = 1 << 15 | 1 << 7,
                                                         [END_STEP] = 1 << 15 | 1 << 7};
    static const uint16_t dst_steps[ADDRESS_MODES] = {
        [NEXT_PHASE] = 1 << 13, [NEXT_VECTOR] = 2, [NEXT_QUAD] = 4, [NEXT_OCTET] = 8, [END_STEP] = 1 << 15};
    static const uint16_t pack_steps[] = {[PACK_NEXT_QUAD] = 4,
                                          [PACK_REWIND] = 1 << 13 | 1 << 5,
                                          [PACK_NEXT_FACE] = 1,
                                          [PACK_NEXT_PIXEL] = 1 << 12 | 1 << 5};
    for (uint32_t i = 0; i < sizeof zero_settings; i++) set_thread(zero_settings[i], 0);
    for (uint32_t mode = 0; mode < ADDRESS_MODES; mode++) {
        set_thread(SET_SOURCE_STEPS + mode, source_steps[mode]);
        set_thread(SET_DST_STEPS + mode, dst_steps[mode]);
        if (mode <= PACK_NEXT_PIXEL) set_thread(SET_PACK_STEPS + mode, pack_steps[mode]);
    }
    push(TC_BH_WORD(SETADCXY, ADC_UNPACKER_0 | ADC_UNPACKER_1 | ADC_PACKER | 15));
    push(TC_BH_WORD(SETADCZW, ADC_UNPACKER_0 | ADC_UNPACKER_1 | ADC_PACKER | 15));
    push(TC_BH_WORD(SETADCXX, ADC_PACKER | 15 << 10));
    push(TC_BH_WORD(SETRWC, 15));
}

/* Programs set every other word that they depend on. */
static void start_units(void) {
    static const uint8_t zero_words[] = {0, 14, 15, 17, 20, 68, 92, 119, CFG_DST_ACCESS};
    if (MAILBOX.on_card.value) { /* The simulator starts clean, and refuses these two. */
        configure(CFG_RESET_ALL, 1);
        configure(CFG_DST_BASE, 0);
    }
    for (uint32_t i = 0; i < sizeof zero_words; i++) configure(zero_words[i], 0);
    configure(CFG_IN_SIZES, 0x10001);
    configure(CFG_IN_SIZES + CFG_SECOND_UNPACKER, 0x10001);
    configure(CFG_UNPACK_MODE + CFG_SECOND_UNPACKER, 1);
    configure(CFG_UNPACK_ROW, 64);           /* Unpacker 0 counts from there, */
    configure(CFG_SRC_A_ADDRESSING, 1 << 8); /* and adds its counters to that in SrcA too. */
    configure(CFG_PACK_EDGE, 0xFFFF);
    configure(CFG_PACK_COUNTERS, 0x100);
    push(TC_BH_WORD(SEMINIT, 2 << 20 | SEM_FULL_HALVES));
    push(TC_BH_WORD(SEMINIT, 1 << 20 | SEM_LENT));
    push(TC_BH_WORD(SEMINIT, 1 << 20 | SEM_RETURNED));
    push(TC_BH_WORD(SFPENCC, 3 << 12 | 10));  /* Every lane works, */
    push(TC_BH_WORD(SFPCONFIG, 15 << 4 | 1)); /* in the plain way. */
    for (uint32_t at = 0; at < TC_BH_ZERO_BYTES; at += 4) AT(uint32_t, TC_BH_ZEROS + at) = 0;
}

/* A card keeps what its last user left. */
void coprocessor_start(tc_bh_core core) {
    start_thread();
    if (core == TC_BH_T0) start_units();
    await_coprocessor(core);
}

/* A wait counts as in flight only with a word behind it. The fence awaits the load. */
void await_coprocessor(tc_bh_core core) {
    report(core, TC_BH_AWAITS_COPROCESSOR);
    PUSH_INLINE(TC_BH_AFTER(UNIT_UNPACKERS | UNIT_PACKER | UNIT_MATRIX | UNIT_VECTOR));
    PUSH_INLINE(TC_BH_WORD(DMANOP, 0));
    WORDS_DONE = 0;
    (void)WORDS_DONE;
    fence();
    report(core, TC_BH_WORKING);
}
