/* The kernels for any processor, in the compiler's generic vectors of four. */
#define ISA portable
#define LANES 4
#define PANEL_VECTORS 2
#include "devices/cpu/kernels/unmasked.h"

INLINE vec multiply_add(vec a, vec b, vec c) { return a * b + c; }
INLINE vec at_least(vec low, vec x) { return choose(low > x, low, x); }
INLINE vec at_most(vec high, vec x) { return choose(high < x, high, x); }

INLINE vec square_root(vec x) {
    for (int lane = 0; lane < LANES; lane++) x[lane] = __builtin_sqrtf(x[lane]);
    return x;
}

#include "devices/cpu/kernels/all.h"
