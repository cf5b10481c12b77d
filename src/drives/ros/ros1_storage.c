/* A ROS 1 bag of version 2.0, read from the front. A record is a header and data, each with a 32-bit length before it.
 * A header is a list of NAME=VALUE, each with such a length too. */
#include <string.h>

#include "base/memory.h"
#include "drives/ros/chunked_file.h"

#define MAGIC "#ROSBAG V2.0\n"
enum { MESSAGE = 2, BAG_HEADER = 3, CHUNK = 5, CONNECTION = 7 };
enum { MAGIC_SIZE = sizeof MAGIC - 1, LONGEST_HEADER = 4 << 10, MOST_CONNECTIONS = 1 << 16 };

/* Gives an overrun if there is no such field. */
static tc_byte_reader field_of(tc_file header, const char *name) {
    const size_t name_length = strlen(name);
    for (tc_byte_reader fields = tc_bytes_at(header, 0);;) {
        const uint64_t length = tc_bytes_number(&fields, 4);
        const uint8_t *field = tc_bytes_take(&fields, length);
        if (!field) return fields;
        if (length > name_length && !memcmp(field, name, name_length) && field[name_length] == '=') {
            return (tc_byte_reader){field + name_length + 1, field + length};
        }
    }
}

static uint64_t number_of(tc_file header, const char *name, int size) {
    tc_byte_reader value = field_of(header, name);
    return tc_bytes_number(&value, size);
}

static tc_short_text text_of(tc_file header, const char *name) {
    tc_byte_reader value = field_of(header, name);
    return tc_bytes_text(&value, value.end - value.next);
}

typedef struct {
    int op;         /* 0 if no record starts here */
    tc_file header; /* until the file is next read */
    tc_message_place data;
    bool is_whole;
} record;

static tc_status record_at(tc_chunked_file *file, uint64_t chunk, uint64_t at, record *r, tc_error *err) {
    const uint64_t left = (chunk ? file->chunk.size : file->size) - at;
    tc_file view;
    TC_TRY(tc_chunked_file_fetch(file, (tc_message_place){chunk, at, tc_least(left, LONGEST_HEADER)}, &view, err));
    tc_byte_reader fields = tc_bytes_at(view, 0);
    *r = (record){.header.size = tc_bytes_number(&fields, 4)};
    r->header.bytes = tc_bytes_take(&fields, r->header.size);
    r->data = (tc_message_place){chunk, at + 8 + r->header.size, tc_bytes_number(&fields, 4)};
    if (fields.overrun) return TIERCEL_OK;
    r->op = (int)number_of(r->header, "op", 1);
    r->is_whole = r->op && r->data.size <= left - 8 - r->header.size;
    return TIERCEL_OK;
}

/* The recorder fills in a chunk's sizes when it closes it, so one that was left open claims to be empty. */
static tc_status read_chunk_head(tc_chunked_file *file, uint64_t start, tc_chunk_head *head, tc_error *err) {
    record r;
    TC_TRY(record_at(file, 0, start, &r, err));
    if (r.op != CHUNK) return tc_fail(err, TIERCEL_BAD_INPUT, "its header is damaged");
    *head = (tc_chunk_head){r.data.offset, r.data.size, number_of(r.header, "size", 4),
                            .method = text_of(r.header, "compression"), .is_cut = !r.is_whole || !r.data.size};
    if (head->is_cut) head->packed_size = file->size - r.data.offset;
    if (!r.data.size) head->size = TC_LARGEST_STORE;
    return TIERCEL_OK;
}

typedef struct {
    tc_chunked_file *file;
    const tc_bag_visitor *visitor;
    int *topics; /* by connection: the visitor's number plus 1 */
    int64_t strays;
    bool was_closed;
} scanner;

static tc_status take_connection(const scanner *s, const record *r, int *topic, tc_error *err) {
    const tc_short_text name = text_of(r->header, "topic");
    tc_file about;
    TC_TRY(tc_chunked_file_fetch(s->file, r->data, &about, err));
    const tc_serialisation serialisation = tc_serialisation_of("ros1", tc_ros1_lacks_seq(about));
    TC_TRY(s->visitor->topic(s->visitor->user, name.text, text_of(about, "type").text, serialisation, topic, err));
    ++*topic;
    return TIERCEL_OK;
}

static tc_status take_record(scanner *s, const record *r, tc_error *err) {
    if (r->op == BAG_HEADER) s->was_closed = number_of(r->header, "index_pos", 8);
    if (r->op != CONNECTION && r->op != MESSAGE) return TIERCEL_OK;
    const uint64_t id = number_of(r->header, "conn", 4), time = number_of(r->header, "time", 8);
    if (id >= MOST_CONNECTIONS || (r->op == MESSAGE && !s->topics[id])) return s->strays++, TIERCEL_OK;
    if (r->op == CONNECTION) return take_connection(s, r, &s->topics[id], err);
    const int64_t recorded_ns = (int64_t)((time & UINT32_MAX) * 1000000000 + (time >> 32));
    return s->visitor->message(s->visitor->user, s->topics[id] - 1, recorded_ns, r->data, err);
}

static tc_status scan_chunk(scanner *s, uint64_t start, tc_error *err) {
    bool is_loaded;
    TC_TRY(tc_chunked_file_enter(s->file, start, &s->visitor->log, &is_loaded, err));
    for (record r = {0}; is_loaded;) {
        TC_TRY(record_at(s->file, start, r.data.offset + r.data.size, &r, err));
        if (!r.is_whole) break;
        TC_TRY(take_record(s, &r, err));
    }
    return TIERCEL_OK;
}

/* Leaves `*at` where the file stops making sense, or at 0 if it has a proper end. */
static tc_status scan_file(scanner *s, uint64_t *at, tc_error *err) {
    for (record r; *at < s->file->size;) {
        TC_TRY(record_at(s->file, 0, *at, &r, err));
        /* With nothing to unpack, a chunk's records are read where they lie, and pixels are jumped over. */
        if (r.op == CHUNK && !strcmp(text_of(r.header, "compression").text, "none")) {
            *at = r.data.offset;
            continue;
        }
        if (r.op == CHUNK) TC_TRY(scan_chunk(s, *at, err));
        if (!r.is_whole || (r.op == CHUNK && !r.data.size)) return TIERCEL_OK;
        TC_TRY(take_record(s, &r, err));
        *at = r.data.offset + r.data.size;
    }
    if (s->was_closed) *at = 0;
    return TIERCEL_OK;
}

static tc_status scan(void *state, const tc_bag_visitor *visitor, tc_error *err) {
    scanner s = {state, visitor, tc_alloc(MOST_CONNECTIONS, sizeof(int))};
    uint64_t stop = MAGIC_SIZE;
    const tc_status status = s.topics ? scan_file(&s, &stop, err) : tc_out_of_memory(err);
    tc_free(s.topics);
    if (status == TIERCEL_OK) tc_chunked_file_report(s.file, stop, s.strays, &visitor->log);
    return status;
}

static tc_status open_file(void *state, const char *name, const char *path, tc_error *err) {
    return tc_chunked_file_open(state, name, path, read_chunk_head, err);
}

const tc_bag_storage tc_ros1_storage = {
    MAGIC, MAGIC_SIZE, sizeof(tc_chunked_file), open_file, scan, tc_chunked_file_fetch, tc_chunked_file_close};
