/* A block is the life of one half of Dst, which is 256 rows of 16 floats. T1 opens and fills it while T2 still packs
 * the other half. A row is a pixel of one plane, and a face is the rows of one plane. */
#pragma once

#include "devices/blackhole/assembler/maps.h"

enum { TC_BH_BLOCK_ROWS = 256, TC_BH_SOURCE_ROWS = 64, TC_BH_OCTET = 8 };

/* Faces that lie one after the other in a block. Each starts an octet of rows, the matrix unit's step. */
typedef struct {
    int64_t first_row, pixels, planes;
} tc_bh_faces;

static inline int64_t tc_bh_face_rows(const tc_bh_faces *faces) {
    return (faces->pixels + TC_BH_OCTET - 1) / TC_BH_OCTET * TC_BH_OCTET;
}

static inline int64_t tc_bh_rows_of(const tc_bh_faces *faces) { return faces->planes * tc_bh_face_rows(faces); }

/* The most pixels that a block holds of so many faces. */
static inline int64_t tc_bh_pixels_for(int64_t faces) { return TC_BH_BLOCK_ROWS / faces / TC_BH_OCTET * TC_BH_OCTET; }

void tc_bh_open_block(tc_bh_assembler *a, bool is_cleared);

/* Clears some rows of the open block, in sixteens, for the matrix unit. The others keep what the half last held. */
void tc_bh_clear_rows(tc_bh_assembler *a, int64_t first_row, int64_t rows);

/* The place from which the vector unit reaches a row of the first half, whichever is open. T2 keeps numbers there. */
int64_t tc_bh_kept_row(const tc_bh_assembler *a, int64_t row);

/* From here on, T0 may read what T1 has packed. */
void tc_bh_share_packed(tc_bh_assembler *a);

/* Puts a patch into the open block, exactly. Bytes come as integers. */
void tc_bh_load(tc_bh_assembler *a, const tc_bh_patch *patch, tc_bh_faces to);

/* The matrix unit adds a patch of 16-bit numbers to what is there. */
void tc_bh_load_and_add(tc_bh_assembler *a, const tc_bh_patch *patch, tc_bh_faces to);

/* Clearing only flags rows as zeros. The vector unit stores half a row, which would bring the other half's old numbers
 * back. */
void tc_bh_load_zeros(tc_bh_assembler *a, tc_bh_faces to);

/* The block goes to T2, which packs any number of patches from it, and then closes it. Where T2 has too much
 * to do, T1 packs instead, when it has opened the half again. */
void tc_bh_hand_over(tc_bh_assembler *a);
typedef enum { TC_BH_AS_IT_IS, TC_BH_WITH_RELU, TC_BH_ADDED /* to the patch, of float32 */ } tc_bh_packing;
void tc_bh_pack(tc_bh_assembler *a, tc_bh_faces from, const tc_bh_patch *patch, tc_bh_packing packing);
void tc_bh_pack_alternate(tc_bh_assembler *a, tc_bh_faces from, const tc_bh_patch *patch, bool odd); /* pixels */
void tc_bh_close_block(tc_bh_assembler *a);

/* ---- Products: block += SrcB x SrcA, in steps. A float32 operand is read as TF32. */

/* Each step takes the next `faces` faces of weights, from `address` on. */
void tc_bh_aim_at_weights(tc_bh_assembler *a, uint32_t address, tc_dtype dtype, int64_t faces);

/* The same where the address is always the same, which spares T0 two calls. */
void tc_bh_aim_at_fixed_weights(tc_bh_assembler *a, uint32_t address, tc_dtype dtype, int64_t faces);

/* Each step takes the next plane of a patch, and so many faces of its pixels, which become the sums' columns. */
void tc_bh_aim_at_transposed(tc_bh_assembler *a, const tc_bh_patch *patch, int64_t faces);

/* T0 unpacks a step for each of the patch's first planes. It has declared its use of both operands. */
void tc_bh_unpack_steps(tc_bh_assembler *a, const tc_bh_patch *patch, int64_t pixels, int64_t planes);

/* The same where the right operand is a patch as it lies: each step takes its next sixteen pixels, in each plane of the
 * sums. Its planes are a whole number of faces apart. */
void tc_bh_unpack_pairs(tc_bh_assembler *a, const tc_bh_patch *left, const tc_bh_patch *right, tc_bh_faces sums,
                        int64_t steps);

/* T1 takes so many steps. A bias is the first. Its SrcB holds powers of two, so it needs no phases for their low bits.
 */
void tc_bh_multiply(tc_bh_assembler *a, tc_bh_faces sums, int phases, int64_t steps, bool has_bias);
