/* Working through groups in teams. */
#pragma once

#include "devices/cuda/kernels/element.cuh"
#include "devices/cuda/kernels/groups.h"

/* One thread's part of a group: members `first`, `first + team`... before `end`. */
template <int OPERANDS> struct share {
    uint32_t group, first, end;
    bool leads; /* it is the first thread of a real group */
    int64_t origin[OPERANDS];
};

template <int OPERANDS> DEVICE share<OPERANDS> share_of(const tc_cuda_groups &groups, uint32_t thread) {
    share<OPERANDS> own;
    own.first = take(thread, groups.team);
    own.group = thread;
    own.end = own.group < groups.count ? groups.size : 0;
    own.leads = own.group < groups.count && !own.first;
    locate(groups.origins, own.group, own.origin);
    return own;
}

template <int OPERANDS>
DEVICE void locate_member(const tc_cuda_groups &groups, const int64_t (&origin)[OPERANDS], uint32_t member,
                          int64_t (&at)[OPERANDS]) {
    locate(groups.members, member, at);
    for (int k = 0; k < OPERANDS; k++) at[k] += origin[k];
}

/* Calls `visit` with each member's offsets. */
template <int OPERANDS, typename Visit>
DEVICE void for_members(const tc_cuda_groups &groups, const share<OPERANDS> &own, Visit visit) {
    for (uint32_t member = own.first; member < own.end; member += groups.team) {
        int64_t at[OPERANDS];
        locate_member(groups, own.origin, member, at);
        visit(at);
    }
}

template <typename T> DEVICE T from_neighbour(T x, int distance) { return __shfl_xor_sync(~0U, x, distance); }

DEVICE wide from_neighbour(wide x, int distance) {
    const uint64_t low = from_neighbour((uint64_t)x, distance), high = from_neighbour((uint64_t)(x >> 64), distance);
    return (wide)((unsigned __int128)high << 64 | low);
}

/* Combines one value from each thread of a team, in a fixed order, and gives all of them the result. */
template <typename T, typename Combine> DEVICE T across_team(uint32_t team, T x, Combine combine) {
    for (int distance = team / 2; distance; distance /= 2) x = combine(x, from_neighbour(x, distance));
    return x;
}

template <typename T> DEVICE T team_sum(uint32_t team, T x) {
    return across_team(team, x, [](T a, T b) { return a + b; });
}
