"""`check_conditions`: whether a design lets a criterion find a given model."""

import math
from typing import Any

import numpy as np

from mbic_core.arrays import Floats, Indices
from mbic_core.errors import InputError
from mbic_core.models.analysis import Analysis
from mbic_core.models.cohort import Cohort
from mbic_core.models.identifiability import (
    best_rival,
    easiest_to_miss,
    gram_matrix,
    lack_of_fit,
    spectral_pool,
)
from mbic_core.models.path import Model, can_enumerate
from mbic_core.results.conditions import Conditions, Extreme
from mbic_core.search.passes import Workers
from mbic_core.search.settings import column_indices, count
from mbic_core.search.spectrum import enumerate_largest, is_enumerable, search_largest
from mbic_core.sources.candidates import Candidates
from mbic_core.sources.filters import NO_FILTERS, Filters


def check_conditions(
    X: Any,
    model: Any,
    coef: Any,
    sigma: float = 1.0,
    *,
    covariates: Any = None,
    max_size: int | None = None,
    intercept: bool = True,
    filters: Filters = NO_FILTERS,
    threads: int | None = None,
) -> Conditions:
    """Measure the assumptions under which Szulc (2012) proves mBIC and mBIC2 consistent.

    Args:
        X: The candidates, as in `select`. The intercept and covariates are projected out of them.
        model: The columns taken as true, as indices or names.
        coef: Their effects, in the same order, or one effect for all.
        sigma: The standard deviation of the noise.
        max_size: The largest competing model, k_n; by default twice the size of the true one.
    """
    analysis = Analysis(X, covariates, None, intercept, filters)
    true = _in_given_order(model, analysis.candidates)
    effects = _effects(coef, sigma, len(true))
    _, cohort = analysis.prepare(np.arange(analysis.candidates.shape[0]))  # a y that drops no row
    source, design = cohort.source, cohort.design
    size = _competing_size(count("max_size", max_size), len(true), design.freedom)

    def usable(name: str, columns: Indices) -> Indices:
        if len(unusable := columns[~cohort.eligibility.mask[columns]]):
            names = ", ".join(analysis.candidates.names(unusable))
            raise InputError(f"{name} holds {names}: constant or filtered out; expected candidates")
        return columns

    def delta(columns: Any) -> float:
        indices = np.array(column_indices("s", columns, analysis.candidates), np.intp)
        return lack_of_fit(design, mean, usable("s", indices))

    with analysis.workers(threads) as workers:
        workers.each(source.survey, source.spans)
        mean = effects @ source.read(usable("model", true))
        if np.count_nonzero(cohort.eligibility.mask) < 2:
            raise InputError("X has one usable column; the conditions need at least 2")
        rival, kind = _closest_rival(analysis, cohort, mean, true, size, workers)
        columns = np.array(rival.columns, np.intp)
        riesz_min, riesz_max = _riesz_bounds(cohort, np.union1d(true, columns), size, workers)

    load = len(true) * math.log(cohort.eligibility.p)
    return Conditions(
        n_samples=design.n,
        n_candidates=cohort.eligibility.p,
        true_size=len(true),
        max_size=size,
        delta=delta,
        identifiability=Extreme(rival.rss / load, kind, columns),
        signal=math.sqrt(design.n / load) * float(np.abs(effects).min()),
        riesz_min=riesz_min,
        riesz_max=riesz_max,
    )


def _closest_rival(
    analysis: Analysis, cohort: Cohort, mean: Floats, true: Indices, size: int, workers: Workers
) -> tuple[Model, str]:
    """A model that lacks the true one misses some true column: search without each in turn."""
    others = int(np.count_nonzero(cohort.eligibility.mask)) - 1
    size = min(size, others)
    exact = can_enumerate(others, size)
    rivals = []
    misses = true.tolist() if exact else workers.finish(easiest_to_miss(cohort, mean, true))
    for batch in analysis.batches({str(j): j for j in sorted(misses)}):
        jobs = [best_rival(cohort, mean, true, j, size, exact) for j in batch.values()]
        for outcome in workers.run(jobs):
            if isinstance(outcome, InputError):
                raise outcome
            rivals.append(outcome)
    closest = min(rivals, key=lambda rival: rival.rss)
    return closest, "exact" if exact or not closest.rss else "upper bound"


def _riesz_bounds(
    cohort: Cohort, seeds: Indices, size: int, workers: Workers
) -> tuple[Extreme, Extreme]:
    """Eigenvalues interlace, so both extremes lie among the largest models."""
    pool = spectral_pool(cohort, seeds, size, workers)
    gram, size = gram_matrix(cohort.design, pool), min(size, len(pool))
    exact = len(pool) == np.count_nonzero(cohort.eligibility.mask) and is_enumerable(
        len(pool), size
    )
    largest = enumerate_largest if exact else search_largest
    (low, low_rows), (high, high_rows) = largest(-gram, size), largest(gram, size)
    return (
        Extreme(max(0.0, -low), "exact" if exact else "upper bound", pool[low_rows]),
        Extreme(high, "exact" if exact else "lower bound", pool[high_rows]),
    )


def _in_given_order(model: Any, candidates: Candidates) -> Indices:
    ascending = np.array(column_indices("model", model, candidates) or [], np.intp)
    given = np.atleast_1d(sorted(model) if isinstance(model, set | frozenset) else model)
    if not len(ascending):
        raise InputError("model is empty; expected the true columns, at least one")
    if given.dtype == bool:
        return ascending
    if given.shape != ascending.shape:
        raise InputError(f"model is {model!r}; expected a list that holds each column once")
    if given.dtype.kind in "UO":
        index = dict(zip(candidates.names(ascending), ascending, strict=True))
        return np.array([index[str(name)] for name in given])
    return given.astype(np.intp)


def _effects(coef: Any, sigma: float, size: int) -> Floats:
    """beta / sigma"""
    if not 0 < sigma < math.inf:
        raise InputError(f"sigma is {sigma}; expected a positive number")
    try:
        effects = np.broadcast_to(np.asarray(coef, np.float64), size) / sigma
    except (TypeError, ValueError):
        raise InputError(f"coef is {coef!r}; expected {size} numbers, or one for all") from None
    if not (np.isfinite(effects).all() and effects.all()):
        raise InputError(f"coef is {coef!r}; expected finite effects other than 0")
    return effects


def _competing_size(max_size: int | None, true_size: int, freedom: int) -> int:
    size = max(true_size, min(2 * true_size, freedom - 1)) if max_size is None else max_size
    if not true_size <= size < freedom:
        raise InputError(
            f"max_size is {size}; expected at least the model's {true_size} columns, and at most "
            f"the {freedom - 1} that the samples allow"
        )
    return size
