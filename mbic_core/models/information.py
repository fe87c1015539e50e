"""The columns of neighbouring models with their information matrix, kept from refit to refit."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import lapack

from mbic_core.arrays import Floats
from mbic_core.sources.base import Source, cut

BAND_VALUES = 1 << 16  # fits the second-level cache
TINY = 1e-150


class Information:
    """X'WX for the fixed columns and a model, at the weights of some earlier step.

    Forming it takes n k^2 operations, and all else in a Newton step n k. So a neighbouring model
    inherits it, with one new row for each new column.
    """

    def __init__(self, source: Source, fixed: Floats) -> None:
        self._source, self._n_fixed = source, len(fixed)
        self._labels: list[int] = []  # of the rows after the fixed ones
        self._rows, self._gram = fixed.copy(), fixed @ fixed.T
        self._weights = np.ones(source.n_samples)

    @property
    def _held(self) -> Floats:
        return self._rows[: self._n_fixed + len(self._labels)]

    def turn_to(self, model: Sequence[int], also_kept: Sequence[int] = ()) -> None:
        for label in set(self._labels).difference(model, also_kept):
            self._release(label)
        if new := [label for label in model if label not in self._labels]:
            self._take(new)
        rows = {label: row for row, label in enumerate(self._labels, self._n_fixed)}
        self._at = np.array([*range(self._n_fixed), *map(rows.get, model)], np.intp)
        self._factor: Floats | None = None

    def _release(self, label: int) -> None:
        """The last row takes its place."""
        slot = self._labels.index(label)
        row, last = self._n_fixed + slot, len(self._held) - 1
        self._labels[slot] = self._labels[-1]
        self._labels.pop()
        self._rows[row], self._gram[row] = self._rows[last], self._gram[last]
        self._gram[:, row] = self._gram[:, last]

    def _take(self, labels: list[int]) -> None:
        held = self._held
        first, end = len(held), len(held) + len(labels)
        if end > len(self._rows):  # pages that stay untouched take no memory
            self._rows = np.empty((2 * end + 16, held.shape[1]))
            self._rows[:first] = held
            self._gram = np.pad(self._gram[:first, :first], (0, len(self._rows) - first))
        self._labels += labels
        self._rows[first:end] = new = self._source.read(np.array(labels, np.intp))
        self._gram[first:end, :end] = (new * self._weights) @ self._held.T
        self._gram[:end, first:end] = self._gram[first:end, :end].T

    def matrix(self) -> Floats:
        """X', as a new array."""
        return self._rows[self._at]

    def combine(self, coef: Floats) -> Floats:
        """X @ coef"""
        padded = np.zeros(len(self._held))
        padded[self._at] = coef
        return padded @ self._held

    def cross(self, vector: Floats) -> Floats:
        """X' @ vector"""
        return (self._held @ vector)[self._at]

    def set_weights(self, weights: Floats) -> None:
        held, roots = self._held, np.sqrt(weights)
        gram = self._gram[: len(held), : len(held)]
        gram[:] = 0
        for band in cut(0, len(weights), max(256, BAND_VALUES // (1 + len(held)))):
            rooted = held[:, band] * roots[band]
            gram += rooted @ rooted.T
        self._weights, self._factor = weights + TINY, None

    def excess(self, weights: Floats) -> float:
        """A factor by which the matrix held may exceed that of these weights."""
        return float((self._weights / (weights + TINY)).max())

    def solve(self, right: Floats) -> Floats:
        return lapack.dpotrs(self._cholesky(), right)[0] if len(right) else right

    def inverse(self) -> Floats:
        return self.solve(np.eye(len(self._at)))

    def log_determinant(self) -> float:
        return 2 * float(np.log(self._cholesky().diagonal()).sum())

    def _cholesky(self) -> Floats:
        """With as little ridge as it takes."""
        if self._factor is None:
            gram = self._gram[self._at[:, None], self._at]
            diagonal = np.diag(gram.diagonal() + TINY)
            for ridge in (1e-15, 1e-12, 1e-8, 1):
                factor, failed = lapack.dpotrf(gram + ridge * diagonal)
                if not failed:
                    break
            self._factor = factor
        return self._factor
