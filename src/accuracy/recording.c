#include "accuracy/recording.h"

#include <string.h>

void tc_recording_release(tc_recording *recording) {
    json_decref(recording->about);
    tc_arena_release(&recording->arena);
    *recording = (tc_recording){0};
}

const char *tc_recording_fact(const tc_recording *recording, const char *key) {
    const char *text = json_string_value(json_object_get(recording->about, key));
    return text ? text : "";
}

void *tc_entries_add(tc_entries *entries, tc_arena *arena, const char *name, tc_dtype dtype, tc_shape shape) {
    tc_entry entry = {tc_arena_text(arena, name, strlen(name)), {dtype, shape}};
    entry.tensor.data = tc_arena_alloc(arena, tc_shape_count(&shape) + 1, tc_dtype_size(dtype));
    tc_entry *all = tc_arena_grow(arena, entries->at, entries->count, &entries->capacity, sizeof entry);
    if (!all || !entry.name || !entry.tensor.data) return NULL;
    entries->at = all;
    all[entries->count++] = entry;
    return entry.tensor.data;
}

tc_status tc_entries_copy(tc_entries *entries, tc_arena *arena, const char *name, const tc_tensor *tensor,
                          tc_error *err) {
    void *data = tc_entries_add(entries, arena, name, tensor->dtype, tensor->shape);
    if (!data) return tc_out_of_memory(err);
    if (tc_tensor_bytes(tensor)) memcpy(data, tensor->data, tc_tensor_bytes(tensor));
    return TIERCEL_OK;
}

const tc_tensor *tc_entries_find(const tc_entries *entries, const char *name) {
    for (int i = 0; i < entries->count; i++) {
        if (!strcmp(entries->at[i].name, name)) return &entries->at[i].tensor;
    }
    return NULL;
}
