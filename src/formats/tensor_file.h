/* Files of named tensors, read where they are mapped. Whatever is wrong with one is TIERCEL_BAD_MODEL. */
#pragma once

#include "base/file.h"
#include "base/memory.h"
#include "graph/tensor.h"

/* Every element lies within the file. */
typedef struct {
    const char *name;
    tc_dtype dtype; /* TC_NO_DTYPE for one that Tiercel lacks, such as complex numbers */
    tc_shape shape;
    int64_t strides[TC_MAX_RANK]; /* in elements */
    const uint8_t *bytes;         /* of the first element; not always aligned */
} tc_stored_tensor;

typedef struct {
    tc_stored_tensor *at; /* sorted by name */
    int count;
} tc_tensor_file;

/* A safetensors file or a torch.save archive, whichever its bytes are. The list lies in `arena`, and borrows them. */
tc_status tc_tensor_file_read(tc_file file, tc_arena *arena, tc_tensor_file *tensors, tc_error *err);

const tc_stored_tensor *tc_tensor_file_find(const tc_tensor_file *tensors, const char *name); /* NULL if absent */

/* Dense, aligned float32: the file's own bytes if they are that, or else a copy in `arena`. */
tc_status tc_stored_floats(const tc_stored_tensor *tensor, tc_arena *arena, const float **values, tc_error *err);

/* The two formats' readers, which leave the list unsorted. */
tc_status tc_safetensors_read(tc_file file, tc_arena *arena, tc_tensor_file *tensors, tc_error *err);
tc_status tc_torch_read(tc_file file, tc_arena *arena, tc_tensor_file *tensors, tc_error *err);
