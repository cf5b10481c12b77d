/* A TensorProto's data, wherever it is kept: raw, in a typed field, or in a file beside the model. */
#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/fnv.h"
#include "base/numbers.h"
#include "base/path.h"
#include "formats/onnx_model.h"

enum {
    DIMS = 1,
    DTYPE = 2,
    FLOATS = 4,
    INT32S = 5,
    INT64S = 7,
    RAW = 9,
    DOUBLES = 10,
    UINT64S = 11,
    EXTERNAL = 13,
    PLACE = 14
};
enum { ENTRY_KEY = 1, ENTRY_VALUE = 2, PLACE_EXTERNAL = 1 };

tc_status tc_onnx_check_dtype(int64_t dtype, tc_error *err) {
    enum { STRING = 8 };
    if (tc_dtype_size((int)tc_clamp(dtype, 0, INT16_MAX))) return TIERCEL_OK;
    if (dtype == STRING) return tc_fail(err, TIERCEL_UNSUPPORTED, "strings are not supported");
    if (dtype == TC_NO_DTYPE) return tc_fail(err, TIERCEL_UNSUPPORTED, "it is not a tensor of a stated element type");
    return tc_fail(err, TIERCEL_UNSUPPORTED, "element type %" PRId64 " is not supported", dtype);
}

static tc_status wrong_size(const tc_tensor *tensor, uint64_t found, const char *unit, tc_error *err) {
    return tc_fail(err, TIERCEL_BAD_MODEL, "%" PRIu64 " %s do not make %s %s", found, unit,
                   tc_dtype_name(tensor->dtype), tc_shape_text(&tensor->shape).text);
}

tc_status tc_onnx_map(tc_onnx_model *model, const char *path, tc_file *file, tc_error *err) {
    TC_TRY(tc_graph_map(model->graph, path, file, err));
    struct stat facts;
    if (stat(path, &facts)) return tc_fail(err, TIERCEL_BAD_MODEL, "cannot read '%s': %s", path, strerror(errno));
    const int64_t marks[] = {(int64_t)facts.st_ino, facts.st_size, facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec};
    model->stamp = tc_digest(model->stamp, marks, sizeof marks);
    return TIERCEL_OK;
}

/* ---- External data */

static bool lies_below(const char *path, const char *folder) {
    const size_t length = strlen(folder);
    return !strncmp(path, folder, length) && (path[length] == '/' || folder[length - 1] == '/');
}

static bool lies_in_blobs(const char *path, const char *parent, size_t length) {
    return !strncmp(path, parent, length) && !strncmp(path + length, "/blobs/", strlen("/blobs/"));
}

/* A Hugging Face cache links each file of CACHE/REPOSITORY/snapshots/ to that repository's blobs/. From there a link
 * may go on to CACHE/blobs/xx/, which all repositories share. */
static bool is_cached_blob(const char *path, const char *model_folder) {
    for (const char *end = model_folder; (end = strstr(end, "/snapshots/")); end++) {
        const char *repository = memrchr(model_folder, '/', end - model_folder);
        if (repository && (lies_in_blobs(path, model_folder, end - model_folder) ||
                           lies_in_blobs(path, model_folder, repository - model_folder)))
            return true;
    }
    return false;
}

/* A model must not read what it likes. With links followed, its data lies below the folder that it was opened in, or
 * below the one that it really is in, or is a blob that its own snapshot links to. */
static tc_status locate(const char *model_path, const char *location, tc_path *found, tc_error *err) {
    tc_path model, wanted, real_folder, real_model;
    TC_TRY(tc_path_format(&model, err, "%s", model_path));
    const char *folder = dirname(model.text);
    TC_TRY(tc_path_format(&wanted, err, "%s/%s", folder, location));
    if (*location != '/') {
        if (!realpath(wanted.text, found->text) || !realpath(folder, real_folder.text) ||
            !realpath(model_path, real_model.text)) {
            return tc_fail(err, TIERCEL_BAD_MODEL, "cannot read external data '%s': %s", wanted.text, strerror(errno));
        }
        if (lies_below(found->text, real_folder.text) || lies_below(found->text, dirname(real_model.text)))
            return TIERCEL_OK;
        const bool climbs = !strncmp(location, "../", 3) || strstr(location, "/../");
        if (!climbs && is_cached_blob(found->text, real_folder.text)) return TIERCEL_OK;
    }
    return tc_fail(err, TIERCEL_BAD_MODEL, "external data '%s' must be a relative path inside the model's folder",
                   location);
}

static tc_status map_data_file(tc_onnx_model *model, const char *location, tc_file *file, tc_error *err) {
    const int known = tc_name_map_find(&model->data_files, location);
    if (known >= 0) {
        *file = model->graph->files.at[known];
        return TIERCEL_OK;
    }
    tc_path path;
    TC_TRY(locate(model->path, location, &path, err));
    TC_TRY(tc_onnx_map(model, path.text, file, err));
    return tc_name_map_put(&model->data_files, location, model->graph->files.count - 1, &model->scratch, err);
}

static tc_status parse_count(const char *key, const char *text, uint64_t *count, tc_error *err) {
    *count = strtoull(text, NULL, 10); /* Too many digits give a count that no file reaches. */
    if (*text && !text[strspn(text, "0123456789")]) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_MODEL, "external data: %s '%s' is not a number of bytes", key, text);
}

static tc_status read_external(tc_onnx_model *model, tc_proto message, tc_tensor *tensor, tc_error *err) {
    const char *location = "", *key, *value;
    uint64_t offset = 0, length = tc_tensor_bytes(tensor);
    for (tc_proto entry; tc_proto_next(&message, EXTERNAL, &entry);) {
        TC_TRY(tc_onnx_read_text(model, entry, ENTRY_KEY, &key, err));
        TC_TRY(tc_onnx_read_text(model, entry, ENTRY_VALUE, &value, err));
        if (!strcmp(key, "location")) location = value;
        if (!strcmp(key, "offset")) TC_TRY(parse_count(key, value, &offset, err));
        if (!strcmp(key, "length")) TC_TRY(parse_count(key, value, &length, err));
    }
    if (length != tc_tensor_bytes(tensor)) return wrong_size(tensor, length, "bytes of external data", err);
    tc_file file;
    TC_TRY(map_data_file(model, location, &file, err));
    if (offset > file.size || length > file.size - offset) {
        return tc_fail(err, TIERCEL_BAD_MODEL,
                       "external data '%s' is cut short: it has %zu bytes, and %" PRIu64 " are needed from %" PRIu64,
                       location, file.size, length, offset);
    }
    tensor->data = (void *)(file.bytes + offset);
    return TIERCEL_OK;
}

/* ---- Data in the message */

static tc_proto_numbers typed_field(tc_proto message, tc_dtype dtype) {
    switch (dtype) {
    case TC_F32: return (tc_proto_numbers){message, FLOATS, TC_WIRE_FIXED32};
    case TC_F64: return (tc_proto_numbers){message, DOUBLES, TC_WIRE_FIXED64};
    case TC_I64: return (tc_proto_numbers){message, INT64S, TC_WIRE_VARINT};
    case TC_U32:
    case TC_U64: return (tc_proto_numbers){message, UINT64S, TC_WIRE_VARINT};
    default: return (tc_proto_numbers){message, INT32S, TC_WIRE_VARINT}; /* the 16-bit floats too, as their bits */
    }
}

static tc_status read_typed(tc_onnx_model *model, tc_proto message, tc_tensor *tensor, tc_error *err) {
    const tc_proto_numbers numbers = typed_field(message, tensor->dtype);
    tensor->data = (void *)tc_proto_packed(numbers, tc_tensor_bytes(tensor));
    if (tensor->data) return TIERCEL_OK;

    const int count = tc_proto_count_numbers(numbers);
    if (count != tc_shape_count(&tensor->shape)) return wrong_size(tensor, count, "numbers", err);
    tensor->data = tc_arena_alloc(&model->graph->constants, count, tc_dtype_size(tensor->dtype));
    if (!tensor->data) return tc_out_of_memory(err);
    tc_proto_read_numbers(numbers, tensor->data, count, tc_dtype_size(tensor->dtype));
    return TIERCEL_OK;
}

tc_status tc_onnx_read_tensor(tc_onnx_model *model, tc_proto message, tc_tensor *tensor, tc_error *err) {
    const tc_proto_numbers dims = {message, DIMS, TC_WIRE_VARINT};
    const int64_t dtype = tc_proto_integer(message, DTYPE);
    TC_TRY(tc_onnx_check_dtype(dtype, err));
    *tensor = (tc_tensor){(tc_dtype)dtype, {.rank = tc_proto_count_numbers(dims)}};
    if (tensor->shape.rank > TC_MAX_RANK)
        return tc_fail(err, TIERCEL_UNSUPPORTED, "a tensor may have at most %d axes", TC_MAX_RANK);
    tc_proto_read_numbers(dims, tensor->shape.dim, tensor->shape.rank, sizeof(int64_t));
    if (!tc_shape_is_valid(&tensor->shape))
        return tc_fail(err, TIERCEL_BAD_MODEL, "shape %s is out of range", tc_shape_text(&tensor->shape).text);

    if (tc_proto_integer(message, PLACE) == PLACE_EXTERNAL) return read_external(model, message, tensor, err);
    const tc_proto raw = tc_proto_bytes(message, RAW);
    if (!tc_proto_size(raw)) return read_typed(model, message, tensor, err);
    tensor->data = (void *)raw.at;
    return tc_proto_size(raw) == tc_tensor_bytes(tensor) ? TIERCEL_OK
                                                         : wrong_size(tensor, tc_proto_size(raw), "bytes", err);
}
