/* A type for Cyclone DDS whose samples are their serialised bytes. It serves every topic under that topic's type name,
 * and announces no XTypes description, which a peer of another version might refuse. */
#pragma once

#include <dds/ddsi/ddsi_serdata.h>

#include "live/payload.h"

/* Gives NULL without memory. A sample, as dds_write() takes it, is a tc_file. */
struct ddsi_sertype *tc_opaque_type_create(const char *name);

/* It is borrowed from the sample. NULL for one that only tells of its writer. */
tc_payload *tc_opaque_payload(const struct ddsi_serdata *d);
