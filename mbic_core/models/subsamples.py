"""A selection repeated on subsamples, with the dear parts taken once from the whole sample.

Those are the filters and the p of the penalty, a shortlist of the candidates, the principal
components, and the mixed model's kinship and heritability.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import linalg

from mbic_core.arrays import Floats, Indices
from mbic_core.errors import InputError
from mbic_core.models.cohort import Cohort
from mbic_core.models.families import DISTRIBUTIONS
from mbic_core.models.gaussian import level_of, solve_gaussian
from mbic_core.models.glm import GeneralisedLinear
from mbic_core.models.mixed import WhitenedDesign
from mbic_core.models.refitted import solve_glm
from mbic_core.models.solver import Solved
from mbic_core.search.design import Design
from mbic_core.search.explorer import Explorer
from mbic_core.search.passes import Job, Workers, survey_pass
from mbic_core.sources.base import cut
from mbic_core.sources.candidates import Candidates
from mbic_core.sources.filters import NO_FILTERS, Filters
from mbic_core.study.observations import Observations

SHORTLISTED = 400  # the best additions to the model, and as many to the empty model
SHORTLISTED_PER_SIGNAL = 8  # if that is more
PARALLEL_MIXED_SAMPLES = 5_000  # beyond this, an n x n factor per thread takes too much memory
ONLY_POLYMORPHIC = Filters(mac=0, geno=1)


class ShortGenotypes(NamedTuple):
    """As much of `Genotypes` as a search reads."""

    parts: list[np.ndarray]
    shape: tuple[int, int]
    included: None = None


def draw_subsample(strata: Floats, fraction: float, rng: np.random.Generator) -> Indices:
    """Ascending positions, with that fraction of each stratum, and at least one of it."""
    kept = np.zeros(len(strata), bool)
    for level in np.unique(strata):
        group = np.flatnonzero(strata == level)
        kept[rng.choice(group, max(1, round(fraction * len(group))), replace=False)] = True
    return kept.nonzero()[0]


def shortlist(solved: Solved, proxies: Indices) -> Job[Indices]:
    """The candidates that a subsample might select. `proxies` include the signals.

    In a share f of the samples, a z-statistic is sqrt(f) times the whole sample's plus noise of
    variance 1 - f, so that one far down the list has no chance.
    """
    cohort, solution = solved.correction.cohort, solved.solution
    eligible, model = cohort.eligibility.mask, solution.selected.tolist()
    length = max(SHORTLISTED, SHORTLISTED_PER_SIGNAL * len(model))
    if solution.limits.n_eligible <= 2 * length:
        return eligible.nonzero()[0]
    design, response = _linearised(solved)
    bounds = cohort.bounds if design is cohort.design else None
    explorer = Explorer(design, response, bounds, length)
    yield explorer.first_pass()
    yield from explorer.begin(eligible, model)
    labels = [*proxies, *solution.limits.start, *(j for step in solution.steps for j in step.added)]
    for start in {(), tuple(model)}:
        _, pool = yield from explorer.settle(solution.rules, start, 0, True, with_proxies=False)
        labels += pool.tolist()
    return np.unique(np.array(labels or [eligible.argmax()], np.intp))


def _linearised(solved: Solved) -> tuple[Design, Floats]:
    cohort, spectrum = solved.correction.cohort, solved.correction.spectrum
    design = cohort.design
    if spectrum is not None:
        design = WhitenedDesign(spectrum, solved.solution.heritability or 0)
    elif solved.family != "gaussian":
        family = DISTRIBUTIONS[solved.family](solved.observations.y, solved.observations.weights)
        glm = GeneralisedLinear(design, family, solved.observations.offset)
        return glm.linearise(glm.fit(solved.solution.selected.tolist()))
    y = _linear_response(cohort, solved.observations, solved.family)
    return design, design.transform(y - level_of(cohort, y))


def _linear_response(cohort: Cohort, observations: Observations, name: str) -> Floats:
    """What least squares, or the mixed model, is fitted to."""
    if name == "gaussian":
        return observations.y_less_offset
    family = DISTRIBUTIONS[name](observations.y, observations.weights)
    glm = GeneralisedLinear(cohort.design, family, observations.offset)
    return glm.residuals(glm.fit(()))


class Subsamples:
    """Selects among a copy of the columns `labels`, so that no subsample makes a pass over X."""

    def __init__(self, solved: Solved, labels: Indices) -> None:
        cohort, spectrum = solved.correction.cohort, solved.correction.spectrum
        source, limits, settings = cohort.source, solved.solution.limits, solved.settings
        self._labels, self._family, self._centred = labels, solved.family, source.centred
        start = None if settings.start is None else labels.searchsorted(limits.start).tolist()
        self._settings = replace(settings, n_candidates=limits.p, start=start, proxies=False)

        if (genotypes := cohort.candidates.genotypes) is not None:
            parts = cohort.candidates.parts.pieces(labels)
            if len({part.dtype for part in parts}) == 1:
                parts = [np.concatenate(parts)]
            self._candidates = Candidates(ShortGenotypes(parts, (genotypes.shape[0], len(labels))))
            self._filters, rows = ONLY_POLYMORPHIC, source.rows
        else:
            zeros = np.zeros(len(labels))
            self._candidates = Candidates(source.values(labels, zeros, zeros + np.nan).T)
            self._filters, rows = NO_FILTERS, np.arange(source.n_samples)
        covariates = cohort.design.untransformed_basis[source.centred :]  # with any components
        self._observations = replace(solved.observations, rows=rows, covariates=covariates)

        self._covariance = None  # of the weighted rows
        if spectrum is not None:
            variances = spectrum.variances(solved.solution.heritability or 0)
            root = spectrum.vectors * np.sqrt(variances)[:, None]
            if solved.observations.weights is not None:
                root /= np.sqrt(solved.observations.weights)
            self._covariance = root.T @ root

    def select_each(
        self, draw: Callable[[int], Indices], count: int, workers: Workers
    ) -> list[Indices]:
        """The model of each subsample that `draw` gives for 0, 1, ..., as indices of X."""
        models = [self._labels[:0]] * count

        def visit(span: slice) -> None:
            try:
                with Workers(1) as serial:
                    models[span.start] = self._labels[serial.finish(self._select(draw(span.start)))]
            except InputError as error:
                raise InputError(f"in a subsample, {error}. Try a larger fraction") from None

        spans = cut(0, count, 1)
        if self._covariance is not None and len(self._covariance) > PARALLEL_MIXED_SAMPLES:
            with workers.threaded_blas():
                for span in spans:
                    visit(span)
        else:
            workers.each(visit, spans, "subsamples")
        return models

    def _select(self, kept: Indices) -> Job[Indices]:
        observations, settings = _among(self._observations, kept), self._settings
        if np.ptp(observations.y) == 0:
            return np.empty(0, np.intp)
        cohort = Cohort(self._candidates, observations, self._centred, self._filters)
        if self._covariance is not None:
            covariance = self._covariance[kept].take(kept, axis=1)
            selected = yield from self._select_whitened(cohort, observations, covariance)
            if self._family == "gaussian":
                return selected
            settings = replace(settings, strategy="backward", start=selected.tolist())
        if self._family == "gaussian":
            job = solve_gaussian(cohort, observations.y_less_offset, settings)
        else:
            family = DISTRIBUTIONS[self._family](observations.y, observations.weights)
            job = solve_glm(cohort, None, family, observations.offset, settings)
        return (yield from job).selected

    def _select_whitened(
        self, cohort: Cohort, observations: Observations, covariance: Floats
    ) -> Job[Indices]:
        """With the heritability fixed, the mixed model is least squares after solving by a
        Cholesky factor, which costs a tenth of an eigendecomposition."""
        source, design, settings = cohort.source, cohort.design, self._settings
        yield survey_pass(source)
        labels, n_fixed = cohort.eligibility.mask.nonzero()[0], design.basis.size
        y = _linear_response(cohort, observations, self._family)
        y = design.transform(y - level_of(cohort, y))
        factor = np.linalg.cholesky(covariance)
        rows = np.vstack([y, design.basis.vectors, design.read(labels)])
        rows = linalg.solve_triangular(
            factor, rows.T, lower=True, overwrite_b=True, check_finite=False
        ).T
        white = replace(
            observations, rows=np.arange(len(y)), covariates=rows[1 : 1 + n_fixed], weights=None
        )
        cohort = Cohort(Candidates(rows[1 + n_fixed :].T), white, False, NO_FILTERS)
        if settings.start is not None:
            start = np.isin(labels, settings.start).nonzero()[0].tolist()
            settings = replace(settings, start=start)
        return labels[(yield from solve_gaussian(cohort, rows[0], settings)).selected]


def _among(observations: Observations, kept: Indices) -> Observations:
    weights, offset = observations.weights, observations.offset
    return replace(
        observations,
        rows=observations.rows[kept],
        y=observations.y[kept],
        covariates=observations.covariates.take(kept, axis=1),
        weights=None if weights is None else weights[kept],
        offset=None if offset is None else offset[kept],
    )
