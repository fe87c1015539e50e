"""Dense matrices, read a block of columns at a time and multiplied by BLAS."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mbic_core import _sweep
from mbic_core.arrays import Floats, Indices
from mbic_core.sources.base import Source, cut

# Returns some columns on all stored rows, as a view where it can.
Reader = Callable[[Indices | slice], np.ndarray]

BLOCK_VALUES = 1 << 19  # 4 MB, so that a block is read from memory once and then from cache
MIN_BLOCK_COLUMNS = 8


class ExactProbe:
    """Vectors spread over all stored rows, with zeros on those left out."""

    errors = None

    def __init__(self, vectors: Floats, rows: Indices, n_stored: int) -> None:
        self.vectors = self.spread = vectors
        self.sums = vectors.sum(axis=1)[:, None]
        if len(rows) < n_stored:
            self.spread = np.zeros((len(vectors), n_stored))
            self.spread[:, rows] = vectors


class DenseSource(Source):
    def __init__(
        self, reader: Reader, shape: tuple[int, int], rows: Indices, centred: bool
    ) -> None:
        self._reader = reader
        self._n_stored, n_columns = shape
        width = max(MIN_BLOCK_COLUMNS, BLOCK_VALUES // self._n_stored)
        super().__init__(rows, n_columns, centred, cut(0, n_columns, width))

    def _block(self, indices: Indices | slice, all_rows: bool = False) -> Floats:
        """Columns as float64 in a layout that BLAS takes; a view if they are stored so."""
        block = self._reader(indices)
        if not all_rows and self.n_samples < self._n_stored:
            block = (
                block[self.rows] if block.strides[0] > block.strides[1] else block.T[:, self.rows].T
            )
        usable = 8 in block.strides and min(block.strides) > 0 and block.flags.aligned
        return block if usable and block.dtype == np.float64 else block.astype(np.float64)

    def _measure(self, span: slice) -> None:
        block = self._block(span)
        self.observed[span] = self.n_samples
        if _sweep.column_moments(block, self.means[span], self.squares[span]):
            return
        missing = np.isnan(block)
        self.observed[span] -= missing.sum(axis=0, dtype=np.int32)
        # Filling with a value of the column keeps a constant column exactly constant.
        origin = np.nan_to_num(np.fmax.reduce(block, axis=0), posinf=np.inf)
        with np.errstate(invalid="ignore", over="ignore"):
            offsets = block - origin
            np.copyto(offsets, 0, where=missing)
            mean_offsets = offsets.sum(axis=0) / np.maximum(self.observed[span], 1)
            np.subtract(offsets, mean_offsets, out=offsets, where=~missing)
            self.means[span] = origin + mean_offsets
            self.squares[span] = np.einsum("ij,ij->j", offsets, offsets)
        self._refuse_infinite(span)

    def probe(self, vectors: Floats, tolerance: Floats | float = 0) -> ExactProbe:
        return ExactProbe(vectors, self.rows, self._n_stored)

    def cross(self, span: slice, probe: Any) -> Floats:
        if self.observed[span].min() == self.n_samples:
            with np.errstate(invalid="ignore"):
                products = probe.spread @ self._block(span, all_rows=True)
            # The rows left out count 0 times, unless they hold NaN or infinity.
            if self.n_samples == self._n_stored or not np.isnan(products[0]).any():
                products -= probe.sums * self.shifts[span]
                return products
        return probe.vectors @ self.read(span).T

    def weighted_squares(self, span: slice, probe: Any) -> Floats:
        columns = self.read(span)
        return probe.vectors @ np.square(columns, out=columns).T

    def stored(self, indices: Indices | slice) -> Floats:
        return self._block(indices).T
