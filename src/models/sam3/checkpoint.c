#include "models/sam3/checkpoint.h"

#include <stdio.h>
#include <string.h>

#include "base/numbers.h"
#include "formats/tensor_file.h"
#include "models/sam3/meta_names.h"

typedef struct {
    const char *prefix;
    bool meta_names;
} naming;

struct tc_sam3_checkpoint {
    const char *path;
    tc_tensor_file tensors;
    naming naming;
    tc_arena *copies;
};

/* The released files have a prefix, since they hold the video tracker too. The image model, saved alone, has none. */
static tc_status find_naming(tc_sam3_checkpoint *c, tc_error *err) {
    static const naming namings[] = {{"detector_model.", false}, {"detector.", true}, {"", false}, {"", true}};
    for (int n = 0; n < TC_COUNT(namings); n++) {
        char start[64];
        c->naming = namings[n];
        const int length = snprintf(start, sizeof start, "%s%s", c->naming.prefix,
                                    c->naming.meta_names ? "dot_prod_scoring." : "dot_product_scoring.");
        for (int i = 0; i < c->tensors.count; i++) {
            if (!strncmp(c->tensors.at[i].name, start, length)) return TIERCEL_OK;
        }
    }
    return tc_fail(err, TIERCEL_BAD_MODEL, "these are not the weights of SAM 3's image model: the first tensor is '%s'",
                   c->tensors.at[0].name);
}

tc_status tc_sam3_checkpoint_open(tc_graph *graph, const char *path, tc_sam3_checkpoint **out, tc_error *err) {
    tc_arena *arena = &graph->constants;
    tc_sam3_checkpoint *c = *out = TC_NEW(arena, tc_sam3_checkpoint, 1);
    if (c) *c = (tc_sam3_checkpoint){tc_arena_text(arena, path, strlen(path)), .copies = arena};
    if (!c || !c->path) return tc_out_of_memory(err);
    tc_file file;
    TC_TRY(tc_graph_map(graph, path, &file, err));
    TC_TRY_IN(tc_tensor_file_read(file, arena, &c->tensors, err), err, "%s", path);
    TC_TRY_IN(find_naming(c, err), err, "%s", path);
    return TIERCEL_OK;
}

/* transformers' save_pretrained() doubles the tracker's prefix, unlike the release. */
static const char *prefix_of(const tc_sam3_checkpoint *c, const char *name) {
    if (strncmp(name, "tracker_", strlen("tracker_")) != 0) return c->naming.prefix;
    const bool is_doubled = !strncmp(name, "tracker_model.", strlen("tracker_model.")) &&
                            tc_tensor_file_find(&c->tensors, "tracker_model.tracker_model.no_memory_embedding");
    return is_doubled ? "tracker_model." : "";
}

/* `stored->shape` is the whole tensor's, of which `*part` is meant. */
static tc_status find(const tc_sam3_checkpoint *c, const char *name, const tc_stored_tensor **stored,
                      tc_sam3_part *part, tc_error *err) {
    const tc_sam3_place place = c->naming.meta_names ? tc_sam3_meta_place(name) : (tc_sam3_place){""};
    char full_name[sizeof place.name + 32];
    snprintf(full_name, sizeof full_name, "%s%s", prefix_of(c, name), c->naming.meta_names ? place.name : name);
    *stored = tc_tensor_file_find(&c->tensors, full_name);
    *part = place.part;
    return *stored ? TIERCEL_OK : tc_fail(err, TIERCEL_BAD_MODEL, "%s: tensor '%s' is missing", c->path, full_name);
}

bool tc_sam3_has_tensor(const tc_sam3_checkpoint *checkpoint, const char *name) {
    const tc_stored_tensor *stored;
    tc_sam3_part part;
    tc_error missing;
    return find(checkpoint, name, &stored, &part, &missing) == TIERCEL_OK;
}

static bool is_a_third(tc_sam3_part part) { return part >= TC_SAM3_QUERY_ROWS && part <= TC_SAM3_VALUE_ROWS; }

tc_status tc_sam3_tensor_shape(const tc_sam3_checkpoint *checkpoint, const char *name, int rank, tc_shape *shape,
                               tc_error *err) {
    const tc_stored_tensor *stored;
    tc_sam3_part part;
    TC_TRY(find(checkpoint, name, &stored, &part, err));
    *shape = stored->shape;
    shape->dim[0] /= is_a_third(part) ? 3 : 1;
    shape->dim[1] -= part == TC_SAM3_AFTER_CLASS_ROW;
    if (shape->rank == rank && tc_shape_count(shape) > 0) return TIERCEL_OK;
    return tc_fail(err, TIERCEL_BAD_MODEL, "%s: tensor '%s' has the shape %s; expected %d axes, none empty",
                   checkpoint->path, stored->name, tc_shape_text(&stored->shape).text, rank);
}

tc_status tc_sam3_tensor(const tc_sam3_checkpoint *checkpoint, const char *name, tc_shape shape, const float **values,
                         tc_error *err) {
    const tc_stored_tensor *stored;
    tc_sam3_part part;
    TC_TRY(find(checkpoint, name, &stored, &part, err));
    tc_shape whole = shape;
    whole.dim[0] *= is_a_third(part) ? 3 : 1;
    whole.dim[1] += part == TC_SAM3_AFTER_CLASS_ROW;
    if (!tc_shape_equal(&stored->shape, &whole)) {
        return tc_fail(err, TIERCEL_BAD_MODEL, "%s: tensor '%s' has the shape %s; expected %s", checkpoint->path,
                       stored->name, tc_shape_text(&stored->shape).text, tc_shape_text(&whole).text);
    }

    tc_stored_tensor view = *stored;
    view.shape = shape;
    const int64_t skipped = is_a_third(part) ? (part - TC_SAM3_QUERY_ROWS) * shape.dim[0] * view.strides[0]
                            : part == TC_SAM3_AFTER_CLASS_ROW ? view.strides[1]
                                                              : 0;
    view.bytes += skipped * tc_dtype_size(view.dtype);
    TC_TRY_IN(tc_stored_floats(&view, checkpoint->copies, values, err), err, "%s: tensor '%s'", checkpoint->path,
              stored->name);
    return TIERCEL_OK;
}
