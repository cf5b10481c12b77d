#include "hub/http.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "base/text.h"

enum { MAX_REDIRECTS = 10 };

/* This says where a request goes. Messages name this and never a whole URL, which may hold a password or a
 * signature. */
typedef struct {
    char text[320]; /* scheme://host:port */
} origin;

typedef struct {
    CURL *curl;
    const tc_hub_access *access;
    const tc_http_request *request;
    tc_http_reply *reply;
    int64_t received;
    double heard_ms; /* when the server last sent anything */
    bool worth_retrying;
    tc_status sink_status;
    tc_error *err;
} exchange;

static bool find_origin(const char *url, origin *place) {
    CURLU *parts = curl_url();
    char *scheme = NULL, *host = NULL, *port = NULL;
    const bool found =
        parts && !curl_url_set(parts, CURLUPART_URL, url, 0) && !curl_url_get(parts, CURLUPART_SCHEME, &scheme, 0) &&
        (!strcmp(scheme, "https") || !strcmp(scheme, "http")) && !curl_url_get(parts, CURLUPART_HOST, &host, 0) &&
        !curl_url_get(parts, CURLUPART_PORT, &port, CURLU_DEFAULT_PORT) &&
        snprintf(place->text, sizeof place->text, "%s://%s:%s", scheme, host, port) < (int)sizeof *place;
    curl_free(scheme);
    curl_free(host);
    curl_free(port);
    curl_url_cleanup(parts);
    return found;
}

static bool is_encrypted(const origin *place) { return strncmp(place->text, "https:", 6) == 0; }

static void keep_header(const char *line, size_t length, const char *name, char *value, size_t room) {
    size_t at = strlen(name), kept = 0;
    if (length < at || strncasecmp(line, name, at) != 0) return;
    while (length > at && (unsigned char)line[length - 1] <= ' ') length--;
    while (at < length && (line[at] == ' ' || line[at] == '\t')) at++;
    for (; at < length && kept + 1 < room; at++) value[kept++] = line[at] >= ' ' && line[at] <= '~' ? line[at] : '?';
    value[kept] = '\0';
}

static size_t on_header(const char *line, size_t one, size_t length, void *user) {
    exchange *x = user;
    tc_http_reply *reply = x->reply;
    x->heard_ms = tc_now_ms();
    if (length > 5 && memcmp(line, "HTTP/", 5) == 0) *reply = (tc_http_reply){0}; /* A proxy's reply may come first. */
    keep_header(line, length, "ETag:", reply->etag, sizeof reply->etag);
    keep_header(line, length, "X-Linked-ETag:", reply->linked_etag, sizeof reply->linked_etag);
    keep_header(line, length, "X-Repo-Commit:", reply->commit, sizeof reply->commit);
    keep_header(line, length, "X-Error-Code:", reply->error_code, sizeof reply->error_code);
    keep_header(line, length, "Content-Range:", reply->content_range, sizeof reply->content_range);
    keep_header(line, length, "Content-Length:", reply->length, sizeof reply->length);
    keep_header(line, length, "X-Linked-Size:", reply->linked_size, sizeof reply->linked_size);
    keep_header(line, length, "Retry-After:", reply->retry_after, sizeof reply->retry_after);
    keep_header(line, length, "Date:", reply->date, sizeof reply->date);
    keep_header(line, length, "RateLimit:", reply->rate_limit, sizeof reply->rate_limit);
    return one * length;
}

static size_t on_body(const char *bytes, size_t one, size_t size, void *user) {
    exchange *x = user;
    curl_easy_getinfo(x->curl, CURLINFO_RESPONSE_CODE, &x->reply->status);
    if (x->reply->status != 200 && x->reply->status != 206) return one * size; /* an error page, or a redirect's */
    x->sink_status = x->request->sink(x->request->user, x->reply, x->received, bytes, size, x->err);
    x->received += (int64_t)size;
    x->heard_ms = tc_now_ms();
    return x->sink_status == TIERCEL_OK ? size : 0;
}

/* libcurl's own low-speed limit averages over several seconds, and so overshoots a short timeout. */
static int on_tick(void *user, curl_off_t expected, curl_off_t received, curl_off_t to_send, curl_off_t sent) {
    (void)expected, (void)received, (void)to_send, (void)sent;
    const exchange *x = user;
    return tc_now_ms() - x->heard_ms > x->access->timeout_s * 1e3;
}

/* A wheel's libcurl may be on a machine that has no certificates where it looks, so the wheel brings some. The
 * machine's own come first, since its owner may have added to them or struck some out. */
static void choose_certificates(const exchange *x) {
    const char *system = curl_version_info(CURLVERSION_NOW)->cainfo;
    tc_path bundled;
    if (x->access->certificates) {
        curl_easy_setopt(x->curl, CURLOPT_CAINFO, x->access->certificates);
    } else if (system && access(system, F_OK) && tc_path_find_installed("cacert.pem", &bundled)) {
        curl_easy_setopt(x->curl, CURLOPT_CAINFO, bundled.text);
    }
}

static void configure(exchange *x) {
    char range[32];
    snprintf(range, sizeof range, "%" PRId64 "-", x->request->first_byte);
    if (x->request->first_byte) curl_easy_setopt(x->curl, CURLOPT_RANGE, range);
    choose_certificates(x);
    curl_easy_setopt(x->curl, CURLOPT_NOBODY, (long)!x->request->sink);
    curl_easy_setopt(x->curl, CURLOPT_USERAGENT, "tiercel/" TIERCEL_VERSION_TEXT);
    curl_easy_setopt(x->curl, CURLOPT_ACCEPT_ENCODING, "identity"); /* Sizes and ranges must be of the file itself. */
    curl_easy_setopt(x->curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(x->curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(x->curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(x->curl, CURLOPT_XFERINFOFUNCTION, on_tick);
    curl_easy_setopt(x->curl, CURLOPT_XFERINFODATA, x);
    curl_easy_setopt(x->curl, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(x->curl, CURLOPT_HEADERDATA, x);
    curl_easy_setopt(x->curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(x->curl, CURLOPT_WRITEDATA, x);
}

static tc_status perform(exchange *x, const origin *place) {
    x->heard_ms = tc_now_ms();
    const CURLcode code = curl_easy_perform(x->curl);
    curl_easy_getinfo(x->curl, CURLINFO_RESPONSE_CODE, &x->reply->status);
    if (code == CURLE_OK || x->sink_status != TIERCEL_OK) return x->sink_status;

    x->worth_retrying = code != CURLE_PEER_FAILED_VERIFICATION && code != CURLE_SSL_CACERT_BADFILE;
    if (code == CURLE_ABORTED_BY_CALLBACK) {
        return tc_fail(x->err, TIERCEL_IO_FAILED, "%s sent nothing for %d s", place->text, x->access->timeout_s);
    }
    return tc_fail(x->err, TIERCEL_IO_FAILED, "%s: %s", place->text, curl_easy_strerror(code));
}

/* Redirects are followed here because older libcurl keeps credentials across ports and schemes. */
static tc_status follow(exchange *x) {
    origin hub, place;
    if (!find_origin(x->request->url, &hub)) return tc_fail(x->err, TIERCEL_BAD_INPUT, "HF_ENDPOINT is not a URL");
    const char *url = x->request->url;
    place = hub;
    for (int hop = 0; hop <= MAX_REDIRECTS; hop++) {
        const bool authorized = x->access->token[0] && strcasecmp(place.text, hub.text) == 0;
        if (curl_easy_setopt(x->curl, CURLOPT_URL, url) ||
            curl_easy_setopt(x->curl, CURLOPT_XOAUTH2_BEARER, authorized ? x->access->token : NULL)) {
            return tc_out_of_memory(x->err);
        }
        TC_TRY(perform(x, &place));
        curl_easy_getinfo(x->curl, CURLINFO_REDIRECT_URL, &url);
        if (!url || (!x->request->sink && x->reply->linked_etag[0])) return TIERCEL_OK;

        const origin from = place;
        if (!find_origin(url, &place) || (is_encrypted(&from) && !is_encrypted(&place))) {
            return tc_fail(x->err, TIERCEL_IO_FAILED, "%s redirects to an address that is not %s", from.text,
                           is_encrypted(&from) ? "https" : "http or https");
        }
    }
    return tc_fail(x->err, TIERCEL_IO_FAILED, "%s redirects more than %d times", hub.text, MAX_REDIRECTS);
}

tc_status tc_http_send(const tc_hub_access *access, const tc_http_request *request, tc_http_reply *reply,
                       bool *worth_retrying, tc_error *err) {
    *reply = (tc_http_reply){0};
    *worth_retrying = false;
    exchange x = {.curl = curl_easy_init(), .access = access, .request = request, .reply = reply, .err = err};
    if (!x.curl) return tc_fail(err, TIERCEL_IO_FAILED, "libcurl did not start");
    configure(&x);
    const tc_status status = follow(&x);
    curl_easy_cleanup(x.curl);
    *worth_retrying = x.worth_retrying;
    return status;
}

static int64_t parse_count(const char *text) { return *text >= '0' && *text <= '9' ? strtoll(text, NULL, 10) : -1; }

/* The header has seconds, or a date. That is on the server's clock, which may differ from ours. */
static int64_t read_retry_after(const tc_http_reply *reply) {
    const int64_t seconds = parse_count(reply->retry_after);
    if (seconds >= 0) return seconds;
    const time_t then = curl_getdate(reply->retry_after, NULL), now = curl_getdate(reply->date, NULL);
    return then < 0 ? -1 : tc_max(0, then - (now < 0 ? time(NULL) : now));
}

/* `"resolvers";r=0;t=55, ...`: of each quota, what remains and the seconds until it is renewed. */
static int64_t read_rate_limit(const tc_http_reply *reply) {
    int64_t longest = -1;
    const char *quotas = reply->rate_limit;
    for (char quota[sizeof reply->rate_limit]; tc_next_item(&quotas, ',', quota, sizeof quota);) {
        int64_t remaining = 0, seconds = -1;
        const char *parameters = quota;
        for (char parameter[32]; tc_next_item(&parameters, ';', parameter, sizeof parameter);) {
            if (!strncmp(parameter, "r=", 2)) remaining = parse_count(parameter + 2);
            if (!strncmp(parameter, "t=", 2)) seconds = parse_count(parameter + 2);
        }
        if (!remaining) longest = tc_max(longest, seconds);
    }
    return longest;
}

int64_t tc_http_asked_wait_s(const tc_http_reply *reply) {
    return tc_max(read_retry_after(reply), read_rate_limit(reply));
}
