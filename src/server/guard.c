#include "server/guard.h"

#include <arpa/inet.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>
#include <string.h>

/* Compares digests, so that the time taken tells neither a prefix of the token nor its length. */
static bool is_same_secret(const char *given, const char *token) {
    uint8_t digests[2][SHA256_DIGEST_LENGTH];
    return SHA256((const uint8_t *)given, strlen(given), digests[0]) &&
           SHA256((const uint8_t *)token, strlen(token), digests[1]) &&
           CRYPTO_memcmp(digests[0], digests[1], sizeof digests[0]) == 0;
}

static tc_status check_token(tc_request *request, const char *token) {
    static const char scheme[] = "Bearer ";
    const char *given = tc_request_header(request, "Authorization");
    if (!given || strncasecmp(given, scheme, strlen(scheme)) != 0) {
        return tc_refuse(request, MHD_HTTP_UNAUTHORIZED, "Authorization: expected 'Bearer' and this server's token");
    }
    given += strlen(scheme);
    if (is_same_secret(given + strspn(given, " "), token)) return TIERCEL_OK;
    return tc_refuse(request, MHD_HTTP_UNAUTHORIZED, "Authorization: this is not the server's token");
}

static bool is_localhost_or_address(const char *host) {
    const bool is_v6 = *host == '[';
    char name[INET6_ADDRSTRLEN + 1];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(host + is_v6, is_v6 ? "]" : ":"), host + is_v6);
    return !strcasecmp(name, "localhost") || inet_pton(is_v6 ? AF_INET6 : AF_INET, name, &(struct in6_addr){0}) == 1;
}

/* A site can point a name of its own at loopback, and a browser then takes this server for a part of that site. */
static tc_status check_host(tc_request *request) {
    const char *host = tc_request_header(request, "Host");
    if (!host || is_localhost_or_address(host)) return TIERCEL_OK;
    return tc_refuse(request, MHD_HTTP_FORBIDDEN,
                     "Host: expected localhost or an address, found '%.80s'; a server with a token takes any name",
                     host);
}

/* Other programs send neither header. A browser leaves out the first if it is old, or if the connection is plain
 * HTTP to another machine. */
static bool is_from_another_site(const tc_request *request) {
    const char *site = tc_request_header(request, "Sec-Fetch-Site");
    if (site) return strcmp(site, "same-origin") != 0 && strcmp(site, "none") != 0;
    const char *origin = tc_request_header(request, "Origin"), *host = tc_request_header(request, "Host");
    if (!origin) return false;
    const char *authority = strstr(origin, "://");
    return !authority || !host || strcasecmp(authority + strlen("://"), host) != 0;
}

tc_status tc_guard_check(tc_request *request) {
    const tc_server_config *config = &request->site->config;
    if (is_from_another_site(request)) {
        return tc_refuse(request, MHD_HTTP_FORBIDDEN, "Origin: another site's page may not use this server");
    }
    if (config->token) return check_token(request, config->token);
    return config->listener->is_loopback ? check_host(request) : TIERCEL_OK;
}
