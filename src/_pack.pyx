"""Turn what the format libraries decode into .bed coding.

A call is an int8 count of A1: 0, 1 or 2. Any value whose two low bits are set is missing, which
covers both pgenlib's -9 and the 3 written here. Packed, the first sample takes a byte's low bits,
and the codes for 0, 1, 2 and missing are 3, 2, 0 and 1.
"""

import numpy as np

from libc.math cimport NAN, fabsf
from libc.stdint cimport int8_t, int16_t, uint8_t, uint32_t
from libc.string cimport memcpy

cdef enum:
    MISSING_CALL = 3
    MISSING_ALLELE = -1  # in cyvcf2's arrays, which pad with -2 below the highest ploidy


cdef inline uint8_t pack_four(uint32_t calls) noexcept nogil:
    """Four calls, read as one little-endian word. Shifts and masks only, so that it vectorises."""
    calls &= 0x03030303U
    calls |= calls >> 6
    cdef uint8_t pairs = <uint8_t>(calls | calls >> 12)
    return ~(pairs ^ ((pairs >> 1) & 0x55))


cdef void pack_row(const int8_t* calls, Py_ssize_t n, uint8_t* packed) noexcept nogil:
    cdef Py_ssize_t i
    cdef uint32_t word
    for i in range(n // 4):
        memcpy(&word, calls + 4 * i, 4)
        packed[i] = pack_four(word)
    if n % 4:
        word = 0
        memcpy(&word, calls + n - n % 4, n % 4)
        packed[n // 4] = pack_four(word)


def pack_calls(const int8_t[:, ::1] calls, uint8_t[:, ::1] packed):
    """Pack a variants x samples block of calls into `packed`."""
    cdef Py_ssize_t j, n = calls.shape[1]
    if packed.shape[0] != calls.shape[0] or packed.shape[1] != (n + 3) // 4:
        raise ValueError("packed must have a row per variant and a byte per four samples")
    with nogil:
        for j in range(calls.shape[0]):
            pack_row(&calls[j, 0], n, &packed[j, 0])


def round_doses(const float[:, ::1] doses, float tolerance):
    """Calls from doses in [0, 2] or NaN, and how many doses were too far from any to get one."""
    result = np.empty((doses.shape[0], doses.shape[1]), np.int8)
    cdef int8_t[:, ::1] calls = result
    cdef Py_ssize_t i, j, n = doses.shape[1], n_uncertain = 0
    cdef const float* row
    cdef int8_t* out
    cdef float dose
    cdef int nearest, certain
    with nogil:
        for j in range(doses.shape[0]):
            row, out = &doses[j, 0], &calls[j, 0]
            for i in range(n):
                dose = row[i]
                nearest = (dose > <float>0.5) + (dose > <float>1.5)
                certain = fabsf(dose - nearest) <= tolerance
                out[i] = nearest | (certain - 1) & MISSING_CALL
                n_uncertain += (dose == dose) & (certain ^ 1)
    return result, n_uncertain


def allele_doses(const int16_t[:, ::1] genotypes, int allele):
    """Twice the share of `allele` in each row of cyvcf2's `Genotypes.array()`, NaN if incomplete.

    Also returns how many calls are not diploid, how many are partly missing, and the highest
    allele index seen.
    """
    result = np.empty(genotypes.shape[0], np.float32)
    cdef float[::1] doses = result
    cdef Py_ssize_t i, k, n_not_diploid = 0, n_partial = 0
    cdef int code, copies, known, unknown, highest = 0
    with nogil:
        for i in range(genotypes.shape[0]):
            copies = known = unknown = 0
            for k in range(genotypes.shape[1] - 1):  # The last column is the phase.
                code = genotypes[i, k]
                copies += code == allele
                known += code >= 0
                unknown += code == MISSING_ALLELE
                highest = max(highest, code)
            if unknown or not known:
                doses[i] = NAN
                n_partial += known > 0
            else:
                doses[i] = <float>(2 * copies) / known
                n_not_diploid += known != 2
    return result, n_not_diploid, n_partial, highest
