"""Solvers for the models that need refits: mixed, generalised linear, and both together."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mbic_core._search import Rules, Search
from mbic_core.arrays import Floats
from mbic_core.models.cohort import Cohort
from mbic_core.models.families import Family
from mbic_core.models.gaussian import (
    exact_fit_floor,
    least_squares_estimates,
    level_of,
    solve_gaussian,
)
from mbic_core.models.glm import GeneralisedLinear
from mbic_core.models.mixed import Mixed, Spectrum
from mbic_core.models.refitting import RefittingSearch
from mbic_core.models.solution import Solution
from mbic_core.search.passes import Job, survey_pass
from mbic_core.search.settings import Limits, Settings

GLM_FLOOR = 1e-12  # the linearised RSS is Pearson's chi-square, whatever the units


def _limits(cohort: Cohort, settings: Settings) -> Job[Limits]:
    if not cohort.source.is_surveyed:
        yield survey_pass(cohort.source)
    return settings.limits(cohort.design.n, cohort.design.freedom, cohort.eligibility)


def solve_mixed(cohort: Cohort, spectrum: Spectrum, y: Floats, settings: Settings) -> Job[Solution]:
    limits = yield from _limits(cohort, settings)
    design, level = cohort.design, level_of(cohort, y)
    floor = exact_fit_floor(design.transform(y - level), design.transform(y))
    likelihood = Mixed(spectrum, y - level, floor)
    search = RefittingSearch(likelihood, limits, cohort.eligibility.mask, floor)
    view = yield from search.run(settings.strategy)
    return Solution(
        **least_squares_estimates(*view),
        fixed_coef=design.fixed_coefficients(search.estimate.coef, level),
        value=search.value,
        heritability=search.estimate.nuisance,
        steps=search.steps,
        limits=limits,
    )


def _search_glm(
    cohort: Cohort, spectrum: Spectrum | None, likelihood: GeneralisedLinear, settings: Settings
) -> Job[tuple[RefittingSearch, tuple[Search, Rules], float | None]]:
    """Returns the search, the least-squares view of its end, and the heritability.

    Where the likelihood is known to be wrong, a variant must convince two models. A linear one
    selects on the covariates' residuals; then backward elimination under the likelihood removes
    what only the linear model's disregard for the distribution let in.
    """
    limits = yield from _limits(cohort, settings)
    search = RefittingSearch(likelihood, limits, cohort.eligibility.mask, GLM_FLOOR)
    null = search.null

    def confirm(linear: Solution) -> Job[tuple[Search, Rules]]:
        search.replay(linear.steps)
        return search.run("backward")

    if spectrum is not None:
        residuals = likelihood.residuals(null)
        near = mixed = yield from solve_mixed(cohort, spectrum, residuals, settings)
        yield from confirm(mixed)
        # Blind to relatedness, the likelihood would be too sure which proxy is best.
        if len(model := sorted(search.estimate.model)) < len(mixed.selected):
            stay = replace(settings, strategy="forward", start=model, max_size=len(model))
            near = yield from solve_mixed(cohort, spectrum, residuals, stay)
        return search, (near.search, near.rules), mixed.heritability
    if likelihood.has_heavy_tails(null, margin=1):  # outliers, unless signals explain them
        robust = yield from solve_gaussian(cohort, likelihood.residuals(null), settings)
        if likelihood.has_heavy_tails(likelihood.fit(robust.selected.tolist(), null)):
            return search, (yield from confirm(robust)), None
    view = yield from search.run(settings.strategy)
    if search.estimate.model and likelihood.has_heavy_tails(search.estimate):
        veto = replace(settings, strategy="backward", start=sorted(search.estimate.model))
        robust = yield from solve_gaussian(cohort, likelihood.residuals(null), veto)
        if robust.steps:
            view = yield from confirm(robust)
    return search, view, None


def solve_glm(
    cohort: Cohort,
    spectrum: Spectrum | None,
    family: Family,
    offset: Floats | None,
    settings: Settings,
) -> Job[Solution]:
    design = cohort.design
    likelihood = GeneralisedLinear(design, family, offset)
    search, (view, rules), heritability = yield from _search_glm(
        cohort, spectrum, likelihood, settings
    )
    estimate, n_fixed = search.estimate, design.basis.size
    coef, influence, firth = likelihood.final(estimate)
    order = np.argsort(estimate.model).astype(np.intp)
    influence = influence[n_fixed:][order]
    variances = np.vecdot(influence, influence)
    if spectrum is not None and heritability:
        # The sandwich formula, with the residuals correlated as the mixed model found them.
        rotated = spectrum.rotate(influence) / np.sqrt(family.weights.mean())
        variances = np.maximum(variances, rotated**2 @ spectrum.variances(heritability))
    selected = np.array(estimate.model, np.intp)[order]

    def refit(model: Sequence[int], limit: float) -> float:
        return (
            likelihood.fit(model, estimate, estimate.deviance + limit).deviance - estimate.deviance
        )

    return Solution(
        selected=selected,
        coef=coef[n_fixed:][order],
        stderr=np.sqrt(variances),
        explained=likelihood.explained(replace(estimate, coef=coef))[order],
        fixed_coef=design.fixed_coefficients(coef, 0),
        value=search.value,
        firth=firth,
        dispersion=estimate.nuisance,
        heritability=heritability,
        steps=search.steps,
        limits=search.limits,
        search=view,
        rules=rules,
        refit=refit if spectrum is None else None,
    )
