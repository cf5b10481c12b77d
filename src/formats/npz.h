/* NumPy's .npz files: a ZIP of .npy files, here without compression. */
#pragma once

#include "graph/tensor.h"

/* The file appears whole or not at all. */
tc_status tc_npz_write(const char *path, const char *const *names, const tc_tensor *tensors, int count, tc_error *err);

/* The same file in memory, which the caller ends with tc_free(). */
tc_status tc_npz_encode(const char *const *names, const tc_tensor *tensors, int count, uint8_t **bytes, size_t *size,
                        tc_error *err);
