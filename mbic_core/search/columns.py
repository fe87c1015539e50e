"""The working set's columns in memory, as the compiled search reads them."""

from bisect import bisect_right
from itertools import accumulate
from typing import Protocol

import numpy as np

from mbic_core._search import Matrix
from mbic_core.arrays import Floats, Indices
from mbic_core.search.design import Design
from mbic_core.sources.base import Source
from mbic_core.sources.dense import multiply

CACHED_VALUES = 1 << 17  # fill a second-level cache


class Columns(Protocol):
    """Some transformed columns C, with products exact to float64 rounding."""

    labels: Indices  # their indices in X
    norms: Floats  # (C ** 2).sum(axis=0)
    is_centred: bool  # if so, the first basis vector is the intercept and needs no product
    is_bound_by_memory: bool  # if so, a product with a few vectors costs little more than one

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


class DenseColumns(Matrix):
    """Columns as float64."""

    def __init__(
        self,
        labels: Indices,
        rows: Floats,
        norms: Floats,
        is_centred: bool = False,
        means: Floats | None = None,
    ) -> None:
        super().__init__(rows, means)
        self.labels, self.norms, self.is_centred = labels, norms, is_centred
        self.is_bound_by_memory = rows.size > CACHED_VALUES

    def read(self, position: int) -> Floats:
        return self.take(np.array([position]))[0]

    def cross(self, vectors: Floats) -> Floats:
        if self.is_bound_by_memory and vectors.ndim == 2 and len(vectors) > 1:
            return multiply(vectors, self.rows.T)
        return vectors.dot(self.rows.T)

    def gram(self, positions: Indices) -> Floats:
        rows = self.take(positions)
        return rows.dot(rows.T)

    def subset(self, positions: Indices) -> Columns:
        labels, norms = self.labels[positions], self.norms[positions]
        return DenseColumns(labels, self.take(positions), norms, self.is_centred)

    def join(self, other: Columns) -> Columns:
        return StackedColumns([self, other])


class StackedColumns:
    """Dense columns that came in batches, which stay where they are."""

    def __init__(self, parts: list[Columns]) -> None:
        self._parts, self.is_centred = parts, parts[0].is_centred
        self._edges = [0, *accumulate(len(part.labels) for part in parts)]
        self.labels = np.concatenate([part.labels for part in parts])
        self.norms = np.concatenate([part.norms for part in parts])
        self.is_bound_by_memory = any(part.is_bound_by_memory for part in parts)

    def read(self, position: int) -> Floats:
        part = bisect_right(self._edges, position) - 1
        return self._parts[part].read(position - self._edges[part])

    def cross(self, vectors: Floats) -> Floats:
        return np.concatenate([part.cross(vectors) for part in self._parts], axis=-1)

    def gram(self, positions: Indices) -> Floats:
        return self.subset(positions).gram(np.arange(len(positions)))

    def subset(self, positions: Indices) -> Columns:
        rows = np.array([self.read(position) for position in positions.tolist()])
        return DenseColumns(self.labels[positions], rows, self.norms[positions], self.is_centred)

    def join(self, other: Columns) -> Columns:
        return StackedColumns([*self._parts, other])


class CompactColumns:
    """Columns that stay in their source's own form, such as packed genotypes."""

    is_bound_by_memory = False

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
