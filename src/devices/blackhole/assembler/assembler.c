#include "devices/blackhole/assembler/assembler.h"

#include <stddef.h>
#include <string.h>

#include "base/numbers.h"

/* The simulator's queue holds 512 words, and it expands a MOP all at once. */
enum { MOST_EXPANDED = 400, MOST_MOP_TURNS = 32, SHORTEST_ROUTINE = 5 };

/* So many words are pushed in less time than it takes to configure MOP, or to make a call. */
enum { FEW_WORDS = 24, CALL_WORDS = 64 };

enum { LONGEST_PERIOD = 32, LEAST_SAVING = 16 };

static void clear(tc_bh_list *list) { list->count = list->pushed = 0; }

void tc_bh_begin_program(tc_bh_assembler *a, uint32_t tensix, uint32_t workspace_end) {
    memset(a, 0, offsetof(tc_bh_assembler, routines));
    a->tensix = tensix;
    a->free = TC_BH_WORKSPACE;
    a->end = workspace_end;
    a->state.vector_core = TC_BH_T1;
    a->state.pack_core = TC_BH_T2;
    clear(&a->routines);
    for (int core = 0; core < TC_BH_CORES; core++) clear(&a->operations[core]), clear(&a->pending[core]);
}

static void append(tc_bh_assembler *a, tc_bh_list *list, const uint32_t *words, int count) {
    list->pushed = 0;
    a->is_full |= list->count + count > TC_BH_LIST_WORDS;
    if (a->is_full || !words) return;
    memcpy(list->words + list->count, words, count * sizeof *words);
    list->count += count;
}

static void push_into(tc_bh_assembler *a, tc_bh_list *list, uint32_t word) {
    const int before = list->pushed;
    if (!before) append(a, list, (uint32_t[]){TC_BH_PUSH, TC_BH_RETURN}, 2);
    append(a, list, &(uint32_t){TC_BH_RETURN}, 1);
    if (a->is_full) return;
    list->pushed = before + 1;
    list->words[list->count - 2] = TC_BH_AS_CODE(word);
    list->words[list->count - 2 - list->pushed] = tc_bh_encode(TC_BH_PUSH, 0, list->pushed);
}

static void push_all(tc_bh_assembler *a, tc_bh_list *list, const uint32_t *words, int count) {
    for (int i = 0; i < count; i++) push_into(a, list, words[i]);
}

/* Makes the list a routine, unless it is one already, and returns its offset. */
static uint32_t routine_of(tc_bh_assembler *a, tc_bh_list *list) {
    append(a, list, &(uint32_t){TC_BH_END}, 1);
    uint32_t hash = 0;
    for (int i = 0; i < list->count; i++) hash = (hash ^ list->words[i] ^ hash >> 15) * 0x9E3779B1U;
    uint32_t bucket = (hash ^ hash >> 16) % TC_BH_ROUTINE_BUCKETS;
    for (; a->buckets[bucket].count; bucket = (bucket + 1) % TC_BH_ROUTINE_BUCKETS) {
        const int at = a->buckets[bucket].at;
        if (a->buckets[bucket].count == list->count &&
            !memcmp(a->routines.words + at, list->words, list->count * sizeof *list->words))
            return TC_BH_CORES + at;
    }
    const int at = a->routines.count;
    a->is_full |= ++a->routine_count == TC_BH_ROUTINE_BUCKETS;
    append(a, &a->routines, list->words, list->count);
    if (!a->is_full) a->buckets[bucket].at = at, a->buckets[bucket].count = list->count;
    return TC_BH_CORES + at;
}

static void call(tc_bh_assembler *a, tc_bh_list *from, tc_bh_list *routine, int64_t times) {
    const uint32_t offset = routine_of(a, routine);
    for (; times > 0; times -= TC_BH_MOST_SMALL)
        append(a, from, &(uint32_t){tc_bh_encode(TC_BH_CALL, tc_min(times, TC_BH_MOST_SMALL), offset)}, 1);
}

void tc_bh_cut(tc_bh_assembler *a, tc_bh_core core) {
    tc_bh_list *pending = &a->pending[core];
    if (pending->count < SHORTEST_ROUTINE) {
        append(a, &a->operations[core], pending->words, pending->count);
    } else {
        call(a, &a->operations[core], pending, 1);
    }
    clear(pending);
}

void tc_bh_operate(tc_bh_assembler *a, tc_bh_core core, uint32_t word, const uint32_t *more) {
    tc_bh_cut(a, core);
    append(a, &a->operations[core], &word, 1);
    append(a, &a->operations[core], more, (int)tc_bh_operands_of(word));
}

/* A multiply-add takes two cycles, and these do not wait for it by themselves. */
static bool misses_stall(uint32_t opcode) {
    return opcode == SFPIADD || opcode == SFPSHFT || opcode == SFPSHFT2 || opcode == SFPSWAP;
}

void tc_bh_push(tc_bh_assembler *a, tc_bh_core core, uint32_t word) {
    const uint32_t last = a->streams[core].last_word;
    if (last >> 24 == SFPMAD && misses_stall(word >> 24) && tc_bh_reads_register(word, last >> 4 & 15))
        tc_bh_push(a, core, TC_BH_WORD(SFPNOP, 0));
    a->streams[core].last_word = word;
    a->is_looping ? append(a, &a->body, &word, 1) : push_into(a, &a->pending[core], word);
}

void tc_bh_record(tc_bh_assembler *a, tc_bh_core core, const uint32_t *words, int count) {
    push_into(a, &a->pending[core], tc_bh_replay(count) | 1);
    push_all(a, &a->pending[core], words, count);
}

void tc_bh_begin_loop(tc_bh_assembler *a) {
    clear(&a->body);
    a->is_looping = true;
}

/* The body's first words are replayed, and a routine holds the rest of several turns. */
static void repeat_long_body(tc_bh_assembler *a, tc_bh_core core, int64_t times) {
    const int rest = a->body.count - TC_BH_REPLAY_WORDS;
    tc_bh_record(a, core, a->body.words, TC_BH_REPLAY_WORDS);
    for (int64_t copies; times; times %= copies) {
        copies = tc_min(tc_ceil_div(CALL_WORDS, rest + 1), times);
        clear(&a->callee);
        for (int64_t i = 0; i < copies; i++) {
            push_into(a, &a->callee, tc_bh_replay(TC_BH_REPLAY_WORDS));
            push_all(a, &a->callee, a->body.words + TC_BH_REPLAY_WORDS, rest);
        }
        call(a, &a->pending[core], &a->callee, times / copies);
    }
}

/* The buffer takes as many copies of the body as fit. */
void tc_bh_end_loop(tc_bh_assembler *a, tc_bh_core core, int64_t times) {
    const int count = a->body.count;
    a->is_looping = false;
    if (!times || a->is_full) return;
    if (count > TC_BH_REPLAY_WORDS) return repeat_long_body(a, core, times);
    const int copies = (int)tc_min(TC_BH_REPLAY_WORDS / count, times);
    uint32_t words[TC_BH_REPLAY_WORDS];
    for (int i = 0; i < copies * count; i++) words[i] = a->body.words[i % count];
    if (copies == times) return push_all(a, &a->pending[core], words, copies * count);
    /* The first turn is run as it is recorded. */
    push_into(a, &a->pending[core], tc_bh_replay(copies * count) | 3);
    push_all(a, &a->pending[core], words, copies * count);
    while ((times -= copies) > 0) push_into(a, &a->pending[core], tc_bh_replay((int)tc_min(times, copies) * count));
}

/* MOP's first template gives word 3 of its configuration, with flag 2 words 4 to 6, and with flag 1 word 2. Returns
 * false if so few turns are not worth a new configuration. */
static bool set_mop(tc_bh_assembler *a, tc_bh_core core, const uint32_t *words, int count, int64_t times) {
    const uint32_t nop = TC_BH_WORD(NOP, 0);
    const bool ends_apart = count == 2 || count == 5;
    uint32_t mop[TC_BH_MOP_WORDS] = {0, (count > 2) << 1 | ends_apart, words[count - 1], nop, nop, nop, nop, nop, nop};
    memcpy(mop + 3, words, (count - ends_apart) * sizeof *words);
    tc_bh_stream *s = &a->streams[core];
    const bool recurs = !memcmp(mop, s->wanted_mop, sizeof mop);
    memcpy(s->wanted_mop, mop, sizeof mop);
    if (!memcmp(mop, s->mop, sizeof mop)) return true;
    if (count * times <= FEW_WORDS && !recurs) return false;
    memcpy(s->mop, mop, sizeof mop);
    append(a, &a->pending[core], &(uint32_t){TC_BH_CONFIGURE_MOP}, 1);
    append(a, &a->pending[core], mop, TC_BH_MOP_WORDS);
    return true;
}

void tc_bh_repeat(tc_bh_assembler *a, tc_bh_core core, const uint32_t *words, int count, int64_t times) {
    if (!times) return;
    int turn = 0;
    for (int i = 0; i < count; i++) turn += words[i] >> 24 == REPLAY ? (int)(words[i] >> 4 & 63) : 1;
    const int most = (int)tc_clamp(MOST_EXPANDED / tc_max(turn, 1), 1, MOST_MOP_TURNS);
    if (!set_mop(a, core, words, count, times)) {
        while (times--) push_all(a, &a->pending[core], words, count);
        return;
    }
    for (; times > 0; times -= most) push_into(a, &a->pending[core], TC_BH_WORD(MOP, (tc_min(times, most) - 1) << 16));
}

void tc_bh_configure(tc_bh_assembler *a, tc_bh_core core, uint32_t word, uint32_t value) {
    if (a->state.is_set[word] && a->state.configuration[word] == value) return;
    a->state.is_set[word] = true;
    a->state.configuration[word] = value;
    const uint32_t words[] = TC_BH_CONFIGURE(word, value, core == TC_BH_T0 ? UNIT_UNPACKERS : UNIT_PACKER);
    for (int i = 0; i < TC_COUNT(words); i++) tc_bh_push(a, core, words[i]);
}

static void set_mark(tc_bh_assembler *a, tc_bh_core core) {
    tc_bh_stream *s = &a->streams[core];
    if (a->is_full) return;
    a->is_awaited[core][++s->marks] = false;
    tc_bh_operate(a, core, tc_bh_encode(TC_BH_SIGNAL, 0, s->marks), NULL);
    s->marked_at = a->operations[core].count;
}

int tc_bh_next_mark(tc_bh_assembler *a, tc_bh_core core) {
    if (a->pending[core].count || a->operations[core].count > a->streams[core].marked_at) set_mark(a, core);
    return a->streams[core].marks + 1;
}

void tc_bh_await(tc_bh_assembler *a, tc_bh_core core, int counter, int value) {
    tc_bh_stream *s = &a->streams[core];
    if (counter == (int)core || value <= s->awaited[counter]) return;
    s->awaited[counter] = value;
    if (counter < TC_BH_CORES && value > a->streams[counter].marks) set_mark(a, (tc_bh_core)counter);
    if (counter < TC_BH_CORES && !a->is_full) a->is_awaited[counter][value] = true;
    tc_bh_next_mark(a, core); /* What is done already must not wait to be signalled. */
    tc_bh_operate(a, core, tc_bh_encode(TC_BH_AWAIT, counter, 0), &(uint32_t){value});
    s->marked_at = a->operations[core].count;
}

/* A signal makes its core wait until its work is done, so only those that are awaited stay. */
static void drop_idle_signals(tc_bh_assembler *a, tc_bh_core core) {
    tc_bh_list *list = &a->operations[core];
    int kept = 0;
    for (int at = 0, count; at < list->count; at += count) {
        const uint32_t word = list->words[at];
        count = 1 + (int)tc_bh_operands_of(word);
        if (tc_bh_code_of(word) == TC_BH_SIGNAL && !a->is_awaited[core][tc_bh_large_of(word)]) continue;
        memmove(list->words + kept, list->words + at, count * sizeof word);
        kept += count;
    }
    list->count = kept;
}

/* Returns the length of a run of calls and pushes that recurs straight away, or 0 if none is worth a routine. */
static int find_period(const uint32_t *words, int count, int *times) {
    for (int period = 0; tc_bh_code_of(words[period]) == TC_BH_CALL || tc_bh_code_of(words[period]) == TC_BH_PUSH;) {
        period += 1 + (int)tc_bh_operands_of(words[period]);
        if (period > LONGEST_PERIOD) break;
        int end = period;
        while (end < count && words[end] == words[end - period]) end++;
        *times = (int)tc_min(end / period, TC_BH_MOST_SMALL);
        if ((*times - 1) * period >= LEAST_SAVING) return period;
    }
    return 0;
}

static void fold_periods(tc_bh_assembler *a, tc_bh_list *list) {
    int kept = 0;
    for (int at = 0, times; at < list->count;) {
        const int period = find_period(list->words + at, list->count - at, &times);
        const int count = period ? 1 : 1 + (int)tc_bh_operands_of(list->words[at]);
        if (period) {
            clear(&a->callee);
            append(a, &a->callee, list->words + at, period);
            at += period * times - 1;
            list->words[at] = tc_bh_encode(TC_BH_CALL, times, routine_of(a, &a->callee));
        }
        memmove(list->words + kept, list->words + at, count * sizeof *list->words);
        kept += count, at += count;
    }
    list->count = kept;
}

int tc_bh_link(tc_bh_assembler *a, uint32_t *program) {
    for (int core = 0; core < TC_BH_CORES; core++) {
        tc_bh_operate(a, (tc_bh_core)core, TC_BH_END, NULL);
        if (a->is_full) return 0;
        drop_idle_signals(a, (tc_bh_core)core);
        fold_periods(a, &a->operations[core]);
    }
    int length = TC_BH_CORES;
    for (int core = -1; core < TC_BH_CORES; core++) {
        const tc_bh_list *list = core < 0 ? &a->routines : &a->operations[core];
        if (a->is_full || length + list->count > TC_BH_PROGRAM_WORDS) return 0;
        if (core >= 0) program[core] = length;
        memcpy(program + length, list->words, list->count * sizeof *program);
        length += list->count;
    }
    return length;
}
