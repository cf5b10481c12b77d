#include "devices/cuda/kernels/groups.cuh"
#include "devices/cuda/kernels/select.h"

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS, WARPS = TC_CUDA_BLOCK / TC_CUDA_WARP };
static_assert((int)DIGITS == TC_CUDA_BLOCK, "a block has a thread for each digit");

static constexpr uint64_t TOP_BIT = (uint64_t)1 << 63;

/* The keys of these types differ only in their upper half. */
DEVICE bool has_short_keys(tc_dtype dtype) { return is_float(dtype) && dtype != TC_F64; }

/* NaN ranks above every number, and the two zeros are equal. */
template <typename Real> DEVICE uint64_t key_of_real(Real x, uint64_t magnitude_bits) {
    return x != x ? UINT64_MAX : x < 0 ? TOP_BIT - magnitude_bits : TOP_BIT + magnitude_bits;
}

DEVICE uint64_t ascending_key(const tc_cuda_array &in, int64_t at) {
    if (has_short_keys(in.dtype)) {
        const float x = load_float(in, at);
        return key_of_real(x, (uint64_t)__float_as_uint(fabsf(x)) << 32);
    }
    if (in.dtype != TC_F64) return (uint64_t)load_integer(in, at) ^ (in.dtype == TC_U64 ? 0 : TOP_BIT);
    const double x = ((const double *)in.data)[at];
    return key_of_real(x, __double_as_longlong(fabs(x)));
}

DEVICE int64_t along(const tc_select_args &a, int operand, int64_t index) {
    return index * a.lines.members.step[operand][0];
}

DEVICE tc_candidate candidate_at(const tc_select_args &a, uint32_t line, int64_t origin, uint32_t i) {
    if (a.candidates) return a.candidates[(int64_t)line * a.candidate_count + i];
    const uint64_t key = ascending_key(a.in, origin + along(a, 0, i));
    return {a.params.largest ? key : ~key, i};
}

DEVICE bool beats(const tc_candidate &x, const tc_candidate &y, bool last_wins) {
    return x.key != y.key ? x.key > y.key : last_wins ? x.index > y.index : x.index < y.index;
}

DEVICE tc_candidate from_neighbour(tc_candidate x, int distance) {
    return {from_neighbour(x.key, distance), from_neighbour(x.index, distance)};
}

TEAM_KERNEL(arg_best, tc_select_args) {
    const share<2> own = share_of<2>(a.lines, thread);
    const auto better = [&](tc_candidate x, tc_candidate y) { return beats(x, y, a.params.last_wins) ? x : y; };
    tc_candidate best = {0, a.params.last_wins ? 0 : UINT32_MAX};
    for (uint32_t i = own.first; i < own.end; i += a.lines.team)
        best = better(best, candidate_at(a, own.group, own.origin[0], i));
    best = across_team(a.lines.team, best, better);
    if (own.leads) a.indices[own.origin[1]] = best.index;
}

/* The sum of `x` over the block's earlier threads. All of the block calls it. */
DEVICE uint32_t sum_before(uint32_t self, uint32_t x) {
    __shared__ uint32_t warp_totals[WARPS];
    uint32_t before = 0;
    for (int distance = 1; distance < TC_CUDA_WARP; distance *= 2) {
        const uint32_t other = from_neighbour(x, distance);
        if (self & distance) before += other;
        x += other;
    }
    __syncthreads(); /* The totals of the call before have been read. */
    if (self % TC_CUDA_WARP == 0) warp_totals[self / TC_CUDA_WARP] = x;
    __syncthreads();
    for (uint32_t warp = 0; warp < self / TC_CUDA_WARP; warp++) before += warp_totals[warp];
    return before;
}

struct chunk {
    uint32_t line, first, end;
    int64_t origin;
};

/* The best `wanted` keys are those above `key`, and the first `ties` that equal it, in the bits of `mask`. */
struct threshold {
    uint64_t key, mask;
    uint32_t ties;
};

/* It goes a digit at a time, from the top. Thread i counts the i-th greatest digit. */
DEVICE threshold find_threshold(const tc_select_args &a, const chunk &c, uint32_t self, uint32_t wanted) {
    __shared__ uint32_t counts[DIGITS];
    __shared__ threshold found;
    threshold t = {0, 0, wanted};
    for (int shift = 64 - DIGIT_BITS; shift >= (has_short_keys(a.in.dtype) ? 32 : 0); shift -= DIGIT_BITS) {
        counts[self] = 0;
        __syncthreads();
        for (uint32_t i = c.first + self; i < c.end; i += TC_CUDA_BLOCK) {
            const uint64_t key = candidate_at(a, c.line, c.origin, i).key;
            if ((key & t.mask) == t.key) atomicAdd(&counts[~key >> shift & (DIGITS - 1)], 1U);
        }
        __syncthreads();
        const uint32_t count = counts[self], above = sum_before(self, count);
        if (above < t.ties && t.ties <= above + count) {
            found = {t.key | (uint64_t)(DIGITS - 1 - self) << shift, t.mask | (uint64_t)(DIGITS - 1) << shift,
                     t.ties - above};
        }
        __syncthreads();
        t = found;
    }
    return t;
}

TEAM_KERNEL(sift, tc_select_args) {
    const uint32_t self = take(thread, TC_CUDA_BLOCK), part = take(thread, (a.candidate_count - 1) / a.chunk + 1);
    int64_t origin[1];
    locate(a.lines.origins, thread, origin);
    const chunk c = {thread, part * a.chunk, lesser((part + 1) * a.chunk, a.candidate_count), origin[0]};
    const threshold t = find_threshold(a, c, self, lesser(a.k, c.end - c.first));

    /* Each thread now takes a stretch of neighbours, so that the order is kept. */
    const uint32_t stretch = (c.end - c.first - 1) / TC_CUDA_BLOCK + 1;
    const uint32_t first = c.first + self * stretch, end = lesser(first + stretch, c.end);
    uint32_t above = 0, ties = 0;
    for (uint32_t i = first; i < end; i++) {
        const uint64_t key = candidate_at(a, c.line, c.origin, i).key & t.mask;
        above += key > t.key;
        ties += key == t.key;
    }
    above = sum_before(self, above);
    ties = sum_before(self, ties);
    tc_candidate *next = a.sifted + (int64_t)c.line * a.sifted_count + part * a.k + above + lesser(ties, t.ties);
    for (uint32_t i = first; i < end; i++) {
        const tc_candidate x = candidate_at(a, c.line, c.origin, i);
        if ((x.key & t.mask) > t.key || ((x.key & t.mask) == t.key && ties++ < t.ties)) *next++ = x;
    }
}

TEAM_KERNEL(rank, tc_select_args) {
    const uint32_t first = take(thread, a.lines.team), position = take(thread, a.candidate_count), line = thread;
    const bool real = line < a.lines.count;
    int64_t origin[3];
    locate(a.lines.origins, line, origin);
    const tc_candidate own = real ? candidate_at(a, line, origin[0], position) : tc_candidate{};
    uint32_t place = 0;
    for (uint32_t i = first; real && i < a.candidate_count; i += a.lines.team)
        place += beats(candidate_at(a, line, origin[0], i), own, false);
    place = team_sum(a.lines.team, place);
    if (!real || first || place >= a.k) return;
    a.indices[origin[1] + along(a, 1, place)] = own.index;
    move_element(a.values, origin[2] + along(a, 2, place), a.in, origin[0] + along(a, 0, own.index));
}
