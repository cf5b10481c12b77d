/* The Open Inference Protocol over HTTP, with Triton's extension for binary tensors. */
#pragma once

#include "server/job.h"

#define TC_OIP_VERSION "1"                                   /* the only one of every model */
#define TC_OIP_JSON_LENGTH "Inference-Header-Content-Length" /* of the JSON that binary tensors follow */

/* ---- oip_messages.c: what does not depend on the model */

typedef struct {
    tc_field field;
    const char *name, *type;
    tc_field data;  /* absent if it is binary */
    tc_file binary; /* absent if it is not */
} tc_oip_input;

typedef tc_status tc_oip_input_fn(void *context, tc_oip_input *input, tc_error *err);

/* Hands each input to `take`, with any sizes in its `shape` checked to be from 0 to INT32_MAX. Sets `*json` to the
 * request's JSON, which the caller ends, also after a failure. */
tc_status tc_oip_read_request(const tc_request *request, tc_oip_input_fn *take, void *context, json_t **json,
                              tc_error *err);

tc_status tc_oip_read_count(tc_field field, int64_t most, int64_t *count, tc_error *err);

/* Fills `to` from the input's JSON list, which may be flat or nested. Returns whether that has just as many numbers,
 * all of the tensor's type. */
bool tc_oip_read_numbers(const tc_oip_input *in, const tc_tensor *to);

/* Leaves `*value` alone if `owner` has no such parameter. */
tc_status tc_oip_read_switch(tc_field owner, const char *name, bool *value, tc_error *err);

/* Takes `outputs`. The `binary` parts follow the JSON, if there are any. `id` may be NULL. */
tc_status tc_oip_reply(tc_request *request, const char *id, json_t *outputs, const tc_file *binary, int count,
                       tc_error *err);

/* ---- oip_graph.c: an ONNX file */

json_t *tc_oip_graph_ports(const tiercel_graph_cache *graph); /* its `inputs` and `outputs` */
tc_handler tc_oip_infer_graph;

/* ---- oip_inputs.c and oip_outputs.c: a model that takes frames */

/* Sets `*json` to the request's JSON, which the caller ends, also after a failure. Fills the job from its inputs. */
tc_status tc_oip_read_inputs(tc_job *job, json_t **json, tc_error *err);

typedef enum { TC_OIP_RESULT, TC_OIP_PICTURE, TC_OIP_NPZ, TC_OIP_OUTPUT_COUNT } tc_oip_output;
extern const char *const tc_oip_output_names[TC_OIP_OUTPUT_COUNT];

typedef struct {
    struct {
        tc_oip_output output;
        bool is_binary;
    } at[TC_OIP_OUTPUT_COUNT];
    int count;
    const char *id; /* the client's, to be given back; or NULL */
} tc_oip_wishes;

tc_status tc_oip_read_wishes(tc_field request, tc_oip_wishes *wishes, tc_error *err);
tc_status tc_oip_answer(const tc_job *job, const tc_oip_wishes *wishes, tc_error *err);

/* A tensor of one string of bytes, which is what each input and output is declared as. */
json_t *tc_oip_tensor_json(const char *name);
