#include "devices/cuda/emulator/tensor_cores.h"

#include <array>
#include <cstring>
#include <map>
#include <utility>
#include <vector>

#include "devices/cuda/emulator/emulator.h"
#include "graph/half.h"

using emulator::product_operands;
using emulator::require;

namespace {

enum { SHARED_START = 1024, ROW_BYTES = 16, MOST_DEPTH = 32 };

using deferred = std::vector<std::function<void()>>;

char *shared_memory;
bool broken;

/* Each thread's. */
struct pending {
    deferred copies, open_products, committed_products;
    bool fenced;
} waiting[TC_CUDA_BLOCK];

struct transaction_barrier {
    uint32_t phase, expected_bytes, started_bytes;
    deferred copies;
};
std::map<uint32_t, transaction_barrier> barriers;

struct box_map {
    const char *data;
    uint32_t size[4], box[4];
    uint64_t stride[4];
};
static_assert(sizeof(box_map) <= sizeof(CUtensorMap));

char *shared_at(uint32_t address, uint32_t alignment) {
    require(address % alignment == 0, "an address in shared memory is aligned");
    return shared_memory + (address - SHARED_START);
}

void finish(deferred &work) {
    for (const auto &run : std::exchange(work, {})) run();
}

const std::vector<float> every_f16 = [] {
    std::vector<float> values(1 << 16);
    for (size_t bits = 0; bits < values.size(); bits++) values[bits] = tc_f16_to_f32(bits);
    return values;
}();

float number(tc_dtype type, const void *data, int i) {
    const uint16_t bits = static_cast<const uint16_t *>(data)[i];
    return type == TC_F16 ? every_f16[bits] : tc_bf16_to_f32(bits);
}

/* The running thread's two rows of the left matrix, at full depth. A pair of a sparse one is two of four columns. */
std::array<std::array<float, MOST_DEPTH>, 2> left_rows(const product_operands *const *warp) {
    std::array<std::array<float, MOST_DEPTH>, 2> rows = {};
    const product_operands *const *four = warp + emulator::lane() / 4 * 4;
    for (int t = 0; t < 4; t++) {
        for (int pair = 0; pair < 4; pair++) {
            const int row = pair % 2, run = pair / 2 * 4 + t;
            const uint32_t places = four[pair / 2]->places >> (16 * row + 4 * t);
            require(!four[t]->sparse || (places & 3) < (places >> 2 & 3), "sparse places are in rising order");
            for (int i = 0; i < 2; i++) {
                const int column = four[t]->sparse ? 4 * run + (places >> 2 * i & 3) : 2 * run + i;
                rows[row][column ^ broken] = number(four[t]->type, four[t]->left.pairs, 2 * pair + i);
            }
        }
    }
    return rows;
}

/* `right(k, n)` is an element of the right matrix. */
template <typename Rows, typename Right>
void accumulate(float (&sums)[4], const Rows &rows, bool sparse, int lane, Right right) {
    for (int k = 0; k < (sparse ? MOST_DEPTH : MOST_DEPTH / 2); k++) {
        for (int column = 0; column < 2; column++) {
            const float x = right(k, lane % 4 * 2 + column);
            for (int row = 0; row < 2; row++) sums[2 * row + column] += rows[row][k] * x;
        }
    }
}

void copy_box(char *to, const box_map &map, std::array<int, 4> first) {
    const uint32_t count = map.box[0] * map.box[1] * map.box[2] * map.box[3];
    for (uint32_t i = 0; i < count; i++) {
        uint64_t offset = 0;
        bool inside = true;
        for (uint32_t axis = 0, rest = i; axis < 4; rest /= map.box[axis++]) {
            const uint32_t at = first[axis] + rest % map.box[axis];
            inside &= at < map.size[axis];
            offset += at * map.stride[axis];
        }
        memcpy(to + 2 * i, inside ? map.data + offset : "\0", 2);
    }
}

CUresult encode_tiled(CUtensorMap *tensor_map, CUtensorMapDataType type, cuuint32_t rank, void *data,
                      const cuuint64_t *size, const cuuint64_t *strides, const cuuint32_t *box, const cuuint32_t *steps,
                      CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                      CUtensorMapL2promotion /*promotion*/, CUtensorMapFloatOOBfill fill) {
    require(type == CU_TENSOR_MAP_DATA_TYPE_UINT16 && rank == 4 && !interleave && !swizzle && !fill,
            "only plain boxes of four axes are emulated");
    require((uintptr_t)tensor_map % 64 == 0 && (uintptr_t)data % 16 == 0 && box[0] % 8 == 0, "a tensor map is aligned");
    box_map map = {static_cast<const char *>(data), {}, {}, {2}};
    for (int axis = 0; axis < 4; axis++) {
        map.size[axis] = size[axis];
        map.box[axis] = box[axis];
        if (axis) map.stride[axis] = strides[axis - 1];
        require(box[axis] <= 256 && steps[axis] == 1 && (!axis || map.stride[axis] % 16 == 0), "a box is in range");
    }
    memcpy(tensor_map, &map, sizeof map);
    return emulator::fails_now() ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

} // namespace

/* Makes a GPU whose registers are laid out otherwise than the kernels think. */
extern "C" void tc_emulator_break_tensor_cores(bool on) { broken = on; }

#if CUDART_VERSION >= 12050
cudaError_t cudaGetDriverEntryPointByVersion(const char *symbol, void **funcPtr, unsigned /*cudaVersion*/,
#else
cudaError_t cudaGetDriverEntryPoint(const char *symbol, void **funcPtr,
#endif
                                             unsigned long long /*flags*/,
                                             cudaDriverEntryPointQueryResult * /*driverStatus*/) {
    *funcPtr = strcmp(symbol, "cuTensorMapEncodeTiled") ? nullptr : (void *)encode_tiled;
    return cudaSuccess;
}

uint32_t shared_address(void *memory) {
    shared_memory = static_cast<char *>(memory);
    return SHARED_START;
}

void start_copy(uint32_t to, const void *from, bool real) {
    require((uintptr_t)from % ROW_BYTES == 0, "the source of a copy is aligned");
    char *row = static_cast<char *>(memset(shared_at(to, ROW_BYTES), 0xFF, ROW_BYTES));
    waiting[emulator::thread()].copies.emplace_back(
        [=] { real ? memcpy(row, from, ROW_BYTES) : memset(row, 0, ROW_BYTES); });
}

void await_copies() { finish(waiting[emulator::thread()].copies); }

tc_tiled_operand load_matrices(uint32_t row) {
    tc_tiled_operand x;
    emulator::with_warp(row, [&](const uint32_t *const *rows) {
        for (int m = 0, lane = emulator::lane(); m < 4; m++)
            memcpy(&x.pairs[m], shared_at(*rows[8 * m + lane / 4], ROW_BYTES) + lane % 4 * 4, 4);
    });
    return x;
}

void emulator::multiply_registers(const product_operands &own, tc_tiled_operand right) {
    struct both : product_operands {
        tc_tiled_operand right;
    } const mine = {own, right};
    with_warp<product_operands>(mine, [&](const product_operands *const *warp) {
        accumulate(*own.sums, left_rows(warp), own.sparse, lane(), [&](int k, int n) {
            return number(own.type, static_cast<const both *>(warp[4 * n + k % 8 / 2])->right.pairs, k / 8 * 2 + k % 2);
        });
    });
}

void emulator::multiply_shared(const product_operands &own, uint64_t descriptor) {
    require(waiting[thread()].fenced && descriptor >> 46 == 0, "a wgmma follows a fence, and is unswizzled");
    const auto field = [=](int bit) { return (uint32_t)(descriptor >> bit & 0x3FFF) * ROW_BYTES; };
    with_warp(own, [&](const product_operands *const *warp) {
        waiting[thread()].open_products.emplace_back([=, rows = left_rows(warp), own_lane = lane()] {
            for (int line = 0; line < 16; line++) {
                accumulate(own.sums[line], rows, own.sparse, own_lane, [&](int k, int n) {
                    const uint32_t row = field(0) + k / 8 * field(16) + line * field(32) + n * ROW_BYTES;
                    return number(own.type, shared_at(row, ROW_BYTES), k % 8);
                });
            }
        });
    });
}

void begin_wgmmas() { waiting[emulator::thread()].fenced = true; }

void commit_wgmmas() {
    pending &own = waiting[emulator::thread()];
    for (auto &product : std::exchange(own.open_products, {})) own.committed_products.push_back(std::move(product));
    own.fenced = false;
}

void await_wgmmas() { finish(waiting[emulator::thread()].committed_products); }

void make_barrier(uint32_t barrier) {
    shared_at(barrier, sizeof(uint64_t));
    barriers[barrier] = {};
}

void arrive_expecting(uint32_t barrier, uint32_t bytes) {
    require(!std::exchange(barriers.at(barrier).expected_bytes, bytes), "one thread arrives in each phase");
}

void start_box(uint32_t to, const CUtensorMap &tensor_map, int channel, int x, int y, int image, uint32_t barrier) {
    box_map map;
    memcpy(&map, &tensor_map, sizeof map);
    const uint32_t bytes = 2 * map.box[0] * map.box[1] * map.box[2] * map.box[3];
    char *box = static_cast<char *>(memset(shared_at(to, 128), 0xFF, bytes));
    barriers.at(barrier).started_bytes += bytes;
    barriers.at(barrier).copies.emplace_back([=] { copy_box(box, map, {channel, x, y, image}); });
}

void await_phase(uint32_t barrier, uint32_t parity) {
    transaction_barrier &b = barriers.at(barrier);
    if (b.phase % 2 != parity) return;
    require(b.expected_bytes && b.expected_bytes == b.started_bytes, "a barrier gets the bytes that it expects");
    finish(b.copies);
    b = {b.phase + 1, 0, 0, {}};
}
