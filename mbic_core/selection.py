"""`select` and `select_many`: from what users pass to a fitted model."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from mbic_core.criteria import Criterion, criterion_name, find_criterion
from mbic_core.errors import InputError
from mbic_core.models.analysis import Analysis, named_traits
from mbic_core.models.solver import FAMILIES, Solved, Solver, is_slope
from mbic_core.resampling import NO_RESAMPLING, Resampling, permutations, stability
from mbic_core.results.account import account_of
from mbic_core.results.alternatives import alternatives
from mbic_core.results.fit import Fit, Structure
from mbic_core.results.inputs import inputs_of
from mbic_core.search.passes import Job, Progress
from mbic_core.search.settings import STRATEGIES, Settings, choice, column_indices, count
from mbic_core.sources.filters import NO_FILTERS, Filters


def select(
    X: Any,
    y: Any,
    criterion: str | Criterion = "mbic2",
    *,
    covariates: Any = None,
    family: str = "gaussian",
    strategy: str = "thorough",
    structure: str | None = None,
    max_size: int | None = None,
    n_candidates: int | None = None,
    start: Any = None,
    weights: Any = None,
    offset: Any = None,
    intercept: bool = True,
    kinship: Any = None,
    n_components: int = 10,
    filters: Filters = NO_FILTERS,
    proxies: bool | None = None,
    resampling: Resampling = NO_RESAMPLING,
    threads: int | None = None,
    memory: int | str | None = None,
    client: Any = None,
    progress: Progress | None = None,
) -> Fit:
    """Find the columns of X that minimise a criterion as predictors of y.

    Args:
        X: An array, memory map, data frame, sparse matrix or `open_genotypes` result. It is not
            copied. A missing value takes its column's mean.
        y: The response. Rows where it, a covariate or a weight is missing are left out.
        criterion: "aic", "bic", "mbic", "mbic2", "ebic", or a function of (rss, n, k, p) like them.
            "slope" calibrates a penalty on the data.
        covariates: Columns that are in every model and do not count towards its size.
        family: "gaussian"; "binomial" for 0/1 or 1/2; "poisson" for counts.
        strategy: "thorough", "stepwise", "forward", "backward" or "exhaustive".
        structure: The correction for related or stratified samples: "none", "pcs", "mixed" or
            "auto". By default "auto" for genotypes, "mixed" with `kinship`, and otherwise "none".
        max_size: The most columns to select; by default (n - covariates) / max(2, ln p).
        n_candidates: The p of the penalty, if X is what a screening left of more candidates.
        start: The model to start from, as indices or names.
        weights: Each row's inverse variance, up to a factor. In the other families, the factor of
            its log-likelihood.
        offset: A known part of the linear predictor, such as the logarithm of an exposure.
        intercept: Whether every model has one.
        kinship: The mixed model's relationship matrix; by default it is estimated from X.
        n_components: How many principal components "pcs" takes.
        filters: For genotypes, limits on allele frequency and missing calls.
        proxies: Whether to list proxies and near misses; by default for genotypes only.
        resampling: Subsamples for `fit.stability`, and permutations for `fit.permutations`.
        threads: By default, the available cores.
        memory: A budget in bytes, or such as "8G"; by default half of the machine or container.
        client: A `dask.distributed.Client` whose workers make the passes over .bed files or a
            Dask array.
        progress: Called with (label, done, total) during passes over X.
    """
    analysis = Analysis(X, covariates, weights, intercept, filters, offset, kinship, memory)
    with analysis.workers(threads, progress, client) as workers:
        settings = _settings(analysis, criterion, strategy, max_size, n_candidates, start, proxies)
        solver = Solver(analysis, criterion, structure, n_components, workers)
        return workers.finish(_fit(solver, y, family, settings, resampling))


def select_many(
    X: Any,
    traits: Mapping[str, Any] | Any,
    criterion: str | Criterion = "mbic2",
    *,
    covariates: Any = None,
    family: str | Mapping[str, str] = "gaussian",
    strategy: str = "thorough",
    structure: str | None = None,
    max_size: int | None = None,
    n_candidates: int | None = None,
    start: Any = None,
    weights: Any = None,
    offset: Any = None,
    intercept: bool = True,
    kinship: Any = None,
    n_components: int = 10,
    filters: Filters = NO_FILTERS,
    proxies: bool | None = None,
    resampling: Resampling = NO_RESAMPLING,
    threads: int | None = None,
    memory: int | str | None = None,
    client: Any = None,
    progress: Progress | None = None,
    finished: Callable[[str, Fit], object] | None = None,
) -> dict[str, Fit | InputError]:
    """`select` for each trait of a mapping, frame or matrix, sharing the passes over X.

    Each result equals that trait's own run. A trait that cannot be analysed gets its error.
    `family` may map each trait's name to its own. `finished` is called with each trait's name and
    fit as soon as that is ready, so that a long run can save it.
    """
    analysis = Analysis(X, covariates, weights, intercept, filters, offset, kinship, memory)
    traits = named_traits(traits, analysis.candidates)
    if isinstance(family, Mapping):
        families = {str(name): value for name, value in family.items()}
        if absent := [name for name in traits if name not in families]:
            raise InputError(f"family has no entry for {absent[0]!r}; expected one for each trait")
    else:
        families = dict.fromkeys(traits, choice("family", family, FAMILIES))
    fits: dict[str, Fit | InputError] = {}
    with analysis.workers(threads, progress, client) as workers:
        settings = _settings(analysis, criterion, strategy, max_size, n_candidates, start, proxies)
        solver = Solver(analysis, criterion, structure, n_components, workers)

        def search(name: str, y: Any) -> Job[Fit]:
            fit = yield from _fit(solver, y, families[name], settings, resampling)
            if finished is not None:
                finished(name, fit)
            return fit

        for batch in analysis.batches(traits):
            jobs = [search(name, y) for name, y in batch.items()]
            fits.update(zip(batch, workers.run(jobs), strict=True))
    return fits


def _settings(
    analysis: Analysis,
    criterion: Any,
    strategy: Any,
    max_size: Any,
    n_candidates: Any,
    start: Any,
    proxies: Any,
) -> Settings:
    return Settings(
        find_criterion("bic" if is_slope(criterion) else criterion),
        choice("strategy", strategy, STRATEGIES),
        count("max_size", max_size),
        count("n_candidates", n_candidates),
        column_indices("start", start, analysis.candidates),
        analysis.candidates.genotypes is not None if proxies is None else bool(proxies),
    )


def _fit(solver: Solver, y: Any, family: Any, settings: Settings, resampling: Any) -> Job[Fit]:
    family = choice("family", family, FAMILIES)
    if not isinstance(resampling, Resampling):
        raise InputError(f"resampling is {resampling!r}; expected Resampling(subsamples=100, ...)")
    if resampling.subsamples:  # in which a proxy counts
        settings = replace(settings, proxies=True)
    solved = yield from solver.solve(*solver.analysis.prepare(y), family, settings)
    fit = _as_fit(solved)
    if resampling.subsamples:
        assert fit.proxies is not None
        fit.stability = yield from stability(resampling, solver, solved, fit.proxies)
    if resampling.permutations:
        fit.permutations = permutations(resampling, solver, solved, settings)
    return fit


def _as_fit(solved: Solved) -> Fit:
    observations, _, family, correction, settings, solution = solved
    cohort, selected, limits = correction.cohort, solution.selected, solution.limits
    source, design, candidates = cohort.source, cohort.design, cohort.candidates
    means, fixed_coef = source.means[selected], solution.fixed_coef[source.centred :]
    n_covariates = len(observations.covariate_names)  # principal components follow them
    intercept = 0.0
    if source.centred:
        shift = means @ solution.coef + design.covariate_means @ fixed_coef
        intercept = float(solution.fixed_coef[0] - shift)
    proxies = near_misses = None
    if settings.proxies:
        proxies, near_misses = alternatives(solution, source, candidates)
    redundant = [i for i in design.redundant_covariates if i < n_covariates]
    return Fit(
        selected=selected,
        names=candidates.names(selected),
        coef=solution.coef,
        stderr=solution.stderr,
        means=means,
        n_observed=source.observed[selected],
        intercept=intercept,
        covariate_names=observations.covariate_names,
        covariate_coef=fixed_coef[:n_covariates],
        value=float(solution.value),
        deviance=float(solution.value - limits.penalty[len(selected)]),
        rss=solution.rss,
        family=family,
        firth=solution.firth,
        dispersion=solution.dispersion,
        structure=Structure(
            correction.method,
            correction.reason,
            len(fixed_coef) - n_covariates,
            solution.heritability,
        ),
        variance_explained=solution.explained,
        proxies=proxies,
        near_misses=near_misses,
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
        account=account_of(observations, source, cohort.eligibility, redundant),
        inputs=inputs_of(candidates.genotypes, observations.factors, selected, proxies),
    )
