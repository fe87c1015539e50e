# The C kernels, and the choice among their instruction sets.

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t

cdef extern from "kernels.h" nogil:
    enum:
        CHUNK_BYTES, CHUNK_SAMPLES, DIGIT_GROUP, MAX_SAMPLES
        DENSE_SCRATCH, MAX_LANES, MAX_KERNEL_SETS

    ctypedef struct packed_calls:
        const uint8_t *bytes
        size_t n_variants, row_bytes

    ctypedef enum element_type:
        FLOAT64, FLOAT32, INT8, UINT8

    ctypedef struct dense_block:
        const char *values
        element_type type
        bint by_rows
        ptrdiff_t line_stride
        const ptrdiff_t *rows
        const ptrdiff_t *columns
        size_t n_rows, n_columns
        const double *shifts
        const double *fills
        bint is_complete

    ctypedef struct kernel_set:
        const char *name
        void multiply(packed_calls, const uint8_t *, const int8_t *, size_t, int32_t *) nogil
        void count(packed_calls, const uint64_t *, int32_t *) nogil
        void sum_missing(
            packed_calls, const uint64_t *, const int8_t *, size_t, uint32_t *, int32_t *
        ) nogil
        void read_dense(const dense_block *, double *) nogil
        void tally_dense(const dense_block *, double *, double *) nogil
        void multiply_dense(
            const dense_block *, bint, const double *, size_t, size_t, double *, double *
        ) nogil

    size_t supported_kernels(const kernel_set **)

cdef const kernel_set *kernel_sets[MAX_KERNEL_SETS]
KERNELS = tuple([kernel_sets[i].name.decode() for i in range(supported_kernels(kernel_sets))])
SAMPLE_LIMIT = MAX_SAMPLES
VECTOR_PADDING = MAX_LANES


cdef const kernel_set *find_kernels(str name) except NULL:
    return kernel_sets[<Py_ssize_t>KERNELS.index(name)]


cpdef aligned_zeros(Py_ssize_t n_rows, Py_ssize_t n_columns, dtype):
    """A matrix that starts on a cache line: a load across two lines costs two."""
    raw = np.zeros(n_rows * n_columns * np.dtype(dtype).itemsize + 64, np.uint8)
    cdef uint8_t[::1] view = raw
    return np.ndarray((n_rows, n_columns), dtype, raw, -<size_t>&view[0] % 64)
