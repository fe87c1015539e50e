/* The dense loops of a kernel_set. The including file defines REAL_BYTES, the width of a vector
 * register, and TILE_REALS, how many of them a register tile spans; its other side is 6 vectors.
 *
 * BLAS would need a converted, imputed and centred copy of X and would then pack that again. Here
 * one step does all of it, into a buffer that stays in cache.
 */
#include "common.h"

typedef double reals __attribute__((vector_size(REAL_BYTES), aligned(8), may_alias));
typedef int64_t real_flags __attribute__((vector_size(REAL_BYTES)));

enum {
    REALS = REAL_BYTES / 8,
    STRIP = TILE_REALS * REALS,
    PANEL_ROWS = 32, /* by PANEL_COLUMNS, where rows are contiguous */
    PANEL_COLUMNS = 512,
    PITCH = PANEL_COLUMNS + 8, /* not a power of two, or the rows would share cache sets */
    AHEAD = 4, /* lines between the one loaded and the one prefetched */
    PANEL_LENGTH = 1024, /* by TILE_REALS columns, where columns are contiguous */
};
_Static_assert(PANEL_ROWS * PITCH <= DENSE_SCRATCH, "the panel must fit");

INLINE reals *reals_at(const double *at) { return (reals *)at; }

INLINE double real_total(reals sums)
{
    typedef double pair __attribute__((vector_size(16)));
    union { reals whole; pair pairs[REALS / 2]; } parts = {sums};
    UNROLL for (int width = REALS / 4; width; width /= 2)
        UNROLL for (int i = 0; i < width; i++)
            parts.pairs[i] += parts.pairs[i + width];
    return parts.pairs[0][0] + parts.pairs[0][1];
}

/* Some entries of one stored line, and the distance in bytes to the line to prefetch. */
typedef struct {
    const char *line;
    ptrdiff_t next;
    const ptrdiff_t *index;
    size_t first, count;
} entries;

/* `step` is 1 if each entry has its own shift and fill, and 0 if they share one. */
INLINE void load_entries(entries e, element_type type, const double *shifts, const double *fills,
                         const int step, double *restrict out)
{
#define CLEAN(entry, i)                                                                          \
    {                                                                                            \
        const double value = entry, fill = fills[(i) * step];                                    \
        const double shifted = value - shifts[(i) * step];                                       \
        out[i] = value == value ? shifted : fill;                                                \
    }
#define TYPE(name, T)                                                                            \
    case name: {                                                                                 \
        const T *line = (const T *)e.line;                                                       \
        size_t i = 0;                                                                            \
        if (e.index)                                                                             \
            for (; i < e.count; i++) {                                                           \
                __builtin_prefetch((const char *)(line + e.index[e.first + i]) + e.next, 0, 2);  \
                CLEAN(line[e.index[e.first + i]], i)                                             \
            }                                                                                    \
        for (line += e.first; i + 32 <= e.count; i += 32) {                                      \
            UNROLL for (size_t byte = 0; byte < 32 * sizeof(T); byte += 64)                      \
                __builtin_prefetch((const char *)(line + i) + byte + e.next, 0, 2);              \
            for (size_t lane = 0; lane < 32; lane++)                                             \
                CLEAN(line[i + lane], i + lane)                                                  \
        }                                                                                        \
        for (; i < e.count; i++)                                                                 \
            CLEAN(line[i], i)                                                                    \
    } break
    switch (type) {
        TYPE(FLOAT64, double); TYPE(FLOAT32, float); TYPE(INT8, int8_t); TYPE(UINT8, uint8_t);
    }
}

INLINE const char *line_at(const dense_block *x, const ptrdiff_t *index, size_t position)
{
    return x->values + (index ? index[position] : (ptrdiff_t)position) * x->line_stride;
}

static void load_row(const dense_block *x, size_t row, size_t first, size_t count, double *out)
{
    const entries e = {line_at(x, x->rows, row), AHEAD * x->line_stride, x->columns, first, count};
    load_entries(e, x->type, x->shifts + first, x->fills + first, 1, out);
}

static void load_column(const dense_block *x, size_t column, size_t first, size_t count,
                        double *out)
{
    const char *line = line_at(x, x->columns, column);
    const entries e = {line, AHEAD * x->line_stride, x->rows, first, count};
    load_entries(e, x->type, x->shifts + column, x->fills + column, 0, out);
}

static void read_dense(const dense_block *x, double *out)
{
    if (x->by_rows)
        for (size_t row = 0; row < x->n_rows; row++)
            load_row(x, row, 0, x->n_columns, out + row * x->n_columns);
    else
        for (size_t column = 0; column < x->n_columns; column++)
            load_column(x, column, 0, x->n_rows, out + column * x->n_rows);
}

INLINE size_t padded_with(double filler, double *values, size_t count, size_t multiple)
{
    for (; count % multiple; count++)
        values[count] = filler;
    return count;
}

INLINE void tally(reals values, reals *count, reals *total, reals *squares)
{
    const real_flags present = values == values;
    values = (reals)((real_flags)values & present);
    *count += (reals)((real_flags)((reals){0} + 1) & present);
    *total += values;
    *squares += values * values;
}

static void tally_dense(const dense_block *x, double *scratch, double *out)
{
    const size_t m = x->n_columns;
    if (x->by_rows)
        for (size_t first = 0; first < m; first += PANEL_COLUMNS) {
            const size_t width = smaller(PANEL_COLUMNS, m - first);
            double *sums = memset(scratch + 4 * PITCH, 0, 3 * PITCH * sizeof *sums);
            for (size_t top = 0; top < x->n_rows; top += 4) {
                const size_t height = smaller(4, x->n_rows - top);
                for (size_t i = 0; i < height; i++) {
                    load_row(x, top + i, first, width, scratch + i * PITCH);
                    padded_with(0, scratch + i * PITCH, width, REALS);
                }
                for (size_t j = 0; j < width; j += REALS) {
                    reals part[3] = {0};
                    for (size_t i = 0; i < height; i++)
                        tally(*reals_at(scratch + i * PITCH + j), part, part + 1, part + 2);
                    UNROLL for (int s = 0; s < 3; s++)
                        *reals_at(sums + s * PITCH + j) += part[s];
                }
            }
            for (int s = 0; s < 3; s++)
                memcpy(out + s * m + first, sums + s * PITCH, width * sizeof *out);
        }
    else
        for (size_t column = 0; column < m; column++) {
            reals even[3] = {0}, odd[3] = {0};
            for (size_t top = 0; top < x->n_rows; top += PANEL_LENGTH) {
                size_t height = smaller(PANEL_LENGTH, x->n_rows - top);
                load_column(x, column, top, height, scratch);
                height = padded_with(__builtin_nan(""), scratch, height, 2 * REALS);
                for (size_t i = 0; i < height; i += 2 * REALS) {
                    tally(*reals_at(scratch + i), even, even + 1, even + 2);
                    tally(*reals_at(scratch + i + REALS), odd, odd + 1, odd + 2);
                }
            }
            UNROLL for (int s = 0; s < 3; s++)
                out[s * m + column] = real_total(even[s] + odd[s]);
        }
}

/* Part of a buffer, of `height` rows and at most `width` columns, against some of the vectors. */
typedef struct {
    const double *buffer, *vectors;
    size_t height, width, vector_stride, out_stride;
    double *out;
} dense_tile;

/* The buffer holds rows: each lane sums one column. */
INLINE void multiply_strip(const dense_tile *t, size_t first, const int count)
{
    reals running[6][TILE_REALS];
    UNROLL for (int v = 0; v < count; v++)
        UNROLL for (int c = 0; c < TILE_REALS; c++)
            running[v][c] = (reals){0};
    const double *vectors = t->vectors + first * t->vector_stride;
    for (size_t i = 0; i < t->height; i++)
        UNROLL for (int v = 0; v < count; v++)
            UNROLL for (int c = 0; c < TILE_REALS; c++)
                running[v][c] += vectors[v * t->vector_stride + i]
                                 * *reals_at(t->buffer + i * PITCH + c * REALS);
    UNROLL for (int v = 0; v < count; v++) {
        double *out = t->out + (first + v) * t->out_stride, last[STRIP];
        UNROLL for (int c = 0; c < TILE_REALS; c++)
            if (t->width == STRIP)
                *reals_at(out + c * REALS) += running[v][c];
            else
                *reals_at(last + c * REALS) = running[v][c];
        for (size_t j = 0; j < t->width % STRIP; j++)
            out[j] += last[j];
    }
}

/* The buffer holds columns: each register sums one column, a lane for every REALS-th row. */
INLINE void multiply_columns(const dense_tile *t, size_t first, const int count)
{
    reals running[6][TILE_REALS];
    UNROLL for (int v = 0; v < count; v++)
        UNROLL for (int c = 0; c < TILE_REALS; c++)
            running[v][c] = (reals){0};
    const double *vectors = t->vectors + first * t->vector_stride;
    for (size_t i = 0; i < t->height; i += REALS)
        UNROLL for (int v = 0; v < count; v++)
            UNROLL for (int c = 0; c < TILE_REALS; c++)
                running[v][c] += *reals_at(vectors + v * t->vector_stride + i)
                                 * *reals_at(t->buffer + c * (PANEL_LENGTH + 8) + i);
    UNROLL for (int v = 0; v < count; v++)
        UNROLL for (int c = 0; c < TILE_REALS; c++)
            if ((size_t)c < t->width)
                t->out[(first + v) * t->out_stride + c] += real_total(running[v][c]);
}

static void multiply_vectors(const dense_tile *t, size_t n_vectors, int by_rows)
{
#define STRIP_CASE(count) case count: multiply_strip(t, first, count); break
#define COLUMNS_CASE(count) case count: multiply_columns(t, first, count); break
    if (by_rows)
        IN_EVEN_GROUPS(n_vectors, 6, STRIP_CASE)
    else
        IN_EVEN_GROUPS(n_vectors, 6, COLUMNS_CASE)
}

INLINE void finish_line(double *line, size_t count, size_t multiple, int squared)
{
    for (size_t i = 0; squared && i < count; i++)
        line[i] *= line[i];
    padded_with(0, line, count, multiple);
}

static void multiply_dense(const dense_block *x, int squared, const double *vectors,
                           size_t n_vectors, size_t vector_stride, double *scratch, double *out)
{
    const size_t n = x->n_rows, m = x->n_columns;
    dense_tile t = {.buffer = scratch, .vector_stride = vector_stride, .out_stride = m};
    if (x->by_rows)
        for (size_t first = 0; first < m; first += PANEL_COLUMNS)
            for (size_t top = 0; top < n; top += PANEL_ROWS) {
                const size_t width = smaller(PANEL_COLUMNS, m - first);
                t.height = smaller(PANEL_ROWS, n - top);
                t.vectors = vectors + top;
                for (size_t i = 0; i < t.height; i++) {
                    load_row(x, top + i, first, width, scratch + i * PITCH);
                    finish_line(scratch + i * PITCH, width, STRIP, squared);
                }
                for (size_t j = 0; j < width; j += STRIP) {
                    t.buffer = scratch + j, t.out = out + first + j;
                    t.width = smaller(STRIP, width - j);
                    multiply_vectors(&t, n_vectors, 1);
                }
            }
    else
        for (size_t top = 0; top < n; top += PANEL_LENGTH)
            for (size_t first = 0; first < m; first += TILE_REALS) {
                t.height = smaller(PANEL_LENGTH, n - top), t.width = smaller(TILE_REALS, m - first);
                t.vectors = vectors + top, t.out = out + first;
                for (size_t c = 0; c < TILE_REALS; c++) {
                    double *line = scratch + c * (PANEL_LENGTH + 8);
                    load_column(x, first + smaller(c, t.width - 1), top, t.height, line);
                    finish_line(line, t.height, REALS, squared);
                }
                multiply_vectors(&t, n_vectors, 0);
            }
}
