/* Quantised operators, worked in floats: there are no integer kernels. Sums of products are exact all the same. */
#include "graph/composites/family.h"
#include "graph/ops/window.h"

enum { BYTES = TC_ONLY(TC_U8) | TC_ONLY(TC_I8), CODES = BYTES | TC_ONLY(TC_U16) | TC_ONLY(TC_I16) };

/* So many products of two numbers up to 255 sum to less than 2^24, which float32 holds exactly. */
enum { EXACT_TERMS = 256 };

/* A list of scales or zero points goes along `axis` of `like`, and a single one everywhere. */
static tc_value *along_axis(tc_expansion *x, tc_value *list, const tc_value *like, int axis) {
    if (!list || list->shape.rank != 1) return list;
    const int64_t count = list->shape.dim[0];
    const int rank = count == 1 ? 0 : (int)tc_max(like->shape.rank - axis, 1);
    return tc_compose_reshape(&x->c, list, (tc_shape){rank, {count, 1, 1, 1, 1, 1, 1, 1}});
}

/* Gives the scale and the zero point of a QuantizeLinear or a DequantizeLinear, ready to broadcast. */
static tc_status read_scales(tc_expansion *x, tc_value *terms[2], tc_error *err) {
    const tc_value *in = x->in[0];
    const int block = tc_attr_int(&x->attrs, "block_size", 0, 0);
    int axis = tc_attr_axis(&x->attrs, 1);
    TC_TRY(tc_check_dtype(x->in[1], TC_FLOATS, err));
    if (block || tc_shape_count(&x->in[1]->shape) != 1) TC_TRY(tc_resolve_axis(&axis, in->shape.rank, err));
    for (int i = 0; i < 2; i++) {
        tc_value *given = x->in[1 + i];
        terms[i] = given && block ? OP_WITH(GATHER, ALONG(axis), given,
                                            OP(DIV, tc_counting(x, in->shape.dim[axis], 0), INTEGERS(block)))
                                  : along_axis(x, given, in, (int)tc_max(axis, 0));
        TC_TRY(tc_check_stretches(terms[i], &in->shape, err));
    }
    return TIERCEL_OK;
}

static tc_value *to_codes(tc_expansion *x, tc_value *steps, tc_value *zero, tc_dtype type) {
    const double range = tc_dtype_size(type) == 1 ? 256 : 65536,
                 least = type == TC_I8 || type == TC_I16 ? -range / 2 : 0;
    tc_value *codes = OP(ROUND, tc_as_type(x, steps, TC_F32));
    if (zero) codes = OP(ADD, codes, tc_as_type(x, zero, TC_F32));
    return tc_as_type(x, OP(CLIP, codes, tc_number(x, TC_F32, least), tc_number(x, TC_F32, least + range - 1)), type);
}

static tc_value *from_codes(tc_expansion *x, tc_value *codes, tc_value *zero) {
    tc_value *steps = tc_as_type(x, codes, TC_F32);
    return zero && !tc_is_zeros(zero) ? OP(SUB, steps, tc_as_type(x, zero, TC_F32)) : steps;
}

static tc_status quantize(tc_expansion *x, tc_error *err) {
    tc_value *terms[2];
    TC_TRY(read_scales(x, terms, err));
    const int asked = tc_attr_int(&x->attrs, "output_dtype", 0, 0),
              precision = tc_attr_int(&x->attrs, "precision", 0, 0);
    const tc_dtype type = x->in[2] ? x->in[2]->dtype
                          : asked  ? (tc_dtype)asked
                                   : TC_U8,
                   divided = precision ? (tc_dtype)precision : x->in[1]->dtype;
    if (!tc_dtype_size(type) || !(CODES & TC_ONLY(type)))
        return tc_fail(err, TIERCEL_UNSUPPORTED, "element type %d is not supported", type);
    return tc_expand_to(
        x, to_codes(x, OP(DIV, tc_as_type(x, x->in[0], divided), tc_as_type(x, terms[0], divided)), terms[1], type));
}

static tc_status dequantize(tc_expansion *x, tc_error *err) {
    tc_value *terms[2];
    TC_TRY(tc_check_dtype(x->in[0], CODES | TC_ONLY(TC_I32), err));
    TC_TRY(read_scales(x, terms, err));
    const int asked = tc_attr_int(&x->attrs, "output_dtype", 0, 0);
    tc_value *real = OP(MUL, from_codes(x, x->in[0], terms[1]), tc_as_type(x, terms[0], TC_F32));
    return tc_expand_to(x, tc_as_type(x, real, asked ? (tc_dtype)asked : x->in[1]->dtype));
}

static tc_status quantize_dynamically(tc_expansion *x, tc_error *err) {
    TC_TRY(tc_check_dtype(x->in[0], TC_ONLY(TC_F32), err));
    tc_value *zero = tc_number(x, TC_F32, 0), *all = RESHAPED(x->in[0], tc_shape_count(&x->in[0]->shape));
    tc_value *low = OP(MIN, OP_WITH(REDUCE_MIN, TC_ATTRS(TC_INT_ATTR("keepdims", 0)), all), zero);
    tc_value *high = OP(MAX, OP_WITH(REDUCE_MAX, TC_ATTRS(TC_INT_ATTR("keepdims", 0)), all), zero);
    tc_value *step = OP(DIV, OP(SUB, high, low), tc_number(x, TC_F32, UINT8_MAX));
    x->out[1] = OP(WHERE, OP(EQUAL, high, low), tc_number(x, TC_F32, 1), step);
    x->out[2] = to_codes(x, OP(NEG, OP(DIV, low, x->out[1])), NULL, TC_U8);
    return tc_expand_to(x, to_codes(x, OP(DIV, x->in[0], x->out[1]), x->out[2], TC_U8));
}

/* ---- Products of codes. Each `product` is a Conv or a MatMul, with the node's own attributes. */

typedef struct {
    tc_opcode code;
    tc_value *source, *source_zero, *weights, *weights_zero;
} product;

static tc_value *multiply(tc_expansion *x, tc_opcode code, tc_value *source, tc_value *weights) {
    const tc_node_spec *own = x->attrs.spec;
    tc_value *sums = tc_compose(
        &x->c, &(tc_node_spec){TC_NODE(code, x->c.name, source, weights), .attrs = own->attrs, own->attr_count});
    if (sums && sums->producer) sums->producer->exact = true;
    return tc_as_type(x, OP(ROUND, sums), TC_I32);
}

/* Long sums are taken in exact parts, which are added as integers. Where they cannot be cut, float64 holds them. */
static tc_status sum_products(tc_expansion *x, product p, tc_value **sums, tc_error *err) {
    const bool is_conv = p.code == TC_OP_CONV;
    TC_TRY(tc_check_dtype(p.source, BYTES, err));
    TC_TRY(tc_check_dtype(p.weights, BYTES, err));
    TC_TRY(tc_check_rank(p.source, is_conv ? 3 : 1, TC_MAX_RANK, err));
    TC_TRY(tc_check_rank(p.weights, is_conv ? 3 : 1, TC_MAX_RANK, err));
    const tc_shape *a = &p.source->shape, *b = &p.weights->shape;
    const int a_axis = is_conv ? 1 : a->rank - 1, b_axis = is_conv ? 1 : (int)tc_max(b->rank - 2, 0);
    const int64_t depth = b->dim[b_axis], part = EXACT_TERMS / (is_conv ? tc_max(tc_stride(b, 1), 1) : 1);
    tc_value *source = from_codes(x, p.source, along_axis(x, p.source_zero, p.source, (int)tc_max(a_axis - 1, 0)));
    tc_value *weights = from_codes(x, p.weights, along_axis(x, p.weights_zero, p.weights, is_conv ? 0 : b->rank - 1));
    if (depth <= part) {
        *sums = multiply(x, p.code, source, weights);
    } else if (!part || depth != a->dim[a_axis] || depth > EXACT_TERMS * part) {
        *sums = multiply(x, p.code, tc_as_type(x, source, TC_F64), tc_as_type(x, weights, TC_F64));
    } else {
        for (int64_t first = 0; first < depth; first += part) {
            tc_value *some = multiply(x, p.code, tc_compose_slice(&x->c, source, a_axis, first, first + part),
                                      tc_compose_slice(&x->c, weights, b_axis, first, first + part));
            *sums = first ? OP(ADD, *sums, some) : some;
        }
    }
    return x->c.status;
}

static tc_opcode code_of(const tc_expansion *x) {
    return strstr(x->attrs.spec->op->name, "Conv") ? TC_OP_CONV : TC_OP_MATMUL;
}

static tc_status integer_product(tc_expansion *x, tc_error *err) {
    return sum_products(x, (product){code_of(x), x->in[0], x->in[2], x->in[1], x->in[3]}, x->out, err);
}

static tc_status requantized_product(tc_expansion *x, tc_error *err) {
    enum { SOURCE, SOURCE_SCALE, SOURCE_ZERO, WEIGHTS, WEIGHTS_SCALE, WEIGHTS_ZERO, SCALE, ZERO, BIAS };
    tc_value **in = x->in, *sums = NULL;
    const product p = {code_of(x), in[SOURCE], in[SOURCE_ZERO], in[WEIGHTS], in[WEIGHTS_ZERO]};
    TC_TRY(tc_check_dtype(in[ZERO], BYTES, err));
    TC_TRY(sum_products(x, p, &sums, err));
    if (!sums) return x->c.status;
    const int columns = p.code == TC_OP_CONV ? 1 : sums->shape.rank - 1, rows = (int)tc_max(columns - 1, 0);
    tc_value *scale = OP(MUL, tc_as_type(x, along_axis(x, in[SOURCE_SCALE], sums, rows), TC_F32),
                         tc_as_type(x, along_axis(x, in[WEIGHTS_SCALE], sums, columns), TC_F32));
    scale = OP(DIV, scale, tc_as_type(x, along_axis(x, in[SCALE], sums, rows), TC_F32));
    tc_value *zero = along_axis(x, in[ZERO], sums, rows);
    if (p.code == TC_OP_CONV && in[BIAS]) sums = OP(ADD, sums, along_axis(x, in[BIAS], sums, columns));
    return tc_expand_to(x, to_codes(x, OP(MUL, tc_as_type(x, sums, TC_F32), scale), zero, in[ZERO]->dtype));
}

/* `saturate` concerns only the 8-bit floats, which are refused. */
const tc_composite tc_quantized_composites[] = {
    {TC_COMPOSITE("QuantizeLinear", 2, 3, .attributes = "axis block_size output_dtype precision saturate"), quantize},
    {TC_COMPOSITE("DequantizeLinear", 2, 3, .attributes = "axis block_size output_dtype"), dequantize},
    {TC_COMPOSITE("DynamicQuantizeLinear", 1, 1, .min_outputs = 3, .max_outputs = 3), quantize_dynamically},
    {TC_COMPOSITE("MatMulInteger", 2, 4), integer_product},
    {TC_COMPOSITE("ConvInteger", 2, 4, .attributes = TC_WINDOW_ATTRIBUTES " group"), integer_product},
    {TC_COMPOSITE("QLinearMatMul", 8, 8), requantized_product},
    {TC_COMPOSITE("QLinearConv", 8, 9, .attributes = TC_WINDOW_ATTRIBUTES " group"), requantized_product},
    {{0}},
};
