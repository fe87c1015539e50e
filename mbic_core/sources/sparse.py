"""SciPy sparse matrices, centred on the fly so that they stay sparse."""

from typing import Any

import numpy as np

from mbic_core.arrays import Floats, Indices
from mbic_core.sources.base import ALL, Source, cut
from mbic_core.sources.dense import BLOCK_VALUES

MAX_CSR_BLOCKS = 8  # cutting columns from CSR reads the whole matrix each time


class ExactProbe:
    errors = None

    def __init__(self, vectors: Floats) -> None:
        self.vectors = np.asfortranarray(vectors)
        self.sums = vectors.sum(axis=1)[:, None]


class SparseSource(Source):
    """`matrix` is in CSC or CSR format."""

    reads_bands = False

    def __init__(self, matrix: Any, rows: Indices, centred: bool) -> None:
        self._matrix = matrix
        n_columns = matrix.shape[1]
        n_blocks = 1 + (matrix.nnz + 16 * n_columns) // BLOCK_VALUES
        if matrix.format == "csr":
            n_blocks = min(n_blocks, MAX_CSR_BLOCKS)
        super().__init__(rows, n_columns, centred, cut(0, n_columns, -(-n_columns // n_blocks)))

    def _block(self, indices: Indices | slice) -> Any:
        """A CSC copy, with each entry stored once."""
        block = self._matrix[:, indices]
        if self.n_samples < block.shape[0]:
            block = block[self.rows]
        block = block.tocsc().astype(np.float64)
        block.sum_duplicates()
        return block

    def _imputed(self, span: slice) -> Any:
        block = self._block(span)
        if self.observed[span].min() < self.n_samples:
            means = np.repeat(self.means[span], np.diff(block.indptr))
            np.copyto(block.data, means, where=np.isnan(block.data))
        return block

    def _measure(self, span: slice) -> None:
        block = self._block(span)
        width, n_entries = block.shape[1], np.diff(block.indptr)
        present = ~np.isnan(block.data)
        column, values = np.repeat(np.arange(width), n_entries)[present], block.data[present]
        n_zeros = self.n_samples - n_entries
        self.observed[span] = observed = n_zeros + np.bincount(column, minlength=width)
        with np.errstate(invalid="ignore", over="ignore"):
            means = np.bincount(column, values, width) / np.maximum(observed, 1)
            self.means[span] = means
            deviations = np.bincount(column, (values - means[column]) ** 2, width)
            self.squares[span] = deviations + n_zeros * means**2
        self._refuse_infinite(span)

    def probe(self, vectors: Floats, tolerance: Floats | float = 0) -> ExactProbe:
        return ExactProbe(vectors)

    def cross(self, span: slice, probe: Any) -> Floats:
        products = (self._imputed(span).T @ probe.vectors.T).T
        return np.subtract(products, probe.sums * self.shifts[span], order="C")

    def weighted_squares(self, span: slice, probe: Any) -> Floats:
        block, shifts = self._imputed(span), self.shifts[span]
        entry_shifts = np.repeat(shifts, np.diff(block.indptr))
        block.data = (block.data - entry_shifts) ** 2
        squares = (block.T @ probe.vectors.T).T
        block.data[:] = 1
        on_zeros = probe.sums - (block.T @ probe.vectors.T).T
        return squares + np.where(np.diff(block.indptr) < self.n_samples, on_zeros, 0) * shifts**2

    def values(
        self, indices: Indices | slice, shifts: Floats, fills: Floats, band: slice = ALL
    ) -> Floats:
        values = self._block(indices).T.toarray()[:, band] - shifts[:, None]
        np.copyto(values, fills[:, None], where=np.isnan(values))
        return values
