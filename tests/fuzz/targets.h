/* The fuzzer's targets. Each gives a parser the input, uses what comes of it, and frees it all. */
#pragma once

#include "base/file.h"
#include "base/memory.h"

/* `arena` is released afterwards. A failure must come with a message. */
typedef tc_status fuzz_target(tc_file input, tc_arena *arena, tc_error *err);

fuzz_target fuzz_onnx, fuzz_safetensors, fuzz_torch, fuzz_npy, fuzz_mcap, fuzz_frame, fuzz_policy, fuzz_tokenizer,
    fuzz_photo, fuzz_live;

/* Writes the input under this name in a folder of the fuzzer's own. The path is valid until the next call. */
const char *fuzz_file(const char *name, tc_file input);

/* Reads every byte, so that the sanitizer sees a pointer or a size that is wrong. */
void fuzz_touch(const void *bytes, size_t size);

bool fuzz_starts_with(tc_file input, const char *start);
