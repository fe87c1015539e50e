/* Checks the kernel_set CHECKED against its definition, where Python cannot run it. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels.h"

extern const kernel_set CHECKED;

/* `extreme` is 0 for random data, else the digit to multiply by doses that are all 2. */
static long check(size_t n, size_t p, size_t n_rows, int extreme)
{
    const uint8_t doses[4] = {2, 0, 1, 0};
    const size_t row_bytes = (n + 3) / 4, padded = (n + 255) / 256 * 256, stride = DIGIT_GROUP;
    uint8_t *bytes = malloc(p * row_bytes);
    int8_t *digits = calloc(n_rows, padded), *by_sample = calloc(padded, stride);
    uint64_t *mask = calloc(padded / 32, 8);
    uint32_t *scratch = malloc(4 * (n + 1));
    int32_t products[p][n_rows], missing[p][stride], counts[p][3];
    for (size_t i = 0; i < p * row_bytes; i++)
        bytes[i] = extreme ? 0 : rand();
    for (size_t i = 0; i < n; i++) {
        mask[i / 32] |= 1ull << 2 * (i % 32);
        for (size_t r = 0; r < n_rows; r++)
            digits[r * padded + i / 256 * 256 + i % 4 * 64 + i % 256 / 4] =
                by_sample[i * stride + r] = extreme ? extreme : rand();
    }
    const packed_calls calls = {bytes, p, row_bytes};
    CHECKED.multiply(calls, doses, digits, n_rows, products[0]);
    CHECKED.sum_missing(calls, mask, by_sample, stride, scratch, missing[0]);
    CHECKED.count(calls, mask, counts[0]);

    long wrong = 0;
    for (size_t j = 0; j < p; j++) {
        for (size_t i = 0; i < n; i++) {
            const int code = bytes[j * row_bytes + i / 4] >> 2 * (i % 4) & 3;
            if (code)
                counts[j][code - 1]--;
            for (size_t r = 0; r < n_rows; r++) {
                products[j][r] -= doses[code] * by_sample[i * stride + r];
                missing[j][r] -= (code == 1) * by_sample[i * stride + r];
            }
        }
        wrong += counts[j][0] || counts[j][1] || counts[j][2];
        for (size_t r = 0; r < n_rows; r++)
            wrong += products[j][r] || missing[j][r];
    }
    free(bytes), free(digits), free(by_sample), free(mask), free(scratch);
    return wrong;
}

/* Small integers keep the dense arithmetic exact, whatever its order. */
static long check_dense(size_t n, size_t p, size_t n_vectors, int by_rows, int complete)
{
    static double scratch[DENSE_SCRATCH];
    const size_t stride = n + MAX_LANES;
    double shifts[p], fills[p], gaps[p];
    double products[n_vectors][p], tallies[3][p], vectors[n_vectors][stride];
    double *values = malloc(n * p * sizeof *values);
    for (size_t i = 0; i < n * p; i++)
        values[i] = complete || rand() % 10 ? rand() % 10 : NAN;
    for (size_t j = 0; j < p; j++)
        shifts[j] = rand() % 5, fills[j] = rand() % 5, gaps[j] = NAN;
    for (size_t v = 0; v < n_vectors; v++)
        for (size_t i = 0; i < stride; i++)
            vectors[v][i] = rand() % 9;
    dense_block x = {(char *)values, FLOAT64, by_rows, 8 * (by_rows ? p : n),
                     .n_rows = n, .n_columns = p, .shifts = shifts, .fills = fills,
                     .is_complete = complete};
    memset(products, 0, sizeof products);
    CHECKED.multiply_dense(&x, 0, vectors[0], n_vectors, stride, scratch, products[0]);
    x.fills = gaps;
    CHECKED.tally_dense(&x, scratch, tallies[0]);

    long wrong = 0;
    for (size_t j = 0; j < p; j++) {
        for (size_t i = 0; i < n; i++) {
            const double stored = values[by_rows ? i * p + j : j * n + i];
            const double value = isnan(stored) ? fills[j] : stored - shifts[j];
            if (!isnan(stored))
                tallies[0][j]--, tallies[1][j] -= value, tallies[2][j] -= value * value;
            for (size_t v = 0; v < n_vectors; v++)
                products[v][j] -= vectors[v][i] * value;
        }
        wrong += tallies[0][j] || tallies[1][j] || tallies[2][j];
        for (size_t v = 0; v < n_vectors; v++)
            wrong += products[v][j] != 0;
    }
    free(values);
    return wrong;
}

int main(void)
{
    const size_t sizes[] = {1, 31, 255, 256, 257, 1024, 5003, 40000};
    const int extremes[] = {0, 127, -128};
    long wrong = 0;
    for (int s = 0; s < 8; s++)
        for (int e = 0; e < 3; e++)
            for (size_t n_rows = 1; n_rows < 14; n_rows++)
                wrong += check(sizes[s], 1 + (n_rows + s) % 7, n_rows, extremes[e]);
    for (size_t v = 1; v < 14; v++)
        for (int complete = 0; complete < 2; complete++)
            wrong += check_dense(40 + v, 510 + v, v, 1, complete)
                     + check_dense(1020 + v, v, v, 0, complete);
    printf("%s: %ld wrong\n", CHECKED.name, wrong);
}
