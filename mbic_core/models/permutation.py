"""Traits like the user's that no candidate affects, from permuted residuals of the null model."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from mbic_core.arrays import Floats
from mbic_core.models.gaussian import exact_fit_floor, level_of
from mbic_core.models.solver import Correction, Solved
from mbic_core.study.observations import Observations

if TYPE_CHECKING:
    from mbic_core.models.mixed import Spectrum

Permuter = Callable[[np.random.Generator], Floats]
LEAST_TAIL = 1e-15  # a quantile nearer to 0 or 1 would round to it


def permuter(solved: Solved) -> Permuter:
    if solved.family == "gaussian":
        return _by_residuals(solved.observations, solved.correction)
    return _by_quantiles(solved.observations, solved.correction, solved.family)


def _by_residuals(observations: Observations, correction: Correction) -> Permuter:
    """Freedman and Lane's scheme, on residuals made uncorrelated and equal in variance."""
    cohort, spectrum = correction.cohort, correction.spectrum
    design, roots = cohort.design, _roots(observations)
    y = observations.y_less_offset
    centred = y - level_of(cohort, y)
    residuals, fixed = design.transform(centred), design.basis.vectors
    if spectrum is None:
        residuals = residuals - (fixed @ residuals) @ fixed
        fitted = observations.y - residuals / roots
        return lambda rng: fitted + rng.permutation(residuals) / roots

    from mbic_core.models.mixed import Mixed

    null = Mixed(spectrum, centred, exact_fit_floor(residuals, design.transform(y))).fit(())
    residuals = residuals - null.coef @ fixed
    fitted = observations.y - residuals / roots
    # Unlike the eigenvectors alone, the symmetric root leaves an outlier with one sample.
    white = _times_power(spectrum, null.nuisance, roots, residuals, -0.5)

    def permuted(rng: np.random.Generator) -> Floats:
        coloured = _times_power(spectrum, null.nuisance, roots, rng.permutation(white), 0.5)
        return fitted + coloured / roots

    return permuted


def _by_quantiles(observations: Observations, correction: Correction, name: str) -> Permuter:
    """Permutes randomised quantile residuals: where each outcome lies in its own sample's null
    distribution. These are uniform whatever the covariates. If all samples have one distribution,
    this is a permutation of the outcomes themselves."""
    from scipy import stats

    from mbic_core.models.families import DISTRIBUTIONS
    from mbic_core.models.glm import GeneralisedLinear
    from mbic_core.models.mixed import MAX_HERITABILITY, Mixed

    family = DISTRIBUTIONS[name](observations.y, observations.weights)
    likelihood = GeneralisedLinear(correction.cohort.design, family, observations.offset)
    null = likelihood.fit(())
    eta, dispersion = likelihood.linear_predictor(null), null.nuisance
    if name == "binomial":
        law = stats.bernoulli(stats.logistic.cdf(eta))
    elif dispersion:
        law = stats.nbinom(1 / dispersion, 1 / (1 + dispersion * np.exp(eta)))
    else:
        law = stats.poisson(np.exp(eta))
    below, up_to = law.cdf(family.y - 1), law.cdf(family.y)

    def quantiles(rng: np.random.Generator) -> Floats:
        return np.clip(rng.uniform(below, np.maximum(below, up_to)), LEAST_TAIL, 1 - LEAST_TAIL)

    spectrum, roots = correction.spectrum, _roots(observations)
    if spectrum is None:
        return lambda rng: np.asarray(law.ppf(rng.permutation(quantiles(rng))), np.float64)

    # The outcome shows a share corr^2 of a normal liability's heritability; for a binary trait
    # that is the usual conversion between the observed and the liability scale.
    residuals = family.residuals(eta, dispersion)
    liability = stats.norm.ppf(quantiles(np.random.default_rng(0)))
    shown = np.corrcoef(residuals, liability)[0, 1] ** 2
    observed = Mixed(spectrum, residuals, exact_fit_floor(residuals, residuals)).fit(()).nuisance
    heritability = min(observed / max(shown, 1e-12), MAX_HERITABILITY)

    def permuted(rng: np.random.Generator) -> Floats:
        """In the order of a liability that relatives share, so that they get like quantiles."""
        drawn = _times_power(spectrum, heritability, roots, rng.standard_normal(len(eta)), 0.5)
        return np.asarray(law.ppf(np.sort(quantiles(rng))[drawn.argsort().argsort()]), np.float64)

    return permuted


def _roots(observations: Observations) -> Floats:
    weights = observations.weights
    return np.ones(len(observations.y)) if weights is None else np.sqrt(weights)


def _times_power(
    spectrum: "Spectrum", heritability: float, roots: Floats, vector: Floats, power: float
) -> Floats:
    """V^power times a vector of weighted rows. The spectrum's vectors hold the weights too."""
    rotated = spectrum.rotate(vector / roots) * spectrum.variances(heritability) ** power
    return rotated @ spectrum.vectors / roots
