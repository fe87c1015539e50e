# Iterated local search: push the model out of its local minimum, let it descend, keep what is better.

from libc.math cimport lgamma, log1p

TUNE = {"alpha": 0.05, "depth": 16, "inserts": 16, "pairs": 1, "shrink": 4}

cdef double log_noise_jumps(Rules rules, index k, index extra, double ratio) noexcept nogil:
    """ln of the expected number of sets of `extra` noise columns that shrink the RSS of a model of
    size k by `ratio`: C(p - k, extra) P[Beta(a, b) <= ratio], by the leading term of the tail."""
    cdef double a = 0.5 * (rules.freedom - k - extra), b = 0.5 * extra
    return (
        lgamma(rules.p - k + 1) - lgamma(rules.p - k - extra + 1) - lgamma(extra + 1)
        + a * log(ratio) + (b - 1) * log1p(-ratio) + lgamma(a + b) - lgamma(a + 1) - lgamma(b)
    )


@cython.final
cdef class LookAhead(Search):
    """A search of the pool of columns around a local minimum."""

    cdef unsigned char[::1] in_best
    cdef index best_size
    cdef double best_value, best_rss
    cdef double alpha
    cdef index depth, inserts, pairs, shrink

    def run(self):
        """Go round the pushes until none helps; says whether any did."""
        self.alpha, self.depth, self.inserts, self.pairs, self.shrink = TUNE.values()
        self.in_best = np.empty(self.qr.m + 1, np.uint8)
        self.keep()
        cdef double first = self.best_value
        cdef index turn = 0, quiet = 0, n_pushes = 2 * self.qr.m + 16
        with nogil:
            while quiet < n_pushes:
                quiet += 1
                if self.push(turn) and self.settle():
                    quiet = 0
                turn = (turn + 1) % n_pushes
        return self.best_value < first

    cdef bint push(self, index turn) except -1 nogil:
        """Leave the best model in one of several ways, or return False if `turn` names none."""
        cdef index m = self.qr.m, slot
        if turn < 8:
            return (2 << turn) <= self.depth and self.grow(2 << turn)
        if turn < 16:
            return turn - 6 <= self.shrink and self.cut(turn - 6)
        turn -= 16
        slot = self.qr.slot_of(turn % m)
        if slot < 0:
            return turn < m and self.insert(turn)
        if turn < m:
            return self.expel(slot)
        return self.pairs and self.expel_pair(slot)

    cdef bint has_room(self) noexcept nogil:
        return self.qr.k + 2 < self.rules.freedom and self.qr.rss > self.rules.floor

    cdef bint grow(self, index count) except -1 nogil:
        """Force in the best `count` columns, one after the other."""
        cdef Move move
        cdef index added
        for added in range(count):
            move = self.best_add()
            if move.entering < 0 or not self.has_room():
                return added > 0
            self.make(move)
        self.improve(SWAPS)
        return True

    cdef bint cut(self, index count) except -1 nogil:
        """Expel the `count` weakest members."""
        cdef index _
        if count > self.qr.k:
            return False
        for _ in range(count):
            self.expel(self.best_drop().leaving)
        return True

    cdef bint insert(self, index j) except -1 nogil:
        """Force in column j if its gain is among the largest."""
        if not (self.qr.can_enter(j) and self.has_room()):
            return False
        cdef index other, ahead = 0
        cdef double gain = self.qr.gain(j) * (1 + TIE)
        for other in range(self.qr.m):
            ahead += self.qr.can_enter(other) and self.qr.gain(other) > gain
        if ahead >= self.inserts:
            return False
        self.qr.enter(j)
        self.frozen[j] = True
        return True

    cdef bint expel(self, index slot) except -1 nogil:
        """Drop a member and keep it out, with its copies, which would only take its place."""
        cdef index j, member = self.qr.members[slot]
        cdef double multiple, norm = self.qr.working.sums[NORM, member]
        for j in range(self.qr.m):
            if not self.qr.can_enter(j):
                multiple = self.qr.regression[slot, j]
                if fabs(multiple * multiple * norm / self.qr.working.sums[NORM, j] - 1) < 1e-7:
                    self.frozen[j] = True
        self.frozen[member] = True
        self.qr.leave(slot)
        return True

    cdef bint expel_pair(self, index slot) except -1 nogil:
        """Expel a member with the one whose coefficient is most correlated with its own."""
        cdef index i, first, partner = -1, k = self.qr.k
        cdef double covariance, strength, best = 0
        for i in range(k):
            first = max(i, slot)
            covariance = dot(k - first, &self.qr.inverse[i, first], &self.qr.inverse[slot, first])
            strength = covariance * covariance / self.qr.variance(i)
            if i != slot and strength > best:
                partner, best = i, strength
        if partner < 0:
            return False
        self.expel(max(slot, partner))
        return self.expel(min(slot, partner))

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

    cdef bint could_be_noise(self) noexcept nogil:
        cdef index extra = self.qr.k - self.best_size
        if extra < 1 or 2 * self.rules.p < self.rules.freedom or self.qr.rss >= self.best_rss:
            return False
        return log_noise_jumps(self.rules, self.best_size, extra, self.qr.rss / self.best_rss) > log(self.alpha)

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
