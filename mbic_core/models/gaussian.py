"""Quantitative traits: least squares, the search's own problem, and the linear mixed model."""

from typing import Any

import numpy as np

from mbic_core._search import Rules, Search
from mbic_core.arrays import Floats
from mbic_core.models.cohort import Cohort
from mbic_core.models.solution import Solution
from mbic_core.search.explorer import Explorer
from mbic_core.search.passes import Job
from mbic_core.search.settings import Settings
from mbic_core.search.strategies import run_strategy


def exact_fit_floor(centred: Floats, raw: Floats) -> float:
    """The RSS that rounding alone can leave, given y after and before centring."""
    return max(1e-24 * float(centred.dot(centred)), 1e-30 * float(raw.dot(raw)), 1e-300)


def level_of(cohort: Cohort, y: Floats) -> float:
    return float(y.sum()) / len(y) if cohort.source.centred else 0


def solve_gaussian(cohort: Cohort, y: Floats, settings: Settings) -> Job[Solution]:
    design, level = cohort.design, level_of(cohort, y)
    response = design.transform(y - level)
    floor = exact_fit_floor(response, design.transform(y))
    explorer = Explorer(design, response, cohort.bounds)
    yield explorer.first_pass()
    limits = settings.limits(design.n, design.freedom, cohort.eligibility)
    rules = Rules(limits.penalty, design.n, design.freedom, limits.p, floor)
    yield from explorer.begin(cohort.eligibility.mask, limits.start)
    search, steps = yield from run_strategy(
        explorer, rules, settings.strategy, limits.start, settings.proxies
    )
    left = search.qr.working.response_coordinates - search.qr.fitted()
    return Solution(
        **least_squares_estimates(search, rules),
        fixed_coef=design.fixed_coefficients(left, level),
        value=search.value,
        steps=steps,
        limits=limits,
    )


def least_squares_estimates(search: Search, rules: Rules) -> dict[str, Any]:
    """The fields of a Solution that a least-squares view of its model determines."""
    qr = search.qr
    labels = np.array(qr.labels, np.intp)
    order = labels.argsort()
    coef, variances = qr.estimates().take(order, axis=1)
    rss, freedom = max(qr.rss, rules.floor), rules.freedom - qr.k
    return {
        "selected": labels[order],
        "coef": coef,
        "stderr": np.sqrt(variances * (rss / freedom)),
        "explained": coef * coef / (variances * max(qr.working.total, rules.floor)),
        "rss": rss,
        "freedom": freedom,
        "search": search,
        "rules": rules,
    }
