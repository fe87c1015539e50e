/* What the packed and the dense loops share. */
#ifndef MBIC_COMMON_H
#define MBIC_COMMON_H

#include <string.h>

#include "kernels.h"

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 8")

INLINE size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

/* Splits `total` into groups of at most `limit` <= 6 that start at `first`, and switches on each
 * one's size, so that a CASE sees a constant. Sizes are even: a group of one wastes its loads. */
#define IN_EVEN_GROUPS(total, limit, CASE)                                                       \
    for (size_t first = 0, left = ((total) + (limit) - 1) / (limit), size; left;                 \
         first += size, left--) {                                                                \
        size = ((total) - first) / left;                                                         \
        switch (size) { CASE(1); CASE(2); CASE(3); CASE(4); CASE(5); CASE(6); }                  \
    }

#endif
