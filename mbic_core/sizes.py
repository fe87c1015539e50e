"""`best_by_size`: one search, on which any criteria can be compared."""

from typing import Any

import numpy as np

from mbic_core._criteria import mbic2
from mbic_core.criteria import Criterion
from mbic_core.errors import InputError
from mbic_core.models.analysis import Analysis
from mbic_core.models.path import Walk, can_enumerate
from mbic_core.models.sizes import enumerate_sizes, search_sizes
from mbic_core.models.slope import calibrate_on
from mbic_core.models.solver import Correction, Solver
from mbic_core.results.account import account_of
from mbic_core.results.fit import Structure
from mbic_core.results.sizes import BestBySize
from mbic_core.search.passes import Job, Progress
from mbic_core.search.settings import Settings, count
from mbic_core.search.strategies import run_strategy
from mbic_core.sources.filters import NO_FILTERS, Filters
from mbic_core.study.observations import Observations

FURTHER_SIZES = 20  # beyond mBIC2's choice, by default


def best_by_size(
    X: Any,
    y: Any,
    *,
    covariates: Any = None,
    structure: str | None = None,
    max_size: int | None = None,
    n_candidates: int | None = None,
    weights: Any = None,
    offset: Any = None,
    intercept: bool = True,
    n_components: int = 10,
    filters: Filters = NO_FILTERS,
    threads: int | None = None,
    progress: Progress | None = None,
) -> BestBySize:
    """Find the least-squares model of each size from 0 to `max_size`.

    The arguments are `select`'s, for a Gaussian response without a mixed model.

    By default the sizes run to 20 beyond mBIC2's choice, within
    `select`'s own limit. Small problems are solved exactly; in others, no model is worse than the
    forward path's of its size, or than the one that `select` finds under mBIC2.
    """
    analysis = Analysis(X, covariates, weights, intercept, filters, offset)
    settings = Settings(
        mbic2, "thorough", count("max_size", max_size), count("n_candidates", n_candidates), None
    )
    with analysis.workers(threads, progress) as workers:
        observations, cohort = analysis.prepare(y)
        solver = Solver(analysis, mbic2, structure, n_components, workers)
        correction = solver.correction(observations, cohort, "gaussian")
        if correction.spectrum is not None:
            raise InputError(
                f"structure is 'mixed' ({correction.reason}), but best_by_size compares "
                "least-squares fits; pass structure='pcs', or call select for each criterion"
            )
        return workers.finish(_tabulate(observations, correction, settings))


def _tabulate(
    observations: Observations, correction: Correction, settings: Settings
) -> Job[BestBySize]:
    cohort = correction.cohort
    walk = Walk(cohort, observations.y_less_offset)
    design = cohort.design
    yield from walk.begin()
    limits = settings.limits(design.n, design.freedom, cohort.eligibility)
    rules = walk.rules(limits.penalty, limits.p)
    search, _ = yield from run_strategy(walk.explorer, rules, settings.strategy, [])
    selected = walk.model_of(search)
    walk.explorer.pin(np.array(selected.columns))

    slope: Criterion | str
    try:
        slope = yield from calibrate_on(walk, limits.p)
    except InputError as error:
        slope = str(error)

    size = limits.max_size
    if settings.max_size is None:
        size = min(size, len(selected.columns) + FURTHER_SIZES)
    exact = can_enumerate(limits.n_eligible, size)
    best = yield from enumerate_sizes(walk, size) if exact else search_sizes(walk, size, selected)

    used = np.array(sorted({j for model in best for j in model.columns}), np.intp)
    n_covariates = len(observations.covariate_names)  # principal components follow them
    redundant = [i for i in design.redundant_covariates if i < n_covariates]
    n_components = len(design.covariate_means) - n_covariates
    return BestBySize(
        models=[np.array(model.columns, np.intp) for model in best],
        rss=np.array([model.rss for model in best]),
        names=dict(zip(used.tolist(), cohort.candidates.names(used), strict=True)),
        exact=exact,
        truncated=len(best) > size and size < limits.n_eligible and best[-1].rss > walk.floor,
        slope=slope,
        n_samples=design.n,
        n_candidates=limits.p,
        structure=Structure(correction.method, correction.reason, n_components),
        account=account_of(observations, cohort.source, cohort.eligibility, redundant),
    )
