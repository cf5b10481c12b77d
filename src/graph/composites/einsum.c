/* Einsum, from left to right, as a batch of matrix products for each further operand. */
#include "graph/composites/family.h"

/* A label is a number: first the axes of the ellipsis, counted so that its last is always the same, then the letters
 * in ASCII's order. That is the order of an output that the equation leaves out. */
enum { LETTERS = 26, LABELS = TC_MAX_RANK + 2 * LETTERS, MOST_OPERANDS = 16 };
typedef uint64_t label_set;

typedef struct {
    tc_value *value;
    tc_shape labels; /* of its axes */
} term;

typedef struct {
    tc_expansion *x;
    int64_t size[LABELS];
} equation;

static label_set only(int64_t label) { return (label_set)1 << label; }

static label_set set_of(const term *t) {
    label_set set = 0;
    for (int axis = 0; axis < t->labels.rank; axis++) set |= only(t->labels.dim[axis]);
    return set;
}

/* Reads up to a comma, an arrow or the end. An ellipsis stands for the axes that `rank` has beyond the letters. */
static bool read_labels(const char **text, int rank, bool rank_is_dotted, tc_shape *labels) {
    const char *end = *text + strcspn(*text, ",-");
    int dotted = rank;
    for (const char *c = *text; !rank_is_dotted && c < end; c++) dotted -= *c != '.' && *c != ' ';
    for (const char *c = *text; c < end; c++) {
        if (*c == ' ') continue;
        const bool is_ellipsis = !strncmp(c, "...", 3), is_upper = *c >= 'A' && *c <= 'Z';
        if (!is_ellipsis && !is_upper && (*c < 'a' || *c > 'z')) return false;
        if (labels->rank + (is_ellipsis ? dotted : 1) > TC_MAX_RANK) return false;
        for (int back = dotted; is_ellipsis && back > 0; back--) labels->dim[labels->rank++] = TC_MAX_RANK - back;
        if (is_ellipsis) {
            c += 2;
        } else {
            labels->dim[labels->rank++] = TC_MAX_RANK + (is_upper ? *c - 'A' : LETTERS + *c - 'a');
        }
    }
    *text = end;
    return rank_is_dotted || labels->rank == rank;
}

static bool read_equation(const char *text, equation *e, term *terms, term *result) {
    label_set seen = 0, repeated = 0;
    for (int i = 0; i < e->x->input_count; i++) {
        const tc_shape *shape = &(terms[i].value = e->x->in[i])->shape;
        if ((i && *text++ != ',') || !read_labels(&text, shape->rank, false, &terms[i].labels)) return false;
        for (int axis = 0; axis < shape->rank; axis++) {
            const int64_t label = terms[i].labels.dim[axis];
            if (!(seen & only(label)) || e->size[label] == 1) e->size[label] = shape->dim[axis];
            repeated |= seen & only(label);
            seen |= only(label);
        }
    }
    const label_set dotted = seen & (only(TC_MAX_RANK) - 1);
    if (*text) {
        if (strncmp(text, "->", 2) != 0) return false;
        text += 2;
        return read_labels(&text, __builtin_popcountll(dotted), true, &result->labels) && !*text &&
               !(set_of(result) & ~seen) && __builtin_popcountll(set_of(result)) == result->labels.rank;
    }
    const label_set kept = dotted | (seen & ~repeated);
    for (int label = 0; label < LABELS && result->labels.rank < TC_MAX_RANK; label++) {
        if (kept & only(label)) result->labels.dim[result->labels.rank++] = label;
    }
    return set_of(result) == kept;
}

static tc_shape shape_of(const equation *e, tc_shape labels) {
    for (int axis = 0; axis < labels.rank; axis++) labels.dim[axis] = e->size[labels.dim[axis]];
    return labels;
}

static int axis_of(const term *t, int64_t label) {
    int axis = 0;
    while (t->labels.dim[axis] != label) axis++;
    return axis;
}

static void drop_axis(term *t, int axis) {
    memmove(t->labels.dim + axis, t->labels.dim + axis + 1, (--t->labels.rank - axis) * sizeof(int64_t));
}

static void sum_axis(tc_expansion *x, term *t, int axis) {
    t->value = OP_WITH(REDUCE_SUM, TC_ATTRS(TC_INT_ATTR("keepdims", 0)), t->value, INTEGERS(axis));
    drop_axis(t, axis);
}

/* Broadcasts the term, takes the diagonal of each label that it repeats, and sums over those that are not `needed`. */
static void tidy(const equation *e, term *t, label_set needed) {
    tc_expansion *x = e->x;
    t->value = OP(EXPAND, t->value, tc_compose_integers(&x->c, shape_of(e, t->labels)));
    for (int axis = t->labels.rank - 1; axis >= 0; axis--) {
        const int64_t label = t->labels.dim[axis];
        const int first = axis_of(t, label), last = t->labels.rank - 1;
        if (first < axis) {
            tc_value *diagonal =
                OP(EQUAL, tc_counting(x, e->size[label], last - first), tc_counting(x, e->size[label], last - axis));
            t->value = OP(WHERE, diagonal, t->value, tc_number(x, x->in[0]->dtype, 0));
        }
        if (first < axis || !(needed & only(label))) sum_axis(x, t, axis);
    }
}

static tc_value *in_order(tc_expansion *x, const term *t, tc_shape labels) {
    bool moves = false;
    for (int axis = 0; axis < labels.rank; axis++) {
        labels.dim[axis] = axis_of(t, labels.dim[axis]);
        moves |= labels.dim[axis] != axis;
    }
    return moves ? tc_compose_transpose(&x->c, t->value, labels) : t->value;
}

/* Appends the labels of `from` that are in `set`, and returns the product of their sizes. */
static int64_t append(const equation *e, tc_shape *labels, const term *from, label_set set) {
    int64_t count = 1;
    for (int axis = 0; axis < from->labels.rank; axis++) {
        if (!(set & only(from->labels.dim[axis]))) continue;
        count *= e->size[labels->dim[labels->rank++] = from->labels.dim[axis]];
    }
    return count;
}

static tc_status contract(const equation *e, term *left, const term *right, label_set needed, tc_error *err) {
    tc_expansion *x = e->x;
    const label_set both = set_of(left) & set_of(right);
    TC_TRY(x->c.status);
    if (__builtin_popcountll((set_of(left) | set_of(right)) & needed) > TC_MAX_RANK)
        return tc_fail(err, TIERCEL_UNSUPPORTED, "a partial product would have over %d axes", TC_MAX_RANK);
    tc_shape of_left = {0};
    const int64_t batch = append(e, &of_left, left, both & needed);
    tc_shape of_right = of_left;
    const int64_t rows = append(e, &of_left, left, ~both);
    tc_shape of_result = of_left;
    const int64_t depth = append(e, &of_left, left, both & ~needed);
    append(e, &of_right, left, both & ~needed);
    append(e, &of_right, right, ~both);
    const int64_t columns = append(e, &of_result, right, ~both);
    tc_value *a = in_order(x, left, of_left), *b = in_order(x, right, of_right), *product;
    if (tc_dtype_is_float(x->in[0]->dtype) && depth > 1) {
        product = OP(MATMUL, RESHAPED(a, batch, rows, depth), RESHAPED(b, batch, depth, columns));
    } else {
        product = OP(MUL, RESHAPED(a, batch, rows, depth, 1), RESHAPED(b, batch, 1, depth, columns));
        if (depth != 1) product = OP(REDUCE_SUM, product, INTEGERS(2));
    }
    *left = (term){tc_compose_reshape(&x->c, product, shape_of(e, of_result)), of_result};
    return TIERCEL_OK;
}

static tc_status einsum(tc_expansion *x, tc_error *err) {
    const tc_attr *text = tc_attr_find(&x->attrs, "equation", TC_ATTR_TEXT);
    equation e = {x};
    term terms[MOST_OPERANDS] = {0}, result = {0};
    if (x->input_count > MOST_OPERANDS) return tc_fail(err, TIERCEL_UNSUPPORTED, "has over %d inputs", MOST_OPERANDS);
    if (!text || !read_equation(text->text, &e, terms, &result))
        return tc_fail(err, TIERCEL_BAD_MODEL, "the equation '%s' does not fit its inputs", text ? text->text : "");
    for (int i = 0; i < x->input_count; i++) {
        label_set later = set_of(&result);
        for (int k = i + 1; k < x->input_count; k++) later |= set_of(&terms[k]);
        tidy(&e, &terms[i], later | (i ? set_of(terms) : 0));
        if (i) TC_TRY(contract(&e, terms, &terms[i], later, err));
    }
    return tc_expand_to(x, in_order(x, terms, result.labels));
}

const tc_composite tc_einsum_composites[] = {
    {TC_COMPOSITE("Einsum", 1, TC_VARIADIC, .attributes = "equation"), einsum},
    {{0}},
};
