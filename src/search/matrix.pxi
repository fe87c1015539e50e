# Columns in a plain matrix, which the search reads without a call into Python.


cdef class Matrix:
    """The columns `rows.T - means`. Vectors orthogonal to the intercept do not see the means."""

    cdef readonly object rows
    cdef const double[:, :] values
    cdef const double[::1] means
    cdef bint is_transposed

    def __init__(self, rows, means=None):
        self.values = self.rows = rows if rows.flags.forc else rows.copy()
        self.means, self.is_transposed = means, not self.rows.flags.c_contiguous

    cdef void read_into(self, index j, double *out) noexcept nogil:
        cdef double mean = 0 if self.means is None else self.means[j]
        cdef index i
        for i in range(self.values.shape[1]):
            out[i] = self.values[j, i] - mean

    cdef void cross_into(self, const double *vector, double *out) noexcept nogil:
        cdef index m = self.values.shape[0], n = self.values.shape[1]
        if self.is_transposed:
            memset(out, 0, m * sizeof(double))
            add_rows(n, m, 1, vector, &self.values[0, 0], m, out)
        else:
            dot_rows(m, n, &self.values[0, 0], n, vector, out)

    def take(self, const index[::1] positions):
        """Some columns, as rows."""
        taken = np.empty((positions.shape[0], self.values.shape[1]))
        cdef double[:, ::1] out = taken
        cdef index row
        with nogil:
            for row in range(positions.shape[0]):
                self.read_into(positions[row], &out[row, 0])
        return taken
