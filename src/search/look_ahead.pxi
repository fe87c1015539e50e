# Iterated local search: push the model out of its local minimum, let it descend, keep any gain.

from libc.math cimport lgamma, log1p

cdef enum:
    N_GROWTHS = 4  # of 2, 4, 8 and 16 columns
    N_INSERTIONS = 4
    N_PAIRED = 64  # the columns among which every pair is priced

# A jump to a larger model is refused if noise would offer this many as good.
cdef double NOISE_JUMPS = 0.1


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
    columns did better than noise, and `likeness`, the largest R^2, short of 1, of a column on the
    model or on another column.
    """

    cdef unsigned char[::1] in_best
    cdef index best_size
    cdef index first_of_pair, second_of_pair
    cdef double best_value, best_rss
    cdef readonly bint signal_left
    cdef readonly double likeness

    def run(self):
        """Go round the pushes until none helps; says whether any did."""
        self.in_best = np.empty(self.qr.m + 1, np.uint8)
        self.keep()
        self.price_pairs()
        cdef double first = self.best_value
        cdef index turn = 0, quiet = 0, n_pushes = N_GROWTHS + 1 + self.qr.m
        with nogil:
            while quiet < n_pushes:
                quiet += 1
                if self.push(turn) and self.settle():
                    quiet = 0
                turn = (turn + 1) % n_pushes
        return self.best_value < first

    cdef price_pairs(self):
        """Find the two columns that gain most together. With c their product outside the model,
        that gain is (s_j^2 d_l - 2 s_j s_l c + s_l^2 d_j) / (d_j d_l - c^2)."""
        cdef UpdatedQR qr = self.qr
        flagged = np.zeros(qr.m + 1, np.bool_)
        cdef double *gains = &self.swap_terms[0, 0]
        cdef index a, b, j, l, row
        for j in range(qr.m):
            gains[j] = qr.gain(j) if qr.can_enter(j) else -1
            if qr.can_enter(j):
                self.likeness = max(self.likeness, 1 - qr.remainders[j] / qr.working.sums[NORM, j])
        self.flag_best(gains, N_PAIRED, 0, flagged.view(np.uint8))
        positions = flagged.nonzero()[0]
        self.first_of_pair = -1
        if len(positions) < 2:
            return
        cdef index[::1] at = positions
        cdef double[:, ::1] gram = qr.working.columns.gram(positions)
        cdef double c, volume, gain, best = 0
        cdef const double *s = &qr.products[0]
        cdef const double *d = &qr.remainders[0]
        for a in range(at.shape[0]):
            for b in range(a + 1, at.shape[0]):
                j, l, c = at[a], at[b], gram[a, b]
                for row in range(qr.working.n_fixed):
                    c -= qr.working.coordinates[row, j] * qr.working.coordinates[row, l]
                for row in range(qr.k):
                    c -= qr.rotated[row, j] * qr.rotated[row, l]
                volume = d[j] * d[l] - c * c
                if volume > 1e-10 * gram[a, a] * gram[b, b]:  # else c has too few digits left
                    self.likeness = max(self.likeness, c * c / (d[j] * d[l]))
                    gain = (s[j] * (s[j] * d[l] - 2 * s[l] * c) + s[l] * s[l] * d[j]) / volume
                    if gain > best * (1 + 1e-5):
                        best, self.first_of_pair, self.second_of_pair = gain, j, l

    cdef bint push(self, index turn) except -1 nogil:
        """Leave the best model in one of several ways, or stay there and return False."""
        cdef bint tangled = self.signal_left or self.likeness > 0.5
        cdef index j = turn - N_GROWTHS - 1
        if turn < N_GROWTHS:
            return (tangled or turn == 1) and self.grow(2 << turn)
        if turn == N_GROWTHS:
            return (
                self.first_of_pair >= 0
                and self.hold(self.first_of_pair) | self.hold(self.second_of_pair)
            )
        if self.in_best[j]:
            return self.expel(j)
        return tangled and self.is_among_best(j) and self.hold(j)

    cdef bint has_room(self) noexcept nogil:
        return self.qr.k + 2 < self.rules.freedom and self.qr.rss > self.rules.floor

    cdef bint grow(self, index count) except -1 nogil:
        """Force in the best `count` columns, one after the other."""
        cdef Move move
        cdef index _
        for _ in range(count):
            move = self.best_add()
            if move.entering < 0 or not self.has_room():
                break
            self.make(move)
        if self.qr.k == self.best_size:
            return False
        if count == 4 == self.qr.k - self.best_size:
            self.signal_left = self.jumps_as_good() < 1
        self.improve(SWAPS)
        return True

    cdef bint is_among_best(self, index j) noexcept nogil:
        cdef index other, ahead = 0
        cdef double gain = self.qr.gain(j) * (1 + TIE)
        for other in range(self.qr.m):
            ahead += self.qr.can_enter(other) and self.qr.gain(other) > gain
            if ahead == N_INSERTIONS:
                return False
        return True

    cdef bint hold(self, index j) except -1 nogil:
        """Force in column j and keep it there."""
        if not (self.qr.can_enter(j) and self.has_room()):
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
