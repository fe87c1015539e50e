"""Two-sided p-values on the log scale, where they cannot underflow."""

import math

import numpy as np

from mbic_core.arrays import Floats


def neg_log10_p(statistic: Floats, freedom: float) -> Floats:
    """-log10 P[|T| > |statistic|] for Student's T, or for a normal one if `freedom` is infinite."""
    from scipy import special

    t = np.abs(statistic)
    if math.isinf(freedom):
        return np.abs(math.log(2) + special.log_ndtr(-t)) / math.log(10)
    p = 2 * special.stdtr(freedom, -t)
    tiny = p < 1e-290
    log_p = np.log(np.where(tiny, 1, p))
    # p = I_x(a, 1/2) with x = 1 / (1 + u), which is x^a (1 - x)^(-1/2) / (a B(a, 1/2)) times
    # 2F1(1, 1/2; a + 1; -1/u). Here a u > 600, so each term of that series gains two digits.
    a, u = freedom / 2, t[tiny] ** 2 / freedom
    series = term = np.ones_like(u)
    for i in range(5):
        term = term * -(i + 0.5) / ((a + 1 + i) * u)
        series = series + term
    log_p[tiny] = (
        -a * np.log1p(u) + 0.5 * np.log1p(1 / u) + np.log(series / a) - special.betaln(a, 0.5)
    )
    return np.abs(log_p) / math.log(10)
