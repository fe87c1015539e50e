"""Least squares: the search's own problem."""

from dataclasses import dataclass

import numpy as np

from mbic_core._search import Rules, Search
from mbic_core.arrays import Floats, Indices
from mbic_core.models.cohort import Cohort
from mbic_core.search.design import Design
from mbic_core.search.explorer import Explorer
from mbic_core.search.passes import Job
from mbic_core.search.settings import Limits, Settings
from mbic_core.search.strategies import Step, run_strategy


@dataclass
class Solution:
    """A selected model, with coefficients for the source's columns as it shifts them."""

    selected: Indices
    coef: Floats
    stderr: Floats
    explained: Floats
    fixed_coef: Floats  # the intercept, if any, then the covariates as the design centres them
    value: float
    rss: float
    freedom: float
    steps: list[Step]
    limits: Limits


def exact_fit_floor(centred: Floats, raw: Floats) -> float:
    """The RSS that rounding alone can leave, given y after and before centring."""
    return max(1e-24 * float(centred.dot(centred)), 1e-30 * float(raw.dot(raw)), 1e-300)


def solve_gaussian(cohort: Cohort, y: Floats, settings: Settings) -> Job[Solution]:
    design = cohort.design
    level = y.sum() / len(y) if design.source.centred else 0
    response, raw = design.transform(y - level), design.transform(y)
    explorer = Explorer(design, response, cohort.bounds)
    yield explorer.first_pass()
    limits = settings.limits(design.n, design.freedom, cohort.eligibility)
    floor = exact_fit_floor(response, raw)
    rules = Rules(limits.penalty, design.n, design.freedom, limits.p, floor)
    yield from explorer.begin(cohort.eligibility.mask, limits.start)
    search, steps = yield from run_strategy(explorer, rules, settings.strategy, limits.start)

    qr = search.qr
    labels = np.array(qr.labels, np.intp)
    order = labels.argsort()
    coef, variances = qr.estimates().take(order, axis=1)
    rss, freedom = max(qr.rss, floor), design.freedom - qr.k
    fixed_coef = _fixed_coefficients(design, search)
    fixed_coef[: design.source.centred] += level
    stderr = np.sqrt(variances * (rss / freedom))
    return Solution(
        labels[order],
        coef,
        stderr,
        coef**2 / variances / max(qr.working.total, floor),
        fixed_coef,
        search.value,
        rss,
        freedom,
        steps,
        limits,
    )


def _fixed_coefficients(design: Design, search: Search) -> Floats:
    """Back-substitution through the fixed columns' own triangular factor."""
    left = search.qr.working.response_coordinates - search.qr.fitted()
    coefficients = np.zeros(design.source.centred + len(design.covariate_means))
    for position, column in reversed(design.fixed_factor.items()):
        coefficients[position] = left[len(column) - 1] / column[-1]
        left[: len(column)] -= coefficients[position] * column
    return coefficients
