/* NumPy's .npz files: a ZIP of .npy files, here without compression. */
#pragma once

#include "graph/tensor.h"

/* The file appears whole or not at all. */
tc_status tc_npz_write(const char *path, const char *const *names, const tc_tensor *tensors, int count, tc_error *err);
