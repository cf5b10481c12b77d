/* Slices and concats of maps in planes that cannot be views, and copies of whole maps and matrices. Each part of the
 * result comes from one map, at an offset. Channels that change their columns are rotated on the vector unit. */
#include "devices/blackhole/kernels/matrices.h"

enum { MOST_PARTS = 16, STAGING_ROW = TC_BH_BLOCK_ROWS / 2, WIDEST_BLOCK = TC_BH_BLOCK_ROWS / TC_BH_OCTET };

typedef struct {
    tc_bh_map map;
    int64_t first, end;           /* of the result's channels */
    int64_t image, channel, y, x; /* in the map, of the result's first */
} part;

typedef struct {
    tc_bh_sweep base;
    part parts[MOST_PARTS];
    int part_count;
    bool clears_padding;
} move_sweep;

static int64_t source_bytes(const tc_bh_sweep *sweep, int64_t pixels, int64_t planes) {
    const move_sweep *s = (const move_sweep *)sweep;
    int64_t most = 0;
    for (const part *p = s->parts; p < s->parts + s->part_count; p++)
        most = tc_max(most, tc_bh_slot_bytes(&p->map, pixels,
                                             tc_min(planes + !!(p->channel % TC_PLANE), tc_bh_planes_in(&p->map))));
    return most;
}

/* The map's channels that a piece of the result takes. */
static int64_t first_of(const part *p, const tc_bh_piece *piece) {
    return tc_max(p->first, piece->plane * TC_PLANE) + p->channel;
}
static int64_t end_of(const part *p, const tc_bh_piece *piece) {
    return tc_min(p->end, (piece->plane + piece->planes) * TC_PLANE) + p->channel;
}

/* Columns `first` to `end` - 1 of the result get those of the staged face that lie `shift` to their left. */
static void merge_columns(const tc_bh_turn *t, int64_t first, int64_t end, int64_t shift) {
    tc_bh_begin_loop(t->a);
    for (int64_t odd = 0; odd < 2; odd++) {
        const int64_t from_odd = (odd + shift) % 2;
        tc_bh_get(t->a, 0, STAGING_ROW + from_odd * TC_BH_ODD);
        tc_bh_rotate(t->a, 0, 0, (shift + from_odd - odd) / 2 % (TC_PLANE / 2));
        tc_bh_if_columns(t->a, odd * TC_BH_ODD, first, end, 1);
        tc_bh_put(t->a, 0, odd * TC_BH_ODD);
        tc_bh_end_if(t->a);
    }
    tc_bh_for_quads(t->a, t->block.pixels);
}

/* Parts come in their order, so a plane's first may fill all of it. */
static void take_part(const tc_bh_turn *t, const part *p) {
    const int64_t first = first_of(p, &t->block), end = end_of(p, &t->block), plane = first_of(p, &t->piece) / TC_PLANE;
    if (first >= end) return;
    const tc_bh_piece piece = {t->piece.image + p->image,
                               t->piece.y + p->y,
                               t->piece.x + p->x,
                               t->piece.pixels,
                               plane,
                               tc_ceil_div(end_of(p, &t->piece), TC_PLANE) - plane};
    const tc_bh_patch fetched = tc_bh_fetch(t->a, t->sources, &p->map, piece);
    for (int64_t c = first, stop; c < end; c = stop) {
        const int64_t column = c - p->channel - t->block.plane * TC_PLANE;
        const tc_bh_patch patch = tc_bh_patch_from(fetched, t->block.x - t->piece.x, c / TC_PLANE - plane);
        if (c % TC_PLANE == 0 && column % TC_PLANE == 0) {
            const int64_t row = column / TC_PLANE * tc_bh_face_rows(&t->faces);
            return tc_bh_load(t->a, &patch, (tc_bh_faces){row, t->block.pixels, tc_ceil_div(end - c, TC_PLANE)});
        }
        stop = tc_min(end, tc_round_up(c + 1, TC_PLANE));
        tc_bh_load(t->a, &patch, (tc_bh_faces){STAGING_ROW, t->block.pixels, 1});
        merge_columns(t, column, column + stop - c, (column - c % TC_PLANE + TC_PLANE) % TC_PLANE);
    }
}

static void fill(const tc_bh_sweep *sweep, const tc_bh_turn *t) {
    const move_sweep *s = (const move_sweep *)sweep;
    for (const part *p = s->parts; p < s->parts + s->part_count; p++) take_part(t, p);
    const int64_t last = t->block.planes - 1, columns = tc_bh_channels_in(&sweep->out, &t->block) - last * TC_PLANE;
    if (s->clears_padding) tc_bh_fill_columns(t->a, last * tc_bh_face_rows(&t->faces), t->block.pixels, columns, 0);
}

static tc_status add_move(tc_bh_build *build, move_sweep *s, tc_error *err) {
    bool rotates = false;
    for (const part *p = s->parts; p < s->parts + s->part_count; p++) {
        rotates |= p->first % TC_PLANE || p->channel % TC_PLANE;
        s->base.may_overflow |= p->map.dtype != TC_F16;
    }
    s->base.source_bytes = source_bytes;
    s->base.fill = fill;
    s->base.block_planes =
        rotates ? 1 : tc_min(tc_bh_planes_in(&s->base.out), s->base.out.in_planes ? 4 : WIDEST_BLOCK);
    s->base.block_pixels = rotates ? STAGING_ROW : tc_bh_pixels_for(s->base.block_planes);
    s->base.takes_whole_pixels = !s->parts->map.in_planes;
    return tc_bh_add_sweep(build, &s->base, err);
}

tc_status tc_bh_add_map_copy(tc_bh_build *build, const tc_bh_map *to, const tc_bh_map *from, bool clears_padding,
                             tc_error *err) {
    return add_move(build, &(move_sweep){{*to}, {{*from, 0, to->channels}}, 1, clears_padding}, err);
}

/* A part that the plan has put in place starts a plane, and fills its last. The others are moved in runs. */
static tc_status add_concat(tc_bh_build *build, tc_error *err) {
    const tc_bh_map whole = tc_bh_map_of(build, &build->out);
    move_sweep s = {{whole}};
    for (int64_t i = 0, channel = 0, run_start = 0; i < build->node->input_count; i++) {
        TC_TRY(tc_capture_view(build->capture, build->node->inputs[i], build->in, err));
        const tc_bh_map map = tc_bh_map_of(build, build->in);
        const uint64_t place = whole.address + channel / TC_PLANE * whole.plane_step;
        const bool is_in_place = map.address == place && channel % TC_PLANE == 0;
        if (!is_in_place && !s.part_count) run_start = channel, s.base.out.address = place;
        if (!is_in_place) {
            s.base.out.channels = channel - run_start + map.channels;
            s.parts[s.part_count++] =
                (part){map, channel - run_start, s.base.out.channels, .channel = run_start - channel};
        }
        channel += map.channels;
        if (!s.part_count || (!is_in_place && i + 1 < build->node->input_count)) continue;
        TC_TRY(add_move(build, &s, err));
        s.part_count = 0;
    }
    return TIERCEL_OK;
}

tc_status tc_bh_compile_planes_move(tc_bh_build *build, tc_error *err) {
    TC_TRY(tc_bh_view_operands(build, 1, err));
    if (build->node->op->code == TC_OP_CONCAT) return add_concat(build, err);
    const tc_bh_map to = tc_bh_map_of(build, &build->out), from = tc_bh_map_of(build, build->in);
    if (build->node->op->code != TC_OP_SLICE) return tc_bh_add_map_copy(build, &to, &from, false, err);
    const int64_t *start = ((const tc_slice_params *)build->node->params)->start + build->out.shape.rank - 4;
    return add_move(build, &(move_sweep){{to}, {{from, 0, to.channels, start[0], start[1], start[2], start[3]}}, 1},
                    err);
}

static bool is_like_nhwc(const tc_value *value) {
    return value->storage.layout != TC_LAYOUT_NCHW || tc_layouts_coincide(&value->shape);
}

bool tc_bh_move_suits_planes(const tc_node *node) {
    const tc_value *in = node->inputs[0], *out = node->outputs[0];
    if (node->op->code == TC_OP_CONVERT)
        return (tc_bh_is_in_planes(in) || tc_bh_is_in_planes(out)) && is_like_nhwc(in) && is_like_nhwc(out);
    if (!tc_is_feature_maps(out) || tc_shape_product(&in->shape, 0, in->shape.rank - 4) != 1 ||
        node->op->code == TC_OP_TRANSPOSE)
        return false;
    if (node->op->code == TC_OP_SLICE) {
        for (int axis = 0; axis < out->shape.rank; axis++) {
            if (((const tc_slice_params *)node->params)->step[axis] != 1) return false;
        }
        return tc_bh_is_in_planes(in);
    }
    bool follows = false;
    for (int i = 0; i < node->input_count; i++) {
        if (!tc_is_feature_map(node->inputs[i])) return false;
        follows |= tc_bh_is_in_planes(node->inputs[i]);
    }
    return follows && ((const tc_axis_params *)node->params)->axis == 1 && node->input_count <= MOST_PARTS;
}
