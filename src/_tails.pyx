"""Two-sided p-values on the log scale, where they cannot underflow."""

from libc.math cimport M_LN10, M_PI, M_SQRT1_2, erfc, exp, fabs, isfinite, lgamma, log, log1p

import numpy as np


cdef double beta_fraction(double a, double b, double x) noexcept nogil:
    """I_x(a, b) over x^a (1 - x)^b / (a B(a, b)), for x < (a + 1) / (a + b + 2): the continued
    fraction 1 / (1 + d_1 / (1 + d_2 / ...)), by Lentz's method."""
    cdef double term, c = 1, d = 0, product = 1, m
    cdef int i
    for i in range(1, 1000):
        m = i // 2
        term = x * (-(a + m) * (a + b + m) if i % 2 else m * (b - m)) / ((a + i - 1) * (a + i))
        c, d = 1 + term / c, 1 / (1 + term * d)
        product *= c * d
        if i % 2 and fabs(c * d - 1) < 1e-15:
            break
    return 1 / product


cdef double student_log_p(double t, double a, double log_beta) noexcept nogil:
    """p = I_x(a, 1/2), with x = 1 / (1 + u) and a half the degrees of freedom."""
    cdef double u = t * t / (2 * a)
    cdef double front = -a * log1p(u) - 0.5 * log1p(1 / u) - log_beta
    if u * (a + 1) > 4:
        return front + log(beta_fraction(a, 0.5, 1 / (1 + u)) / a)
    return log1p(-2 * exp(front) * beta_fraction(0.5, a, u / (1 + u)))


cdef double normal_log_p(double z) noexcept nogil:
    if z < 37:
        return log(erfc(z * M_SQRT1_2))
    cdef double w = 1 / (z * z)  # Mills's ratio, whose next term is below 1e-10
    return -z * z / 2 - log(z) - 0.5 * log(M_PI / 2) + log1p(-w * (1 - 3 * w * (1 - 5 * w)))


def neg_log10_p(const double[:] statistic, double freedom):
    """-log10 P[|T| > |statistic|] for Student's T, or for a normal one if `freedom` is infinite."""
    result = np.empty(statistic.shape[0])
    cdef double[::1] out = result
    cdef double t, log_p, a = freedom / 2
    # ln B(a, 1/2); for large a by its series, as the two log-gammas would cancel.
    cdef double log_beta = lgamma(0.5) + (
        lgamma(a) - lgamma(a + 0.5) if a < 1000 else 1 / (8 * a) - 1 / (192 * a**3) - 0.5 * log(a)
    )
    cdef Py_ssize_t i
    with nogil:
        for i in range(statistic.shape[0]):
            t = fabs(statistic[i])
            log_p = student_log_p(t, a, log_beta) if isfinite(a) else normal_log_p(t)
            out[i] = fabs(log_p) / M_LN10
    return result
