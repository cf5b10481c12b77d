/* The operators that are one function of the C library. The references and CUDA's kernels share the list, so this
 * header is also CUDA C++, where each name takes the type of its argument. */
#pragma once

#include <math.h>

#include "graph/op.h"

/* These are cases of a switch over a tc_opcode. Each returns its function of `x`. */
#define TC_LIBM_CASES(x)                                                                                               \
    case TC_OP_ABS: return fabs(x);                                                                                    \
    case TC_OP_FLOOR: return floor(x);                                                                                 \
    case TC_OP_CEIL: return ceil(x);                                                                                   \
    case TC_OP_ROUND: return rint(x);                                                                                  \
    case TC_OP_SQRT: return sqrt(x);                                                                                   \
    case TC_OP_EXP: return exp(x);                                                                                     \
    case TC_OP_LOG: return log(x);                                                                                     \
    case TC_OP_SIN: return sin(x);                                                                                     \
    case TC_OP_COS: return cos(x);                                                                                     \
    case TC_OP_TAN: return tan(x);                                                                                     \
    case TC_OP_ASIN: return asin(x);                                                                                   \
    case TC_OP_ACOS: return acos(x);                                                                                   \
    case TC_OP_ATAN: return atan(x);                                                                                   \
    case TC_OP_SINH: return sinh(x);                                                                                   \
    case TC_OP_COSH: return cosh(x);                                                                                   \
    case TC_OP_TANH: return tanh(x);                                                                                   \
    case TC_OP_ASINH: return asinh(x);                                                                                 \
    case TC_OP_ACOSH: return acosh(x);                                                                                 \
    case TC_OP_ATANH: return atanh(x);                                                                                 \
    case TC_OP_ERF: return erf(x)
