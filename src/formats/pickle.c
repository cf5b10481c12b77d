#include "formats/pickle.h"

#include <string.h>

#include "base/text.h"
#include "formats/bytes.h"

/* The opcodes are named as in Python's pickletools. */
enum {
    MARK = '(',
    EMPTY_TUPLE = ')',
    STOP = '.',
    BINFLOAT = 'G',
    BININT = 'J',
    BININT1 = 'K',
    BININT2 = 'M',
    NONE = 'N',
    BINPERSID = 'Q',
    REDUCE = 'R',
    BINUNICODE = 'X',
    EMPTY_LIST = ']',
    APPEND = 'a',
    BUILD = 'b',
    GLOBAL = 'c',
    APPENDS = 'e',
    BINGET = 'h',
    LONG_BINGET = 'j',
    BINPUT = 'q',
    LONG_BINPUT = 'r',
    SETITEM = 's',
    TUPLE = 't',
    SETITEMS = 'u',
    EMPTY_DICT = '}',
    PROTO = 0x80,
    TUPLE1 = 0x85,
    TUPLE2 = 0x86,
    TUPLE3 = 0x87,
    NEWTRUE = 0x88,
    NEWFALSE = 0x89,
    LONG1 = 0x8A,
};

enum { LARGEST_PICKLE = 8 << 20 }; /* some 50,000 tensors */

/* No opcode pushes or remembers more than one value, so the pickle's size bounds both the stack and the memo. */
typedef struct {
    tc_byte_reader input;
    size_t size;
    const char *const *globals;
    int global_count;
    tc_pickle **stack, **memo; /* a mark is NULL */
    int depth;
    tc_arena *arena;
    tc_error *err;
} reader;

static tc_status damaged(const reader *r) {
    if (r->input.overrun) return tc_fail(r->err, TIERCEL_BAD_MODEL, "the pickle is cut short");
    return tc_fail(r->err, TIERCEL_BAD_MODEL, "the pickle is damaged, before byte %zu",
                   r->size - (r->input.end - r->input.next));
}

static tc_status push(reader *r, tc_pickle value) {
    tc_pickle *copy = r->stack[r->depth++] = tc_arena_copy(r->arena, &value, sizeof value);
    return copy ? TIERCEL_OK : tc_out_of_memory(r->err);
}

/* Gives NULL where there is a mark, or nothing. */
static tc_pickle *peek(const reader *r, int below_top) {
    return below_top < r->depth ? r->stack[r->depth - 1 - below_top] : NULL;
}

static tc_pickle *pop(reader *r) { return peek(r, 0) ? r->stack[--r->depth] : NULL; }

static bool is_a(const tc_pickle *value, tc_pickle_kind kind) { return value && value->kind == kind; }

enum { TO_MARK = -1 };

/* Takes `count` values off the stack, or those above the last mark and that mark. They stay valid until a push. */
static tc_status pop_items(reader *r, int count, tc_pickle *items) {
    int found = 0;
    while (found != count && peek(r, found)) found++;
    if (count == TO_MARK ? found == r->depth : found < count) return damaged(r);
    r->depth -= found;
    *items = (tc_pickle){TC_PICKLE_TUPLE, .items = r->stack + r->depth, .count = found};
    r->depth -= count == TO_MARK;
    return TIERCEL_OK;
}

static tc_status make_tuple(reader *r, int count) {
    tc_pickle tuple = {0};
    TC_TRY(pop_items(r, count, &tuple));
    tuple.items = tc_arena_copy(r->arena, tuple.items, tuple.count * sizeof(tc_pickle *));
    return tuple.items ? push(r, tuple) : tc_out_of_memory(r->err);
}

static tc_status extend(reader *r, tc_pickle_kind kind, int count) {
    tc_pickle more = {0};
    TC_TRY(pop_items(r, count, &more));
    tc_pickle *whole = peek(r, 0);
    const bool fits = kind == TC_PICKLE_LIST
                          ? is_a(whole, kind)
                          : (is_a(whole, kind) || is_a(whole, TC_PICKLE_CALL)) && more.count % 2 == 0;
    if (!fits) return damaged(r);
    for (int i = 0; i < more.count; i++) {
        whole->items = tc_arena_grow(r->arena, whole->items, whole->count, &whole->capacity, sizeof(tc_pickle *));
        if (!whole->items) return tc_out_of_memory(r->err);
        whole->items[whole->count++] = more.items[i];
    }
    return TIERCEL_OK;
}

static tc_status push_integer(reader *r, int64_t number) { return push(r, (tc_pickle){TC_PICKLE_INTEGER, number}); }

static tc_status read_signed(reader *r, int size) {
    if (size > 8) return tc_fail(r->err, TIERCEL_BAD_MODEL, "the pickle has an integer of over 64 bits");
    const uint64_t sign = size ? (uint64_t)1 << (8 * size - 1) : 0;
    return push_integer(r, (int64_t)((tc_bytes_number(&r->input, size) ^ sign) - sign));
}

static tc_status read_text(reader *r) {
    const uint64_t length = tc_bytes_number(&r->input, 4);
    const char *bytes = (const char *)tc_bytes_take(&r->input, length);
    if (!bytes) return damaged(r);
    const char *text = tc_arena_text(r->arena, bytes, length);
    return text ? push(r, (tc_pickle){TC_PICKLE_TEXT, .text = text}) : tc_out_of_memory(r->err);
}

/* The module and the name each end with a newline. */
static tc_status read_global(reader *r) {
    char name[256];
    for (size_t length = 0, lines = 0; lines < 2; length++) {
        const char c = (char)tc_bytes_number(&r->input, 1);
        if (!c || length == sizeof name) return damaged(r);
        name[length] = (char)(c != '\n' ? c : ++lines == 1 ? '.' : '\0');
    }
    const int index = tc_find_name(name, r->globals, r->global_count);
    if (index >= 0) return push(r, (tc_pickle){TC_PICKLE_GLOBAL, index});
    return tc_fail(r->err, TIERCEL_BAD_MODEL, "the pickle asks for '%s', which is refused: only plain tensors are read",
                   name);
}

static tc_status record_call(reader *r) {
    const tc_pickle *arguments = pop(r), *callee = pop(r);
    if (!is_a(arguments, TC_PICKLE_TUPLE) || !is_a(callee, TC_PICKLE_GLOBAL)) return damaged(r);
    return push(r, (tc_pickle){TC_PICKLE_CALL, callee->number, .arguments = arguments});
}

static tc_status record_persistent(reader *r) {
    const tc_pickle *id = pop(r);
    return is_a(id, TC_PICKLE_TUPLE) ? push(r, (tc_pickle){TC_PICKLE_PERSISTENT, .arguments = id}) : damaged(r);
}

static tc_status remember(reader *r, int index_size) {
    const uint64_t index = tc_bytes_number(&r->input, index_size);
    if (index >= r->size || !peek(r, 0)) return damaged(r);
    r->memo[index] = peek(r, 0);
    return TIERCEL_OK;
}

static tc_status recall(reader *r, int index_size) {
    const uint64_t index = tc_bytes_number(&r->input, index_size);
    if (index >= r->size || !r->memo[index]) return damaged(r);
    r->stack[r->depth++] = r->memo[index];
    return TIERCEL_OK;
}

static tc_status check_protocol(reader *r) {
    const int protocol = (int)tc_bytes_number(&r->input, 1);
    if (protocol <= 2) return TIERCEL_OK;
    return tc_fail(r->err, TIERCEL_BAD_MODEL, "the pickle has protocol %d; save it with torch.save's default, 2",
                   protocol);
}

static tc_status step(reader *r, int opcode) {
    switch (opcode) {
    case PROTO: return check_protocol(r);
    case MARK: r->stack[r->depth++] = NULL; return TIERCEL_OK;
    case NONE: return push(r, (tc_pickle){TC_PICKLE_OTHER});
    case BINFLOAT: tc_bytes_take(&r->input, 8); return push(r, (tc_pickle){TC_PICKLE_OTHER});
    case NEWTRUE: return push_integer(r, 1);
    case NEWFALSE: return push_integer(r, 0);
    case BININT1: return push_integer(r, (int64_t)tc_bytes_number(&r->input, 1));
    case BININT2: return push_integer(r, (int64_t)tc_bytes_number(&r->input, 2));
    case BININT: return read_signed(r, 4);
    case LONG1: return read_signed(r, (int)tc_bytes_number(&r->input, 1));
    case BINUNICODE: return read_text(r);
    case EMPTY_TUPLE: return make_tuple(r, 0);
    case TUPLE1: return make_tuple(r, 1);
    case TUPLE2: return make_tuple(r, 2);
    case TUPLE3: return make_tuple(r, 3);
    case TUPLE: return make_tuple(r, TO_MARK);
    case EMPTY_LIST: return push(r, (tc_pickle){TC_PICKLE_LIST});
    case APPEND: return extend(r, TC_PICKLE_LIST, 1);
    case APPENDS: return extend(r, TC_PICKLE_LIST, TO_MARK);
    case EMPTY_DICT: return push(r, (tc_pickle){TC_PICKLE_DICT});
    case SETITEM: return extend(r, TC_PICKLE_DICT, 2);
    case SETITEMS: return extend(r, TC_PICKLE_DICT, TO_MARK);
    case GLOBAL: return read_global(r);
    case REDUCE: return record_call(r);
    case BINPERSID: return record_persistent(r);
    case BUILD: return pop(r) && is_a(peek(r, 0), TC_PICKLE_CALL) ? TIERCEL_OK : damaged(r); /* drops the attributes */
    case BINPUT: return remember(r, 1);
    case LONG_BINPUT: return remember(r, 4);
    case BINGET: return recall(r, 1);
    case LONG_BINGET: return recall(r, 4);
    default: return tc_fail(r->err, TIERCEL_BAD_MODEL, "the pickle's opcode 0x%02x is refused", opcode);
    }
}

static tc_status read_all(reader *r, const tc_pickle **root) {
    for (int opcode; (opcode = (int)tc_bytes_number(&r->input, 1)) != STOP;) {
        TC_TRY(r->input.overrun ? damaged(r) : step(r, opcode));
    }
    *root = pop(r);
    return *root && !r->depth ? TIERCEL_OK : damaged(r);
}

tc_status tc_pickle_read(tc_file file, const char *const *globals, int global_count, tc_arena *arena,
                         const tc_pickle **root, tc_error *err) {
    if (file.size > LARGEST_PICKLE) {
        return tc_fail(err, TIERCEL_BAD_MODEL, "the pickle is over the limit of %d MiB", LARGEST_PICKLE >> 20);
    }
    tc_pickle **slots = tc_alloc(2 * file.size, sizeof(tc_pickle *));
    if (!slots) return tc_out_of_memory(err);
    reader r = {tc_bytes_at(file, 0), file.size, globals, global_count, slots, slots + file.size, 0, arena, err};
    const tc_status status = read_all(&r, root);
    tc_free(slots);
    return status;
}
