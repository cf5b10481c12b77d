#include "hub/environment.h"

#include <ctype.h>
#include <errno.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

enum { DEFAULT_TIMEOUT_S = 10, MAX_TIMEOUT_S = 86400 };

/* Gives NULL if the variable is unset or empty. */
static const char *read_variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static bool is_switched_on(const char *name) {
    const char *value = read_variable(name);
    bool is_on = false;
    return value && tc_parse_boolean(value, &is_on) && is_on;
}

/* A leading ~ stands for the home folder: Dockerfiles and service units set variables with no shell to expand it. */
static tc_status join(tc_path *path, const char *start, const char *rest, tc_error *err) {
    if (start[0] != '~' || (start[1] && start[1] != '/')) return tc_path_format(path, err, "%s%s", start, rest);
    const char *home = read_variable("HOME");
    const struct passwd *user = home ? NULL : getpwuid(getuid());
    if (user) home = user->pw_dir;
    if (!home) return tc_fail(err, TIERCEL_BAD_INPUT, "this user has no home folder: set HF_HOME");
    return tc_path_format(path, err, "%s%s%s", home, start + 1, rest);
}

/* The path in `variable`, or else `name` in Hugging Face's home. */
static tc_status locate(tc_path *path, const char *variable, const char *name, tc_error *err) {
    const char *own = read_variable(variable);
    if (own) return join(path, own, "", err);
    const char *home = read_variable("HF_HOME"), *caches = read_variable("XDG_CACHE_HOME");
    tc_path rest;
    TC_TRY(tc_path_format(&rest, err, "%s/%s", home ? "" : "/huggingface", name));
    return join(path, home ? home : caches ? caches : "~/.cache", rest.text, err);
}

tc_status tc_hub_cache_folder(tc_path *folder, tc_error *err) {
    return locate(folder, read_variable("HF_HUB_CACHE") ? "HF_HUB_CACHE" : "HUGGINGFACE_HUB_CACHE", "hub", err);
}

bool tc_hub_is_offline(void) { return is_switched_on("HF_HUB_OFFLINE"); }

/* No message quotes the token: messages end up in logs. */
static tc_status accept_token(tc_hub_access *access, const char *text, size_t length, tc_error *err) {
    if (length >= sizeof access->token) return tc_fail(err, TIERCEL_BAD_INPUT, "the token is too long");
    while (length && isspace((unsigned char)text[length - 1])) length--;
    while (length && isspace((unsigned char)text[0])) text++, length--;
    for (size_t i = 0; i < length; i++) {
        if (text[i] > ' ' && text[i] <= '~') continue;
        return tc_fail(err, TIERCEL_BAD_INPUT, "the token holds a space, a line break or a character beyond ASCII");
    }
    memcpy(access->token, text, length);
    access->token[length] = '\0';
    return TIERCEL_OK;
}

static tc_status read_token(tc_hub_access *access, tc_error *err) {
    if (is_switched_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")) return TIERCEL_OK;
    const char *given = read_variable("HF_TOKEN");
    if (given) {
        TC_TRY_IN(accept_token(access, given, strlen(given), err), err, "HF_TOKEN");
        return TIERCEL_OK;
    }

    tc_path path;
    TC_TRY(locate(&path, "HF_TOKEN_PATH", "token", err));
    FILE *file = fopen(path.text, "re");
    if (!file && (errno == ENOENT || errno == ENOTDIR)) return TIERCEL_OK;
    char text[sizeof access->token];
    const size_t length = file ? fread(text, 1, sizeof text, file) : 0;
    const char *problem = !file || ferror(file) ? strerror(errno) : NULL;
    if (file) fclose(file);
    if (problem) return tc_fail(err, TIERCEL_BAD_INPUT, "cannot read the token in '%s': %s", path.text, problem);
    TC_TRY_IN(accept_token(access, text, length, err), err, "%s", path.text);
    return TIERCEL_OK;
}

static tc_status read_endpoint(tc_path *endpoint, tc_error *err) {
    const char *url = read_variable("HF_ENDPOINT");
    if (!url) url = "https://huggingface.co";
    const int host = !strncasecmp(url, "https://", 8) ? 8 : !strncasecmp(url, "http://", 7) ? 7 : 0;
    if (!host || !url[host] || url[host] == '/') { /* With no host, the repository's owner would be taken for one. */
        return tc_fail(err, TIERCEL_BAD_INPUT, "HF_ENDPOINT must start with https:// or http://, and a host");
    }
    int length = (int)strlen(url);
    while (url[length - 1] == '/') length--;
    return tc_path_format(endpoint, err, "%.*s", length, url);
}

static tc_status read_timeout(int *timeout_s, tc_error *err) {
    const char *text = read_variable("HF_HUB_DOWNLOAD_TIMEOUT");
    char *end = "";
    const long seconds = text ? strtol(text, &end, 10) : DEFAULT_TIMEOUT_S;
    if (*end || seconds < 1 || seconds > MAX_TIMEOUT_S) {
        return tc_fail(err, TIERCEL_BAD_INPUT, "HF_HUB_DOWNLOAD_TIMEOUT must be 1 to %d whole seconds", MAX_TIMEOUT_S);
    }
    *timeout_s = (int)seconds;
    return TIERCEL_OK;
}

tc_status tc_hub_access_read(tc_hub_access *access, tc_error *err) {
    *access = (tc_hub_access){.certificates = read_variable("SSL_CERT_FILE")};
    TC_TRY(read_endpoint(&access->endpoint, err));
    TC_TRY(read_timeout(&access->timeout_s, err));
    return read_token(access, err);
}
