#include "server/listener.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} address;

static void describe(tc_listener *listener, const address *bound) {
    char host[INET6_ADDRSTRLEN];
    if (bound->any.sa_family == AF_INET6) {
        listener->is_loopback = IN6_IS_ADDR_LOOPBACK(&bound->v6.sin6_addr);
        inet_ntop(AF_INET6, &bound->v6.sin6_addr, host, sizeof host);
        snprintf(listener->url, sizeof listener->url, "http://[%s]:%d", host, ntohs(bound->v6.sin6_port));
    } else {
        listener->is_loopback = ntohl(bound->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
        inet_ntop(AF_INET, &bound->v4.sin_addr, host, sizeof host);
        snprintf(listener->url, sizeof listener->url, "http://%s:%d", host, ntohs(bound->v4.sin_port));
    }
}

/* Returns 0, or the cause as in errno. */
static int bind_to(const struct addrinfo *wanted, tc_listener *listener) {
    tc_listener_close(listener);
    const int fd = listener->socket = socket(wanted->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    address bound = {0};
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
        bind(fd, wanted->ai_addr, wanted->ai_addrlen) || getsockname(fd, &bound.any, &(socklen_t){sizeof bound})) {
        return errno;
    }
    describe(listener, &bound);
    return 0;
}

tc_status tc_listener_bind(const char *host, int port, tc_listener *listener, tc_error *err) {
    *listener = (tc_listener){.socket = -1};
    char service[16];
    snprintf(service, sizeof service, "%d", port);
    struct addrinfo *found;
    int problem = getaddrinfo(host, service, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (problem) return tc_fail(err, TIERCEL_BAD_INPUT, "cannot listen on '%s': %s", host, gai_strerror(problem));

    /* A name may have an address of a family that is switched off. A port in use must not move us to another. */
    for (const struct addrinfo *wanted = found; wanted; wanted = wanted->ai_next) {
        problem = bind_to(wanted, listener);
        if (problem != EAFNOSUPPORT && problem != EADDRNOTAVAIL) break;
    }
    freeaddrinfo(found);
    if (!problem) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_IO_FAILED, "cannot listen on '%s', port %d: %s", host, port, strerror(problem));
}

tc_status tc_listener_open(const tc_listener *listener, tc_error *err) {
    if (listen(listener->socket, SOMAXCONN) == 0) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_IO_FAILED, "cannot listen at %s: %s", listener->url, strerror(errno));
}

void tc_listener_refuse(const tc_listener *listener) { shutdown(listener->socket, SHUT_RDWR); }

void tc_listener_close(tc_listener *listener) {
    if (listener->socket >= 0) close(listener->socket);
    listener->socket = -1;
}
