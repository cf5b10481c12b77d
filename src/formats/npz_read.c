#define ZLIB_CONST
#include <limits.h>
#include <zlib.h>

#include "formats/npy.h"
#include "formats/npz.h"
#include "formats/zip.h"

enum { BEST_DEFLATE_RATIO = 1032, MOST_INFLATED = 1 << 30 };

static tc_status damaged(const tc_zip_member *member, tc_error *err) {
    return tc_fail(err, TIERCEL_BAD_INPUT, "%s is damaged, or neither stored nor deflated", member->name);
}

static tc_status inflate_member(const tc_zip_member *member, tc_arena *arena, tc_file *content, tc_error *err) {
    const uint64_t size = member->full_size;
    if (member->content.size > UINT_MAX || size / BEST_DEFLATE_RATIO > member->content.size)
        return damaged(member, err);
    if (size > MOST_INFLATED)
        return tc_fail(err, TIERCEL_BAD_INPUT, "%s unpacks to over the limit of 1 GiB", member->name);
    z_stream stream = {.next_in = member->content.bytes,
                       .avail_in = member->content.size,
                       .next_out = TC_NEW(arena, uint8_t, size),
                       .avail_out = size};
    *content = (tc_file){stream.next_out, size};
    if (!stream.next_out || inflateInit2(&stream, -MAX_WBITS) != Z_OK) return tc_out_of_memory(err);
    const int code = inflate(&stream, Z_FINISH);
    inflateEnd(&stream);
    if (code == Z_MEM_ERROR) return tc_out_of_memory(err);
    return code == Z_STREAM_END ? TIERCEL_OK : damaged(member, err);
}

static tc_status read_array(tc_file file, const char *name, tc_arena *arena, tc_tensor *tensor, tc_error *err) {
    tc_zip zip;
    const char *member_name = tc_arena_format(arena, "%s.npy", name);
    TC_TRY(member_name ? tc_zip_read(file, arena, &zip, err) : tc_out_of_memory(err));
    const tc_zip_member *member = tc_zip_find(&zip, member_name);
    if (!member) return TIERCEL_OK;
    tc_file content = member->content;
    if (member->compressed) TC_TRY(inflate_member(member, arena, &content, err));
    if (crc32_z(0, content.bytes, content.size) != member->crc) return damaged(member, err);
    TC_TRY_IN(tc_npy_parse(&content, arena, tensor, err), err, "%s", member->name);
    return TIERCEL_OK;
}

tc_status tc_npz_read(const char *path, const char *name, tc_arena *arena, tc_tensor *tensor, tc_error *err) {
    *tensor = (tc_tensor){0};
    tc_file file;
    TC_TRY(tc_file_map(path, TIERCEL_BAD_INPUT, &file, err));
    const tc_status status = read_array(file, name, arena, tensor, err);
    tc_file_unmap(&file);
    if (status == TIERCEL_OK) return TIERCEL_OK;
    tc_error_prefix(err, "'%s'", path);
    return err->status = status == TIERCEL_BAD_MODEL ? TIERCEL_BAD_INPUT : status;
}
