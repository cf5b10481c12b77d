/* Python's pickles of protocol 2, read as data. A call that one asks for is recorded and never made. */
#pragma once

#include "base/file.h"
#include "base/memory.h"

typedef enum {
    TC_PICKLE_OTHER, /* None or a float: their values are not kept */
    TC_PICKLE_INTEGER,
    TC_PICKLE_TEXT,
    TC_PICKLE_TUPLE,
    TC_PICKLE_LIST,
    TC_PICKLE_DICT,
    TC_PICKLE_GLOBAL,
    TC_PICKLE_CALL,
    TC_PICKLE_PERSISTENT, /* stands for something outside the pickle, which its `arguments` identify */
} tc_pickle_kind;

/* Values may be shared, and may hold themselves. */
typedef struct tc_pickle {
    tc_pickle_kind kind;
    int64_t number; /* an integer or a boolean; for a global or a call of one, its index among those allowed */
    const char *text;
    const struct tc_pickle *arguments; /* a tuple */
    struct tc_pickle **items; /* a dict's, and any that are set on a call's result, are key and value in turn */
    int count, capacity;
} tc_pickle;

/* `globals` are the names that it may use, as "module.name". Any other, any unknown opcode and any damage is
 * TIERCEL_BAD_MODEL. The values lie in `arena`. */
tc_status tc_pickle_read(tc_file file, const char *const *globals, int global_count, tc_arena *arena,
                         const tc_pickle **root, tc_error *err);
