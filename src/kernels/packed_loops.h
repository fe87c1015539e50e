/* The packed loops of a kernel_set. The including file defines:
 *
 *   bytes, sums                   vectors of bytes, and of running sums (zero-initialisable)
 *   TILE_VARIANTS, TILE_ROWS      the register tile, at most 6 rows
 *   PANEL_CHUNKS                  chunks that `sums` can take in before it may overflow
 *   load(pointer)                 unaligned
 *   load_table(table)             16 bytes, in the form that look_up needs
 *   nibbles(packed, high)         the low or high half of each byte
 *   look_up(table, nibbles)
 *   multiply_add(sums, doses, digits)
 *   total(sums)
 */
#include "common.h"

/* `length` bytes of TILE_VARIANTS variants against `width` rows of digits. */
typedef struct {
    const uint8_t *calls[TILE_VARIANTS];
    int32_t *out[TILE_VARIANTS];
    size_t n_variants; /* those beyond repeat the last one and are not stored */
    size_t length, next; /* `next` is the distance to the tile that follows */
    const int8_t *digits;
    size_t digit_stride;
    bytes tables[2]; /* the dose of a nibble's first and second call */
} tile;

INLINE void multiply_tile(const tile *t, size_t first_row, const int width)
{
    sums running[TILE_VARIANTS][TILE_ROWS];
    UNROLL for (int v = 0; v < TILE_VARIANTS; v++)
        UNROLL for (int r = 0; r < width; r++)
            running[v][r] = (sums){0};

    for (size_t at = 0; at < t->length; at += sizeof(bytes)) {
        const int8_t *digits = t->digits + first_row * t->digit_stride
                               + at / CHUNK_BYTES * CHUNK_SAMPLES + at % CHUNK_BYTES;
        UNROLL for (int v = 0; v < TILE_VARIANTS; v++)
            __builtin_prefetch(t->calls[v] + at + t->next, 0, 2);
        /* Not unrolled: the compiler would hoist all four planes and spill the sums. */
        _Pragma("GCC unroll 1") for (int high = 0; high < 2; high++) {
            bytes halves[TILE_VARIANTS];
            UNROLL for (int v = 0; v < TILE_VARIANTS; v++)
                halves[v] = nibbles(load(t->calls[v] + at), high);
            UNROLL for (int call = 0; call < 2; call++, digits += CHUNK_BYTES) {
                bytes doses[TILE_VARIANTS];
                UNROLL for (int v = 0; v < TILE_VARIANTS; v++)
                    doses[v] = look_up(t->tables[call], halves[v]);
                UNROLL for (int r = 0; r < width; r++) {
                    bytes row = load(digits + r * t->digit_stride);
                    UNROLL for (int v = 0; v < TILE_VARIANTS; v++)
                        running[v][r] = multiply_add(running[v][r], doses[v], row);
                }
            }
        }
    }
    UNROLL for (int v = 0; v < TILE_VARIANTS; v++)
        if ((size_t)v < t->n_variants) {
            UNROLL for (int r = 0; r < width; r++)
                t->out[v][first_row + r] += total(running[v][r]);
        }
}

static void multiply_rows(const tile *t, size_t n_rows)
{
#define TILE_CASE(width) case width: if (width <= TILE_ROWS) multiply_tile(t, first, width); break
    IN_EVEN_GROUPS(n_rows, TILE_ROWS, TILE_CASE)
}

/* All variants against the `n_rows` rows of digits at t->digits, for the bytes from `start`. */
static void multiply_panel(tile *t, packed_calls calls, size_t start, size_t n_rows, int32_t *out,
                           size_t out_stride)
{
    const size_t available = calls.n_variants * calls.row_bytes;
    uint8_t last_rows[TILE_VARIANTS][PANEL_CHUNKS * CHUNK_BYTES];
    for (size_t first = 0; first < calls.n_variants; first += TILE_VARIANTS) {
        t->n_variants = smaller(TILE_VARIANTS, calls.n_variants - first);
        for (size_t v = 0; v < TILE_VARIANTS; v++) {
            size_t variant = first + smaller(v, t->n_variants - 1);
            size_t offset = variant * calls.row_bytes + start;
            t->calls[v] = calls.bytes + offset;
            t->out[v] = out + variant * out_stride;
            /* A last chunk runs into the next row, harmlessly, as its digits are zero.
             * Where there is no next row it runs into a copy. */
            if (offset + t->length > available) {
                memset(last_rows[v], 0, t->length);
                t->calls[v] = memcpy(last_rows[v], t->calls[v], available - offset);
            }
        }
        multiply_rows(t, n_rows);
    }
}

enum { MAX_DIGIT_ROWS = 70 }; /* in a panel */

static void multiply(packed_calls calls, const uint8_t doses[4], const int8_t *digits,
                     size_t n_rows, int32_t *out)
{
    uint8_t tables[2][16];
    for (int nibble = 0; nibble < 16; nibble++) {
        tables[0][nibble] = doses[nibble & 3];
        tables[1][nibble] = doses[nibble >> 2];
    }
    const size_t padded = (calls.row_bytes + CHUNK_BYTES - 1) / CHUNK_BYTES * CHUNK_BYTES;
    /* Panels of equal size, whose digits stay in cache while the variants stream past. */
    const size_t chunks = padded / CHUNK_BYTES, limit = smaller(PANEL_CHUNKS, 32 + 1024 / n_rows);
    const size_t n_panels = (chunks + limit - 1) / limit;
    const size_t panel = (chunks + n_panels - 1) / n_panels * CHUNK_BYTES;
    const size_t n_bands = (n_rows + MAX_DIGIT_ROWS - 1) / MAX_DIGIT_ROWS;
    const size_t panel_rows = (n_rows + n_bands - 1) / n_bands;
    tile t = {.digit_stride = 4 * padded, .tables = {load_table(tables[0]), load_table(tables[1])}};
    t.next = TILE_VARIANTS * calls.row_bytes;

    memset(out, 0, calls.n_variants * n_rows * sizeof *out);
    for (size_t start = 0; start < padded; start += panel)
        for (size_t row = 0; row < n_rows; row += panel_rows) {
            t.length = smaller(panel, padded - start);
            t.digits = digits + row * t.digit_stride + 4 * start;
            multiply_panel(&t, calls, start, smaller(panel_rows, n_rows - row), out + row, n_rows);
        }
}

INLINE void prefetch(const uint8_t *start, size_t length)
{
    for (size_t i = 0; i < length; i += 64)
        __builtin_prefetch(start + i);
}

INLINE uint64_t load_word(const uint8_t *row, size_t index, size_t length)
{
    uint64_t word = 0;
    memcpy(&word, row + 8 * index, length);
    return word;
}

INLINE void count_word(uint64_t word, uint64_t mask, uint64_t counts[3])
{
    uint64_t low = word & mask, high = (word >> 1) & mask;
    counts[0] += __builtin_popcountll(low);
    counts[1] += __builtin_popcountll(high);
    counts[2] += __builtin_popcountll(low & high);
}

static void count(packed_calls calls, const uint64_t *mask, int32_t *out)
{
    const size_t words = calls.row_bytes / 8, rest = calls.row_bytes % 8;
    for (size_t variant = 0; variant < calls.n_variants; variant++, out += 3) {
        const uint8_t *row = calls.bytes + variant * calls.row_bytes;
        uint64_t counts[3] = {0};
        prefetch(row + calls.row_bytes, calls.row_bytes);
        for (size_t i = 0; i < words; i++)
            count_word(load_word(row, i, 8), mask[i], counts);
        if (rest)
            count_word(load_word(row, words, rest), mask[words], counts);
        out[0] = counts[0] - counts[2];
        out[1] = counts[1] - counts[2];
        out[2] = counts[2];
    }
}

INLINE uint64_t missing_bits(uint64_t word, uint64_t mask) { return word & ~(word >> 1) & mask; }

/* Lists the masked samples of one row that have code 1; returns how many. */
INLINE size_t find_missing(const uint8_t *row, size_t row_bytes, const uint64_t *mask,
                           uint32_t *samples)
{
    const size_t words = row_bytes / 8, rest = row_bytes % 8;
    size_t found = 0;
    /* A branch on each word would be mispredicted, so 64 words are flagged at once. */
    for (size_t first = 0; first < words; first += 64) {
        const size_t length = smaller(64, words - first);
        uint64_t bits[64], flagged = 0;
        prefetch(row + 8 * first + 2048, 8 * 64);
        for (uint64_t i = 0; i < length; i++) {
            bits[i] = missing_bits(load_word(row, first + i, 8), mask[first + i]);
            flagged |= (uint64_t)(bits[i] != 0) << i;
        }
        for (; flagged; flagged &= flagged - 1) {
            const size_t i = __builtin_ctzll(flagged);
            uint64_t left = bits[i];
            do /* two at a time, of which the second counts only if it is there */
                UNROLL for (int step = 0; step < 2; step++, left &= left - 1) {
                    samples[found] = 32 * (first + i) + __builtin_ctzll(left | 1ull << 63) / 2;
                    found += left != 0;
                }
            while (left);
        }
    }
    if (rest)
        for (uint64_t left = missing_bits(load_word(row, words, rest), mask[words]); left;
             left &= left - 1)
            samples[found++] = 32 * words + __builtin_ctzll(left) / 2;
    return found;
}

typedef int16_t digit_pairs __attribute__((vector_size(DIGIT_GROUP)));
typedef uint16_t unsigned_pairs __attribute__((vector_size(DIGIT_GROUP)));

static void sum_missing(packed_calls calls, const uint64_t *mask, const int8_t *by_sample,
                        size_t stride, uint32_t *samples, int32_t *out)
{
    memset(out, 0, calls.n_variants * stride * sizeof *out);
    for (size_t variant = 0; variant < calls.n_variants; variant++, out += stride) {
        const size_t found =
            find_missing(calls.bytes + variant * calls.row_bytes, calls.row_bytes, mask, samples);
        for (size_t group = 0; group < stride; group += DIGIT_GROUP)
            for (size_t first = 0; first < found; first += 256) { /* 256 digits fit in int16 */
                const size_t last = smaller(found, first + 256);
                /* Two digits to a lane, which shifts pull apart on any instruction set. */
                digit_pairs even = {0}, odd = {0};
                for (size_t i = first; i < last; i++) {
                    digit_pairs pairs;
                    memcpy(&pairs, by_sample + samples[i] * stride + group, sizeof pairs);
                    even += (digit_pairs)((unsigned_pairs)pairs << 8) >> 8;
                    odd += pairs >> 8;
                }
                for (int r = 0; r < DIGIT_GROUP / 2; r++) {
                    out[group + 2 * r] += even[r];
                    out[group + 2 * r + 1] += odd[r];
                }
            }
    }
}
