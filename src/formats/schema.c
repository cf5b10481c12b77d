#include "formats/schema.h"

#include <string.h>

#include "base/numbers.h"

json_t *tc_schema_write(const tc_member *members, const void *record, const void *root) {
    json_t *object = json_object();
    for (tc_schema_writer w = {members, record, root}; w.member->key; w.member++) {
        if (!w.member->is_written || w.member->is_written(&w))
            object = tc_json_put(object, w.member->key, w.member->write(&w));
    }
    return object;
}

tc_status tc_schema_read(const tc_member *members, tc_field object, void *record, const tc_schema_reader *outer) {
    tc_schema_reader r = *outer;
    r.record = record;
    for (r.member = members; r.member->key; r.member++) {
        r.field = tc_field_get(object, r.member->key);
        if (r.member->read) TC_TRY(r.member->read(&r));
    }
    return TIERCEL_OK;
}

static const void *source(const tc_schema_writer *w) { return (const char *)w->record + w->member->offset; }
static void *target(const tc_schema_reader *r) { return (char *)r->record + r->member->offset; }

/* ---- Scalars */

json_t *tc_write_text(const tc_schema_writer *w) { return json_string(*(const char *const *)source(w)); }

tc_status tc_read_text(const tc_schema_reader *r) { return tc_field_copy_text(r->field, r->arena, target(r), r->err); }

json_t *tc_write_bool(const tc_schema_writer *w) { return json_boolean(*(const bool *)source(w)); }

tc_status tc_read_bool(const tc_schema_reader *r) { return tc_field_boolean(r->field, target(r), r->err); }

json_t *tc_write_index(const tc_schema_writer *w) { return json_integer(*(const int32_t *)source(w)); }

tc_status tc_read_index(const tc_schema_reader *r) {
    return tc_field_index(r->field, r->member->limit, target(r), r->err);
}

/* ---- Floats, in lists that are nested as their shape is */

static int rank_of(const tc_member *member) {
    int rank = 0;
    while (rank < TC_COUNT(member->shape) && member->shape[rank]) rank++;
    return rank;
}

static json_t *write_floats(const float **next, const int *shape, int rank) {
    if (!rank) return tc_json_float(*(*next)++);
    json_t *list = json_array();
    for (int i = 0; i < *shape; i++) list = tc_json_append(list, write_floats(next, shape + 1, rank - 1));
    return list;
}

static tc_status read_floats(tc_field field, float **next, const int *shape, int rank, tc_error *err) {
    const size_t length = json_array_size(field.value);
    if (rank && length > (size_t)*shape)
        return tc_field_fail(field, err, "expected %d items, found %zu", *shape, length);
    for (int i = 0; rank && i < *shape; i++) TC_TRY(read_floats(tc_field_at(field, i), next, shape + 1, rank - 1, err));
    if (rank) return TIERCEL_OK;
    double number;
    TC_TRY(tc_field_number(field, &number, err));
    *(*next)++ = (float)number;
    return TIERCEL_OK;
}

json_t *tc_write_floats(const tc_schema_writer *w) {
    const float *next = source(w);
    return write_floats(&next, w->member->shape, rank_of(w->member));
}

tc_status tc_read_floats(const tc_schema_reader *r) {
    float *next = target(r);
    return read_floats(r->field, &next, r->member->shape, rank_of(r->member), r->err);
}

/* ---- Structs */

static const char *pointee(const tc_schema_writer *w) {
    const char *pointer;
    memcpy(&pointer, source(w), sizeof pointer);
    return pointer;
}

static char *allocate_pointee(const tc_schema_reader *r, size_t count) {
    char *pointer = tc_arena_alloc(r->arena, count, r->member->size);
    memcpy(target(r), &pointer, sizeof pointer);
    return pointer;
}

json_t *tc_write_group(const tc_schema_writer *w) { return tc_schema_write(w->member->members, w->record, w->root); }

tc_status tc_read_group(const tc_schema_reader *r) {
    return tc_schema_read(r->member->members, r->field, r->record, r);
}

json_t *tc_write_pointer(const tc_schema_writer *w) { return tc_schema_write(w->member->members, pointee(w), w->root); }

tc_status tc_read_pointer(const tc_schema_reader *r) {
    char *record = allocate_pointee(r, 1);
    return record ? tc_schema_read(r->member->members, r->field, record, r) : tc_out_of_memory(r->err);
}

json_t *tc_write_list(const tc_schema_writer *w) {
    const tc_member *member = w->member;
    const int *count = (const int *)((const char *)w->record + member->count_offset);
    json_t *list = json_array();
    for (int i = 0; i < *count; i++)
        list = tc_json_append(list, tc_schema_write(member->members, pointee(w) + i * member->size, w->root));
    return list;
}

/* An empty list has a pointer too, which tells it from none. */
tc_status tc_read_list(const tc_schema_reader *r) {
    const tc_member *member = r->member;
    int *count = (int *)((char *)r->record + member->count_offset), length;
    TC_TRY(tc_field_length(r->field, &length, r->err));
    char *items = allocate_pointee(r, length + 1);
    if (!items) return tc_out_of_memory(r->err);
    for (*count = 0; *count < length; ++*count)
        TC_TRY(tc_schema_read(member->members, tc_field_at(r->field, *count), items + *count * member->size, r));
    return TIERCEL_OK;
}
