# Iterated local search: push the model out of its local minimum, let it descend, keep any gain.

from libc.math cimport lgamma, log1p

cdef enum:
    N_GROWTHS = 4  # of 2, 4, 8 and 16 columns
    N_INSERTIONS = 12

# A jump to a larger model is refused if noise would offer this many as good.
cdef double NOISE_JUMPS = 0.25


cdef double noise_jumps(Rules rules, index k, index extra, double ratio) noexcept nogil:
    """The expected number of sets of `extra` noise columns that shrink the RSS of a model of size
    k by `ratio`: C(p - k, extra) P[Beta(a, b) <= ratio], by the leading term of that tail."""
    cdef double a = 0.5 * (rules.freedom - k - extra), b = 0.5 * extra
    return exp(
        lgamma(rules.p - k + 1) - lgamma(rules.p - k - extra + 1) - lgamma(extra + 1)
        + a * log(ratio) + (b - 1) * log1p(-ratio) + lgamma(a + b) - lgamma(a + 1) - lgamma(b)
    )


@cython.final
cdef class LookAhead(Search):
    """A search of the pool of columns around a local minimum.

    It also notes two signs that a better model may lie outside the pool: `signal_left`, if forced
    columns did better than noise, and `likeness`, the most that a model nearly explains a column.
    """

    cdef unsigned char[::1] in_best
    cdef index best_size
    cdef double best_value, best_rss
    cdef readonly bint signal_left
    cdef readonly double likeness

    def run(self):
        """Go round the pushes until none helps; says whether any did."""
        self.in_best = np.empty(self.qr.m + 1, np.uint8)
        self.keep()
        cdef double first = self.best_value
        cdef index turn = 0, quiet = 0, n_pushes = N_GROWTHS + self.qr.m
        with nogil:
            while quiet < n_pushes:
                quiet += 1
                if self.push(turn) and self.settle():
                    quiet = 0
                turn = (turn + 1) % n_pushes
        return self.best_value < first

    cdef bint push(self, index turn) except -1 nogil:
        """Leave the best model in one of several ways, or return False if this one is closed."""
        if turn < N_GROWTHS:
            return self.grow(2 << turn)
        if self.in_best[turn - N_GROWTHS]:
            return self.expel(turn - N_GROWTHS)
        return self.insert(turn - N_GROWTHS)

    cdef bint has_room(self) noexcept nogil:
        return self.qr.k + 2 < self.rules.freedom and self.qr.rss > self.rules.floor

    cdef bint grow(self, index count) except -1 nogil:
        """Force in the best `count` columns, one after the other."""
        cdef Move move
        cdef index _, j
        for _ in range(count):
            move = self.best_add()
            if move.entering < 0 or not self.has_room():
                break
            self.make(move)
        if count == 4 == self.qr.k - self.best_size:
            self.signal_left = self.jumps_as_good() < 1
            for j in range(self.qr.m):
                if self.qr.can_enter(j):
                    self.likeness = max(
                        self.likeness, 1 - self.qr.remainders[j] / self.qr.working.sums[NORM, j]
                    )
        self.improve(SWAPS)
        return self.qr.k > self.best_size

    cdef bint insert(self, index j) except -1 nogil:
        """Force in column j and hold it there, if its gain is among the largest."""
        if not (self.qr.can_enter(j) and self.has_room()):
            return False
        cdef index other, ahead = 0
        cdef double gain = self.qr.gain(j) * (1 + TIE)
        for other in range(self.qr.m):
            ahead += self.qr.can_enter(other) and self.qr.gain(other) > gain
            if ahead == N_INSERTIONS:
                return False
        self.qr.enter(j)
        self.frozen[j] = True
        return True

    cdef bint expel(self, index member) except -1 nogil:
        """Drop a member and keep it out, with its copies, which would only take its place."""
        cdef index j, slot = self.qr.slot_of(member)
        cdef double multiple, norm = self.qr.working.sums[NORM, member]
        for j in range(self.qr.m):
            if not self.qr.can_enter(j):
                multiple = self.qr.regression[slot, j]
                if fabs(multiple * multiple * norm / self.qr.working.sums[NORM, j] - 1) < 1e-7:
                    self.frozen[j] = True
        self.frozen[member] = True
        self.qr.leave(slot)
        return True

    cdef bint settle(self) except -1 nogil:
        """Descend under the push's constraints, then freely; keep the result or go back."""
        self.improve(ADDS | DROPS | SWAPS)
        self.frozen[:] = False
        self.improve(ADDS | DROPS | SWAPS)
        if self.current() < self.best_value - self.resolution() and not self.could_be_noise():
            self.keep()
            return True
        self.go_back()
        return False

    cdef double jumps_as_good(self) noexcept nogil:
        cdef double ratio = min(max(self.qr.rss, self.rules.floor) / self.best_rss, 1 - TIE)
        return noise_jumps(self.rules, self.best_size, self.qr.k - self.best_size, ratio)

    cdef bint could_be_noise(self) noexcept nogil:
        """With candidates enough to fit any response, the criterion alone does not stop a strong
        search from overfitting. With few, it does, and the search should reach its minimum."""
        return (
            self.qr.k > self.best_size
            and self.rules.p >= self.rules.freedom
            and self.jumps_as_good() > NOISE_JUMPS
        )

    cdef void keep(self) noexcept nogil:
        cdef index i
        self.in_best[:] = False
        for i in range(self.qr.k):
            self.in_best[self.qr.members[i]] = True
        self.best_size, self.best_value, self.best_rss = self.qr.k, self.current(), self.qr.rss

    cdef int go_back(self) except -1 nogil:
        cdef index i, j
        for i in range(self.qr.k - 1, -1, -1):
            if not self.in_best[self.qr.members[i]]:
                self.qr.leave(i)
        for j in range(self.qr.m):
            if self.qr.k < self.best_size and self.in_best[j] and self.qr.slot_of(j) < 0:
                self.qr.enter(j)
        return 0
