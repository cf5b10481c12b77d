/* FNV-1a: quick, and no defence against an adversary. The device cache's files depend on it. */
#pragma once

#include <stdint.h>
#include <string.h>

#define TC_EMPTY_DIGEST 0xcbf29ce484222325

/* Goes on from `digest`, which starts as TC_EMPTY_DIGEST. */
static inline uint64_t tc_digest(uint64_t digest, const void *bytes, size_t size) {
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): it misreads bytes of wider numbers. */
    for (size_t i = 0; i < size; i++) digest = (digest ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3;
    return digest;
}

static inline uint64_t tc_text_digest(const char *text) { return tc_digest(TC_EMPTY_DIGEST, text, strlen(text)); }
