"""Dense matrices, read where they lie, a tile at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mbic_core import _sweep
from mbic_core.arrays import Floats, Indices
from mbic_core.sources import base
from mbic_core.sources.base import ALL, Source, cut

# Returns stored rows by columns, as a view where it can.
Reader = Callable[[slice, Indices | slice], np.ndarray]

BLOCK_VALUES = 1 << 19  # 4 MB, so that a block is read from memory once and then from cache
MIN_BLOCK_COLUMNS = 512  # shorter runs along a row defeat the processor's prefetching


class PaddedVectors:
    errors = None

    def __init__(self, vectors: Floats) -> None:
        width, n = vectors.shape
        step = _sweep.VECTOR_PADDING
        self.padded = _sweep.aligned_zeros(width, (n // step + 2) * step, np.float64)
        self.padded[:, :n] = vectors
        self._n = n

    def __reduce__(self) -> tuple[Any, ...]:
        return PaddedVectors, (self.padded[:, : self._n],)


def multiply(vectors: Floats, matrix: Floats) -> Floats:
    """vectors @ matrix, for few vectors and no NaN. BLAS would first copy the matrix."""
    padded, width = PaddedVectors(vectors).padded, matrix.shape[1]
    products = np.zeros((len(padded), width))
    tile = _sweep.Tile(matrix, None, None, base.KERNEL)
    tile.add_products(np.zeros(width), None, padded, 0, False, products)
    return products


class DenseSource(Source):
    """`matrix` is an array, or a function that returns part of one."""

    def __init__(
        self, matrix: np.ndarray | Reader, n_columns: int, rows: Indices, centred: bool
    ) -> None:
        self._matrix = matrix
        width = min(n_columns, max(MIN_BLOCK_COLUMNS, BLOCK_VALUES // len(rows)))
        self._bands = cut(0, len(rows), max(1, BLOCK_VALUES // width))  # of the rows analysed
        super().__init__(rows, n_columns, centred, cut(0, n_columns, width))

    def _tile(self, band: slice, columns: Indices | slice) -> _sweep.Tile:
        rows = self.rows[band]
        extent = slice(int(rows[0]), int(rows[-1]) + 1)
        within = rows - extent.start if len(rows) < extent.stop - extent.start else None
        if callable(self._matrix):
            return _sweep.Tile(self._matrix(extent, columns), within, None, base.KERNEL)
        if isinstance(columns, slice):
            return _sweep.Tile(self._matrix[extent, columns], within, None, base.KERNEL)
        return _sweep.Tile(self._matrix[extent], within, columns, base.KERNEL)

    def _measure(self, span: slice) -> None:
        totals = self.observed[span], self.means[span], self.squares[span]
        for band in self._bands:
            if not self._tile(band, span).add_moments(*totals):
                self._refuse_infinite(span)

    def probe(self, vectors: Floats, tolerance: Floats | float = 0) -> PaddedVectors:
        return PaddedVectors(vectors)

    def cross(self, span: slice, probe: Any, squared: bool = False) -> Floats:
        shifts, fills = self._cleaning(span)
        total = np.zeros((len(probe.padded), len(shifts)))
        gaps = fills if self.observed[span].min() < self.n_samples else None
        for band in self._bands:
            tile = self._tile(band, span)
            tile.add_products(shifts, gaps, probe.padded, band.start, squared, total)
        return total

    def weighted_squares(self, span: slice, probe: Any) -> Floats:
        return self.cross(span, probe, squared=True)

    def values(
        self, indices: Indices | slice, shifts: Floats, fills: Floats, band: slice = ALL
    ) -> Floats:
        return self._tile(band, indices).read(shifts, fills)

    def whole(self) -> Floats | None:
        matrix, n = self._matrix, self.n_samples
        if callable(matrix) or matrix.dtype != np.float64 or not matrix.flags.forc:
            return None
        complete = self.observed.sum() == matrix.size
        return matrix if complete and (self.means**2 <= (100 / n) * self.squares).all() else None
