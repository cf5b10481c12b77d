#include "devices/blackhole/firmware/memory.h"

#include "devices/blackhole/firmware/maths.h"

cache_line cache[LINES] ALIGNED IN_WORKSPACE;
uint32_t cached[LINES];

/* The stores that have not left are one run within a page, and lie here at the same offset. */
static union {
    uint8_t bytes[TC_BH_PAGE];
    uint32_t words[TC_BH_PAGE / 4];
} draft ALIGNED IN_WORKSPACE;
static tc_bh_address run_start, run_end;

void fill_line(uint32_t slot, uint32_t line) {
    fence(); /* Loads of the line that is replaced must be over. */
    read_range(&cache[slot], line * LINE_BYTES, LINE_BYTES);
    await_network(&noc_0);
    cached[slot] = line;
}

void forget_loads(void) {
    for (uint32_t slot = 0; slot < LINES; slot++) cached[slot] = TC_BH_ABSENT;
    run_start = run_end = 0;
}

void load_words(void *to, tc_bh_address table, uint32_t index, uint32_t size) {
    for (uint32_t i = 0; i < size / 4; i++) ((uint32_t *)to)[i] = load_word(table + index * size, i);
}

uint32_t load_index(tc_bh_address first, uint32_t index, uint32_t bytes, uint32_t limit) {
    const int32_t low = (int32_t)load_word(first + index * bytes, 0);
    if (bytes == 8 && (int32_t)load_word(first + index * bytes, 1) != low >> 31) return limit;
    return low < 0 ? (uint32_t)low + limit : (uint32_t)low;
}

/* The write is acknowledged before the draft is reused, which also keeps two stores to one address in order. */
void finish_stores(void) {
    if (run_start == run_end) return;
    publish();
    write_range(run_start, &draft.bytes[run_start % TC_BH_PAGE], run_end - run_start);
    await_network(&noc_0);
    run_start = run_end;
}

static inline uint32_t extend_run(tc_bh_address at, uint32_t bytes) {
    if (at != run_end || at % TC_BH_PAGE == 0) {
        finish_stores();
        run_start = at;
    }
    run_end = at + bytes;
    return at % TC_BH_PAGE;
}

void store_byte(tc_bh_address at, uint8_t value) { draft.bytes[extend_run(at, 1)] = value; }

void store_word(tc_bh_address first, uint32_t index, uint32_t value) {
    draft.words[extend_run(first + 4 * index, 4) / 4] = value;
}

void store(tc_bh_address first, uint32_t index, float value) { store_word(first, index, bits_of(value)); }

void move_element(tc_bh_address to, tc_bh_address from, uint32_t bytes) {
    for (uint32_t i = 0; i < bytes / 4; i++) store_word(to, i, load_word(from, i));
    for (uint32_t i = 0; i < bytes % 4; i++) store_byte(to + i, load_byte(from + i));
}
