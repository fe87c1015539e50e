# Moments, products and copies of dense arrays, through the kernels of kernels.h.

cimport cython
from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.math cimport NAN, isfinite, isnan

cdef dict ELEMENT_TYPES = {
    np.dtype(np.float64): FLOAT64,
    np.dtype(np.float32): FLOAT32,
    np.dtype(np.int8): INT8,
    np.dtype(np.uint8): UINT8,
    np.dtype(np.bool_): UINT8,
}


def is_readable(array):
    """Whether a Tile can read a matrix where it lies."""
    return array.dtype in ELEMENT_TYPES and array.itemsize in array.strides and array.flags.aligned


@cython.final
cdef class Tile:
    """array[rows][:, columns], where None stands for all. Indices must be in range."""

    cdef const kernel_set *kernels
    cdef Py_buffer view
    cdef dense_block block
    cdef const Py_ssize_t[::1] rows, columns
    cdef void *allocation
    cdef double *scratch

    def __cinit__(self, array, rows, columns, str kernel):
        self.kernels = find_kernels(kernel)
        if not is_readable(array):
            array = np.array(array, np.float64)
        PyObject_GetBuffer(array, &self.view, PyBUF_STRIDES)
        cdef dense_block *x = &self.block
        x.values, x.type = <const char *>self.view.buf, ELEMENT_TYPES[array.dtype]
        x.n_rows, x.n_columns = self.view.shape[0], self.view.shape[1]
        x.by_rows = self.view.strides[0] != self.view.itemsize
        x.line_stride = self.view.strides[0 if x.by_rows else 1]
        if rows is not None:
            self.rows = rows
            x.rows, x.n_rows = <const ptrdiff_t *>&self.rows[0], self.rows.shape[0]
        if columns is not None:
            self.columns = columns
            x.columns, x.n_columns = <const ptrdiff_t *>&self.columns[0], self.columns.shape[0]
        # The kernels' scratch on a cache line, then five numbers per column.
        self.allocation = PyMem_Malloc((DENSE_SCRATCH + 5 * x.n_columns) * sizeof(double) + 64)
        if not self.allocation:
            raise MemoryError
        self.scratch = <double *>((<size_t>self.allocation + 63) // 64 * 64)

    def __dealloc__(self):
        PyMem_Free(self.allocation)
        PyBuffer_Release(&self.view)

    def read(self, const double[::1] shifts, const double[::1] fills):
        """The transpose of the tile less `shifts`, with `fills` for NaN."""
        cdef dense_block x = self.block
        x.shifts, x.fills = &shifts[0], &fills[0]
        result = np.empty((x.n_rows, x.n_columns) if x.by_rows else (x.n_columns, x.n_rows))
        cdef double[:, ::1] out = result
        with nogil:
            self.kernels.read_dense(&x, &out[0, 0])
        return result.T if x.by_rows else result

    def add_products(
        self,
        const double[::1] shifts,
        const double[::1] fills,
        const double[:, ::1] vectors,
        Py_ssize_t first_row,
        bint squared,
        double[:, ::1] out,
    ):
        """out += vectors[:, first_row:] @ read().T, with its entries squared if asked.
        `vectors` must have VECTOR_PADDING finite numbers beyond the tile's last row. `fills` is
        None if no entry is NaN."""
        cdef dense_block x = self.block
        x.is_complete = fills is None
        x.shifts, x.fills = &shifts[0], &shifts[0] if fills is None else &fills[0]
        with nogil:
            self.kernels.multiply_dense(
                &x, squared, &vectors[0, first_row], vectors.shape[0], vectors.shape[1],
                self.scratch, &out[0, 0],
            )

    def add_moments(self, Py_ssize_t[::1] observed, double[::1] means, double[::1] squares):
        """Update the columns' moments with these rows, skipping NaN; says if they stay finite.

        Sums are taken about each column's first value, which makes a constant column exactly 0
        and, whatever the offset, cancels by a factor of n at worst.
        """
        cdef dense_block x = self.block
        cdef Py_ssize_t j, m = x.n_columns
        cdef double *origins = self.scratch + DENSE_SCRATCH
        cdef double *fills = origins + m
        cdef double *counts = fills + m
        cdef double *totals = counts + m
        cdef double *raw = totals + m
        cdef double step, share, mean, check = 0
        with nogil:
            for j in range(m):
                fills[j], counts[j] = NAN, 0
            x.shifts, x.fills = counts, fills
            self.find_origins(x, origins, totals)
            x.shifts = origins
            self.kernels.tally_dense(&x, self.scratch, counts)
            for j in range(m):
                if counts[j]:  # the pairwise update of Chan, Golub and LeVeque
                    mean = totals[j] / counts[j]
                    step = origins[j] - means[j] + mean
                    share = counts[j] / (observed[j] + counts[j])
                    squares[j] += raw[j] - totals[j] * mean + step * share * observed[j] * step
                    means[j] += step * share
                    observed[j] += <Py_ssize_t>counts[j]
                check += 0 * squares[j]
        return check == 0

    cdef void find_origins(self, dense_block x, double *origins, double *row) noexcept nogil:
        """Each column's first value that is not NaN, or 0 if that is infinite."""
        cdef ptrdiff_t i, stored
        cdef size_t j, lacking = x.n_columns
        x.n_rows, x.rows = 1, &stored
        for j in range(x.n_columns):
            origins[j] = NAN
        for i in range(<ptrdiff_t>self.block.n_rows):
            stored = self.block.rows[i] if self.block.rows else i
            self.kernels.read_dense(&x, row)
            for j in range(x.n_columns):
                if isnan(origins[j]) and not isnan(row[j]):
                    origins[j] = row[j] if isfinite(row[j]) else 0
                    lacking -= 1
            if not lacking:
                return
