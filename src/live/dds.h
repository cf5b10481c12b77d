/* What a node needs of DDS. It is a module, libtiercel_dds.so, so that no other command depends on DDS or loads it. */
#pragma once

#include <stdbool.h>

#include "live/payload.h"

enum { TC_DDS_GUID_SIZE = 16 };

typedef struct tc_dds tc_dds;

/* A reader or a writer, in DDS's own names. */
typedef struct {
    char topic[256], type[256];
    char user_data[128];
    bool is_reliable;
    bool is_latched; /* transient local */
    int depth;
} tc_dds_terms;

/* A zeroed struct is none. */
typedef struct {
    int32_t handle, topic;
    uint8_t guid[TC_DDS_GUID_SIZE];
} tc_dds_endpoint;

/* Any thread may write. All else is for one thread. */
typedef struct {
    const char *version;

    /* `configuration` has the form of CYCLONEDDS_URI. `log` must last until leaving. */
    tc_status (*join)(int domain, const char *configuration, const char *user_data, const tc_log *log, tc_dds **out,
                      uint8_t guid[TC_DDS_GUID_SIZE], tc_error *err);
    void (*leave)(tc_dds *dds); /* Closes every endpoint. Accepts NULL. */

    tc_status (*open_reader)(tc_dds *dds, const tc_dds_terms *terms, tc_dds_endpoint *out, tc_error *err);
    tc_status (*open_writer)(tc_dds *dds, const tc_dds_terms *terms, tc_dds_endpoint *out, tc_error *err);
    void (*close)(tc_dds_endpoint *endpoint);

    /* Returns once there is something to discover or to take, or after that long. */
    void (*wait)(tc_dds *dds, double ms);

    /* Gives the next writer that another participant has made known, if there is one. */
    bool (*discover)(tc_dds *dds, tc_dds_terms *writer);

    /* Gives the oldest message, for the caller to release; NULL if there is none. */
    tc_payload *(*take)(const tc_dds_endpoint *reader);

    bool (*has_readers)(const tc_dds_endpoint *writer);

    /* False if the message could not be sent, as when a reader has stalled. */
    bool (*write)(const tc_dds_endpoint *writer, const uint8_t *bytes, size_t size);
} tc_dds_module;
