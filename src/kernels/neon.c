/* NEON as every AArch64 processor has it, with int16 sums. A lane takes two products of at most
 * 256 in each of 16 steps a chunk. */
#include <arm_neon.h>

#define KERNELS kernels_neon
#define NAME "neon"
enum { REAL_BYTES = 16, TILE_REALS = 4 };
enum { TILE_VARIANTS = 4, TILE_ROWS = 4, PANEL_CHUNKS = 4 };

typedef uint8x16_t bytes;
typedef int16x8_t sums;

static inline bytes load(const void *at) { return vld1q_u8(at); }
static inline bytes load_table(const uint8_t *table) { return vld1q_u8(table); }
static inline bytes nibbles(bytes packed, int high)
{
    return vandq_u8(vshlq_u8(packed, vdupq_n_s8(-4 * high)), vdupq_n_u8(15));
}
static inline bytes look_up(bytes table, bytes index) { return vqtbl1q_u8(table, index); }
static inline sums multiply_add(sums running, bytes doses, bytes digits)
{
    int8x16_t a = vreinterpretq_s8_u8(doses), b = vreinterpretq_s8_u8(digits);
    return vmlal_high_s8(vmlal_s8(running, vget_low_s8(a), vget_low_s8(b)), a, b);
}
static inline int32_t total(sums running) { return vaddlvq_s16(running); }

#include "loops.h"
