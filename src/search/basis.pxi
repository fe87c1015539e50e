# An orthonormal basis that grows by reorthogonalised Gram-Schmidt: Daniel, Gragg, Kaufman and
# Stewart (1976), Mathematics of Computation 30:772.

cimport cython
from libc.math cimport INFINITY, sqrt

# A column depends on others when they leave less than this share of its squared norm.
cdef const double DEPENDENT = 1e-14
DEPENDENCE_TOLERANCE = DEPENDENT


cdef enlarged(matrix, index n_rows, index n_columns):
    """`matrix` in the corner of a larger one. Pages that stay untouched take no memory."""
    larger = np.empty((n_rows, n_columns))
    larger[:matrix.shape[0], :matrix.shape[1]] = matrix
    return larger


@cython.final
cdef class Basis:
    """`size` orthonormal vectors of length `n`."""

    cdef readonly index n, size
    cdef object storage
    cdef double[:, ::1] rows
    cdef double[::1] correction

    def __init__(self, storage, index size=0):
        """The basis in the first `size` rows of `storage`. It grows into the other rows."""
        self.n, self.size = storage.shape[1], size
        self.keep_in(storage)

    cdef keep_in(self, storage):
        self.rows = self.storage = storage
        self.correction = np.empty(self.rows.shape[0])

    @property
    def vectors(self):
        return self.storage[:self.size]

    def copy(self):
        return Basis(enlarged(self.vectors, self.size + 32, self.n), self.size)

    cdef double project_out(self, double *vector, double *coordinates, double norm) noexcept nogil:
        """Remove the basis from `vector`, whose squared norm was `norm` before `coordinates` were
        taken out of it; adds to those, and returns the squared norm left.

        A projection that keeps half of the squared norm leaves the vector orthogonal to rounding.
        """
        cdef double left = dot(self.n, vector, vector)
        cdef int _
        for _ in range(4):
            if left >= 0.5 * norm or not self.size:
                break
            dot_rows(self.size, self.n, &self.rows[0, 0], self.n, vector, &self.correction[0])
            add_rows(self.size, self.n, -1, &self.correction[0], &self.rows[0, 0], self.n, vector)
            add_multiple(self.size, 1, &self.correction[0], coordinates)
            norm, left = left, dot(self.n, vector, vector)
        return left

    cdef double *spare_row(self) except NULL:
        """Where the next vector is prepared."""
        if self.size == self.rows.shape[0]:
            self.keep_in(enlarged(self.vectors, 2 * self.size + 1, self.n))
        return &self.rows[self.size, 0]

    cdef void accept_spare_row(self, double norm) noexcept nogil:
        scale(self.n, 1 / sqrt(norm), &self.rows[self.size, 0])
        self.size += 1

    def split(self, double[::1] vector):
        """Turn `vector` into its residual; returns its coordinates, then that residual's norm."""
        coordinates = np.zeros(self.size + 1)
        cdef double[::1] out = coordinates
        with nogil:
            out[self.size] = sqrt(self.project_out(&vector[0], &out[0], INFINITY))
        return coordinates

    def append(self, const double[::1] vector):
        """Extend the basis to span `vector` and return its coordinates, or None if it did."""
        self.spare_row()
        self.rows[self.size] = vector
        coordinates = self.split(self.rows[self.size])
        cdef double left = coordinates[self.size] ** 2
        if left <= DEPENDENT * dot(self.n, &vector[0], &vector[0]):
            return None
        self.accept_spare_row(left)
        return coordinates
