/* torch.save's archives: one folder with data.pkl, which describes the tensors, and data/KEY for each storage. */
#include <stdio.h>
#include <string.h>
#include <zlib.h>

#include "base/numbers.h"
#include "formats/pickle.h"
#include "formats/tensor_file.h"
#include "formats/zip.h"

enum { LONGEST_NAME = 512 };
enum { ORDERED_DICT, REBUILD_TENSOR, FIRST_STORAGE };

static const char *const globals[] = {
    "collections.OrderedDict", "torch._utils._rebuild_tensor_v2", "torch.FloatStorage",
    "torch.HalfStorage",       "torch.BFloat16Storage",           "torch.ComplexFloatStorage",
};

/* Parallels the globals from FIRST_STORAGE on. */
static const struct {
    tc_dtype dtype;
    int64_t size;
} elements[] = {{TC_F32, 4}, {TC_F16, 2}, {TC_BF16, 2}, {TC_NO_DTYPE, 8}};

typedef struct {
    tc_zip zip;
    const char *folder;
    tc_arena scratch;
} archive;

/* Without such a member, `content->bytes` is NULL. */
static tc_status find_member(archive *a, const char *subfolder, const char *name, tc_file *content, tc_error *err) {
    char path[LONGEST_NAME];
    const bool fits = snprintf(path, sizeof path, "%s/%s%s", a->folder, subfolder, name) < LONGEST_NAME;
    const tc_zip_member *member = fits ? tc_zip_find(&a->zip, path) : NULL;
    *content = member ? member->content : (tc_file){0};
    if (!member) return TIERCEL_OK;
    if (member->compressed) {
        return tc_fail(err, TIERCEL_BAD_MODEL, "%s is compressed; use the file as torch.save wrote it", path);
    }
    /* Storages go unchecked, since that would read the whole file. A writer that skips checksums leaves 0. */
    if (*subfolder || !member->crc || crc32_z(0, content->bytes, content->size) == member->crc) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_MODEL, "%s is damaged: its checksum is wrong", path);
}

static bool is_call(const tc_pickle *value, int global) {
    return value->kind == TC_PICKLE_CALL && value->number == global;
}

static bool is_dict(const tc_pickle *value) { return value->kind == TC_PICKLE_DICT || is_call(value, ORDERED_DICT); }

static bool starts_with_kinds(const tc_pickle *tuple, const tc_pickle_kind *kinds, int count) {
    for (int i = 0; i < count; i++) {
        if (i == tuple->count || tuple->items[i]->kind != kinds[i]) return false;
    }
    return true;
}

static bool read_counts(const tc_pickle *tuple, int count, int64_t *numbers) {
    for (int i = 0; i < count && i < tuple->count; i++) {
        numbers[i] = tuple->items[i]->number;
        if (tuple->items[i]->kind != TC_PICKLE_INTEGER || numbers[i] < 0) return false;
    }
    return tuple->count == count;
}

static bool lies_within(const tc_stored_tensor *t, int64_t offset, int64_t storage_count) {
    if (offset < 0 || offset > storage_count) return false;
    if (!tc_shape_count(&t->shape)) return true;
    int64_t room = storage_count - offset - 1;
    for (int axis = 0; axis < t->shape.rank && room >= 0; axis++) {
        int64_t reach;
        if (__builtin_mul_overflow(t->shape.dim[axis] - 1, t->strides[axis], &reach)) return false;
        room -= reach;
    }
    return room >= 0;
}

/* The arguments are (storage, offset, sizes, strides, ...), and a storage is ("storage", type, key, ...). */
static tc_status read_tensor(archive *a, const tc_pickle *arguments, tc_stored_tensor *t, tc_error *err) {
    static const tc_pickle_kind of_tensor[] = {TC_PICKLE_PERSISTENT, TC_PICKLE_INTEGER, TC_PICKLE_TUPLE,
                                               TC_PICKLE_TUPLE};
    static const tc_pickle_kind of_storage[] = {TC_PICKLE_TEXT, TC_PICKLE_GLOBAL, TC_PICKLE_TEXT};
    tc_pickle *const *given = arguments->items;
    const bool formed = starts_with_kinds(arguments, of_tensor, TC_COUNT(of_tensor)) &&
                        starts_with_kinds(given[0]->arguments, of_storage, TC_COUNT(of_storage)) &&
                        given[0]->arguments->items[1]->number >= FIRST_STORAGE;
    t->shape.rank = formed ? (int)tc_min(given[2]->count, TC_MAX_RANK) : 0;
    if (!formed || !read_counts(given[2], t->shape.rank, t->shape.dim) || !tc_shape_is_valid(&t->shape) ||
        !read_counts(given[3], t->shape.rank, t->strides)) {
        return tc_fail(err, TIERCEL_BAD_MODEL, "its storage, shape or strides are damaged");
    }

    const int64_t type = given[0]->arguments->items[1]->number - FIRST_STORAGE, offset = given[1]->number;
    const char *key = given[0]->arguments->items[2]->text;
    tc_file storage;
    TC_TRY(find_member(a, "data/", key, &storage, err));
    if (!storage.bytes) return tc_fail(err, TIERCEL_BAD_MODEL, "its storage, data/%s, is missing", key);
    if (!lies_within(t, offset, (int64_t)storage.size / elements[type].size)) {
        return tc_fail(err, TIERCEL_BAD_MODEL, "it reaches past the end of its storage, data/%s", key);
    }
    t->dtype = elements[type].dtype;
    t->bytes = storage.bytes + offset * elements[type].size;
    return TIERCEL_OK;
}

/* A training run keeps the weights under "model", beside its other state. */
static const tc_pickle *find_weights(const tc_pickle *root) {
    for (int i = 0; i < root->count; i += 2) {
        const char *key = root->items[i]->text;
        if (key && !strcmp(key, "model") && is_dict(root->items[i + 1])) return root->items[i + 1];
    }
    return root;
}

static tc_status read_tensors(archive *a, const tc_pickle *dict, tc_arena *arena, tc_tensor_file *tensors,
                              tc_error *err) {
    *tensors = (tc_tensor_file){TC_NEW(arena, tc_stored_tensor, dict->count / 2)};
    if (!tensors->at) return tc_out_of_memory(err);
    for (int i = 0; i < dict->count; i += 2) {
        const char *name = dict->items[i]->text;
        if (!name || !is_call(dict->items[i + 1], REBUILD_TENSOR)) continue;
        tc_stored_tensor *t = &tensors->at[tensors->count++];
        t->name = tc_arena_text(arena, name, strnlen(name, LONGEST_NAME));
        if (!t->name) return tc_out_of_memory(err);
        TC_TRY_IN(read_tensor(a, dict->items[i + 1]->arguments, t, err), err, "tensor '%s'", t->name);
    }
    return TIERCEL_OK;
}

static tc_status read_archive(archive *a, tc_file file, tc_arena *arena, tc_tensor_file *tensors, tc_error *err) {
    TC_TRY(tc_zip_read(file, &a->scratch, &a->zip, err));
    const char *first = a->zip.count ? a->zip.at[0].name : "";
    a->folder = tc_arena_text(&a->scratch, first, strcspn(first, "/"));
    if (!a->folder) return tc_out_of_memory(err);

    tc_file pickle, order;
    TC_TRY(find_member(a, "", "data.pkl", &pickle, err));
    TC_TRY(find_member(a, "", "byteorder", &order, err));
    if (!pickle.bytes) return tc_fail(err, TIERCEL_BAD_MODEL, "this archive is not torch.save's: it has no data.pkl");
    if (order.bytes && (order.size != 6 || memcmp(order.bytes, "little", 6) != 0)) {
        return tc_fail(err, TIERCEL_BAD_MODEL, "the tensors are not little-endian");
    }
    const tc_pickle *root;
    TC_TRY(tc_pickle_read(pickle, globals, TC_COUNT(globals), &a->scratch, &root, err));
    if (!is_dict(root)) return tc_fail(err, TIERCEL_BAD_MODEL, "the archive holds no dict of tensors");
    return read_tensors(a, find_weights(root), arena, tensors, err);
}

tc_status tc_torch_read(tc_file file, tc_arena *arena, tc_tensor_file *tensors, tc_error *err) {
    archive a = {0};
    const tc_status status = read_archive(&a, file, arena, tensors, err);
    tc_arena_release(&a.scratch);
    return status;
}
