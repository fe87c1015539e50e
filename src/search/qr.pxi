# The QR factorisation of one model, updated as columns enter and leave (Golub and Van Loan,
# Matrix Computations, "Updating matrix factorizations"), with all that prices the next move.

from libc.math cimport copysign, hypot

# R^-1 is updated too. It is recomputed after this many drops, and when a member with this variance
# inflation leaves, as its large entries leave their rounding errors behind.
cdef index REFRESH_DROPS = 256
cdef double REFRESH_INFLATION = 1e3


@cython.final
cdef class UpdatedQR:
    """A model of `k` columns of a working set, with the covariates projected out.

    `rotated` holds every column and the response in an orthonormal basis whose first k vectors
    are Q. So its first k rows are Q'[X y], in which the members' columns form R, and its other
    rows with the working set's tails are the residuals of [X y].
    """

    cdef readonly WorkingSet working
    cdef readonly index k
    cdef readonly double rss
    cdef index m, depth  # the columns without the response, and the rows in use
    cdef object storage
    cdef double[:, ::1] rotated
    cdef double[:, ::1] inverse  # R^-1; row i has the squared norm v_i = (X_S'X_S)^-1_ii
    cdef double[:, ::1] regression  # B = R^-1 Q'[X y]; its last column is beta
    cdef index[::1] members
    cdef double[::1] products  # s_j = x_j'r
    cdef double[::1] remainders  # d_j = |x_j|^2 - |Q'x_j|^2
    cdef double[::1] row_scratch
    cdef index drops
    cdef double work

    def __init__(self, WorkingSet working):
        self.working = working
        self.m = working.size
        cdef double[:, ::1] per_column = np.empty((3, self.m + 1))
        self.products, self.remainders = per_column[0], per_column[1]
        self.row_scratch = per_column[2]
        self.take_new_rows()
        self.price_columns()

    cdef int take_new_rows(self) except -1:
        """Follow the basis as it grows. No update has touched the new vectors."""
        cdef index depth = self.working.basis.size - self.working.n_fixed, row
        if self.storage is None or depth > self.rotated.shape[0]:
            self.reserve(depth + depth // 2 + 24)
        for row in range(self.depth, depth):
            memcpy(
                &self.rotated[row, 0], &self.working.coordinates[self.working.n_fixed + row, 0],
                (self.m + 1) * sizeof(double),
            )
        self.depth = depth
        return 0

    cdef reserve(self, index capacity):
        storage = (
            np.empty((capacity, self.m + 1)), np.empty((capacity, self.m + 1)),
            np.empty((capacity, capacity)), np.empty(capacity, np.intp),
        )
        if self.storage is not None:
            storage[0][:self.depth] = self.storage[0][:self.depth]
            storage[1][:self.k] = self.storage[1][:self.k]
            storage[2][:self.k, :self.k] = self.storage[2][:self.k, :self.k]
            storage[3][:self.k] = self.storage[3][:self.k]
        self.rotated, self.regression, self.inverse, self.members = self.storage = storage

    cdef inline bint can_enter(self, index j) noexcept nogil:
        return self.remainders[j] > DEPENDENT * self.working.sums[NORM, j]

    cdef inline double gain(self, index j) noexcept nogil:
        """How much RSS falls if column j enters."""
        return self.products[j] * self.products[j] / self.remainders[j]

    cdef inline double variance(self, index i) noexcept nogil:
        return dot(self.k - i, &self.inverse[i, i], &self.inverse[i, i])

    cdef inline double loss(self, index i) noexcept nogil:
        """How much RSS rises if member i leaves."""
        return self.regression[i, self.m] * self.regression[i, self.m] / self.variance(i)

    cdef void price_columns(self) noexcept nogil:
        """s, d and RSS as sums over what lies outside the model, so that nothing cancels."""
        cdef index row
        cdef size_t size = self.m * sizeof(double)
        if size:
            memcpy(&self.products[0], &self.working.sums[TAIL_PRODUCT, 0], size)
            memcpy(&self.remainders[0], &self.working.sums[TAIL_NORM, 0], size)
        self.rss = self.working.tail_rss
        for row in range(self.k, self.depth):
            self.price_row(row)

    cdef inline void price_row(self, index row) noexcept nogil:
        cdef const double *t = &self.rotated[row, 0]
        cdef double *s = &self.products[0]
        cdef double *d = &self.remainders[0]
        cdef double response = t[self.m]
        cdef index j
        for j in range(self.m):
            s[j] += t[j] * response
            d[j] += t[j] * t[j]
        self.rss += response * response

    cdef int enter(self, index j) except -1 nogil:
        """Add a column for which `can_enter` holds."""
        if self.working.sums[TAIL_NORM, j] > 0:
            with gil:
                self.working.absorb(j)
                self.take_new_rows()
        cdef index i, k = self.k
        self.reflect_onto_next_row(j)
        cdef double pivot = self.rotated[k, j]
        for i in range(k):
            self.inverse[i, k] = -self.regression[i, j] / pivot
        self.inverse[k, k] = 1 / pivot
        memset(&self.regression[k, 0], 0, (self.m + 1) * sizeof(double))
        self.members[k] = j
        self.k += 1
        self.add_last_term(1)
        self.price_columns()
        return self.heed_signals()

    cdef void reflect_onto_next_row(self, index j) noexcept nogil:
        """The Householder reflection of rows k and beyond that clears column j below row k."""
        cdef index row, k = self.k, width = self.m + 1
        cdef double below = 0, first = self.rotated[k, j]
        for row in range(k + 1, self.depth):
            below += self.rotated[row, j] * self.rotated[row, j]
        if below == 0:
            return
        cdef double pivot = -copysign(sqrt(first * first + below), first)
        cdef double *combined = &self.row_scratch[0]
        self.rotated[k, j] -= pivot  # column j now holds the reflector u, with u'u = -2 pivot u_k
        cdef double factor = 1 / (pivot * self.rotated[k, j])
        memset(combined, 0, width * sizeof(double))
        for row in range(k, self.depth):
            if self.rotated[row, j]:
                add_multiple(width, self.rotated[row, j], &self.rotated[row, 0], combined)
        for row in range(k, self.depth):
            if self.rotated[row, j]:
                add_multiple(width, factor * self.rotated[row, j], combined, &self.rotated[row, 0])
                self.rotated[row, j] = 0
        self.rotated[k, j] = pivot

    cdef void add_last_term(self, double sign) noexcept nogil:
        """B is the sum over l of (column l of R^-1)(row l of Q'[X y]); add or remove the last."""
        cdef index i, last = self.k - 1
        for i in range(self.k if sign > 0 else last):
            add_multiple(
                self.m + 1, sign * self.inverse[i, last], &self.rotated[last, 0],
                &self.regression[i, 0],
            )

    cdef int leave(self, index slot) except -1 nogil:
        """Drop a member. Without its column R is Hessenberg; Givens rotations restore it."""
        cdef index i, row, column, last = self.k - 1, width = self.m + 1
        cdef double a, b, length, cosine, sine
        cdef double inflation = self.variance(slot) * self.working.sums[NORM, self.members[slot]]
        for i in range(slot, last):
            self.members[i] = self.members[i + 1]
            self.inverse[i, i] = 0
            memcpy(
                &self.inverse[i, i + 1], &self.inverse[i + 1, i + 1], (last - i) * sizeof(double)
            )
        if slot < last:
            memmove(
                &self.regression[slot, 0], &self.regression[slot + 1, 0],
                (last - slot) * width * sizeof(double),
            )
        for row in range(slot, last):
            column = self.members[row]
            a, b = self.rotated[row, column], self.rotated[row + 1, column]
            length = hypot(a, b)
            cosine, sine = a / length, b / length
            rotate(width, &self.rotated[row, 0], &self.rotated[row + 1, 0], cosine, sine)
            self.rotated[row + 1, column] = 0
            for i in range(row + 1):
                a, b = self.inverse[i, row], self.inverse[i, row + 1]
                self.inverse[i, row] = cosine * a + sine * b
                self.inverse[i, row + 1] = cosine * b - sine * a
        self.add_last_term(-1)
        self.k = last
        self.price_row(last)
        self.drops += 1
        if inflation > REFRESH_INFLATION or self.drops % REFRESH_DROPS == 0:
            self.refresh()
        return self.heed_signals()

    cdef void refresh(self) noexcept nogil:
        cdef index i, slot, k = self.k, width = self.m + 1
        if not k:
            return
        for i in range(k):
            for slot in range(i, k):
                self.inverse[i, slot] = self.rotated[i, self.members[slot]]
        invert_upper(k, &self.inverse[0, 0], self.inverse.shape[1])
        memcpy(&self.regression[0, 0], &self.rotated[0, 0], k * width * sizeof(double))
        multiply_by_upper(
            k, width, &self.inverse[0, 0], self.inverse.shape[1], &self.regression[0, 0], width
        )

    cdef int heed_signals(self) except -1 nogil:
        """Let Ctrl-C in every few milliseconds."""
        self.work += self.depth * self.m
        if self.work > 1e7:
            self.work = 0
            with gil:
                PyErr_CheckSignals()
        return 0

    cdef index slot_of(self, index j) noexcept nogil:
        cdef index i
        for i in range(self.k):
            if self.members[i] == j:
                return i
        return -1

    cpdef bint add(self, index j) except -1:
        """Add the column at position j, unless it depends on the model; says whether it did."""
        if not self.can_enter(j):
            return False
        self.enter(j)
        return True

    def drop(self, index j):
        """Drop the member at position j of the working set."""
        self.leave(self.positions.tolist().index(j))

    @property
    def positions(self):
        return self.storage[3][:self.k].copy()

    @property
    def labels(self):
        return [self.working.labels[self.members[i]] for i in range(self.k)]

    @property
    def inverse_factor(self):
        """R^-1, with the members in the order of `positions`."""
        return np.triu(self.storage[2][:self.k, :self.k])

    def estimates(self):
        """Rows of the members' coefficients and of their v_i."""
        estimates = np.empty((2, self.k))
        cdef double[:, ::1] out = estimates
        cdef index i
        for i in range(self.k):
            out[0, i], out[1, i] = self.regression[i, self.m], self.variance(i)
        return estimates

    cpdef fitted(self):
        """The coordinates of X_S beta in the working set's basis."""
        fitted = np.zeros(self.working.basis.size)
        cdef double[::1] out = fitted
        cdef index row, i
        for row in range(out.shape[0]):
            for i in range(self.k):
                out[row] += (
                    self.working.coordinates[row, self.members[i]] * self.regression[i, self.m]
                )
        return fitted

    def prices(self):
        """Each column's gain on entering, and the change in RSS if it replaced each member."""
        gains, swaps = np.zeros(self.m), np.empty((self.k, self.m))
        cdef double[::1] gain = gains
        cdef double[:, ::1] swap = swaps
        cdef index i, j
        cdef double loss
        for j in range(self.m):
            if self.can_enter(j):
                gain[j] = self.gain(j)
        for i in range(self.k):
            self.price_without(i, &swap[i, 0])
            loss = self.loss(i)
            for j in range(self.m):
                swap[i, j] = loss - swap[i, j]
        return gains, swaps

    cdef void price_without(self, index i, double *gains) noexcept nogil:
        """Each column's gain once member i has left."""
        cdef const double *b = &self.regression[i, 0]
        cdef const double *products = &self.products[0]
        cdef const double *remainders = &self.remainders[0]
        cdef const double *norms = &self.working.sums[NORM, 0]
        cdef double s, d, precision = 1 / self.variance(i), pull = b[self.m] * precision
        cdef index j
        for j in range(self.m):
            s, d = products[j] + b[j] * pull, remainders[j] + b[j] * b[j] * precision
            s *= s / d
            gains[j] = s if d > DEPENDENT * norms[j] else 0
