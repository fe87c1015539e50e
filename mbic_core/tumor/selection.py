"""Choosing the maximum copy number, by each of BIC's constants and by the slope heuristic."""

from dataclasses import dataclass
from math import lgamma

import numpy as np
from numpy.typing import ArrayLike

from mbic_core.calibration.bic import (
    Verdict,
    bic_constants,
    bic_verdict,
    laplace_constant,
    loglik_bic,
)
from mbic_core.calibration.heuristic import METHODS, Calibration, diagnose_slope
from mbic_core.calibration.table import MIN_MODELS
from mbic_core.tumor.path import Candidate, Model
from mbic_core.tumor.segments import Segments

SLOPE_SELECTORS = (*METHODS, "threshold")
SELECTORS = ("staged", "bic", "averaged", "underlying", "laplace", *SLOPE_SELECTORS)

# Set on simulated samples, with other seeds than those of bench/tumor_study.py.
_STRICT = 4.5  # in log-likelihood, for each parameter
_FULL_EVIDENCE = 200  # segments
_SAME_PURITY = 0.02
_GAIN_PER_OUTLIER = 0.07


@dataclass(frozen=True)
class Selection:
    """What every selector makes of one path. The slope heuristic needs ten candidates."""

    choices: dict[str, int | None]  # maximum copy numbers; "both" has None where it refuses
    calibrations: dict[str, Calibration]
    verdicts: dict[str, Verdict]  # on BIC's constants, where the tail is linear


def compare_selectors(path: list[Candidate], segments: Segments, model: Model) -> Selection:
    loglik = np.array([candidate.loglik for candidate in path])
    dimension = np.array([candidate.dimension for candidate in path])
    constants = bic_constants(len(segments), segments.n_snps.sum())
    laplace = np.array([_laplace(candidate, segments, model) for candidate in path])
    penalties: dict[str, ArrayLike] = {**constants, "laplace": laplace}
    rows = {
        name: int(np.argmin(loglik_bic(loglik, dimension, constant)))
        for name, constant in penalties.items()
    }
    rows = {"staged": _staged(path, len(segments), model), **rows}
    constants["laplace"] = laplace[rows["laplace"]]

    calibrations, verdicts = {}, {}
    if len(path) >= MIN_MODELS:
        calibrations = {name: diagnose_slope(-loglik, dimension, method=name) for name in METHODS}
        calibrations["threshold"] = diagnose_slope(
            -loglik, dimension, method="jump", threshold=dimension[-1] / 2
        )
        rows |= {name: calibration.index for name, calibration in calibrations.items()}
        slope = calibrations["slope"]
        if not slope.doubts:
            verdicts = {name: bic_verdict(each, slope.c_min) for name, each in constants.items()}
    choices: dict[str, int | None] = {name: path[row].max_copy_number for name, row in rows.items()}
    if calibrations and calibrations["both"].doubts:
        choices["both"] = None
    return Selection(choices, calibrations, verdicts)


def _staged(path: list[Candidate], n: int, model: Model) -> int:
    """Settle the purity under a strict penalty, then the grid under one set by the outliers.

    The spare centres of a finer grid, at another purity, gain a little on every subclonal segment.
    That beats any logarithmic penalty in the end, so the first penalty grows with the segments.
    At one purity a larger grid only adds high copy numbers, which few segments have. They need to
    beat AIC, and what off-grid segments would gain by landing on the new centres by chance.
    """

    def best(candidates: list[Candidate], constant: float) -> Candidate:
        return min(candidates, key=lambda each: constant * each.dimension - each.loglik)

    first = best(path, _STRICT * max(1, n / _FULL_EVIDENCE))
    p = first.parameters.normal_fraction
    alike = [each for each in path if abs(each.parameters.normal_fraction - p) < _SAME_PURITY]
    # With no outlier class, nothing tells how much is gained by chance.
    second = best(alike, 1 + _GAIN_PER_OUTLIER * n * first.weights[0]) if model.outliers else first
    return second.max_copy_number - path[0].max_copy_number


def _laplace(candidate: Candidate, segments: Segments, model: Model) -> float:
    """The Laplace constant under flat priors, from the information of the completed data.

    An empty state lies on the boundary, where the expansion fails, so each weight gains half an
    observation. The variances are on the log scale.
    """
    n, grid, parameters = len(segments), candidate.grid, candidate.parameters
    weights = n * candidate.weights[0 if model.outliers else 1 :] + 0.5
    weights /= weights.sum()
    names = ["normal_fraction", "alpha", "beta"] + ["offset"] * model.offset
    sd = np.sqrt([[parameters.baf_variance], [parameters.lrr_variance]])
    scale = np.sqrt(segments.n_snps.mean() * weights[-len(grid) :]) / sd
    centres, step = np.array(grid.centres(parameters)), 1e-7
    moved = [parameters._replace(**{name: getattr(parameters, name) + step}) for name in names]
    scores = np.array([((grid.centres(each) - centres) / step * scale).ravel() for each in moved])

    free = len(names)
    information = np.diag(np.r_[np.full(free, 1 / n), 0.5, 0.5, 1 / weights[:-1]])
    information[:free, :free] += scores @ scores.T
    information[free + 2 :, free + 2 :] += 1 / weights[-1]
    return laplace_constant(n, lgamma(len(weights)), information)
