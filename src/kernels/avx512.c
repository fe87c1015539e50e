/* AVX-512 with VNNI: one instruction multiplies 64 byte pairs into int32 sums. */
#include <immintrin.h>
#include <stdint.h>

#define KERNELS kernels_avx512
#define NAME "avx512"
enum { REAL_BYTES = 64, TILE_REALS = 4 };
enum { TILE_VARIANTS = 4, TILE_ROWS = 5, PANEL_CHUNKS = 128 };

typedef __m512i bytes;
typedef int32_t sums __attribute__((vector_size(64)));

static inline bytes load(const void *at) { return _mm512_loadu_si512(at); }
static inline bytes load_table(const uint8_t *table)
{
    return _mm512_broadcast_i32x4(_mm_loadu_si128((const __m128i *)table));
}
static inline bytes nibbles(bytes packed, int high)
{
    return _mm512_srlv_epi32(packed, _mm512_set1_epi32(4 * high)) & _mm512_set1_epi8(15);
}
static inline bytes look_up(bytes table, bytes index) { return _mm512_shuffle_epi8(table, index); }
static inline sums multiply_add(sums running, bytes doses, bytes digits)
{
    return (sums)_mm512_dpbusd_epi32((__m512i)running, doses, digits);
}
static inline int32_t total(sums running) { return _mm512_reduce_add_epi32((__m512i)running); }

#include "loops.h"
