"""The interface of a source of candidate columns."""

from abc import ABC, abstractmethod
from bisect import bisect_left
from operator import attrgetter
from typing import Any, Protocol

import numpy as np

from mbic_core import _sweep
from mbic_core.arrays import Floats, Indices
from mbic_core.errors import InputError
from mbic_core.sources.budget import default_budget

ALL = slice(None)
KERNEL = _sweep.KERNELS[0]


class Probe(Protocol):
    """Vectors in the form in which a source multiplies them, perhaps rounded."""

    @property
    def errors(self) -> Floats | None:
        """vectors - rounded, or None if nothing was rounded."""


class Source(ABC):
    """The columns of a stored matrix on the rows analysed.

    Below, X is that matrix with each missing value replaced by its column's mean and, if
    `centred`, with that mean subtracted. No method builds more of X than it returns, and all may
    run in several threads at once. A column must be surveyed before it is used.
    """

    reads_bands = True  # whether reading some rows costs less than reading all
    first_column = 0  # in the user's matrix, of which this may be a shard

    def __init__(self, rows: Indices, n_columns: int, centred: bool, spans: list[slice]) -> None:
        self.rows = rows
        self.n_samples, self.n_columns = len(rows), n_columns
        self.centred = centred
        self.spans = spans  # the blocks of a pass
        self.budget = default_budget()
        self.observed = np.zeros(n_columns, np.intp)
        self.means = np.zeros(n_columns)
        self.squares = np.zeros(n_columns)  # (X ** 2).sum(axis=0)
        self.shifts = self.means if centred else np.zeros(n_columns)
        self._surveyed: set[int] = set()

    def survey(self, span: slice) -> None:
        """Fill `observed`, `means` and `squares` for a block, once."""
        if span.start not in self._surveyed:
            self._measure(span)
            if not self.centred:
                self.squares[span] += self.n_samples * self.means[span] ** 2
            self._surveyed.add(span.start)

    def adopt_survey(self, run: slice, survey: Floats) -> None:
        """Take `observed`, `means` and `squares` for a run of blocks surveyed elsewhere."""
        self.observed[run], self.means[run], self.squares[run] = survey
        first = bisect_left(self.spans, run.start, key=attrgetter("start"))
        last = bisect_left(self.spans, run.stop, key=attrgetter("start"))
        self._surveyed.update(span.start for span in self.spans[first:last])

    @property
    def is_surveyed(self) -> bool:
        return len(self._surveyed) == len(self.spans)

    @abstractmethod
    def _measure(self, span: slice) -> None:
        """As `survey`, with the squares taken about the means."""

    @abstractmethod
    def probe(self, vectors: Floats, tolerance: Floats | float = 0) -> Probe:
        """Prepare rows of n numbers, allowing each a rounding error of about tolerance x norm."""

    @abstractmethod
    def cross(self, span: slice, probe: Any) -> Floats:
        """vectors @ X[:, span]"""

    @abstractmethod
    def weighted_squares(self, span: slice, probe: Any) -> Floats:
        """vectors @ X[:, span] ** 2"""

    @abstractmethod
    def values(
        self, indices: Indices | slice, shifts: Floats, fills: Floats, band: slice = ALL
    ) -> Floats:
        """The stored values of at least one column less `shifts`, with `fills` where missing; one
        row per column. Needs no survey."""

    def read(self, indices: Indices | slice, band: slice = ALL) -> Floats:
        """X[band, indices].T, as a new array."""
        shifts, fills = self._cleaning(indices)
        if not len(shifts):
            return np.empty((0, len(self.rows[band])))
        return self.values(indices, shifts, fills, band)

    def _cleaning(self, indices: Indices | slice) -> tuple[Floats, Floats]:
        shifts = self.shifts[indices]
        return shifts, self.means[indices] - shifts

    def compact(self, indices: Indices) -> "Source | None":
        """Some columns as a source of one block, if that is quicker to work on than `read`'s."""
        return None

    def whole(self) -> Floats | None:
        """X + means, if that is a stored array which BLAS can multiply without losing digits."""
        return None

    def columns_within(self, n_values: int) -> int:
        """How many working columns fit in the memory of `n_values` float64."""
        return n_values // self.n_samples

    def _refuse_infinite(self, span: slice) -> None:
        finite = np.isfinite(self.squares[span])
        if not finite.all():
            column = self.first_column + span.start + int(finite.argmin())
            raise InputError(
                f"column {column} of X (counting from 0) holds an infinite value, or one too large "
                "to square; expected finite numbers, with NaN for a missing one"
            )


def cut(start: int, stop: int, width: int) -> list[slice]:
    """Consecutive slices of nearly equal length, none longer than `width`."""
    if 0 < stop - start <= width:
        return [slice(start, stop)]
    count = -((start - stop) // width)
    edges = [start + (stop - start) * i // max(count, 1) for i in range(count + 1)]
    return list(map(slice, edges, edges[1:]))
