"""Dense matrices, read a tile at a time and multiplied by BLAS."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mbic_core import _sweep
from mbic_core.arrays import Floats, Indices
from mbic_core.sources.base import ALL, Source, cut

# Returns stored rows by columns, as a view where it can.
Reader = Callable[[slice, Indices | slice], np.ndarray]

BLOCK_VALUES = 1 << 19  # 4 MB, so that a tile is read from memory once and then from cache
MIN_BLOCK_COLUMNS = 256  # shorter runs along a row defeat the processor's prefetching


class ExactProbe:
    """Vectors, also spread over all stored rows with zeros on those left out."""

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
        width = min(n_columns, max(MIN_BLOCK_COLUMNS, BLOCK_VALUES // self._n_stored))
        self._bands = cut(0, len(rows), max(1, BLOCK_VALUES // width))  # of the rows analysed
        super().__init__(rows, n_columns, centred, cut(0, n_columns, width))

    def _extent(self, band: slice) -> slice:
        """The stored rows from the first to the last of a band."""
        rows = self.rows[band]
        return slice(rows[0], rows[-1] + 1)

    def _tile(self, band: slice, columns: Indices | slice) -> Floats:
        rows, extent = self.rows[band], self._extent(band)
        tile = self._reader(extent, columns)
        if len(rows) < len(tile):
            rows = rows - extent.start
            tile = tile[rows] if tile.strides[0] > tile.strides[1] else tile.T.take(rows, axis=1).T
        return _for_blas(tile)

    def _measure(self, span: slice) -> None:
        totals = self.observed[span], self.means[span], self.squares[span]
        if not all(_sweep.add_moments(self._tile(band, span), *totals) for band in self._bands):
            self._refuse_infinite(span)

    def probe(self, vectors: Floats, tolerance: Floats | float = 0) -> ExactProbe:
        return ExactProbe(vectors, self.rows, self._n_stored)

    def cross(self, span: slice, probe: Any) -> Floats:
        if self.observed[span].min() == self.n_samples:
            products = -probe.sums * self.shifts[span]
            with np.errstate(invalid="ignore", over="ignore"):
                for extent in map(self._extent, self._bands):
                    products += probe.spread[:, extent] @ _for_blas(self._reader(extent, span))
            # The rows left out count 0 times, unless they hold NaN or infinity.
            if self.n_samples == self._n_stored or not np.isnan(products[0]).any():
                return products
        return self._sum_over_bands(span, probe, np.asarray)

    def weighted_squares(self, span: slice, probe: Any) -> Floats:
        return self._sum_over_bands(span, probe, lambda tile: np.square(tile, out=tile))

    def _sum_over_bands(self, span: slice, probe: Any, of: Callable[[Floats], Floats]) -> Floats:
        total = np.zeros((len(probe.vectors), span.stop - span.start))
        for band in self._bands:
            total += probe.vectors[:, band] @ of(self.read(span, band)).T
        return total

    def stored(self, indices: Indices | slice, band: slice = ALL) -> Floats:
        return self._tile(band, indices).T


def _for_blas(tile: np.ndarray) -> Floats:
    """As float64 with contiguous rows or columns; the same array if it is so already."""
    usable = 8 in tile.strides and min(tile.strides) > 0 and tile.flags.aligned
    return tile if usable and tile.dtype == np.float64 else tile.astype(np.float64)
