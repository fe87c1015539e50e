"""ECM for a Gaussian mixture whose centres lie on the tumour grid.

Observation i is (d_i, L_i) = (|BAF - 1/2|, LRR), a mean over n_i SNPs. With normal fraction p,
the state with t copies, of which one allele has `excess` more than the other, has

    cn = 2p + (1 - p) t,    d = (1 - p) excess / (2 cn),    L = alpha log2(cn) + beta.

Balanced states sit at d = offset and germline homozygous ones at d = 1/2. The variances are
sigma^2 / n_i and eta^2 / n_i. Mirroring hides the sign of BAF - 1/2, so the density of d is
folded and that sign is a second latent variable. Component 0 is a uniform class of outliers.

A row of `theta` is (p, alpha, beta, sigma^2, eta^2, offset). No step lowers the likelihood.
"""

from libc.math cimport INFINITY, M_PI, exp, fabs, log, log2

import numpy as np

cdef double NEGLIGIBLE = -30.0  # the log of a density ratio that is taken as 0
cdef double MIN_NORMAL = 1e-4, MAX_NORMAL = 0.99
cdef double MIN_ALPHA = 0.05, MAX_ALPHA = 3.0
cdef double MAX_OUTLIERS = 0.5  # beyond this a few points could be fitted with no variance


cdef struct Theta:
    double p, alpha, beta, baf_variance, lrr_variance, offset


cdef struct Component:
    int copies, excess  # excess is -1 for a germline homozygous state
    double d, log_copies, lrr, log_weight
    double share, mirror  # for the observation in hand: density, and odds of a hidden minus sign
    # Sums over observations: of the posterior, then of posterior * n_i times 1, signed d and L.
    double mass, snps, sum_d, sum_lrr


cdef inline double clip(double value, double low, double high) noexcept nogil:
    return min(max(value, low), high)


cdef class Mixture:
    """Observations, and the states of one grid in ascending order of copies. Not thread-safe."""

    cdef:
        const double[::1] d, lrr, n_snps
        double[::1] log_norm
        unsigned char[::1] storage
        Component* components
        Py_ssize_t size
        double outlier_density, max_offset, baf_floor, lrr_floor
        double inliers, sum_d2, sum_lrr2  # like a component's sums, over all but the outliers

    def __init__(self, d, lrr, n_snps, copies, excess, outlier_density, max_offset, floors):
        if not len(d) == len(lrr) == len(n_snps):
            raise ValueError("d, lrr and n_snps differ in length")
        self.d, self.lrr, self.n_snps = d, lrr, n_snps
        self.log_norm = np.log(n_snps / (2 * M_PI))
        self.outlier_density, self.max_offset = outlier_density, max_offset
        self.baf_floor, self.lrr_floor = floors
        self.size = 1 + len(copies)
        self.storage = np.zeros(self.size * sizeof(Component), dtype=np.uint8)
        self.components = <Component*> &self.storage[0]
        for k in range(1, self.size):
            self.components[k].copies = copies[k - 1]
            self.components[k].excess = excess[k - 1]

    def improve(self, double[:, ::1] theta, double[:, ::1] weights, int steps, double tolerance):
        """Run ECM from each row, in place, and return the log-likelihoods reached."""
        if not (theta.shape[0] == weights.shape[0] and self.fits(theta.shape[1], weights.shape[1])):
            raise ValueError("theta and weights do not match the grid")
        cdef double[::1] loglik = np.empty(theta.shape[0])
        cdef Py_ssize_t row
        with nogil:
            for row in range(theta.shape[0]):
                loglik[row] = self.run(<Theta*> &theta[row, 0], &weights[row, 0], steps, tolerance)
        return np.asarray(loglik)

    def posterior(self, double[::1] theta, double[::1] weights):
        """Each observation's probability of each component."""
        if not self.fits(theta.shape[0], weights.shape[0]):
            raise ValueError("theta and weights do not match the grid")
        cdef double[:, ::1] posterior = np.zeros((self.d.shape[0], self.size))
        with nogil:
            self.expect(<Theta*> &theta[0], &weights[0], &posterior[0, 0])
        return np.asarray(posterior)

    cdef bint fits(self, Py_ssize_t n_parameters, Py_ssize_t n_weights) noexcept:
        return n_parameters * sizeof(double) == sizeof(Theta) and n_weights == self.size

    cdef double run(
        self, Theta* theta, double* weights, int steps, double tolerance
    ) noexcept nogil:
        cdef double before, loglik = self.expect(theta, weights, NULL)
        for _ in range(steps):
            self.update_weights(weights)
            if self.inliers > 0:
                self.update_theta(theta)
            before, loglik = loglik, self.expect(theta, weights, NULL)
            if loglik - before < tolerance:
                break
        return loglik

    cdef void place(self, const Theta* theta) noexcept nogil:
        """Set each state's d and log2(cn)."""
        cdef Component* c
        cdef double cn = 0, log_copies = 0
        cdef Py_ssize_t k
        for k in range(1, self.size):
            c = &self.components[k]
            if k == 1 or c.copies != self.components[k - 1].copies:
                cn = 2 * theta.p + (1 - theta.p) * c.copies
                log_copies = log2(cn)
            c.log_copies = log_copies
            if c.excess > 0:
                c.d = (1 - theta.p) * c.excess / (2 * cn)
            else:
                c.d = theta.offset if c.excess == 0 else 0.5

    cdef double expect(
        self, const Theta* theta, const double* weights, double* posterior
    ) noexcept nogil:
        """The E step: fill the components' sums, and return the log-likelihood."""
        cdef Component* c
        cdef Component* outliers = self.components
        cdef Py_ssize_t i, k
        cdef double d, lrr, n, baf_rate, lrr_rate, top, total, mirror, share, inlier
        cdef double log_scale = -0.5 * log(theta.baf_variance * theta.lrr_variance), loglik = 0

        self.place(theta)
        for k in range(self.size):
            c = &self.components[k]
            c.lrr = theta.alpha * c.log_copies + theta.beta
            c.log_weight = log(weights[k]) + (log_scale if k else log(self.outlier_density))
            c.mass = c.snps = c.sum_d = c.sum_lrr = 0
        self.inliers = self.sum_d2 = self.sum_lrr2 = 0

        for i in range(self.d.shape[0]):
            d, lrr, n = self.d[i], self.lrr[i], self.n_snps[i]
            baf_rate, lrr_rate = 0.5 * n / theta.baf_variance, 0.5 * n / theta.lrr_variance
            top = outliers.share = outliers.log_weight - self.log_norm[i]
            for k in range(1, self.size):
                c = &self.components[k]
                c.share = c.log_weight - baf_rate * (d - c.d) ** 2 - lrr_rate * (lrr - c.lrr) ** 2
                top = max(top, c.share)
            total = outliers.share = exp(outliers.share - top)
            for k in range(1, self.size):
                c = &self.components[k]
                if c.share - top < NEGLIGIBLE:
                    c.share = 0
                    continue
                mirror = -4 * baf_rate * d * c.d  # log density of -d over that of d
                c.mirror = exp(mirror) if mirror > NEGLIGIBLE else 0
                c.share = exp(c.share - top) * (1 + c.mirror)
                total += c.share
            loglik += top + log(total) + self.log_norm[i]

            inlier = 1 - outliers.share / total
            self.inliers += inlier
            self.sum_d2 += inlier * n * d * d
            self.sum_lrr2 += inlier * n * lrr * lrr
            for k in range(self.size):
                c = &self.components[k]
                if c.share == 0:
                    continue
                share = c.share / total
                c.mass += share
                c.snps += share * n
                c.sum_d += share * n * d * (1 - c.mirror) / (1 + c.mirror)
                c.sum_lrr += share * n * lrr
                if posterior:
                    posterior[i * self.size + k] = share
        return loglik

    cdef void update_weights(self, double* weights) noexcept nogil:
        cdef Py_ssize_t k
        cdef double inliers = 0
        for k in range(1, self.size):
            inliers += self.components[k].mass
        if inliers > 0:
            weights[0] = min(self.components[0].mass / self.d.shape[0], MAX_OUTLIERS)
            for k in range(1, self.size):
                weights[k] = (1 - weights[0]) * self.components[k].mass / inliers

    cdef void update_theta(self, Theta* theta) noexcept nogil:
        """The offset, then one safeguarded Newton step on logit(p) with the rest profiled out."""
        cdef double snps = 0, sum_d = 0, h = 1e-3, logit = log(theta.p / (1 - theta.p))
        cdef Py_ssize_t k
        for k in range(1, self.size):
            if self.components[k].excess == 0:
                snps += self.components[k].snps
                sum_d += self.components[k].sum_d
        if snps > 0:
            theta.offset = clip(sum_d / snps, 0, self.max_offset)

        cdef Theta trial = theta[0]
        cdef double here = self.profile(theta, logit)
        cdef double below = self.profile(&trial, logit - h), above = self.profile(&trial, logit + h)
        cdef double curvature = max(fabs(above - 2 * here + below), 1e-14)
        cdef double step = clip(0.5 * h * (below - above) / curvature, -1, 1)
        for _ in range(6):
            if self.profile(&trial, logit + step) < here:
                theta[0] = trial
                return
            step /= 3

    cdef double profile(self, Theta* theta, double logit) noexcept nogil:
        """Set p, and the best alpha, beta and variances for it. Return the loss to minimise."""
        cdef Component* c
        cdef Py_ssize_t k
        cdef double snps = 0, sx = 0, sy = 0, sxx = 0, sxy = 0, baf_squares = self.sum_d2
        theta.p = clip(1 / (1 + exp(-logit)), MIN_NORMAL, MAX_NORMAL)
        self.place(theta)
        for k in range(1, self.size):
            c = &self.components[k]
            baf_squares += c.d * (c.snps * c.d - 2 * c.sum_d)
            snps += c.snps
            sx += c.snps * c.log_copies
            sy += c.sum_lrr
            sxx += c.snps * c.log_copies ** 2
            sxy += c.sum_lrr * c.log_copies
        if snps == 0:
            return INFINITY
        sxx -= sx * sx / snps
        sxy -= sx * sy / snps
        if sxx > 1e-12 * snps:  # one copy number alone says nothing of alpha
            theta.alpha = clip(sxy / sxx, MIN_ALPHA, MAX_ALPHA)
        theta.beta = (sy - theta.alpha * sx) / snps
        cdef double lrr_squares = (
            self.sum_lrr2 - sy * sy / snps + theta.alpha * (theta.alpha * sxx - 2 * sxy)
        )
        theta.baf_variance = max(baf_squares / self.inliers, self.baf_floor)
        theta.lrr_variance = max(lrr_squares / self.inliers, self.lrr_floor)
        return log(theta.baf_variance * theta.lrr_variance) + (
            baf_squares / theta.baf_variance + lrr_squares / theta.lrr_variance
        ) / self.inliers
