#include "drives/ros/unpack.h"

#include <lz4frame.h>
#include <string.h>
#include <zstd.h>

#include "base/memory.h"
#include "base/numbers.h"

enum { LEAST_ROOM = 128 << 10 };

tc_status tc_byte_store_reserve(tc_byte_store *store, uint64_t capacity, tc_error *err) {
    if (store->bytes && capacity <= store->capacity) return TIERCEL_OK;
    if (capacity > TC_LARGEST_STORE) return tc_fail(err, TIERCEL_BAD_INPUT, "it is over the limit of 1 GiB");
    capacity = tc_clamp(2 * (int64_t)store->capacity, (int64_t)capacity, TC_LARGEST_STORE);
    uint8_t *larger = tc_alloc(capacity, 1);
    if (!larger) return tc_out_of_memory(err);
    if (store->bytes) memcpy(larger, store->bytes, store->size);
    tc_free(store->bytes);
    *store = (tc_byte_store){larger, store->size, capacity};
    return TIERCEL_OK;
}

/* The sizes come in as what there is, and go out as what was used. Returns what is wrong, or NULL. */
typedef const char *step_fn(void *state, const uint8_t *in, size_t *in_size, uint8_t *out, size_t *out_size);

static const char *zstd_step(void *state, const uint8_t *in, size_t *in_size, uint8_t *out, size_t *out_size) {
    ZSTD_inBuffer from = {in, *in_size, 0};
    ZSTD_outBuffer to = {out, *out_size, 0};
    const size_t code = ZSTD_decompressStream(state, &to, &from);
    *in_size = from.pos;
    *out_size = to.pos;
    return ZSTD_isError(code) ? ZSTD_getErrorName(code) : NULL;
}

static const char *lz4_step(void *state, const uint8_t *in, size_t *in_size, uint8_t *out, size_t *out_size) {
    const size_t code = LZ4F_decompress(state, out, out_size, in, in_size, NULL);
    return LZ4F_isError(code) ? LZ4F_getErrorName(code) : NULL;
}

/* The output grows as it comes, so a size that a damaged file claims costs nothing. */
static tc_status run(step_fn *step, void *state, tc_file packed, uint64_t most, tc_byte_store *out, tc_error *err) {
    if (!state) return tc_out_of_memory(err);
    while (out->size <= most) {
        TC_TRY(tc_byte_store_reserve(out, out->size + LEAST_ROOM, err));
        size_t used = packed.size, made = out->capacity - out->size;
        const char *fault = step(state, packed.bytes, &used, out->bytes + out->size, &made);
        if (fault) return tc_fail(err, TIERCEL_BAD_INPUT, "it cannot be unpacked: %s", fault);
        if (!used && !made) break;
        packed = (tc_file){packed.bytes + used, packed.size - used};
        out->size += made;
    }
    return TIERCEL_OK;
}

tc_status tc_unpack(const char *method, tc_file packed, uint64_t most, tc_byte_store *out, tc_error *err) {
    out->size = 0;
    if (!strcmp(method, "zstd")) {
        ZSTD_DStream *state = ZSTD_createDStream();
        const tc_status status = run(zstd_step, state, packed, most, out, err);
        ZSTD_freeDStream(state);
        return status;
    }
    if (!strcmp(method, "lz4")) {
        LZ4F_dctx *state = NULL;
        LZ4F_createDecompressionContext(&state, LZ4F_VERSION);
        const tc_status status = run(lz4_step, state, packed, most, out, err);
        LZ4F_freeDecompressionContext(state);
        return status;
    }
    if (*method)
        return tc_fail(err, TIERCEL_BAD_INPUT, "the compression '%.20s' is not supported, only zstd and lz4", method);
    TC_TRY(tc_byte_store_reserve(out, packed.size, err));
    memcpy(out->bytes, packed.bytes, out->size = packed.size);
    return TIERCEL_OK;
}
