#include "live/dds/opaque_type.h"

#include <dds/ddsi/q_radmin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/numbers.h"

typedef struct {
    struct ddsi_serdata common;
    tc_payload *payload;
} sample;

static tc_payload *payload_of(const struct ddsi_serdata *d) { return ((const sample *)d)->payload; }

tc_payload *tc_opaque_payload(const struct ddsi_serdata *d) { return d->kind == SDK_DATA ? payload_of(d) : NULL; }

static struct ddsi_serdata *create(const struct ddsi_sertype *type, enum ddsi_serdata_kind kind, size_t size) {
    sample *s = tc_alloc(1, sizeof *s);
    if (!s || !(s->payload = tc_payload_create(size))) return tc_free(s), NULL;
    ddsi_serdata_init(&s->common, type, kind);
    s->common.hash = type->serdata_basehash;
    return &s->common;
}

static void free_sample(struct ddsi_serdata *d) {
    tc_payload_release(payload_of(d));
    tc_free(d);
}

/* ---- From bytes */

/* This is the only copy after the kernel's. Fragments come by their starts, and may overlap. */
static struct ddsi_serdata *from_fragments(const struct ddsi_sertype *type, enum ddsi_serdata_kind kind,
                                           const struct nn_rdata *fragment, size_t size) {
    struct ddsi_serdata *d = create(type, kind, size);
    if (!d) return NULL;
    size_t filled = 0;
    for (; fragment && fragment->min <= filled; fragment = fragment->nextfrag) {
        const size_t end = tc_min(fragment->maxp1, (int64_t)size);
        if (end <= filled) continue;
        const uint8_t *bytes = NN_RMSG_PAYLOADOFF(fragment->rmsg, NN_RDATA_PAYLOAD_OFF(fragment));
        memcpy(payload_of(d)->bytes + filled, bytes + (filled - fragment->min), end - filled);
        filled = end;
    }
    payload_of(d)->size = filled; /* What is missing makes it a message that is cut short. */
    return d;
}

static struct ddsi_serdata *from_pieces(const struct ddsi_sertype *type, enum ddsi_serdata_kind kind,
                                        ddsrt_msg_iovlen_t count, const ddsrt_iovec_t *pieces, size_t size) {
    struct ddsi_serdata *d = create(type, kind, size);
    for (size_t i = 0, filled = 0; d && i < count && filled < size; filled += pieces[i++].iov_len) {
        memcpy(payload_of(d)->bytes + filled, pieces[i].iov_base,
               tc_min((int64_t)pieces[i].iov_len, (int64_t)(size - filled)));
    }
    return d;
}

static struct ddsi_serdata *from_sample(const struct ddsi_sertype *type, enum ddsi_serdata_kind kind,
                                        const void *given) {
    const tc_file *message = given;
    if (kind != SDK_DATA) return create(type, kind, 0);
    return from_pieces(type, kind, 1, &(ddsrt_iovec_t){(void *)message->bytes, message->size}, message->size);
}

/* ---- To bytes */

static uint32_t size_of(const struct ddsi_serdata *d) { return (uint32_t)payload_of(d)->size; }

static void copy_bytes(const struct ddsi_serdata *d, size_t offset, size_t size, void *to) {
    memcpy(to, payload_of(d)->bytes + offset, size);
}

static struct ddsi_serdata *lend_bytes(const struct ddsi_serdata *d, size_t offset, size_t size, ddsrt_iovec_t *loan) {
    *loan = (ddsrt_iovec_t){payload_of(d)->bytes + offset, size};
    return ddsi_serdata_ref(d);
}

static void return_bytes(struct ddsi_serdata *d, const ddsrt_iovec_t *loan) {
    (void)loan;
    ddsi_serdata_unref(d);
}

static size_t print(const struct ddsi_sertype *type, const struct ddsi_serdata *d, char *text, size_t size) {
    (void)type;
    return (size_t)snprintf(text, size, "%u bytes", size_of(d));
}

/* ---- ROS's types have no key, so all samples of a topic are of one instance. */

static bool have_one_key(const struct ddsi_serdata *a, const struct ddsi_serdata *b) {
    (void)a, (void)b;
    return true;
}

static struct ddsi_serdata *from_key(const struct ddsi_sertype *type, const struct ddsi_keyhash *key) {
    (void)key;
    return create(type, SDK_KEY, 0);
}

static struct ddsi_serdata *to_key(const struct ddsi_serdata *d) {
    struct ddsi_serdata *key = create(d->type, SDK_KEY, 0);
    if (key) key->type = NULL; /* It may outlive the topic. */
    return key;
}

static void hash_key(const struct ddsi_serdata *d, struct ddsi_keyhash *hash, bool force_md5) {
    (void)d, (void)force_md5;
    *hash = (struct ddsi_keyhash){0};
}

/* ---- The type. Samples are only ever taken as bytes, so nothing here deserialises them. */

static void free_type(struct ddsi_sertype *type) {
    ddsi_sertype_fini(type);
    tc_free(type);
}

static bool are_equal(const struct ddsi_sertype *a, const struct ddsi_sertype *b) {
    (void)a, (void)b;
    return true; /* Their names have been compared. */
}

static uint32_t hash_type(const struct ddsi_sertype *type) {
    (void)type;
    return 0;
}

struct ddsi_sertype *tc_opaque_type_create(const char *name) {
    static const struct ddsi_sertype_ops type_ops = {
        .version = ddsi_sertype_v0, .free = free_type, .equal = are_equal, .hash = hash_type};
    static const struct ddsi_serdata_ops sample_ops = {
        .eqkey = have_one_key,
        .get_size = size_of,
        .from_ser = from_fragments,
        .from_ser_iov = from_pieces,
        .from_keyhash = from_key,
        .from_sample = from_sample,
        .to_ser = copy_bytes,
        .to_ser_ref = lend_bytes,
        .to_ser_unref = return_bytes,
        .to_untyped = to_key,
        .free = free_sample,
        .print = print,
        .get_keyhash = hash_key,
    };
    struct ddsi_sertype *type = tc_alloc(1, sizeof *type);
    if (!type) return NULL;
    ddsi_sertype_init_flags(type, name, &type_ops, &sample_ops, DDSI_SERTYPE_FLAG_TOPICKIND_NO_KEY);
    type->allowed_data_representation = DDS_DATA_REPRESENTATION_FLAG_XCDR1;
    return type;
}
