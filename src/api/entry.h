/* What every public function does on its way in and out. */
#pragma once

#include <locale.h>

#include "formats/json.h"

static inline locale_t tc_enter_c_locale(void) {
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    return plain ? uselocale(plain) : (locale_t)0;
}

static inline void tc_leave_c_locale(const locale_t *callers) {
    if (*callers) freelocale(uselocale(*callers));
}

/* Until the end of the block this thread is in the C locale, so that nothing below need think of decimal commas. */
#define TC_IN_C_LOCALE                                                                                                 \
    const locale_t tc_callers_locale __attribute__((unused, cleanup(tc_leave_c_locale))) = tc_enter_c_locale()

/* The first statement of a public function that can fail. After it `err` is never NULL. */
#define TC_ENTER(err)                                                                                                  \
    tc_error tc_unwanted_error;                                                                                        \
    if (!(err)) (err) = &tc_unwanted_error;                                                                            \
    TC_IN_C_LOCALE

#define TC_REQUIRE(argument, err)                                                                                      \
    do {                                                                                                               \
        if (!(argument)) return tc_fail(err, TIERCEL_BAD_INPUT, "%s: '%s' is NULL", __func__, #argument);              \
    } while (0)

/* TC_ENTER for a function that gives something back through `out`. */
#define TC_ENTER_OUT(out, err)                                                                                         \
    TC_ENTER(err);                                                                                                     \
    TC_REQUIRE(out, err);                                                                                              \
    *(out) = NULL

/* Gives `status` back, having ended `*out` if it is a failure. */
#define TC_KEEP_IF_OK(status, out, end) ((status) == TIERCEL_OK ? TIERCEL_OK : (end(*(out)), *(out) = NULL, (status)))
