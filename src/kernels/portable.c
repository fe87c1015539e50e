/* Plain C for any little-endian processor. */
#include <stdint.h>
#include <string.h>

#define KERNELS kernels_portable
#define NAME "portable"
enum { REAL_BYTES = 16, TILE_REALS = 2 };
enum { TILE_VARIANTS = 1, TILE_ROWS = 6, PANEL_CHUNKS = 128, LANES = 16 };

typedef struct { uint8_t lane[LANES]; } bytes;
typedef int32_t sums;

static inline bytes load(const void *at)
{
    bytes loaded;
    memcpy(&loaded, at, sizeof loaded);
    return loaded;
}
static inline bytes load_table(const uint8_t *table) { return load(table); }
static inline bytes nibbles(bytes packed, int high)
{
    for (int i = 0; i < LANES; i++)
        packed.lane[i] = (packed.lane[i] >> 4 * high) & 15;
    return packed;
}
static inline bytes look_up(bytes table, bytes index)
{
    for (int i = 0; i < LANES; i++)
        index.lane[i] = table.lane[index.lane[i]];
    return index;
}
static inline sums multiply_add(sums running, bytes doses, bytes digits)
{
    for (int i = 0; i < LANES; i++)
        running += doses.lane[i] * (int8_t)digits.lane[i];
    return running;
}
static inline int32_t total(sums running) { return running; }

#include "loops.h"
