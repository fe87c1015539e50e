"""`select` and `select_many`: from what users pass to a fitted model."""

from collections.abc import Mapping
from typing import Any

from mbic_core.criteria import Criterion, criterion_name, find_criterion
from mbic_core.errors import InputError
from mbic_core.models.analysis import Analysis, named_traits
from mbic_core.models.gaussian import solve_gaussian
from mbic_core.results.account import account_of
from mbic_core.results.fit import Fit, Structure
from mbic_core.search.passes import Job, Progress, Workers
from mbic_core.search.settings import STRATEGIES, Settings, choice, column_indices, count
from mbic_core.sources.filters import NO_FILTERS, Filters


def select(
    X: Any,
    y: Any,
    criterion: str | Criterion = "mbic2",
    *,
    covariates: Any = None,
    strategy: str = "thorough",
    max_size: int | None = None,
    n_candidates: int | None = None,
    start: Any = None,
    weights: Any = None,
    intercept: bool = True,
    filters: Filters = NO_FILTERS,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Fit:
    """Find the columns of X that minimise a criterion as predictors of y.

    Args:
        X: An array, memory map, data frame, sparse matrix or `open_genotypes` result. It is not
            copied. A missing value takes its column's mean.
        y: The response. Rows where it, a covariate or a weight is missing are left out.
        criterion: "aic", "bic", "mbic", "mbic2", "ebic", or a function of (rss, n, k, p) like them.
        covariates: Columns that are in every model and do not count towards its size.
        strategy: "thorough", "stepwise", "forward", "backward" or "exhaustive".
        max_size: The most columns to select; by default (n - covariates) / max(2, ln p).
        n_candidates: The p of the penalty, if X is what a screening left of more candidates.
        start: The model to start from, as indices or names.
        weights: Each row's inverse variance, up to a factor.
        intercept: Whether every model has one.
        filters: For genotypes, limits on allele frequency and missing calls.
        threads: By default, the available cores.
        progress: Called with (label, done, total) during passes over X.
    """
    analysis = Analysis(X, covariates, weights, intercept, filters)
    settings = _settings(analysis, criterion, strategy, max_size, n_candidates, start)
    with Workers(threads, progress) as workers:
        return workers.finish(_fit(analysis, y, settings))


def select_many(
    X: Any,
    traits: Mapping[str, Any] | Any,
    criterion: str | Criterion = "mbic2",
    *,
    covariates: Any = None,
    strategy: str = "thorough",
    max_size: int | None = None,
    n_candidates: int | None = None,
    start: Any = None,
    weights: Any = None,
    intercept: bool = True,
    filters: Filters = NO_FILTERS,
    threads: int | None = None,
    progress: Progress | None = None,
) -> dict[str, Fit | InputError]:
    """`select` for each trait of a mapping, frame or matrix, sharing the passes over X.

    Each result equals that trait's own run. A trait that cannot be analysed gets its error.
    """
    analysis = Analysis(X, covariates, weights, intercept, filters)
    settings = _settings(analysis, criterion, strategy, max_size, n_candidates, start)
    fits: dict[str, Fit | InputError] = {}
    with Workers(threads, progress) as workers:
        for batch in analysis.batches(named_traits(traits)):
            jobs = [_fit(analysis, y, settings) for y in batch.values()]
            fits.update(zip(batch, workers.run(jobs), strict=True))
    return fits


def _settings(
    analysis: Analysis, criterion: Any, strategy: Any, max_size: Any, n_candidates: Any, start: Any
) -> Settings:
    return Settings(
        find_criterion(criterion),
        choice("strategy", strategy, STRATEGIES),
        count("max_size", max_size),
        count("n_candidates", n_candidates),
        column_indices("start", start, analysis.candidates),
    )


def _fit(analysis: Analysis, y: Any, settings: Settings) -> Job[Fit]:
    observations, cohort = analysis.prepare(y)
    solution = yield from solve_gaussian(cohort, observations.y, settings)

    source, design, candidates = cohort.source, cohort.design, analysis.candidates
    selected, limits = solution.selected, solution.limits
    means, covariate_coef = source.means[selected], solution.fixed_coef[source.centred :]
    intercept = 0.0
    if source.centred:
        shift = means @ solution.coef + design.covariate_means @ covariate_coef
        intercept = float(solution.fixed_coef[0] - shift)
    return Fit(
        selected=selected,
        names=candidates.names(selected),
        coef=solution.coef,
        stderr=solution.stderr,
        means=means,
        n_observed=source.observed[selected],
        intercept=intercept,
        covariate_names=observations.covariate_names,
        covariate_coef=covariate_coef,
        value=solution.value,
        deviance=solution.value - float(limits.penalty[len(selected)]),
        rss=solution.rss,
        family="gaussian",
        firth=False,
        dispersion=0.0,
        structure=Structure("none", ""),
        variance_explained=solution.explained,
        proxies=None,
        near_misses=None,
        freedom=solution.freedom,
        n_samples=source.n_samples,
        n_candidates=limits.p,
        n_columns=source.n_columns,
        named=candidates.labels is not None,
        criterion=criterion_name(settings.criterion),
        strategy=settings.strategy,
        max_size=limits.max_size,
        steps=solution.steps,
        stopped=limits.stopped(len(selected)),
        account=account_of(observations, source, cohort.eligibility, design.redundant_covariates),
    )
