/* MCAP, read from the front. */
#include <string.h>

#include "drives/folder.h"
#include "drives/ros/chunked_file.h"
#include "drives/ros/mcap_format.h"

enum { LONGEST_HEAD = 4 << 10, LONGEST_SCHEMA = 1 << 20, MESSAGE_HEAD = 22, ID_COUNT = 1 << 16 };

static tc_status read_chunk_head(tc_chunked_file *file, uint64_t start, tc_chunk_head *head, tc_error *err) {
    tc_file view;
    TC_TRY(tc_chunked_file_fetch(file, (tc_message_place){0, start, tc_least(LONGEST_HEAD, file->size - start)}, &view,
                                 err));
    tc_byte_reader fields = tc_bytes_at(view, 0);
    tc_bytes_take(&fields, TC_MCAP_PREFIX_SIZE + 16); /* and the times of its first and last message */
    head->size = tc_bytes_number(&fields, 8);
    head->crc = (uint32_t)tc_bytes_number(&fields, 4);
    const uint64_t method_length = tc_bytes_number(&fields, 4);
    head->method = tc_bytes_text(&fields, method_length);
    const uint64_t claimed = tc_bytes_number(&fields, 8);
    head->records_start = start + (fields.next - view.bytes);
    head->packed_size = tc_least(claimed, file->size - head->records_start);
    head->is_cut = head->packed_size < claimed;
    return fields.overrun ? tc_fail(err, TIERCEL_BAD_INPUT, "its header is cut short") : TIERCEL_OK;
}

typedef struct {
    bool lacks_seq;
    char type[];
} schema;

typedef struct {
    tc_chunked_file *file;
    const tc_bag_visitor *visitor;
    tc_arena arena;
    schema **schemas; /* by id */
    int *topics;      /* by channel: the visitor's number plus 1 */
    int64_t strays;   /* records that are malformed, or whose channel was lost */
} scanner;

static tc_short_text read_text(tc_byte_reader *fields) {
    const uint64_t length = tc_bytes_number(fields, 4);
    return tc_bytes_text(fields, length);
}

static tc_status take_schema(scanner *s, tc_byte_reader *fields, tc_error *err) {
    const uint64_t id = tc_bytes_number(fields, 2);
    const tc_short_text name = read_text(fields);
    if (fields->overrun || s->schemas[id]) return TIERCEL_OK;
    schema *added = s->schemas[id] = tc_arena_alloc(&s->arena, 1, sizeof *added + strlen(name.text) + 1);
    if (!added) return tc_out_of_memory(err);
    added->lacks_seq = tc_ros1_lacks_seq((tc_file){fields->next, fields->end - fields->next});
    memcpy(added->type, name.text, strlen(name.text) + 1);
    return TIERCEL_OK;
}

static tc_status take_channel(scanner *s, tc_byte_reader *fields, tc_error *err) {
    const uint64_t id = tc_bytes_number(fields, 2);
    const schema *about = s->schemas[tc_bytes_number(fields, 2)];
    const tc_short_text topic = read_text(fields), serialisation = read_text(fields);
    if (fields->overrun) return TIERCEL_OK;
    int number;
    TC_TRY(s->visitor->topic(s->visitor->user, topic.text, about ? about->type : "",
                             tc_serialisation_of(serialisation.text, about && about->lacks_seq), &number, err));
    s->topics[id] = number + 1;
    return TIERCEL_OK;
}

static tc_status take_message(scanner *s, tc_byte_reader *fields, tc_message_place body, tc_error *err) {
    const int topic = s->topics[tc_bytes_number(fields, 2)] - 1;
    tc_bytes_take(fields, 4); /* its sequence number */
    const int64_t recorded_ns = (int64_t)tc_bytes_number(fields, 8);
    tc_bytes_take(fields, 8); /* when it was published */
    if (fields->overrun) return TIERCEL_OK;
    if (topic < 0) return s->strays++, TIERCEL_OK;
    const tc_message_place payload = {body.chunk, body.offset + MESSAGE_HEAD, body.size - MESSAGE_HEAD};
    return s->visitor->message(s->visitor->user, topic, recorded_ns, payload, err);
}

static tc_status take_record(scanner *s, int opcode, tc_message_place body, tc_error *err) {
    if (opcode != TC_MCAP_SCHEMA && opcode != TC_MCAP_CHANNEL && opcode != TC_MCAP_MESSAGE) return TIERCEL_OK;
    tc_file head;
    const uint64_t wanted = tc_least(body.size, opcode == TC_MCAP_MESSAGE ? MESSAGE_HEAD : LONGEST_SCHEMA);
    TC_TRY(tc_chunked_file_fetch(s->file, (tc_message_place){body.chunk, body.offset, wanted}, &head, err));
    tc_byte_reader fields = tc_bytes_at(head, 0);
    if (opcode == TC_MCAP_SCHEMA) TC_TRY(take_schema(s, &fields, err));
    if (opcode == TC_MCAP_CHANNEL) TC_TRY(take_channel(s, &fields, err));
    if (opcode == TC_MCAP_MESSAGE) TC_TRY(take_message(s, &fields, body, err));
    s->strays += fields.overrun;
    return TIERCEL_OK;
}

typedef struct {
    int opcode; /* 0 if no record starts here: at the end, or in the zeros that a power loss leaves */
    bool is_whole;
    tc_message_place body;
} record;

static tc_status record_at(tc_chunked_file *file, uint64_t chunk, uint64_t at, record *r, tc_error *err) {
    const uint64_t left = (chunk ? file->chunk.size : file->size) - at;
    *r = (record){0};
    if (left < TC_MCAP_PREFIX_SIZE) return TIERCEL_OK;
    tc_file view;
    TC_TRY(tc_chunked_file_fetch(file, (tc_message_place){chunk, at, TC_MCAP_PREFIX_SIZE}, &view, err));
    tc_byte_reader prefix = tc_bytes_at(view, 0);
    r->opcode = (int)tc_bytes_number(&prefix, 1);
    r->body = (tc_message_place){chunk, at + TC_MCAP_PREFIX_SIZE, tc_bytes_number(&prefix, 8)};
    r->is_whole = r->opcode && r->body.size <= left - TC_MCAP_PREFIX_SIZE;
    return TIERCEL_OK;
}

static tc_status scan_chunk(scanner *s, uint64_t start, tc_error *err) {
    bool is_loaded;
    TC_TRY(tc_chunked_file_enter(s->file, start, &s->visitor->log, &is_loaded, err));
    for (record r = {0}; is_loaded;) {
        TC_TRY(record_at(s->file, start, r.body.offset + r.body.size, &r, err));
        if (!r.is_whole) break;
        TC_TRY(take_record(s, r.opcode, r.body, err));
    }
    return TIERCEL_OK;
}

/* Leaves `*at` where the file stops making sense, or at 0 if its data has a proper end. */
static tc_status scan_file(scanner *s, uint64_t *at, tc_error *err) {
    for (record r;;) {
        TC_TRY(record_at(s->file, 0, *at, &r, err));
        if (r.is_whole && (r.opcode == TC_MCAP_DATA_END || r.opcode == TC_MCAP_FOOTER)) return *at = 0, TIERCEL_OK;
        tc_chunk_head head;
        if (r.opcode == TC_MCAP_CHUNK && read_chunk_head(s->file, *at, &head, err) == TIERCEL_OK) {
            /* With nothing to unpack or check, its records are read where they lie, and pixels are jumped over. */
            if (!*head.method.text && (!head.crc || head.is_cut)) {
                *at = head.records_start;
                continue;
            }
            TC_TRY(scan_chunk(s, *at, err));
        }
        if (!r.is_whole) return TIERCEL_OK;
        TC_TRY(take_record(s, r.opcode, r.body, err));
        *at = r.body.offset + r.body.size;
    }
}

static tc_status scan(void *state, const tc_bag_visitor *visitor, tc_error *err) {
    scanner s = {state, visitor};
    s.schemas = TC_NEW(&s.arena, schema *, ID_COUNT);
    s.topics = TC_NEW(&s.arena, int, ID_COUNT);
    uint64_t stop = TC_MCAP_MAGIC_SIZE;
    const tc_status status = s.schemas && s.topics ? scan_file(&s, &stop, err) : tc_out_of_memory(err);
    tc_arena_release(&s.arena);
    if (status == TIERCEL_OK) tc_chunked_file_report(s.file, stop, s.strays, &visitor->log);
    return status;
}

static tc_status open_file(void *state, const char *name, const char *path, tc_error *err) {
    return tc_chunked_file_open(state, name, path, read_chunk_head, err);
}

const tc_bag_storage tc_mcap_storage = {TC_MCAP_MAGIC, TC_MCAP_MAGIC_SIZE,    sizeof(tc_chunked_file), open_file,
                                        scan,          tc_chunked_file_fetch, tc_chunked_file_close};

bool tc_is_replay_output(const char *path) {
    uint8_t room[256];
    tc_byte_reader header =
        tc_bytes_at(tc_file_head(path, room, sizeof room), TC_MCAP_MAGIC_SIZE + TC_MCAP_PREFIX_SIZE);
    if (header.overrun || memcmp(room, TC_MCAP_MAGIC, TC_MCAP_MAGIC_SIZE) != 0) return false;
    read_text(&header); /* the profile */
    tc_bytes_take(&header, 4);
    return !strcmp(tc_bytes_text(&header, strlen("tiercel ")).text, "tiercel ");
}
