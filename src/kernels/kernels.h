/* Vector kernels for packed genotypes and dense arrays. No Python, no allocation.
 *
 * Genotypes are packed as in a PLINK .bed.
 * A variant is a row of `row_bytes` bytes, four calls to a byte, first sample in the low bits.
 * Codes: 0 = two copies of A1, 1 = missing, 2 = one copy, 3 = none. Rows need no alignment, the
 * padding bits of their last byte are arbitrary, and no kernel reads past the last row.
 *
 * A vector over the samples is a row of int8 digits, padded with zeros to whole chunks. A chunk
 * matches 64 bytes of calls and holds four planes of 64 digits: plane s serves bits 2s and 2s+1
 * of each byte, so sample 256c + 4b + s has its digit at 256c + 64s + b.
 *
 * Their results are exact, hence equal on every instruction set. A dose is at most 2 and a digit at
 * least -128, so int32 holds the sums for up to MAX_SAMPLES samples.
 */
#ifndef MBIC_KERNELS_H
#define MBIC_KERNELS_H

#include <stddef.h>
#include <stdint.h>

enum {
    CHUNK_BYTES = 64,
    CHUNK_SAMPLES = 4 * CHUNK_BYTES,
    DIGIT_GROUP = 32,
    MAX_SAMPLES = 8000000,
    DENSE_SCRATCH = 17000,
    MAX_LANES = 8,
};

typedef struct {
    const uint8_t *bytes;
    size_t n_variants, row_bytes;
} packed_calls;

typedef enum { FLOAT64, FLOAT32, INT8, UINT8 } element_type;

/* The matrix X[i][j] = stored[rows[i]][columns[j]] - shifts[j], with fills[j] where that is NaN. */
typedef struct {
    const char *values;
    element_type type;
    int by_rows; /* whether the contiguous lines are rows or columns */
    ptrdiff_t line_stride; /* in bytes */
    const ptrdiff_t *rows, *columns; /* NULL for 0, 1, 2, ... */
    size_t n_rows, n_columns;
    const double *shifts, *fills;
    int is_complete; /* a promise that no entry is NaN */
} dense_block;

typedef struct {
    const char *name;

    /* out[variant][row] = sum over samples of doses[code] * digits[row][sample]. */
    void (*multiply)(packed_calls calls, const uint8_t doses[4], const int8_t *digits,
                     size_t n_rows, int32_t *out);

    /* out[variant] = counts of codes 1, 2 and 3 among the samples whose low bit is set in `mask`,
     * which is laid out like a row and padded with zeros to a multiple of 8 bytes. */
    void (*count)(packed_calls calls, const uint64_t *mask, int32_t *out);

    /* out[variant][row] = sum of by_sample[sample][row] over the masked samples with code 1.
     * `stride`, the length of a sample's digits and of a row of `out`, is a multiple of
     * DIGIT_GROUP. `scratch` holds one entry per sample, and one more. */
    void (*sum_missing)(packed_calls calls, const uint64_t *mask, const int8_t *by_sample,
                        size_t stride, uint32_t *scratch, int32_t *out);

    /* Writes X in the order in which it is stored. */
    void (*read_dense)(const dense_block *x, double *out);

    /* out[0..2][column] = the count, sum and sum of squares of the entries that are not NaN.
     * The fills must be NaN. Here and below, `scratch` holds DENSE_SCRATCH numbers. */
    void (*tally_dense)(const dense_block *x, double *scratch, double *out);

    /* out += vectors @ X, or with X squared by entries. Reads up to MAX_LANES finite numbers past
     * the n_rows of each vector. */
    void (*multiply_dense)(const dense_block *x, int squared, const double *vectors,
                           size_t n_vectors, size_t vector_stride, double *scratch, double *out);
} kernel_set;

/* Fills `out` with the sets that this processor can run, fastest first; returns how many. */
enum { MAX_KERNEL_SETS = 3 };
size_t supported_kernels(const kernel_set *out[MAX_KERNEL_SETS]);

#endif
