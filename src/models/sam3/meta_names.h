/* Says where sam3.pt keeps the tensor that transformers knows by some name. */
#pragma once

typedef enum {
    TC_SAM3_WHOLE,
    TC_SAM3_QUERY_ROWS, /* these three are the thirds of the first axis */
    TC_SAM3_KEY_ROWS,
    TC_SAM3_VALUE_ROWS,
    TC_SAM3_AFTER_CLASS_ROW, /* all of the second axis but its first place */
} tc_sam3_part;

typedef struct {
    char name[256];
    tc_sam3_part part;
} tc_sam3_place;

/* The detector's names lack the prefix of their file, and the tracker's have it. */
tc_sam3_place tc_sam3_meta_place(const char *name);
