/* SAM 3's tensors, from model.safetensors or sam3.pt. Whichever the file, a tensor is asked for by the name and the
 * shape that it has in transformers' Sam3Model: "detr_encoder.layers.0.self_attn.q_proj.weight". The tracker's are
 * named as in Sam3VideoModel, and start with "tracker_model." or "tracker_neck.". */
#pragma once

#include "graph/graph.h"

typedef struct tc_sam3_checkpoint tc_sam3_checkpoint;

/* It belongs to the graph, and is valid until the graph's constants are dropped. The format is told by the content. */
tc_status tc_sam3_checkpoint_open(tc_graph *graph, const char *path, tc_sam3_checkpoint **out, tc_error *err);

bool tc_sam3_has_tensor(const tc_sam3_checkpoint *checkpoint, const char *name);

/* Errors are TIERCEL_BAD_MODEL, and name the file and the tensor as that file spells it. */
tc_status tc_sam3_tensor_shape(const tc_sam3_checkpoint *checkpoint, const char *name, int rank, tc_shape *shape,
                               tc_error *err);

/* Dense, aligned float32 of just this shape, fit for tc_graph_add_constant(). It lies in the mapped file if it is
 * stored so; if not, each call makes a copy in the graph's `constants`. */
tc_status tc_sam3_tensor(const tc_sam3_checkpoint *checkpoint, const char *name, tc_shape shape, const float **values,
                         tc_error *err);
