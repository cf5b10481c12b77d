/* An MCAP file is the magic, records, and the magic again. A record is an opcode, a 64-bit length and that many bytes.
 * Numbers are little-endian, and text has a 32-bit length before it. */
#pragma once

#define TC_MCAP_MAGIC "\x89MCAP0\r\n"
enum { TC_MCAP_MAGIC_SIZE = sizeof TC_MCAP_MAGIC - 1, TC_MCAP_PREFIX_SIZE = 9 };

typedef enum {
    TC_MCAP_HEADER = 0x01,
    TC_MCAP_FOOTER = 0x02,
    TC_MCAP_SCHEMA = 0x03,
    TC_MCAP_CHANNEL = 0x04,
    TC_MCAP_MESSAGE = 0x05,
    TC_MCAP_CHUNK = 0x06,
    TC_MCAP_MESSAGE_INDEX = 0x07,
    TC_MCAP_CHUNK_INDEX = 0x08,
    TC_MCAP_STATISTICS = 0x0B,
    TC_MCAP_SUMMARY_OFFSET = 0x0E,
    TC_MCAP_DATA_END = 0x0F,
} tc_mcap_opcode;
