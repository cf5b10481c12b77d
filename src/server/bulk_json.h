/* JSON that is mostly base64. */
#pragma once

#include "base/file.h"
#include "formats/json.h"

/* Gives what tc_json_parse() gives, but long strings go round the parser, which would take a byte at a time.
 * The number of values is limited. */
tc_status tc_bulk_json_parse(tc_file text, json_t **out, tc_error *err);
