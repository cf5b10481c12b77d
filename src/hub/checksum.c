#include "hub/checksum.h"

#include <errno.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

bool tc_checksum_parse(const char *text, size_t length, tc_checksum *checksum) {
    if (length != 64 && length != 40) return false;
    *checksum = (tc_checksum){.kind = length == 64 ? TC_SHA256 : TC_GIT_SHA1};
    memcpy(checksum->hex, text, length);
    return strspn(checksum->hex, "0123456789abcdef") == length;
}

/* Reads rather than maps, so that a first run's peak memory does not count the whole file. Returns why it failed. */
static const char *digest(FILE *file, EVP_MD_CTX *context, tc_checksum *checksum) {
    static const char *const refused = "OpenSSL does not offer this digest";
    const EVP_MD *type = checksum->kind == TC_SHA256 ? EVP_sha256() : checksum->kind == TC_MD5 ? EVP_md5() : EVP_sha1();
    struct stat facts;
    if (fstat(fileno(file), &facts)) return strerror(errno);
    if (!context || !EVP_DigestInit_ex(context, type, NULL)) return refused;

    char block[1 << 16];
    size_t size = checksum->kind == TC_GIT_SHA1 ? sprintf(block, "blob %lld", (long long)facts.st_size) + 1 : 0;
    do {
        if (!EVP_DigestUpdate(context, block, size)) return refused;
    } while ((size = fread(block, 1, sizeof block, file)));
    if (ferror(file)) return strerror(errno);

    unsigned char bytes[EVP_MAX_MD_SIZE];
    unsigned count;
    if (!EVP_DigestFinal_ex(context, bytes, &count)) return refused;
    for (unsigned i = 0; i < count; i++) sprintf(checksum->hex + 2 * i, "%02x", bytes[i]);
    return NULL;
}

tc_status tc_checksum_of_file(const char *path, tc_checksum_kind kind, tc_checksum *checksum, tc_error *err) {
    *checksum = (tc_checksum){.kind = kind};
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    FILE *file = fopen(path, "re");
    const char *problem = file ? digest(file, context, checksum) : strerror(errno);
    if (file) fclose(file);
    EVP_MD_CTX_free(context);
    return problem ? tc_fail(err, TIERCEL_IO_FAILED, "cannot check '%s': %s", path, problem) : TIERCEL_OK;
}
