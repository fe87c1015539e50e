# The best of all subsets, by branch and bound on triangular factors (after Furnival and Wilson
# 1974, Technometrics 16:499).


@cython.final
cdef class BranchAndBound:
    """Visits each subset once: a node's children each add one of its free columns and keep free
    those to its left.

    A node holds the triangular factor of its free columns and the response, with its own columns
    projected out. So the RSS of all columns up to any one is a partial sum, and bounds that
    child's subtree. The bound bites when the strongest columns come last.
    """

    cdef Rules rules
    cdef double[:, :, ::1] factors  # by depth; the response is the last column
    cdef const double[::1] norms
    cdef const index[::1] labels
    cdef double[::1] least_penalty  # over sizes from k up
    cdef index[::1] chosen
    cdef index m
    cdef double best_value, tolerance, work, budget, next_signal_check
    cdef readonly list best

    def __init__(self, factor, norms, labels, Rules rules, Search incumbent, double budget):
        """`factor` is the square triangle of [X y]; `budget` limits the multiplications."""
        self.rules, self.norms, self.labels, self.budget = rules, norms, labels, budget
        self.m = len(labels)
        factors = np.empty((rules.max_size + 1, self.m + 1, self.m + 1))
        factors[0] = factor
        self.factors = factors
        self.least_penalty = np.minimum.accumulate(np.asarray(rules.penalty)[::-1])[::-1].copy()
        self.chosen = np.empty(rules.max_size + 1, np.intp)
        self.best, self.best_value = sorted(incumbent.qr.labels), incumbent.current()
        self.tolerance = incumbent.resolution()

    def run(self):
        """Leave the best model's labels in `best`; False if the budget ran out first."""
        with nogil:
            self.offer(0, self.sum_of_products(0, self.m, self.m, self.m + 1))
            if self.rules.max_size:
                self.visit(0, self.m)
        return self.work <= self.budget

    cdef inline double sum_of_products(
        self, index k, index a, index b, index n_rows
    ) noexcept nogil:
        cdef double total = 0
        cdef index row
        for row in range(n_rows):
            total += self.factors[k, row, a] * self.factors[k, row, b]
        return total

    cdef int offer(self, index k, double rss) except -1 nogil:
        cdef double value = self.rules.at(rss, k)
        if value <= self.best_value + self.tolerance:
            with gil:
                model = sorted([self.labels[self.chosen[i]] for i in range(k)])
                if value < self.best_value - self.tolerance or model < self.best:
                    self.best, self.best_value = model, value
        return 0

    cdef int visit(self, index k, index n_free) except -1 nogil:
        """Search below a node of size k whose response has n_free + 1 coordinates."""
        cdef index j, m = self.m
        cdef double bound = 0, norm, product, rss = self.sum_of_products(k, m, m, n_free + 1)
        for j in range(n_free - 1, -1, -1):
            bound += self.factors[k, j + 1, m] * self.factors[k, j + 1, m]
            if self.work > self.budget or (
                self.rules.n * log(max(bound, self.rules.floor)) + self.least_penalty[k + 1]
                > self.best_value + self.tolerance
            ):
                break
            norm = self.sum_of_products(k, j, j, j + 1)
            self.work += 2 * j + 50
            if norm <= DEPENDENT * self.norms[j]:
                continue
            self.chosen[k] = j
            if k + 1 == self.rules.max_size:
                product = self.sum_of_products(k, j, m, j + 1)
                if self.rules.at(rss * (1 - TIE) - product * product / norm, k + 1) > (
                    self.best_value + self.tolerance
                ):
                    continue
            self.project_out(k, j, bound)
            self.offer(k + 1, self.sum_of_products(k + 1, m, m, j + 1))
            if k + 1 < self.rules.max_size:
                self.visit(k + 1, j)
        if self.work > self.next_signal_check:
            self.next_signal_check = self.work + 1e7
            with gil:
                PyErr_CheckSignals()
        return 0

    cdef void project_out(self, index k, index j, double beyond) noexcept nogil:
        """Write the child that adds column j. Givens rotations gather that column into one row,
        from the bottom up, and the rows that they leave behind are again a triangle."""
        cdef index row, column, m = self.m
        cdef double *gathered = &self.factors[k + 1, j, 0]
        cdef double *out
        cdef const double *above
        cdef double length, cosine, sine, response = self.factors[k, j, m]
        memset(gathered, 0, j * sizeof(double))
        gathered[j] = self.factors[k, j, j]
        for row in range(j - 1, -1, -1):
            above, out = &self.factors[k, row, 0], &self.factors[k + 1, row, 0]
            length = sqrt(above[j] * above[j] + gathered[j] * gathered[j])
            cosine, sine = (above[j] / length, gathered[j] / length) if length else (1., 0.)
            for column in range(row, j):
                out[column] = cosine * gathered[column] - sine * above[column]
                gathered[column] = cosine * above[column] + sine * gathered[column]
            out[m] = cosine * response - sine * above[m]
            response = cosine * above[m] + sine * response
            gathered[j] = length
        gathered[m] = sqrt(beyond)
        self.work += j * (2 * j + 50)
