/* Laying out filters as the threads of a warp hold them. */
#include <string.h>

#include "base/numbers.h"
#include "devices/cuda/kernels/tiled.h"
#include "devices/cuda/tiled.h"
#include "graph/half.h"

typedef struct {
    int64_t filter, channel, tap;
} weight_place;

/* Gives 0 past the filters and channels. */
static float weight_at(const tc_gemm *gemm, weight_place at, int channels_on) {
    const int64_t channel = at.channel + channels_on;
    float weight = 0;
    if (at.filter < gemm->columns && channel < gemm->depth) {
        const int64_t index = at.filter * gemm->column_step + channel * gemm->depth_step + at.tap;
        memcpy(&weight, (const char *)gemm->weights->constant + index * sizeof weight, sizeof weight);
    }
    return weight;
}

/* A bit for each of four channels. */
static unsigned nonzeros_at(const tc_gemm *gemm, weight_place at) {
    unsigned mask = 0;
    for (int i = 0; i < 4; i++) mask |= (unsigned)(weight_at(gemm, at, i) != 0) << i;
    return mask;
}

bool tc_is_2_of_4(const tc_gemm *gemm) {
    for (weight_place at = {0}; at.filter < gemm->columns; at.filter++) {
        for (at.channel = 0; at.channel < gemm->depth; at.channel += 4) {
            for (at.tap = 0; at.tap < gemm->taps; at.tap++) {
                if (__builtin_popcount(nonzeros_at(gemm, at)) > 2) return false;
            }
        }
    }
    return true;
}

static uint32_t pair_of(const tc_gemm *gemm, tc_dtype type, weight_place at, int first, int second) {
    uint16_t (*const narrow)(float) = type == TC_F16 ? tc_f32_to_f16 : tc_f32_to_bf16;
    return narrow(weight_at(gemm, at, first)) | (uint32_t)narrow(weight_at(gemm, at, second)) << 16;
}

/* Of a lane's four pairs, the odd ones are of its second filter, and the last two of the later half of the channels.
 * A pair stands for `span` channels. */
static weight_place place_of_pair(weight_place fragment, int lane, int pair, int span) {
    return (weight_place){fragment.filter + lane / 4 * 2 + pair % 2,
                          fragment.channel + (pair / 2 * 4 + lane % 4) * span, fragment.tap};
}

static void pack_dense(const tc_gemm *gemm, tc_dtype type, weight_place at, tc_dense_fragment *fragment) {
    for (int half = 0; half < 2; half++, at.channel += TC_TILED_CHUNK / 2) {
        for (int lane = 0; lane < TC_CUDA_WARP; lane++) {
            for (int pair = 0; pair < 4; pair++)
                fragment->halves[half][lane].pairs[pair] = pair_of(gemm, type, place_of_pair(at, lane, pair, 2), 0, 1);
        }
    }
}

/* Of each four lanes, the first holds the places in the earlier channels and the second those in the later. */
static void pack_sparse(const tc_gemm *gemm, tc_dtype type, weight_place at, tc_sparse_fragment *fragment) {
    for (int lane = 0; lane < TC_CUDA_WARP; lane++) {
        for (int pair = 0; pair < 4; pair++) {
            const weight_place four = place_of_pair(at, lane, pair, 4);
            unsigned kept = nonzeros_at(gemm, four);
            while (__builtin_popcount(kept) < 2) kept |= kept + 1; /* The instruction wants two different places. */
            const int first = __builtin_ctz(kept), second = __builtin_ctz(kept & (kept - 1));
            fragment->kept[lane].pairs[pair] = pair_of(gemm, type, four, first, second);
            fragment->places[lane / 4 * 4 + pair / 2] |= (uint32_t)(first | second << 2)
                                                         << (pair % 2 * 4 + lane % 4) * 4;
        }
    }
}

tc_status tc_tiled_pack(tc_capture *capture, const tc_gemm *gemm, tc_dtype type, bool sparse, void **packed,
                        tc_error *err) {
    const int64_t chunks = tc_ceil_div(gemm->depth, TC_TILED_CHUNK),
                  count = tc_ceil_div(gemm->columns, TC_TILED_GROUP) * chunks * gemm->taps;
    const size_t size = sparse ? sizeof(tc_sparse_fragment) : sizeof(tc_dense_fragment);
    TC_TRY(tc_capture_weights(capture, count * size, packed, err));
    void *fragments = tc_alloc(count, size);
    if (!fragments) return tc_out_of_memory(err);
    for (int64_t i = 0; i < count; i++) {
        const weight_place at = {i / gemm->taps / chunks * TC_TILED_GROUP, i / gemm->taps % chunks * TC_TILED_CHUNK,
                                 i % gemm->taps};
        if (sparse) {
            pack_sparse(gemm, type, at, (tc_sparse_fragment *)fragments + i);
        } else {
            pack_dense(gemm, type, at, (tc_dense_fragment *)fragments + i);
        }
    }
    const tc_status status = capture->device->ops->copy(capture->device, *packed, fragments, count * size, err);
    tc_free(fragments);
    return status;
}
