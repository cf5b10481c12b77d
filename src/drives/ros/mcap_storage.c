/* MCAP, read from the front. The file is not mapped: a long one would fill the process's resident memory. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/memory.h"
#include "drives/fields.h"
#include "drives/ros/bag_file.h"
#include "drives/ros/mcap_format.h"

enum { READ_AHEAD = 8 << 10, LONGEST_HEAD = 4 << 10, MESSAGE_HEAD = 22, ID_COUNT = 1 << 16 };

typedef struct {
    const char *path;
    int descriptor;
    uint64_t size;
    tc_byte_store window; /* of the file, */
    uint64_t window_start;
    tc_byte_store chunk; /* and the records of one chunk */
    uint64_t chunk_start;
} mcap;

static uint64_t least(uint64_t a, uint64_t b) { return a < b ? a : b; }

/* ---- Bytes */

static tc_status view_file(mcap *m, uint64_t start, uint64_t size, tc_file *bytes, tc_error *err) {
    if (start > m->size || size > m->size - start)
        return tc_fail(err, TIERCEL_BAD_INPUT, "it is past the end of the file");
    if (!m->window.bytes || start < m->window_start || start + size > m->window_start + m->window.size) {
        const uint64_t wanted = least(size + READ_AHEAD, m->size - start);
        m->window.size = 0;
        m->window_start = start;
        TC_TRY(tc_byte_store_reserve(&m->window, wanted, err));
        while (m->window.size < wanted) {
            const ssize_t count = pread(m->descriptor, m->window.bytes + m->window.size, wanted - m->window.size,
                                        (off_t)(start + m->window.size));
            if (count < 0 && errno == EINTR) continue;
            if (count <= 0)
                return tc_fail(err, TIERCEL_BAD_INPUT, "%s", count ? strerror(errno) : "the file has shrunk");
            m->window.size += count;
        }
    }
    *bytes = (tc_file){m->window.bytes + (start - m->window_start), size};
    return TIERCEL_OK;
}

typedef struct {
    uint64_t records_start, packed_size, size;
    uint32_t crc; /* 0 if there is none */
    tc_short_text method;
    bool is_cut;
} chunk_head;

static tc_status read_chunk_head(mcap *m, uint64_t start, chunk_head *head, tc_error *err) {
    tc_file view;
    TC_TRY(view_file(m, start, least(LONGEST_HEAD, m->size - start), &view, err));
    tc_bytes fields = tc_bytes_at(view, 0);
    tc_bytes_take(&fields, TC_MCAP_PREFIX_SIZE + 16); /* and the times of its first and last message */
    head->size = tc_bytes_number(&fields, 8);
    head->crc = (uint32_t)tc_bytes_number(&fields, 4);
    const uint64_t method_length = tc_bytes_number(&fields, 4);
    head->method = tc_bytes_text(&fields, method_length);
    const uint64_t claimed = tc_bytes_number(&fields, 8);
    head->records_start = start + (fields.next - view.bytes);
    head->packed_size = least(claimed, m->size - head->records_start);
    head->is_cut = head->packed_size < claimed;
    return fields.overrun ? tc_fail(err, TIERCEL_BAD_INPUT, "its header is cut short") : TIERCEL_OK;
}

static tc_status load_chunk(mcap *m, uint64_t start, tc_error *err) {
    if (m->chunk_start == start) return TIERCEL_OK;
    m->chunk_start = 0;
    chunk_head head;
    tc_file packed;
    TC_TRY(read_chunk_head(m, start, &head, err));
    if (head.size > TC_LARGEST_STORE) return tc_fail(err, TIERCEL_BAD_INPUT, "it unpacks to over the limit of 1 GiB");
    TC_TRY(view_file(m, head.records_start, head.packed_size, &packed, err));
    TC_TRY(tc_unpack(head.method.text, packed, head.size, &m->chunk, err));
    if (!head.is_cut &&
        (m->chunk.size != head.size || (head.crc && head.crc != crc32_z(0, m->chunk.bytes, m->chunk.size)))) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "its size or its checksum is wrong");
    }
    m->chunk_start = start;
    return TIERCEL_OK;
}

static tc_status fetch(void *state, tc_message_place place, tc_file *bytes, tc_error *err) {
    mcap *m = state;
    if (!place.chunk) return view_file(m, place.offset, place.size, bytes, err);
    TC_TRY(load_chunk(m, place.chunk, err));
    if (place.offset > m->chunk.size || place.size > m->chunk.size - place.offset) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "it is past the end of its chunk");
    }
    *bytes = (tc_file){m->chunk.bytes + place.offset, place.size};
    return TIERCEL_OK;
}

/* ---- Records */

typedef struct {
    mcap *file;
    const tc_bag_visitor *visitor;
    tc_arena arena;
    const char **types; /* by schema */
    int *topics;        /* by channel: the visitor's number plus 1 */
    int64_t strays;     /* records that are malformed, or whose channel was lost */
} scanner;

static tc_short_text read_text(tc_bytes *fields) {
    const uint64_t length = tc_bytes_number(fields, 4);
    return tc_bytes_text(fields, length);
}

static tc_status take_schema(scanner *s, tc_bytes *fields, tc_error *err) {
    const uint64_t id = tc_bytes_number(fields, 2);
    const tc_short_text name = read_text(fields);
    if (fields->overrun || s->types[id]) return TIERCEL_OK;
    return (s->types[id] = tc_arena_format(&s->arena, "%s", name.text)) ? TIERCEL_OK : tc_out_of_memory(err);
}

static tc_status take_channel(scanner *s, tc_bytes *fields, tc_error *err) {
    const uint64_t id = tc_bytes_number(fields, 2), schema = tc_bytes_number(fields, 2);
    const tc_short_text topic = read_text(fields), serialisation = read_text(fields);
    if (fields->overrun) return TIERCEL_OK;
    int number;
    TC_TRY(s->visitor->topic(s->visitor->user, topic.text, s->types[schema] ? s->types[schema] : "", serialisation.text,
                             &number, err));
    s->topics[id] = number + 1;
    return TIERCEL_OK;
}

static tc_status take_message(scanner *s, tc_bytes *fields, tc_message_place body, tc_error *err) {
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
    const uint64_t wanted = least(body.size, opcode == TC_MCAP_MESSAGE ? MESSAGE_HEAD : LONGEST_HEAD);
    TC_TRY(fetch(s->file, (tc_message_place){body.chunk, body.offset, wanted}, &head, err));
    tc_bytes fields = tc_bytes_at(head, 0);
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

static tc_status record_at(mcap *m, uint64_t chunk, uint64_t at, record *r, tc_error *err) {
    const uint64_t left = (chunk ? m->chunk.size : m->size) - at;
    *r = (record){0};
    if (left < TC_MCAP_PREFIX_SIZE) return TIERCEL_OK;
    tc_file view;
    TC_TRY(fetch(m, (tc_message_place){chunk, at, TC_MCAP_PREFIX_SIZE}, &view, err));
    tc_bytes prefix = tc_bytes_at(view, 0);
    r->opcode = (int)tc_bytes_number(&prefix, 1);
    r->body = (tc_message_place){chunk, at + TC_MCAP_PREFIX_SIZE, tc_bytes_number(&prefix, 8)};
    r->is_whole = r->opcode && r->body.size <= left - TC_MCAP_PREFIX_SIZE;
    return TIERCEL_OK;
}

static tc_status scan_chunk(scanner *s, uint64_t start, tc_error *err) {
    const tc_status status = load_chunk(s->file, start, err);
    if (status == TIERCEL_BAD_INPUT) {
        tc_log_write(&s->visitor->log, TIERCEL_LOG_WARNING, "%s: the chunk at byte %" PRIu64 " is left out: %s",
                     s->file->path, start, err->message);
        return TIERCEL_OK;
    }
    TC_TRY(status);
    record r = {0};
    for (;;) {
        TC_TRY(record_at(s->file, start, r.body.offset + r.body.size, &r, err));
        if (!r.is_whole) return TIERCEL_OK;
        TC_TRY(take_record(s, r.opcode, r.body, err));
    }
}

/* Leaves `*at` where the file stops making sense, or at 0 if its data has a proper end. */
static tc_status scan_file(scanner *s, uint64_t *at, tc_error *err) {
    for (record r;;) {
        TC_TRY(record_at(s->file, 0, *at, &r, err));
        if (r.is_whole && (r.opcode == TC_MCAP_DATA_END || r.opcode == TC_MCAP_FOOTER)) return *at = 0, TIERCEL_OK;
        chunk_head head;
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
    s.types = TC_NEW(&s.arena, const char *, ID_COUNT);
    s.topics = TC_NEW(&s.arena, int, ID_COUNT);
    uint64_t stop = TC_MCAP_MAGIC_SIZE;
    const tc_status status = s.types && s.topics ? scan_file(&s, &stop, err) : tc_out_of_memory(err);
    tc_arena_release(&s.arena);
    TC_TRY(status);
    if (stop) {
        tc_log_write(&visitor->log, TIERCEL_LOG_WARNING,
                     "%s is cut off or damaged at byte %" PRIu64 " of %" PRIu64 ", and is read up to there",
                     s.file->path, stop, s.file->size);
    }
    if (s.strays) {
        tc_log_write(&visitor->log, TIERCEL_LOG_WARNING,
                     "%s: %" PRId64 " records are malformed or have lost their topic, and are left out", s.file->path,
                     s.strays);
    }
    return TIERCEL_OK;
}

static tc_status open_file(void *state, const char *path, tc_error *err) {
    mcap *m = state;
    struct stat facts;
    *m = (mcap){path, open(path, O_RDONLY | O_CLOEXEC)};
    if (m->descriptor < 0 || fstat(m->descriptor, &facts))
        return tc_fail(err, TIERCEL_BAD_INPUT, "%s", strerror(errno));
    m->size = facts.st_size;
    return m->size >= TC_MCAP_MAGIC_SIZE ? TIERCEL_OK : tc_fail(err, TIERCEL_BAD_INPUT, "the file has shrunk");
}

static void close_file(void *state) {
    mcap *m = state;
    if (m->descriptor >= 0) close(m->descriptor);
    tc_free(m->window.bytes);
    tc_free(m->chunk.bytes);
}

const tc_storage tc_mcap_storage = {TC_MCAP_MAGIC, TC_MCAP_MAGIC_SIZE, sizeof(mcap), open_file, scan,
                                    fetch,         close_file};
