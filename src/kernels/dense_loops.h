/* The dense loops of a kernel_set. The including file defines REAL_BYTES, the width of a vector
 * register, and TILE_REALS, how many of them a register tile spans; its other side is 6 vectors.
 *
 * BLAS would need a converted, imputed and centred copy of X and would then pack that again. Here
 * one step does all of it, into a buffer that stays in cache; plain float64 is used where it lies.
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
    TALLY_ROWS = 8,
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

/* Part of X as lines of float64, from which `shifts` are still to be subtracted. */
typedef struct {
    size_t top, height, first, width; /* its rows and columns in X */
    const double *lines[PANEL_ROWS], *shifts;
} panel;

/* How a loop wants its lines: in multiples of `step`, and padded with `filler`. */
typedef struct {
    size_t step, in_place; /* the entries before `in_place` are used where they lie */
    double filler, *scratch;
    int squared;
} layout;

INLINE size_t plain_length(const dense_block *x, size_t step)
{
    const size_t length = x->by_rows ? x->n_columns : x->n_rows;
    const int is_plain = x->type == FLOAT64 && !(x->by_rows ? x->columns : x->rows);
    return is_plain ? length - length % step : 0;
}

/* The length of the piece of a line that starts at `start`. None straddles `in_place`. */
INLINE size_t piece(const layout *how, size_t start, size_t length, size_t limit)
{
    return smaller(limit, (start < how->in_place ? how->in_place : length) - start);
}

static void fill_panel(const dense_block *x, const layout *how, panel *p)
{
    static const double no_shifts[PANEL_COLUMNS];
    const int by_rows = x->by_rows;
    const size_t n_lines = by_rows ? p->height : p->width, line = by_rows ? p->top : p->first;
    const size_t length = by_rows ? p->width : p->height, start = by_rows ? p->first : p->top;
    const int in_place = start < how->in_place;
    p->shifts = in_place ? x->shifts + p->first : no_shifts;
    for (size_t i = 0; i < n_lines; i++) {
        if (in_place) {
            const char *stored = line_at(x, by_rows ? x->rows : x->columns, line + i);
            p->lines[i] = (const double *)stored + start;
            continue;
        }
        double *out = how->scratch + i * (by_rows ? PITCH : PANEL_LENGTH + 8);
        (by_rows ? load_row : load_column)(x, line + i, start, length, out);
        for (size_t j = 0; how->squared && j < length; j++)
            out[j] *= out[j];
        for (size_t j = length; j & (how->step - 1); j++)
            out[j] = how->filler;
        p->lines[i] = out;
    }
}

/* A panel's lines are more streams than the processor's own prefetching follows. */
INLINE reals fetch(const double *at)
{
    __builtin_prefetch(at + 64);
    return *reals_at(at);
}

INLINE void tally(reals values, reals sums[3])
{
    const real_flags present = values == values;
    values = (reals)((real_flags)values & present);
    sums[0] += (reals)((real_flags)((reals){0} + 1) & present);
    sums[1] += values;
    sums[2] += values * values;
}

static void tally_by_rows(const dense_block *x, const layout *how, double *out)
{
    const size_t n = x->n_rows, m = x->n_columns;
    for (panel p = {0}; p.first < m; p.first += p.width) {
        p.width = piece(how, p.first, m, PANEL_COLUMNS);
        double *sums = memset(how->scratch + TALLY_ROWS * PITCH, 0, 3 * PITCH * sizeof *sums);
        for (p.top = 0; p.top < n; p.top += TALLY_ROWS) {
            p.height = smaller(TALLY_ROWS, n - p.top);
            fill_panel(x, how, &p);
            for (size_t j = 0; j < p.width; j += REALS) {
                reals part[3] = {0};
                UNROLL for (size_t i = 0; i < TALLY_ROWS; i++)
                    if (i < p.height)
                        tally(fetch(p.lines[i] + j) - *reals_at(p.shifts + j), part);
                UNROLL for (int s = 0; s < 3; s++)
                    *reals_at(sums + s * PITCH + j) += part[s];
            }
        }
        for (int s = 0; s < 3; s++)
            memcpy(out + s * m + p.first, sums + s * PITCH, p.width * sizeof *out);
    }
}

static void tally_by_columns(const dense_block *x, const layout *how, double *out)
{
    const size_t n = x->n_rows, m = x->n_columns;
    for (panel p = {.width = 1}; p.first < m; p.first++) {
        reals even[3] = {0}, odd[3] = {0};
        for (p.top = 0; p.top < n; p.top += p.height) {
            p.height = piece(how, p.top, n, PANEL_LENGTH);
            fill_panel(x, how, &p);
            const double *line = p.lines[0], shift = p.shifts[0];
            size_t i = 0;
            for (; i + REALS < p.height; i += 2 * REALS) {
                tally(fetch(line + i) - shift, even);
                tally(fetch(line + i + REALS) - shift, odd);
            }
            if (i < p.height)
                tally(*reals_at(line + i) - shift, even);
        }
        UNROLL for (int s = 0; s < 3; s++)
            out[s * m + p.first] = real_total(even[s] + odd[s]);
    }
}

static void tally_dense(const dense_block *x, double *scratch, double *out)
{
    const layout how = {REALS, plain_length(x, REALS), __builtin_nan(""), scratch, 0};
    (x->by_rows ? tally_by_rows : tally_by_columns)(x, &how, out);
}

/* out += vectors @ X */
typedef struct {
    const double *vectors;
    size_t n_vectors, vector_stride, out_stride;
    double *out;
} product;

/* The lines are rows: each lane sums one of the STRIP columns from `offset` on. */
INLINE void multiply_strip(const panel *p, size_t offset, const product *t, size_t first,
                           const int count)
{
    reals running[6][TILE_REALS];
    UNROLL for (int v = 0; v < count; v++)
        UNROLL for (int c = 0; c < TILE_REALS; c++)
            running[v][c] = (reals){0};
    const double *vectors = t->vectors + first * t->vector_stride + p->top;
    for (size_t i = 0; i < p->height; i++) {
        reals values[TILE_REALS];
        UNROLL for (int c = 0; c < TILE_REALS; c++)
            values[c] = fetch(p->lines[i] + offset + c * REALS)
                        - *reals_at(p->shifts + offset + c * REALS);
        UNROLL for (int v = 0; v < count; v++)
            UNROLL for (int c = 0; c < TILE_REALS; c++)
                running[v][c] += vectors[v * t->vector_stride + i] * values[c];
    }
    const size_t width = smaller(STRIP, p->width - offset);
    UNROLL for (int v = 0; v < count; v++) {
        double *out = t->out + (first + v) * t->out_stride + p->first + offset, last[STRIP];
        UNROLL for (int c = 0; c < TILE_REALS; c++)
            if (width == STRIP)
                *reals_at(out + c * REALS) += running[v][c];
            else
                *reals_at(last + c * REALS) = running[v][c];
        for (size_t j = 0; j < width % STRIP; j++)
            out[j] += last[j];
    }
}

/* The lines are columns: each register sums one, a lane for every REALS-th row. */
INLINE void multiply_lines(const panel *p, const product *t, size_t first, const int count)
{
    reals running[6][TILE_REALS];
    UNROLL for (int v = 0; v < count; v++)
        UNROLL for (int c = 0; c < TILE_REALS; c++)
            running[v][c] = (reals){0};
    const double *vectors = t->vectors + first * t->vector_stride + p->top;
    for (size_t i = 0; i < p->height; i += REALS) {
        reals values[TILE_REALS];
        UNROLL for (int c = 0; c < TILE_REALS; c++) {
            const size_t line = smaller(c, p->width - 1);
            values[c] = fetch(p->lines[line] + i) - p->shifts[line];
        }
        UNROLL for (int v = 0; v < count; v++)
            UNROLL for (int c = 0; c < TILE_REALS; c++)
                running[v][c] += *reals_at(vectors + v * t->vector_stride + i) * values[c];
    }
    UNROLL for (int v = 0; v < count; v++)
        UNROLL for (int c = 0; c < TILE_REALS; c++)
            if ((size_t)c < p->width)
                t->out[(first + v) * t->out_stride + p->first + c] += real_total(running[v][c]);
}

static void multiply_by_rows(const dense_block *x, const layout *how, const product *t)
{
#define STRIP_CASE(count) case count: multiply_strip(&p, offset, t, first, count); break
    for (panel p = {0}; p.first < x->n_columns; p.first += p.width) {
        p.width = piece(how, p.first, x->n_columns, PANEL_COLUMNS);
        for (p.top = 0; p.top < x->n_rows; p.top += PANEL_ROWS) {
            p.height = smaller(PANEL_ROWS, x->n_rows - p.top);
            fill_panel(x, how, &p);
            for (size_t offset = 0; offset < p.width; offset += STRIP)
                IN_EVEN_GROUPS(t->n_vectors, 6, STRIP_CASE)
        }
    }
}

static void multiply_by_columns(const dense_block *x, const layout *how, const product *t)
{
#define LINES_CASE(count) case count: multiply_lines(&p, t, first, count); break
    for (panel p = {0}; p.top < x->n_rows; p.top += p.height) {
        p.height = piece(how, p.top, x->n_rows, PANEL_LENGTH);
        for (p.first = 0; p.first < x->n_columns; p.first += TILE_REALS) {
            p.width = smaller(TILE_REALS, x->n_columns - p.first);
            fill_panel(x, how, &p);
            IN_EVEN_GROUPS(t->n_vectors, 6, LINES_CASE)
        }
    }
}

static void multiply_dense(const dense_block *x, int squared, const double *vectors,
                           size_t n_vectors, size_t vector_stride, double *scratch, double *out)
{
    const size_t step = x->by_rows ? STRIP : REALS;
    const size_t in_place = x->is_complete && !squared ? plain_length(x, step) : 0;
    const layout how = {step, in_place, 0, scratch, squared};
    const product t = {vectors, n_vectors, vector_stride, x->n_columns, out};
    (x->by_rows ? multiply_by_rows : multiply_by_columns)(x, &how, &t);
}
