"""The five criteria and their domains, for numbers and for arrays."""

from libc.math cimport isfinite, lgamma, log, log1p

from mbic_core.errors import InputError

cdef enum Kind:
    AIC, BIC, MBIC, MBIC2, EBIC


cdef inline double stirling_tail(double x) noexcept:
    """ln x! - ((x + 1/2) ln x - x + ln(2 pi) / 2), to 1e-17 for x >= 100."""
    return (1 / 12. - (1 / 360. - 1 / (1260 * x * x)) / (x * x)) / x


cdef double log_choose(double p, double k) noexcept:
    k = min(k, p - k)
    cdef double rest = p - k
    if rest < 100:
        return lgamma(p + 1) - lgamma(rest + 1) - lgamma(k + 1)
    # ln p! - ln rest! would cancel nine digits at p = 1e8, so subtract the two series by terms.
    return (
        k * (log(p) - 1) + (rest + 0.5) * log1p(k / rest)
        + (stirling_tail(p) - stirling_tail(rest)) - lgamma(k + 1)
    )


cdef inline int require(bint holds, double value, str name, str expected) except -1:
    if not (holds and isfinite(value)):
        raise InputError(f"{name} is {value:g}; expected a finite number {expected}")
    return 0


cdef double value_of(Kind kind, double rss, double n, double k, double p, double knob) except? -1:
    require(rss > 0, rss, "rss", "above 0, as the criterion takes its logarithm")
    require(n >= 1, n, "n", "of samples, at least 1")
    require(k >= 0, k, "k", "of selected variables, at least 0")
    if kind == AIC:
        return n * log(rss) + 2 * k
    cdef double schwarz = n * log(rss) + k * log(n)
    if kind == BIC:
        return schwarz
    require(p >= 1, p, "p", "of candidates, at least 1")
    if k > p:
        raise InputError(f"k is {k:g} but p is {p:g}; a model holds at most all p candidates")
    if kind == EBIC:
        require(knob >= 0, knob, "gamma", "of at least 0")
        return schwarz + 2 * knob * log_choose(p, k)
    require(knob > 0, knob, "c", "above 0")
    if knob > p:
        raise InputError(
            f"c is {knob:g} but p is {p:g}; c is how many of the p candidates are expected to "
            "matter, so pass a c of at most p"
        )
    return schwarz + 2 * k * log(p / knob) - (2 * lgamma(k + 1) if kind == MBIC2 else 0)


cdef inline bint is_number(value) noexcept:
    return isinstance(value, (float, int))


cdef evaluate(Kind kind, rss, n, k, p, knob):
    if is_number(rss) and is_number(n) and is_number(k) and is_number(p) and is_number(knob):
        return value_of(kind, rss, n, k, p, knob)

    import numpy as np

    arguments = (rss, n, k, p, knob)
    try:
        stacked = np.empty((5, *np.broadcast(*arguments).shape))
        for row, argument in enumerate(arguments):
            stacked[row] = argument
    except (TypeError, ValueError) as error:
        raise InputError(f"expected numbers, or arrays that broadcast together: {error}") from None
    cdef double[:, ::1] flat = stacked.reshape(5, -1)
    cdef Py_ssize_t i
    for i in range(flat.shape[1]):
        flat[0, i] = value_of(kind, flat[0, i], flat[1, i], flat[2, i], flat[3, i], flat[4, i])
    return stacked[0].copy()


def aic(rss, n, k, p=None):
    """Akaike's criterion, n ln RSS + 2k. `p` is ignored."""
    return evaluate(AIC, rss, n, k, 1, 1)


def bic(rss, n, k, p=None):
    """Schwarz's criterion, n ln RSS + k ln n. `p` is ignored."""
    return evaluate(BIC, rss, n, k, 1, 1)


def mbic(rss, n, k, p, c=4):
    """BIC + 2k ln(p/c), where `c` of the `p` candidates are expected to matter."""
    return evaluate(MBIC, rss, n, k, p, c)


def mbic2(rss, n, k, p, c=1):
    """BIC + 2k ln(p/c) - 2 ln k!. MOSGWA's variant has c=4."""
    return evaluate(MBIC2, rss, n, k, p, c)


def ebic(rss, n, k, p, gamma=1):
    """BIC + 2 gamma ln C(p, k)."""
    return evaluate(EBIC, rss, n, k, p, gamma)
