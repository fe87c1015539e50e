# Columns and a response, written as coordinates in a basis plus a tail orthogonal to it. This is
# a QR factorisation of the whole set with column pivoting, carried only as far as models need it.

from cpython.exc cimport PyErr_CheckSignals

# Downdating a tail's squared norm cancels, so it is recomputed after it shrinks by this factor.
cdef double RECOMPUTE = 1e-5
# A tail below this share of its column's squared norm is rounding error.
cdef double NEGLIGIBLE = 1e-26

cdef enum:  # the rows of WorkingSet.sums
    NORM  # the column's squared norm
    TAIL_NORM  # its tail's
    TAIL_PRODUCT  # the tail times the response's tail
    RECOMPUTE_BELOW
    N_SUMS


@cython.final
cdef class WorkingSet:
    """`columns` (see search/columns.py) in the coordinates of a growing basis.

    The first `n_fixed` vectors of the basis span the covariates, which every model holds.
    """

    cdef readonly object columns
    cdef Matrix matrix  # the same, if they are one
    cdef readonly Basis basis
    cdef readonly index n_fixed, size
    cdef readonly double total  # the RSS of the covariates alone
    cdef const index[::1] labels
    cdef object coordinate_array, sum_array
    cdef double[:, ::1] coordinates  # one row per basis vector; the last column is the response
    cdef double[:, ::1] sums
    cdef readonly object response_tail
    cdef double[::1] tail
    cdef double tail_rss
    cdef double[::1] scratch
    cdef Forecast forecast  # None where it would not pay

    def __init__(self, Basis fixed, response, columns):
        self.basis = fixed.copy()
        self.n_fixed = fixed.size
        self.tail = self.response_tail = response.copy()
        coordinates = self.basis.split(self.tail)
        self.total = self.tail_rss = coordinates[fixed.size] ** 2
        coordinates, sums = self.describe(columns, coordinates[:fixed.size])
        self.hold(columns, coordinates, sums)
        self.recompute_small_tails()

    cdef hold(self, columns, coordinates, sums):
        self.columns = columns
        self.matrix = columns if isinstance(columns, Matrix) else None
        self.labels = columns.labels
        self.size = self.labels.shape[0]
        self.sums = self.sum_array = sums
        self.forecast = Forecast() if columns.is_bound_by_memory else None
        self.keep_coordinates(coordinates, self.basis.size + 32)

    cdef keep_coordinates(self, coordinates, index capacity):
        self.coordinates = self.coordinate_array = enlarged(coordinates, capacity, self.size + 1)
        self.scratch = np.empty(capacity)

    cdef tuple describe(self, columns, response_coordinates):
        """The coordinates and sums of new columns."""
        self.basis.spare_row()
        cdef index i, j, depth = self.basis.size, m = len(columns.labels)
        self.basis.rows[depth] = self.tail
        cdef index first = columns.is_centred
        coordinates = np.zeros((depth + 1, m + 1))
        coordinates[first:, :m] = columns.cross(self.basis.storage[first:depth + 1])
        coordinates[:depth, m] = response_coordinates
        sum_array = np.empty((N_SUMS, m))
        sum_array[NORM] = columns.norms
        cdef double[:, ::1] z = coordinates, sums = sum_array
        for j in range(m):
            sums[TAIL_NORM, j] = sums[NORM, j]
            sums[TAIL_PRODUCT, j] = z[depth, j]
            sums[RECOMPUTE_BELOW, j] = RECOMPUTE * sums[NORM, j]
        for i in range(depth):
            for j in range(m):
                sums[TAIL_NORM, j] -= z[i, j] * z[i, j]
        return coordinates[:depth], sum_array

    def extend(self, columns):
        """Take in more columns, after those held."""
        held = self.coordinate_array[:self.basis.size]
        coordinates, sums = self.describe(columns, held[:, self.size])
        self.hold(
            self.columns.join(columns),
            np.hstack([held[:, :self.size], coordinates]),
            np.hstack([self.sum_array, sums]),
        )
        self.recompute_small_tails()

    def subset(self, positions):
        """Some of the columns. The two sets share the basis's storage, so the subset is void
        once this set is searched or extended again."""
        cdef WorkingSet part = WorkingSet.__new__(WorkingSet)
        part.basis = Basis(self.basis.storage, self.basis.size)
        part.n_fixed, part.total, part.tail_rss = self.n_fixed, self.total, self.tail_rss
        part.tail = part.response_tail = self.response_tail.copy()
        part.hold(
            self.columns.subset(positions),
            self.coordinate_array[:self.basis.size].take(np.append(positions, self.size), axis=1),
            self.sum_array.take(positions, axis=1),
        )
        return part

    def all_coordinates(self):
        """[X y] without the covariates, in a basis that is extended until it spans both."""
        cdef index j
        for j in range(self.size):
            self.absorb(j)
        cdef index depth = self.basis.size
        self.coordinates[depth, :] = 0
        self.coordinates[depth, self.size] = sqrt(self.tail_rss)
        return self.coordinate_array[self.n_fixed:depth + 1].copy()

    @property
    def column_coordinates(self):
        return self.coordinate_array[:self.basis.size, :self.size]

    @property
    def response_coordinates(self):
        return self.coordinate_array[:self.basis.size, self.size]

    cdef double *compute_tail(self, index j) except NULL:
        """Column j's tail, in the basis's spare row, with its sums made exact."""
        cdef double *tail = self.basis.spare_row()
        cdef index i, n = self.basis.n, depth = self.basis.size
        cdef double norm
        if self.matrix is None:
            self.basis.storage[depth] = self.columns.read(j)
        with nogil:
            if self.matrix is not None:
                self.matrix.read_into(j, tail)
            for i in range(depth):
                self.scratch[i] = self.coordinates[i, j]
            add_rows(depth, n, -1, &self.scratch[0], &self.basis.rows[0, 0], n, tail)
            norm = self.basis.project_out(tail, &self.scratch[0], self.sums[NORM, j])
            for i in range(depth):
                self.coordinates[i, j] = self.scratch[i]
            if norm <= NEGLIGIBLE * self.sums[NORM, j] or depth == n:
                self.set_tail(j, 0, 0)
            else:
                self.set_tail(j, norm, dot(n, tail, &self.tail[0]))
        return tail

    cdef void set_tail(self, index j, double norm, double product) noexcept nogil:
        self.sums[TAIL_NORM, j], self.sums[TAIL_PRODUCT, j] = norm, product
        self.sums[RECOMPUTE_BELOW, j] = RECOMPUTE * norm

    cdef int recompute_small_tails(self) except -1:
        cdef index j
        for j in range(self.size):
            if self.sums[TAIL_NORM, j] < self.sums[RECOMPUTE_BELOW, j]:
                self.compute_tail(j)
        return PyErr_CheckSignals()

    cdef index foresee(self, index entering) except -2:
        """The forecast's slot for a column, or -1. A miss on a forward path renews the forecast."""
        cdef Forecast forecast = self.forecast
        cdef index slot = forecast.slot_of(entering, self.sums[TAIL_NORM, entering])
        if slot >= 0 or self.size < 8 * self.basis.size:  # else the tails would cost more
            return slot
        forecast.choose(self.sums, self.labels)
        if forecast.count < 2 or forecast.positions[0] != entering:
            forecast.count = 0
            return -1
        cdef double[:, ::1] tails = np.empty((forecast.count, self.basis.n))
        for slot in range(forecast.count):
            memcpy(
                &tails[slot, 0], self.compute_tail(forecast.positions[slot]),
                self.basis.n * sizeof(double),
            )
            forecast.norms[slot] = self.sums[TAIL_NORM, forecast.positions[slot]]
        forecast.products, forecast.depth = self.columns.cross(tails.base), self.basis.size
        return 0

    cdef int absorb(self, index entering) except -1:
        """Extend the basis by the tail of a column, which then has none."""
        cdef index slot = -1 if self.forecast is None else self.foresee(entering)
        cdef double *direction = self.compute_tail(entering)
        cdef index j, n = self.basis.n, depth = self.basis.size
        cdef double part, norm = self.sums[TAIL_NORM, entering]
        if norm == 0:
            return 0
        self.basis.accept_spare_row(norm)
        self.set_tail(entering, 0, 0)
        if depth + 1 == self.coordinates.shape[0]:
            self.keep_coordinates(self.coordinate_array[:depth], 2 * depth)
        cdef double *row = &self.coordinates[depth, 0]
        if slot >= 0:  # the tail was then the present one plus its parts along later vectors
            memcpy(row, &self.forecast.products[slot, 0], self.size * sizeof(double))
            for j in range(self.forecast.depth, depth):
                part = self.coordinates[j, entering]
                add_multiple(self.size, -part, &self.coordinates[j, 0], row)
            scale(self.size, 1 / sqrt(norm), row)
        elif self.matrix is None:
            self.coordinate_array[depth, :self.size] = self.columns.cross(self.basis.storage[depth])
        else:
            with nogil:
                self.matrix.cross_into(direction, row)

        row[self.size] = dot(n, direction, &self.tail[0])
        add_multiple(n, -row[self.size], direction, &self.tail[0])
        self.tail_rss = dot(n, &self.tail[0], &self.tail[0])
        for j in range(self.size):
            if self.sums[TAIL_NORM, j] == 0:
                row[j] = 0
            self.sums[TAIL_NORM, j] -= row[j] * row[j]
            self.sums[TAIL_PRODUCT, j] -= row[j] * row[self.size]
        row[entering] = sqrt(norm)
        return self.recompute_small_tails()
