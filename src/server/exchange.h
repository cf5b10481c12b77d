/* The life of a request, from its headers to its reply, as libmicrohttpd reports it. */
#pragma once

#include "server/request.h"

typedef struct tc_exchange tc_exchange;

/* This is called when a request's headers have come. With a `refusal`, it gets that as a 503, and is its connection's
 * last. NULL without memory. */
tc_exchange *tc_exchange_begin(tc_site *site, struct MHD_Connection *connection, const char *method, const char *path,
                               const char *refusal);

/* Each of these returns MHD_NO to drop the connection. */
enum MHD_Result tc_exchange_ask_for_body(tc_exchange *exchange);
enum MHD_Result tc_exchange_receive(tc_exchange *exchange, const char *bytes, size_t size);
enum MHD_Result tc_exchange_answer(tc_exchange *exchange);

/* This is called however the request ended. Returns whether it was begun without a refusal. */
bool tc_exchange_end(tc_exchange *exchange, bool timed_out);
