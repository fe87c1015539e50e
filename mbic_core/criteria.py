"""Criteria of the form n ln RSS + penalty(k), and the table of penalties that a search uses.

The five built-in ones are equations (2.3) to (2.6) of Szulc (2012), "Weak consistency of modified
versions of Bayesian Information Criterion in a sparse linear regression", with Akaike's. They
broadcast over arrays, and lower is better.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from mbic_core._criteria import aic, bic, ebic, mbic, mbic2
from mbic_core.arrays import Floats
from mbic_core.errors import InputError

Criterion = Callable[..., Any]
CRITERIA: dict[str, Criterion] = {f.__name__: f for f in (aic, bic, mbic, mbic2, ebic)}
# Up to this share of the samples, a criterion stands as published: under mBIC2, noise then gives a
# pick in at most about one run in ten.
COVARIATE_SHARE = 0.2


def find_criterion(criterion: str | Criterion) -> Criterion:
    if callable(criterion):
        return criterion
    if isinstance(criterion, str) and criterion.lower() in CRITERIA:
        return CRITERIA[criterion.lower()]
    raise InputError(
        f"criterion is {criterion!r}; expected one of {', '.join(CRITERIA)}, "
        "slope, or a function of (rss, n, k, p)"
    )


def criterion_name(criterion: Criterion) -> str:
    if isinstance(criterion, partial):
        settings = ", ".join(f"{name}={value}" for name, value in criterion.keywords.items())
        return f"{criterion_name(criterion.func)}({settings})"
    return getattr(criterion, "__name__", type(criterion).__name__)


def allowing_for_covariates(criterion: Criterion, n: int, n_covariates: int) -> Criterion:
    """With q covariates, a noise column lowers n ln RSS by about n / (n - q) times a chi-square.
    The criteria that promise few false picks get a penalty that grows in step."""
    factor = (1 - COVARIATE_SHARE) * n / (n - n_covariates)
    if factor <= 1 or getattr(criterion, "func", criterion) not in (mbic, mbic2, ebic):
        return criterion

    def scaled(rss: Any, n: int, k: Any, p: int) -> Any:
        return n * np.log(rss) + factor * criterion(1.0, n, k, p)

    scaled.__name__ = f"{criterion_name(criterion)} (penalty x {factor:.3g})"
    return scaled


def penalty_table(criterion: Criterion, n: int, p: int, max_size: int) -> Floats:
    """The penalty of each size from 0 to `max_size`: the criterion where ln RSS is 0."""
    table = [float(criterion(1.0, n, k, p)) for k in range(max_size + 1)]
    if not math.isfinite(sum(table)):
        k = int(np.isfinite(table).argmin())
        raise InputError(
            f"the criterion is {table[k]} for {k} variables; expected a finite value for every "
            f"size up to {max_size}. Pass a smaller max_size"
        )
    slope = float(criterion(math.e, n, max_size, p)) - table[-1]
    if not math.isclose(slope, n, rel_tol=1e-6):
        raise InputError(
            f"the criterion rises by {slope:g} when ln RSS rises by 1; expected n = {n}. "
            "Write it as n ln RSS plus a penalty that depends on n, k and p alone"
        )
    return np.array(table)
