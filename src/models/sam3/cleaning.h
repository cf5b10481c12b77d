/* What is done to a prompt before it is split into words. */
#pragma once

#include "models/frame.h"
#include "models/sam3/config.h"

typedef struct {
    int32_t at[3 * TC_MAX_PROMPT_BYTES]; /* code points, in NFC and lower case, with ' ' for any white space */
    int count;
} tc_sam3_text;

tc_status tc_sam3_clean(const char *text, tc_sam3_reference reference, tc_sam3_text *clean, tc_error *err);

bool tc_sam3_is_letter(int32_t c);
bool tc_sam3_is_number(int32_t c);
