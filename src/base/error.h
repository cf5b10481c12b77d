/* Failures travel as a status, with the message in the caller's storage. Inside the library `err` is never NULL. */
#pragma once

#include "tiercel.h"

typedef tiercel_status tc_status;
typedef tiercel_error tc_error;

#define TC_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Returns from the calling function if `call` fails. */
#define TC_TRY(call)                                                                                                   \
    do {                                                                                                               \
        const tc_status tc_tried = (call);                                                                             \
        if (tc_tried != TIERCEL_OK) return tc_tried;                                                                   \
    } while (0)

void tc_error_set(tc_error *err, tc_status status, const char *format, ...) TC_PRINTF(3);

/* Puts "<context>: " in front of the message, so that an error gains context as it rises. */
void tc_error_prefix(tc_error *err, const char *format, ...) TC_PRINTF(2);

/* `return tc_fail(err, status, format, ...)`. A macro, so that static analysis sees which status comes back. */
#define tc_fail(err, status, ...) (tc_error_set(err, status, __VA_ARGS__), (status))

#define tc_out_of_memory(err) tc_fail(err, TIERCEL_NO_MEMORY, "out of memory")

/* Makes the model to blame for a parser's verdict on one of its files. */
static inline tc_status tc_blame_model(tc_status status, tc_error *err) {
    return status == TIERCEL_BAD_INPUT ? (err->status = TIERCEL_BAD_MODEL) : status;
}

/* Like TC_TRY, adding context to the error. */
#define TC_TRY_IN(call, err, ...)                                                                                      \
    do {                                                                                                               \
        const tc_status tc_tried = (call);                                                                             \
        if (tc_tried != TIERCEL_OK) return tc_error_prefix(err, __VA_ARGS__), tc_tried;                                \
    } while (0)

typedef struct {
    tiercel_log_fn *write; /* NULL drops the messages */
    void *user;
} tc_log;

/* `log` may be NULL. */
void tc_log_write(const tc_log *log, tiercel_log_level level, const char *format, ...) TC_PRINTF(3);
