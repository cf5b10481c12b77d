/* The kernels for NEON on 64-bit Arm: 32 registers hold a tile of 6 x 16. */
#ifdef __aarch64__
#include <arm_neon.h>

#define ISA neon
#define LANES 4
#define PANEL_VECTORS 4
#include "devices/cpu/kernels/unmasked.h"

INLINE vec multiply_add(vec a, vec b, vec c) { return vfmaq_f32(c, a, b); }
INLINE vec at_least(vec low, vec x) { return vmaxq_f32(low, x); }
INLINE vec at_most(vec high, vec x) { return vminq_f32(high, x); }
INLINE vec square_root(vec x) { return vsqrtq_f32(x); }

#include "devices/cpu/kernels/all.h"
#endif
