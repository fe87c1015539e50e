/* The moments and products of a dense_block, a panel at a time. */
#include "dense_panels.h"

INLINE double real_total(reals sums)
{
    typedef double pair __attribute__((vector_size(16)));
    union { reals whole; pair pairs[REALS / 2]; } parts = {sums};
    UNROLL for (int width = REALS / 4; width; width /= 2)
        UNROLL for (int i = 0; i < width; i++)
            parts.pairs[i] += parts.pairs[i + width];
    return parts.pairs[0][0] + parts.pairs[0][1];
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
