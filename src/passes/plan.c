#include "passes/plan.h"

#include <limits.h>
#include <string.h>

#include "base/numbers.h"
#include "graph/params.h"
#include "passes/packing.h"
#include "passes/residency.h"
#include "passes/select.h"

/* There is one for each value. A value that lies inside another points to it; the one at the top owns the buffer. */
typedef struct share {
    const tc_value *value;
    struct share *host;
    size_t offset;    /* within the host */
    bool needs_dense; /* some kernel that touches it cannot follow strides */
    bool needs_nhwc;  /* some kernel that reads it can follow only the distance from pixel to pixel */
    bool read_later;  /* by a later stage, or by the caller */
    /* of owners: */
    bool lasting; /* it must outlast its stage */
    tc_buffer buffer;
} share;

typedef struct {
    tc_graph *graph;
    const tc_target *target;
    tc_plan *plan;
    share *shares;
} planner;

static share *share_of(const planner *p, const tc_value *value) { return &p->shares[value->id]; }
static int64_t *strides_of(const planner *p, const tc_value *value) { return p->plan->places[value->id].stride; }

static tc_layout result_layout(const tc_node *node) { return tc_operand_storage(node, TC_RESULTS).layout; }

static size_t stored_size(const tc_value *value) { return tc_dtype_size(tc_stored_dtype(value)); }
static bool is_in_planes(const tc_value *value) { return value->storage.layout == TC_LAYOUT_PLANES; }

/* Afterwards the value lies directly in its owner, as do all between them, so no chain is walked twice. */
static share *owner_of(const planner *p, const tc_value *value) {
    share *owner = share_of(p, value);
    size_t offset = 0;
    for (; owner->host; owner = owner->host) offset += owner->offset;
    for (share *at = share_of(p, value), *host; at != owner; at = host) {
        const size_t step = at->offset;
        host = at->host;
        at->host = owner;
        at->offset = offset;
        offset -= step;
    }
    return owner;
}

/* Axes of size 1 are never stepped along, so their strides do not count. */
static bool same_steps(const tc_shape *shape, const int64_t *a, const int64_t *b) {
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->dim[axis] != 1 && a[axis] != b[axis]) return false;
    }
    return true;
}

static bool moves_nothing(const planner *p, const tc_node *node) {
    if (node->op->flags & TC_OP_RESHAPES) return true;
    if (node->op->code != TC_OP_TRANSPOSE) return false;
    const tc_value *out = node->outputs[0];
    const int *order = ((const tc_transpose_params *)node->params)->order;
    int64_t moved[TC_MAX_RANK];
    for (int axis = 0; axis < out->shape.rank; axis++) moved[axis] = strides_of(p, node->inputs[0])[order[axis]];
    return same_steps(&out->shape, moved, strides_of(p, out));
}

static void share_views(const planner *p) {
    for (int n = 0; n < p->graph->nodes.count; n++) {
        const tc_node *node = p->graph->nodes.at[n];
        if (!moves_nothing(p, node) || tc_is_constant(node->inputs[0])) continue;
        if (node->inputs[0]->storage.dtype != node->outputs[0]->storage.dtype) continue;
        share_of(p, node->outputs[0])->host = share_of(p, node->inputs[0]);
        share_of(p, node->inputs[0])->needs_dense = true;
        p->plan->elided[n] = true;
    }
}

static bool is_dense(tc_storage taken) {
    return taken.layout == TC_LAYOUT_NCHW || taken.layout == TC_LAYOUT_PANELS || taken.is_dense;
}

static void find_dense_users(const planner *p) {
    for (int n = 0; n < p->graph->nodes.count; n++) {
        const tc_node *node = p->graph->nodes.at[n];
        for (int i = 0; i < node->input_count; i++) {
            if (!node->inputs[i]) continue;
            share *input = share_of(p, node->inputs[i]);
            const tc_storage taken = tc_operand_storage(node, i);
            input->needs_dense |= is_dense(taken);
            input->needs_nhwc |= taken.layout == TC_LAYOUT_NHWC;
            input->read_later |= input->value->rates != node->rates;
        }
        if (!is_dense(tc_operand_storage(node, TC_RESULTS))) continue;
        for (int i = 0; i < node->output_count; i++) share_of(p, node->outputs[i])->needs_dense = true;
    }
    for (int i = 0; i < p->graph->outputs.count; i++) {
        share *port = share_of(p, p->graph->outputs.at[i].value);
        port->needs_dense = port->read_later = true;
    }
}

/* With these strides the value is still NHWC, only with its pixels further apart. */
static bool only_widens_pixels(const tc_shape *shape, const int64_t *stride) {
    if (shape->rank != 4 || stride[1] != 1) return false;
    return stride[2] == stride[3] * shape->dim[3] && stride[0] == stride[2] * shape->dim[2];
}

static bool place_part(const planner *p, const tc_node *concat, const tc_value *part, size_t offset) {
    share *own = share_of(p, part);
    const int64_t *stride = strides_of(p, concat->outputs[0]);
    if (!part->producer || part->rates != concat->rates || own->host) return false;
    if (part->storage.dtype != concat->outputs[0]->storage.dtype || offset % p->target->part_alignment) return false;
    if (is_in_planes(part)) {
        if (own->needs_dense) return false;
        memcpy(strides_of(p, part), stride, sizeof(int64_t[TC_MAX_RANK]));
    } else if (!same_steps(&part->shape, strides_of(p, part), stride)) {
        if (own->needs_dense || !only_widens_pixels(&part->shape, stride)) return false;
        if (stride[3] * stored_size(part) % p->target->part_alignment) return false;
        memcpy(strides_of(p, part), stride, sizeof(int64_t[TC_MAX_RANK]));
    }
    own->host = share_of(p, concat->outputs[0]);
    own->offset = offset;
    return true;
}

/* This goes backwards, so that a Concat inside another has its final strides before its own parts take them. */
static void share_concats(const planner *p) {
    for (int n = p->graph->nodes.count - 1; n >= 0; n--) {
        const tc_node *node = p->graph->nodes.at[n];
        if (node->op->code != TC_OP_CONCAT || result_layout(node) < TC_LAYOUT_PLANES) continue;
        const tc_value *whole = node->outputs[0];
        const int axis = ((const tc_axis_params *)node->params)->axis;
        const size_t step = strides_of(p, whole)[axis] * stored_size(whole);
        const int64_t unit = is_in_planes(whole) ? TC_PLANE : 1; /* Planes are joined only by their channels. */
        int placed = 0;
        for (int64_t i = 0, first = 0, end; i < node->input_count; i++, first = end) {
            end = first + node->inputs[i]->shape.dim[axis];
            if (first % unit || (end % unit && end < whole->shape.dim[axis])) continue;
            placed += place_part(p, node, node->inputs[i], first / unit * step);
        }
        p->plan->elided[n] = placed == node->input_count;
    }
}

/* Planes are sliced in place by whole images, and by channels from the start of a plane. */
static bool view_planes(const planner *p, const tc_value *whole, const tc_value *part, const int64_t *start) {
    const int c = whole->shape.rank - 3;
    const int64_t *stride = strides_of(p, whole);
    share *own = share_of(p, part);
    const bool stays_dense = same_steps(&part->shape, strides_of(p, part), stride);
    if ((own->needs_dense && !stays_dense) || start[c] % TC_PLANE ||
        tc_shape_product(&part->shape, c + 1, c + 3) != tc_shape_product(&whole->shape, c + 1, c + 3))
        return false;
    memcpy(strides_of(p, part), stride, sizeof(int64_t[TC_MAX_RANK]));
    own->host = share_of(p, whole);
    own->offset = (start[c - 1] * stride[c - 1] + start[c] / TC_PLANE * stride[c]) * stored_size(whole);
    return true;
}

/* A Store would change a view of a state under its readers, and a view that outlasts its stage would keep the whole. */
static bool view_slice(const planner *p, const tc_node *node) {
    const tc_value *whole = node->inputs[0], *part = node->outputs[0];
    const tc_slice_params *slice = node->params;
    share *own = share_of(p, part);
    if (own->host || tc_is_constant(whole) || tc_node_is_empty(node)) return false;
    if (whole->storage.dtype != part->storage.dtype || owner_of(p, whole)->value->kind == TC_VALUE_STATE) return false;
    if (own->read_later && !share_of(p, whole)->read_later) return false;
    if (is_in_planes(part)) return view_planes(p, whole, part, slice->start);
    int64_t stride[TC_MAX_RANK] = {0};
    size_t offset = 0;
    for (int axis = 0; axis < part->shape.rank; axis++) {
        const int64_t step = part->shape.dim[axis] > 1 ? slice->step[axis] : 1;
        if (step < 0) return false;
        stride[axis] = strides_of(p, whole)[axis] * step;
        offset += slice->start[axis] * strides_of(p, whole)[axis] * stored_size(whole);
    }
    const bool dense = same_steps(&part->shape, strides_of(p, part), stride);
    if (own->needs_dense && (!dense || (offset + share_of(p, whole)->offset) % p->target->part_alignment)) return false;
    if (!dense && own->needs_nhwc && !only_widens_pixels(&part->shape, stride)) return false;
    if (!dense) memcpy(strides_of(p, part), stride, sizeof stride);
    own->host = share_of(p, whole);
    own->offset = offset;
    return true;
}

/* This follows the Concats, which settle the strides of what is sliced. */
static void share_slices(const planner *p) {
    for (int n = 0; n < p->graph->nodes.count; n++) {
        if (p->graph->nodes.at[n]->op->code == TC_OP_SLICE) p->plan->elided[n] = view_slice(p, p->graph->nodes.at[n]);
    }
}

static tc_status make_sets(const planner *p, tc_error *err) {
    const size_t words = p->plan->order.words;
    for (share *at = p->shares; at < p->shares + p->graph->values.count; at++) {
        if (at->host || tc_is_constant(at->value)) continue;
        at->buffer.users = TC_NEW(&p->graph->arena, uint64_t, 2 * words);
        if (!at->buffer.users) return tc_out_of_memory(err);
        at->buffer.before = memset(at->buffer.users + words, 0xFF, words * sizeof(uint64_t));
    }
    return TIERCEL_OK;
}

static void touch(const planner *p, const tc_value *value, const tc_node *node) {
    if (!value || tc_is_constant(value)) return;
    share *owner = owner_of(p, value);
    const tc_order *order = &p->plan->order;
    if (order->before) {
        tc_set_add(owner->buffer.users, node->position);
        for (int word = 0; word < order->words; word++)
            owner->buffer.before[word] &= tc_order_before(order, node->position)[word];
    }
    owner->buffer.first = (int)tc_min(owner->buffer.first, node->position);
    owner->buffer.last = node->position;
    owner->buffer.uses++;
    owner->lasting |= !value->producer || value->rates != node->rates;
}

/* No stage runs without outdating the one that depends on every rate, so its outputs need only outlast its own nodes.
 * A rig's or a prompt's must be in the segment that is saved. */
static void keep_output(const planner *p, const tc_value *output, unsigned every_rate) {
    share *owner = owner_of(p, output);
    if (p->target->overlays_outputs && output->rates == every_rate && output->rates & TC_RATE_FRAME) {
        owner->buffer.last = p->graph->nodes.count;
        owner->lasting |= !owner->value->producer;
    } else {
        owner->lasting = true;
    }
}

static void find_lifetimes(const planner *p) {
    unsigned every_rate = 0;
    for (int n = 0; n < p->graph->nodes.count; n++) {
        const tc_node *node = p->graph->nodes.at[n];
        every_rate |= node->rates;
        for (int i = 0; i < node->input_count; i++) touch(p, node->inputs[i], node);
        for (int i = 0; i < node->output_count; i++) touch(p, node->outputs[i], node);
    }
    for (int i = 0; i < p->graph->outputs.count; i++) {
        const tc_value *output = p->graph->outputs.at[i].value;
        if (!tc_is_constant(output)) keep_output(p, output, every_rate);
    }
}

static bool read_besides_as_residual(const planner *p, const tc_node *node, const share *owner) {
    for (int i = 0; i < node->input_count; i++) {
        if (i != node->op->residual_input && node->inputs[i] && owner_of(p, node->inputs[i]) == owner) return true;
    }
    return false;
}

static bool is_last_user(const planner *p, const share *owner, int node) {
    for (int other = owner->buffer.first; owner->buffer.users && other < node; other++) {
        if (tc_set_has(owner->buffer.users, other) && !tc_precedes(&p->plan->order, other, node)) return false;
    }
    return owner->buffer.last == node && !owner->lasting;
}

static void share_residuals(const planner *p) {
    for (int n = 0; n < p->graph->nodes.count; n++) {
        const tc_node *node = p->graph->nodes.at[n];
        if (!node->op->residual_input || result_layout(node) == TC_LAYOUT_NCHW || result_layout(node) == TC_LAYOUT_ANY)
            continue;
        const tc_value *residual = node->inputs[node->op->residual_input];
        if (!residual || tc_is_constant(residual) || residual->storage.dtype != node->outputs[0]->storage.dtype)
            continue;
        if ((residual->storage.layout == TC_LAYOUT_PANELS) != (result_layout(node) == TC_LAYOUT_PANELS)) continue;
        share *old = owner_of(p, residual), *result = share_of(p, node->outputs[0]);
        if (!is_last_user(p, old, n) || read_besides_as_residual(p, node, old)) continue;
        if (result->host || result->lasting || tc_stored_bytes(old->value) != tc_stored_bytes(residual)) continue;
        result->host = old;
        old->buffer.last = result->buffer.last;
        old->buffer.uses += result->buffer.uses;
        for (int word = 0; word < p->plan->order.words; word++) old->buffer.users[word] |= result->buffer.users[word];
    }
}

static int segment_of(const share *owner) {
    if (owner->value->kind == TC_VALUE_STATE) return TC_SEGMENT_STATE;
    if (owner->lasting) return (int)owner->value->rates;
    return owner->buffer.first <= owner->buffer.last ? TC_SEGMENT_TRANSIENT : TC_NO_SEGMENT;
}

static void assign_offsets(const planner *p, tc_buffer **homes, tc_buffer **transients) {
    const int count = p->graph->values.count;
    int transient_count = 0;
    for (int i = 0; i < count; i++) {
        share *owner = owner_of(p, p->shares[i].value);
        const int segment = segment_of(owner);
        if (segment == TC_SEGMENT_TRANSIENT) homes[i] = &owner->buffer;
        if (p->shares[i].host) continue;
        if (segment == TC_SEGMENT_TRANSIENT) {
            transients[transient_count++] = &owner->buffer;
        } else if (segment != TC_NO_SEGMENT) {
            owner->buffer.offset = p->plan->bytes[segment];
            p->plan->bytes[segment] += owner->buffer.bytes;
        }
    }
    p->plan->bytes[TC_SEGMENT_TRANSIENT] =
        p->target->fast_bytes ? tc_pack_for_residency(p->graph, p->target, p->plan, homes, transients, transient_count)
                              : tc_pack_buffers(&p->plan->order, transients, transient_count);

    for (int i = 0; i < count; i++) {
        const share *owner = owner_of(p, p->shares[i].value);
        tc_place *place = &p->plan->places[i];
        place->segment = segment_of(owner);
        place->offset = owner->buffer.offset + p->shares[i].offset;
        place->end = owner->buffer.offset + owner->buffer.bytes;
        place->first = owner->buffer.first;
        place->last = owner->buffer.last;
    }
}

tc_status tc_plan_memory(tc_graph *graph, const tc_target *target, tc_plan *plan, tc_error *err) {
    const int count = graph->values.count;
    *plan = (tc_plan){.places = TC_NEW(&graph->arena, tc_place, count),
                      .elided = TC_NEW(&graph->arena, bool, graph->nodes.count)};
    const planner p = {graph, target, plan, TC_NEW(&graph->arena, share, count)};
    tc_buffer **transients = TC_NEW(&graph->arena, tc_buffer *, 2 * (size_t)count);
    tc_buffer **homes = TC_NEW(&graph->arena, tc_buffer *, count);
    if (!plan->places || !plan->elided || !p.shares || !transients || !homes) return tc_out_of_memory(err);

    for (int i = 0; i < count; i++) {
        const tc_value *value = graph->values.at[i];
        p.shares[i] = (share){.value = value, .buffer = {.id = i, .first = INT_MAX, .last = -1}};
        if (!value->dtype || !tc_shape_is_valid(&value->shape)) continue; /* left by a refused node */
        p.shares[i].buffer.bytes = tc_round_up(tc_stored_bytes(value), target->alignment);
        tc_dense_strides(&value->shape, value->storage.layout, plan->places[i].stride);
    }
    share_views(&p);
    find_dense_users(&p);
    share_concats(&p);
    share_slices(&p);
    if (target->streams > 1 && graph->nodes.count <= TC_MAX_ORDERED_NODES) {
        TC_TRY(tc_order_find(graph, &plan->order, err));
        TC_TRY(make_sets(&p, err));
    }
    find_lifetimes(&p);
    share_residuals(&p);
    assign_offsets(&p, homes, transients);
    return TIERCEL_OK;
}
