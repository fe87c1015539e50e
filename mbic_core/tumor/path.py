"""The maximum-likelihood mixture for each maximum copy number.

The likelihood has many narrow peaks. Each grid is searched from a spread of starts, and then again
from the optima of all grids and their aliases, since a peak found on one is a peak on the others.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from mbic_core._tumor import Mixture
from mbic_core.tumor.grid import Floats, Grid, Parameters
from mbic_core.tumor.segments import Segments

_SCREENING_STEPS = 5
_SCREENING_SEGMENTS = 400
_FINALISTS = 4
_TIE = 0.01  # a smaller gain in log-likelihood is left-over convergence error
_START_SD = (0.015, 0.04)  # of a typical segment's BAF and LRR: wide, to see distant peaks
_FLOOR_SD = (5e-4, 2e-3)
_MAX_OFFSET = 0.05


@dataclass(frozen=True)
class Model:
    homozygous: bool  # has centres for germline homozygous observations
    outliers: bool  # has a uniform class, which takes subclonal segments
    offset: bool  # lets the BAF of balanced segments lie above 1/2


@dataclass(frozen=True)
class Candidate:
    """The best fit on one grid."""

    max_copy_number: int
    loglik: float
    dimension: int
    parameters: Parameters
    weights: Floats  # the outlier class, then the states of the grid
    grid: Grid


def fit_path(segments: Segments, model: Model, max_copy_number: int) -> list[Candidate]:
    """Candidates from 2 copies up, with log-likelihoods that never fall."""
    searches = [GridSearch(segments, model, m) for m in range(2, max_copy_number + 1)]
    first = [search.best(search.spread_starts()) for search in searches]
    shared = _with_aliases([candidate.parameters for candidate in first])
    path: list[Candidate] = []
    for search, own in zip(searches, first, strict=True):
        best = max(own, search.best(shared), key=lambda candidate: candidate.loglik)
        if path and best.loglik < path[-1].loglik + _TIE:
            best = search.embed(path[-1])
        path.append(best)
    return path


class GridSearch:
    def __init__(self, segments: Segments, model: Model, max_copy_number: int) -> None:
        self.segments, self.model, self.max_copy_number = segments, model, max_copy_number
        self.grid = Grid.up_to(max_copy_number, model.homozygous)
        self.mixture = self._mixture(segments)

    def spread_starts(self) -> list[Parameters]:
        """For each normal fraction, pin the extremes of LRR to a low and a high copy number."""
        segments, m = self.segments, self.max_copy_number
        low, high = np.quantile(segments.lrr, [0.04, 0.97])
        baf_var, lrr_var = np.square(_START_SD) * np.median(segments.n_snps)
        offset = min(np.quantile(segments.baf, 0.1) - 0.5, _MAX_OFFSET) * self.model.offset
        starts = []
        for p, fewest in product(np.linspace(0.03, 0.9, 16), range(min(m, 3))):
            bottom, top = np.log2(2 * p + (1 - p) * np.array([fewest, m]))
            alpha = np.clip((high - low) / (top - bottom), 0.1, 2)
            starts.append(Parameters(p, alpha, low - alpha * bottom, baf_var, lrr_var, offset))
        return starts

    def best(self, starts: list[Parameters]) -> Candidate:
        """Take a few steps from every start, and run the most promising to convergence."""
        theta = np.array(starts)
        even = np.full(1 + len(self.grid), 1.0)
        even[0] = 0.1 * len(self.grid) * self.model.outliers
        even /= even.sum()
        weights = np.tile(even, (len(theta), 1))
        stride = -(-len(self.segments) // _SCREENING_SEGMENTS)
        sample = self._mixture(self.segments[np.argsort(self.segments.lrr)[stride // 2 :: stride]])
        loglik = sample.improve(theta, weights, _SCREENING_STEPS, 0)

        finalists = np.argsort(-loglik, kind="stable")[:_FINALISTS]
        # A weight of 0 never recovers, and a rare state may have lost its weight in screening.
        theta, weights = theta[finalists], 0.95 * weights[finalists] + 0.05 * even
        loglik = self.mixture.improve(theta, weights, 300, 1e-6 * len(self.segments))
        winner = np.argmax(loglik)
        return self._candidate(loglik[winner], Parameters(*theta[winner].tolist()), weights[winner])

    def embed(self, smaller: Candidate) -> Candidate:
        weights = np.pad(smaller.weights, (0, len(self.grid) - len(smaller.grid)))
        return self._candidate(smaller.loglik, smaller.parameters, weights)

    def posterior(self, candidate: Candidate) -> Floats:
        return self.mixture.posterior(np.array(candidate.parameters), candidate.weights)

    def _candidate(self, loglik: float, parameters: Parameters, weights: Floats) -> Candidate:
        dimension = len(self.grid) - 1 + 5 + self.model.outliers + self.model.offset
        return Candidate(
            self.max_copy_number, float(loglik), dimension, parameters, weights, self.grid
        )

    def _mixture(self, segments: Segments) -> Mixture:
        grid = self.grid
        baf_floor, lrr_floor = np.square(_FLOOR_SD) * np.median(segments.n_snps)
        return Mixture(
            segments.baf - 0.5,
            segments.lrr,
            segments.n_snps,
            grid.copies,
            np.where(grid.homozygous, -1, grid.major - grid.minor),
            outlier_density=1 / (0.5 * max(float(np.ptp(segments.lrr)), 0.5)),
            max_offset=_MAX_OFFSET * self.model.offset,
            floors=(baf_floor, lrr_floor),
        )


def _with_aliases(optima: list[Parameters]) -> list[Parameters]:
    """The optima and their simple relabellings, without near repeats."""
    starts = {}
    for (scale, shift), optimum in product(product((0.5, 2, 1), (-1, 1, 0)), optima):
        alias = optimum.relabelled(scale, shift)
        if alias is not None:
            starts[tuple(round(50 * value) for value in alias[:3])] = alias
    return list(starts.values())
