/* Files of tensors: safetensors, torch.save's zip and pickle, and NumPy's two. */
#include <string.h>

#include "formats/npy.h"
#include "formats/npz.h"
#include "formats/tensor_file.h"
#include "targets.h"

static tc_status read_tensors(tc_file input, tc_arena *arena, tc_error *err) {
    tc_tensor_file tensors;
    TC_TRY(tc_tensor_file_read(input, arena, &tensors, err));
    for (const tc_stored_tensor *tensor = tensors.at; tensor < tensors.at + tensors.count; tensor++) {
        const float *values;
        if (tc_stored_floats(tensor, arena, &values, err) != TIERCEL_OK) continue;
        fuzz_touch(values, tc_shape_count(&tensor->shape) * sizeof *values);
    }
    return TIERCEL_OK;
}

/* The first eight bytes are the header's length, which nearly every change to the header would make wrong. */
tc_status fuzz_safetensors(tc_file input, tc_arena *arena, tc_error *err) {
    const uint8_t *end = input.size > 8 ? memchr(input.bytes + 8, '\0', input.size - 8) : NULL;
    if (read_tensors(input, arena, err) == TIERCEL_OK || !end) return TIERCEL_OK;
    uint8_t *mended = tc_arena_copy(arena, input.bytes, input.size);
    memcpy(mended, &(uint64_t){end - input.bytes - 8}, 8);
    return read_tensors((tc_file){mended, input.size}, arena, err);
}

tc_status fuzz_torch(tc_file input, tc_arena *arena, tc_error *err) { return read_tensors(input, arena, err); }

tc_status fuzz_npy(tc_file input, tc_arena *arena, tc_error *err) {
    tc_tensor tensor;
    TC_TRY(fuzz_starts_with(input, "PK") ? tc_npz_read(fuzz_file("arrays.npz", input), "a", arena, &tensor, err)
                                         : tc_npy_parse(&input, arena, &tensor, err));
    if (tensor.data) fuzz_touch(tensor.data, tc_tensor_bytes(&tensor));
    return TIERCEL_OK;
}
