/* AVX2, with int16 sums. A lane takes two products of at most 256 in each of 8 steps a chunk. */
#include <immintrin.h>
#include <stdint.h>

#define KERNELS kernels_avx2
#define NAME "avx2"
enum { REAL_BYTES = 32, TILE_REALS = 2 };
enum { TILE_VARIANTS = 2, TILE_ROWS = 4, PANEL_CHUNKS = 8 };

typedef __m256i bytes;
typedef int16_t sums __attribute__((vector_size(32)));

static inline bytes load(const void *at) { return _mm256_loadu_si256(at); }
static inline bytes load_table(const uint8_t *table)
{
    return _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)table));
}
static inline bytes nibbles(bytes packed, int high)
{
    return _mm256_srlv_epi32(packed, _mm256_set1_epi32(4 * high)) & _mm256_set1_epi8(15);
}
static inline bytes look_up(bytes table, bytes index) { return _mm256_shuffle_epi8(table, index); }
static inline sums multiply_add(sums running, bytes doses, bytes digits)
{
    running += (sums)_mm256_maddubs_epi16(doses, digits);
    __asm__("" : "+x"(running)); /* or GCC reorders the additions and runs out of registers */
    return running;
}
static inline int32_t total(sums running)
{
    __m256i eight = _mm256_madd_epi16((__m256i)running, _mm256_set1_epi16(1));
    __m128i four = _mm_add_epi32(_mm256_castsi256_si128(eight), _mm256_extracti128_si256(eight, 1));
    __m128i two = _mm_add_epi32(four, _mm_unpackhi_epi64(four, four));
    return _mm_cvtsi128_si32(_mm_add_epi32(two, _mm_srli_epi64(two, 32)));
}

#include "loops.h"
