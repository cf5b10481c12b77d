/* Turns the network's outputs for one prompt into instances in the image's own pixels. It takes two steps, so that the
 * network need make masks only for the queries that the first has kept. */
#pragma once

#include "base/pool.h"
#include "models/result.h"

typedef struct {
    bool resizes_probabilities; /* and not logits, as transformers does for phrases in an image */
    float score_threshold;
    int width, height; /* of the frame's image */
    int queries, mask_size;
    tc_pool *pool;
    tiercel_result *result;
} tc_sam3_decoding;

/* Adds an answer to the result, with an instance for each query that scores above the threshold, as yet without a
 * mask. `boxes` are [queries, (x0, y0, x1, y1)] from 0 to 1. `*answer` is valid until the next is added. */
tc_status tc_sam3_decode_instances(const tc_sam3_decoding *decoding, const char *prompt, float presence_logit,
                                   const float *logits, const float *boxes, tc_answer **answer, tc_error *err);

/* Gives masks to `count` instances, from logits of [count, mask_size, mask_size]. Both steps refuse values that are not
 * finite. */
tc_status tc_sam3_decode_masks(const tc_sam3_decoding *decoding, const float *logits, tiercel_instance *instances,
                               int count, tc_error *err);

/* The same for one mask that the tracker has made. */
tc_status tc_sam3_decode_mask(tc_sam3_decoding decoding, const float *logits, tiercel_mask *mask, tc_error *err);
