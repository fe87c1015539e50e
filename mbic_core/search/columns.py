"""The working set's columns in memory, as the compiled search reads them."""

from typing import Protocol

import numpy as np

from mbic_core.arrays import Floats, Indices
from mbic_core.search.design import Design
from mbic_core.sources.base import Source


class Columns(Protocol):
    """Some transformed columns C, with products exact to float64 rounding."""

    labels: Indices  # their indices in X
    norms: Floats  # (C ** 2).sum(axis=0)
    is_centred: bool  # if so, the first basis vector is the intercept and needs no product

    def read(self, position: int) -> Floats:
        """C[:, position]"""

    def cross(self, vectors: Floats) -> Floats:
        """vectors @ C, for vectors that are orthogonal to the intercept if `is_centred`."""

    def gram(self, positions: Indices) -> Floats:
        """C[:, positions].T @ C[:, positions]"""

    def subset(self, positions: Indices) -> "Columns": ...

    def join(self, other: "Columns") -> "Columns": ...


def hold_columns(design: Design, labels: Indices) -> Columns:
    """`labels` are ascending."""
    source = design.source
    compact = source.compact(labels) if design.is_rowwise else None
    if compact is not None:
        return CompactColumns(design, labels, compact)
    everything = len(labels) == source.n_columns
    if everything and design.is_centred and (matrix := source.whole()) is not None:
        return DenseColumns(labels, matrix.T, source.squares, True, source.means)
    rows = design.read(labels)
    norms = source.squares[labels] if design.weights is None else np.vecdot(rows, rows)
    return DenseColumns(labels, rows, norms, design.is_centred)


class DenseColumns:
    """C is `rows.T - means`. Vectors orthogonal to the intercept do not see the means."""

    def __init__(
        self,
        labels: Indices,
        rows: Floats,
        norms: Floats,
        is_centred: bool = False,
        means: Floats | None = None,
    ) -> None:
        self.labels, self.norms, self.is_centred = labels, norms, is_centred
        self._rows, self._means = rows, means

    def read(self, position: int) -> Floats:
        row = self._rows[position]
        return row if self._means is None else row - self._means[position]

    def _take(self, positions: Indices) -> Floats:
        rows = self._rows[positions]
        return rows if self._means is None else rows - self._means[positions, None]

    def cross(self, vectors: Floats) -> Floats:
        return self._rows.dot(vectors.T).T

    def gram(self, positions: Indices) -> Floats:
        rows = self._take(positions)
        return rows.dot(rows.T)

    def subset(self, positions: Indices) -> Columns:
        labels, norms = self.labels[positions], self.norms[positions]
        return DenseColumns(labels, self._take(positions), norms, self.is_centred)

    def join(self, other: Columns) -> Columns:
        assert isinstance(other, DenseColumns)
        return DenseColumns(
            np.concatenate([self.labels, other.labels]),
            np.concatenate([self._rows, other._rows]),
            np.concatenate([self.norms, other.norms]),
            self.is_centred,
        )


class CompactColumns:
    """Columns that stay in their source's own form, such as packed genotypes."""

    def __init__(
        self, design: Design, labels: Indices, source: Source, norms: Floats | None = None
    ) -> None:
        self._design, self._source = design, source
        self._all = slice(0, len(labels))
        self.labels, self.is_centred = labels, design.is_centred
        self.norms = design.squares(source, self._all) if norms is None else norms

    def read(self, position: int) -> Floats:
        return self._design.transform(self._source.read(slice(position, position + 1)))[0]

    def cross(self, vectors: Floats) -> Floats:
        probe = self._source.probe(self._design.pull_back(np.atleast_2d(vectors)))
        return self._source.cross(self._all, probe).reshape(*vectors.shape[:-1], -1)

    def gram(self, positions: Indices) -> Floats:
        rows = self._design.transform(self._source.read(positions))
        return rows.dot(rows.T)

    def _holding(self, labels: Indices, norms: Floats) -> Columns:
        source = self._design.source.compact(labels)
        assert source is not None
        return CompactColumns(self._design, labels, source, norms)

    def subset(self, positions: Indices) -> Columns:
        return self._holding(self.labels[positions], self.norms[positions])

    def join(self, other: Columns) -> Columns:
        labels = np.concatenate([self.labels, other.labels])
        return self._holding(labels, np.concatenate([self.norms, other.norms]))
