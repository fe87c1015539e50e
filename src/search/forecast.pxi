# Reading a large working set takes longer than multiplying it by one vector. So a forward path
# multiplies it by the tails of several likely entrants at once. This sets speed alone.

cdef enum:
    N_FORESEEN = 6
    APART = 16  # labels; nearer columns are often alike, and only one of them would enter

# A product is reused while this share of its tail's squared norm is left: errors do not grow.
cdef double STILL_FORESEEN = 0.5


@cython.final
cdef class Forecast:
    """The products of a working set's columns with some tails, as they were at `depth`."""

    cdef index depth, count
    cdef index[N_FORESEEN] positions
    cdef double[N_FORESEEN] norms
    cdef double[:, ::1] products

    cdef index slot_of(self, index j, double norm) noexcept:
        """Where column j is held, if its tail's squared norm has not shrunk too far; else -1."""
        cdef index slot
        for slot in range(self.count):
            if self.positions[slot] == j and norm >= STILL_FORESEEN * self.norms[slot]:
                return slot
        return -1

    cdef void choose(self, const double[:, ::1] sums, const index[::1] labels) noexcept:
        """The columns whose tails gain most, the best first."""
        cdef index j, slot, best
        cdef double bar
        cdef const double *s = &sums[TAIL_PRODUCT, 0]
        cdef const double *d = &sums[TAIL_NORM, 0]
        self.count = 0
        while self.count < N_FORESEEN:
            best, bar = -1, 0
            for j in range(labels.shape[0]):
                if s[j] * s[j] > bar * d[j] and d[j] > 0:
                    for slot in range(self.count):
                        if abs(labels[j] - labels[self.positions[slot]]) < APART:
                            break
                    else:
                        best, bar = j, s[j] * s[j] / d[j]
            if best < 0:
                return
            self.positions[self.count] = best
            self.count += 1
