# The best single move, and descent by such moves. The criterion is n ln RSS + penalty[k].

from libc.math cimport exp, fabs, log

# Prices this close, relatively, are tied, and the tie goes to the lowest label.
cdef double TIE = 1e-9

cpdef enum Moves:
    ADDS = 1
    DROPS = 2
    SWAPS = 4

cdef struct Move:
    index entering  # a column of the working set, or -1
    index leaving  # a slot of the model, or -1
    double rss  # after the move


@cython.final
cdef class Rules:
    """What a search minimises: n ln max(RSS, floor) + penalty[k], over k up to `max_size`.

    Below `floor` a fit is exact and RSS is rounding error. `freedom` is n less the rank of the
    covariates, and `p` is the number of candidates.
    """

    cdef readonly index freedom, max_size
    cdef readonly double n, p, floor
    cdef const double[::1] penalty

    def __init__(
        self, const double[::1] penalty, double n, index freedom, double p, double floor
    ):
        self.penalty, self.max_size = penalty, penalty.shape[0] - 1
        self.n, self.freedom, self.p, self.floor = n, freedom, p, floor

    cdef inline double at(self, double rss, index k) noexcept nogil:
        if k > self.max_size:
            return INFINITY
        return self.n * log(max(rss, self.floor)) + self.penalty[k]

    cdef inline double rss_at(self, double value, index k) noexcept nogil:
        return exp((value - self.penalty[k]) / self.n)

    def value(self, double rss, index k):
        return self.at(rss, k)


cdef inline bint wins(
    double price, double best, double tolerance, index label, index best_label
) noexcept nogil:
    return price > best + tolerance or (price >= best - tolerance and label < best_label)


cdef class Search:
    """A model that moves through a working set."""

    cdef readonly UpdatedQR qr
    cdef Rules rules
    cdef const index[::1] labels
    cdef unsigned char[::1] frozen  # columns that may neither enter nor leave for now
    cdef double[:, ::1] swap_terms
    cdef double target  # the value that a further add would have had to beat in the last best_move
    cdef readonly list steps, claims

    def __init__(self, WorkingSet working, Rules rules, start=()):
        """`start` lists labels; one that depends on those before it is passed over."""
        self.qr = UpdatedQR(working)
        self.rules = rules
        self.labels = working.labels
        self.frozen = np.zeros(working.size + 1, np.uint8)
        self.swap_terms = np.empty((2, working.size + 1))
        cdef index j, label
        for label in start:
            for j in range(working.size):
                if self.labels[j] == label:
                    self.qr.add(j)

    cdef inline double current(self) noexcept nogil:
        return self.rules.at(self.qr.rss, self.qr.k)

    @property
    def value(self):
        return self.current()

    cdef inline double resolution(self) noexcept nogil:
        """The smallest change in the criterion that rounding cannot explain."""
        if self.qr.rss <= self.rules.floor:
            return TIE
        return TIE + self.rules.n * min(1e-14 * sqrt(self.qr.working.total / self.qr.rss), 1e-6)

    cdef Move best_add(self) noexcept nogil:
        cdef Move move = Move(-1, -1, 0)
        cdef double gain, best = -INFINITY, bar = 0, tolerance = 0, rss = self.qr.rss
        cdef const double *s = &self.qr.products[0]
        cdef const double *d = &self.qr.remainders[0]
        cdef index j, best_label = 0
        for j in range(self.qr.m):
            if s[j] * s[j] >= bar * d[j] and self.qr.can_enter(j) and not self.frozen[j]:
                gain = self.qr.gain(j)
                if wins(gain, best, tolerance, self.labels[j], best_label):
                    best, best_label, move.entering = gain, self.labels[j], j
                    tolerance = TIE * min(gain, fabs(rss - gain)) + 1e-14 * rss
                    bar = best - 2 * tolerance  # spares most columns the division
        move.rss = rss - best
        return move

    cdef Move best_drop(self) noexcept nogil:
        cdef Move move = Move(-1, -1, 0)
        cdef double loss, best = INFINITY, tolerance = 0
        cdef index i, j, best_label = 0
        for i in range(self.qr.k):
            j, loss = self.qr.members[i], self.qr.loss(i)
            if not self.frozen[j] and wins(-loss, -best, tolerance, self.labels[j], best_label):
                best, best_label, move.leaving = loss, self.labels[j], i
                tolerance = TIE * loss + 0.01 * self.rules.floor
        move.rss = self.qr.rss + best
        return move

    cdef Move best_swap(self) noexcept nogil:
        """With b = beta_i / sqrt(v_i) and t = B_ij / sqrt(v_i), swapping member i for column j
        lowers RSS by (s + t b)^2 / (d + t^2) - b^2 = (s^2 + 2 s t b - b^2 d) / (d + t^2).
        """
        cdef Move move = Move(-1, -1, 0)
        cdef index i, j, m = self.qr.m, label, best_label = 0
        cdef double *s = &self.swap_terms[0, 0]
        cdef double *d = &self.swap_terms[1, 0]
        cdef const double *regression
        cdef double root, b, t, fall, best = 0, tolerance = 0
        cdef bint free
        for j in range(m):
            free = self.qr.can_enter(j) and not self.frozen[j]
            s[j] = self.qr.products[j] if free else 0
            d[j] = self.qr.remainders[j] if free else INFINITY
        for i in range(self.qr.k):
            if self.frozen[self.qr.members[i]]:
                continue
            regression = &self.qr.regression[i, 0]
            root = 1 / sqrt(self.qr.variance(i))
            b = regression[m] * root
            for j in range(m):
                t = regression[j] * root
                fall = s[j] * (s[j] + 2 * b * t) - b * b * d[j]
                if fall > 0:
                    fall /= d[j] + t * t
                    label = (self.labels[j] << 31) + self.labels[self.qr.members[i]]
                    if wins(fall, best, tolerance, label, best_label):
                        best, best_label, tolerance = fall, label, TIE * (fall + b * b)
                        move.entering, move.leaving = j, i
        move.rss = self.qr.rss - best
        return move

    cdef Move best_move(self, int allowed) noexcept nogil:
        """The add or drop that lowers the criterion most or, failing both, the best swap. A model
        above the size limit must drop. Ties between an add and a drop go to the drop."""
        cdef Move move, chosen = Move(-1, -1, 0)
        cdef index k = self.qr.k
        cdef double value
        self.target = self.current() - self.resolution()
        if allowed & DROPS and k:
            move = self.best_drop()
            value = self.rules.at(move.rss, k - 1)
            if value < self.target or k > self.rules.max_size:
                chosen, self.target = move, value - self.resolution()
        if allowed & ADDS and k < self.rules.max_size:
            move = self.best_add()
            value = self.rules.at(move.rss, k + 1)
            if move.entering >= 0 and value < self.target:
                chosen, self.target = move, value
        if allowed & SWAPS and k and chosen.entering < 0 and chosen.leaving < 0:
            move = self.best_swap()
            if move.entering >= 0 and self.rules.at(move.rss, k) < self.target:
                chosen = move
        return chosen

    cdef int make(self, Move move) except -1 nogil:
        if move.leaving >= 0:
            self.qr.leave(move.leaving)
        if move.entering >= 0:
            self.qr.enter(move.entering)
        return 0

    cdef int improve(self, int allowed) except -1 nogil:
        cdef Move move = self.best_move(allowed)
        while move.entering >= 0 or move.leaving >= 0:
            self.make(move)
            move = self.best_move(allowed)
        return 0

    def descend(self, int allowed, bint with_claims):
        """Make the best move until none lowers the criterion.

        `steps` lists (label added or -1, label dropped or -1, RSS after). Those are the best
        moves over all candidates if the ones outside the working set meet all `claims`.
        """
        self.steps, self.claims = [], []
        cdef Move move
        cdef index added, dropped
        while True:
            with nogil:
                move = self.best_move(allowed)
            added = self.labels[move.entering] if move.entering >= 0 else -1
            dropped = self.labels[self.qr.members[move.leaving]] if move.leaving >= 0 else -1
            if with_claims and self.qr.rss > self.rules.floor:
                if allowed & ADDS and self.qr.k < self.rules.max_size:
                    self.claim_gain(self.qr.rss - self.rules.rss_at(self.target, self.qr.k + 1))
                if allowed & SWAPS and self.qr.k and (added < 0) == (dropped < 0):
                    self.claim_share(1)
            if added < 0 and dropped < 0:
                return
            with nogil:
                self.make(move)
            self.steps.append((added, dropped, self.qr.rss))

    cpdef claim_gain(self, double gain):
        """Claim that no candidate would lower this model's RSS by `gain`."""
        self.claims.append((self.qr.fitted(), self.qr.rss, 0., sqrt(max(gain, 0))))

    cpdef claim_share(self, double share):
        """Claim that no candidate would win back `share` of what dropping a member loses.

        A drop moves the residual by b = sqrt(loss), and the weakest member is the easiest to match.
        """
        cdef double b = sqrt(min([self.qr.loss(i) for i in range(self.qr.k)]))
        self.claims.append((self.qr.fitted(), self.qr.rss, b, sqrt(share) * b))

    def neighbours(
        self, index n_entrants, double least_gain, index n_rivals, double least_share,
        bint with_proxies,
    ):
        """The sorted labels of the members, of the columns with the largest gains, and for
        each member of the columns that win back most of its loss. Makes the claims under which
        these are the best of all candidates; `with_proxies`, also that the working set holds every
        column that wins back `least_share`, which for a weak member much noise does."""
        chosen = np.zeros(self.qr.m, np.bool_)
        cdef unsigned char[::1] flags = chosen.view(np.uint8)
        cdef double *prices = &self.swap_terms[0, 0]
        cdef index i, j
        if self.qr.rss > self.rules.floor:
            for j in range(self.qr.m):
                prices[j] = self.qr.gain(j) if self.qr.can_enter(j) else -1
            self.claim_gain(self.flag_best(prices, n_entrants, least_gain, flags))
        cdef double loss, bar, lowest = INFINITY, steepest = 0
        for i in range(self.qr.k):
            self.qr.price_without(i, prices)
            loss = self.qr.loss(i)
            bar = self.flag_best(prices, n_rivals + 1, least_share * loss, flags)
            lowest, steepest = min(lowest, bar), max(steepest, loss / bar)
            flags[self.qr.members[i]] = True
        if self.qr.k and with_proxies:
            self.claim_share(least_share)
        elif self.qr.k:  # one claim that implies each member's own, of reach sqrt(loss)
            reach = sqrt(lowest * steepest)
            self.claims.append((self.qr.fitted(), self.qr.rss, reach, sqrt(lowest)))
        labels = self.qr.working.columns.labels[chosen]
        labels.sort()
        return labels

    cdef double flag_best(
        self, const double *prices, index count, double least, unsigned char[::1] flags
    ) noexcept:
        """Flag the `count` largest prices that reach `least`, with their ties; returns the bar."""
        cdef double *largest = &self.swap_terms[1, 0]
        cdef index j, at, held = 0
        count = min(count, self.qr.m + 1)
        for j in range(self.qr.m):
            if prices[j] >= least:
                at = min(held, count - 1)
                while at and largest[at - 1] < prices[j]:
                    largest[at] = largest[at - 1]
                    at -= 1
                largest[at] = prices[j]
                held += 1
                if held >= count:
                    least = largest[count - 1]
        least *= 1 - 100 * TIE
        for j in range(self.qr.m):
            if prices[j] >= least:
                flags[j] = True
        return least
