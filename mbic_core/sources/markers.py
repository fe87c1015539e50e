"""Evenly spaced columns of X, standardised, from which the samples' relations are estimated."""

import numpy as np

from mbic_core.arrays import Indices
from mbic_core.sources.base import Source
from mbic_core.sources.candidates import Candidates

MIN_MAF = 0.01  # rarer variants would dominate once standardised
MIN_CALL_RATE = 0.25


def evenly_spaced(n_columns: int, count: int) -> Indices:
    count = min(count, n_columns)
    return (2 * np.arange(count) + 1) * n_columns // (2 * count)


class Markers:
    """Z = X[:, indices] * scales, with unit columns, or zero ones where a marker is unusable.

    Markers come from the whole genome, whichever variants are candidates.
    """

    def __init__(self, candidates: Candidates, rows: Indices, indices: Indices) -> None:
        self.indices = indices
        self.source: Source = candidates.sample(rows, indices)
        self._are_genotypes = candidates.genotypes is not None
        self.scales = np.zeros(len(indices))

    def survey(self, span: slice) -> None:
        source = self.source
        source.survey(span)
        n, means, squares = source.n_samples, source.means[span], source.squares[span]
        usable = (squares > 1e-20 * n * means**2) & (source.observed[span] >= MIN_CALL_RATE * n)
        if self._are_genotypes:
            usable &= np.minimum(means, 2 - means) >= 2 * MIN_MAF - 1e-12
        self.scales[span] = usable / np.sqrt(np.where(usable, squares, 1))

    @property
    def n_usable(self) -> int:
        return int(np.count_nonzero(self.scales))
