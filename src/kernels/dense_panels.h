/* Reading a dense_block as float64. The including file defines REAL_BYTES, the width of a vector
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
