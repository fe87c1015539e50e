"""Dask arrays, computed a chunk at a time."""

from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from dask.array.ma import filled
from dask.array.utils import meta_from_array

from mbic_core.arrays import Indices
from mbic_core.errors import InputError
from mbic_core.sources.base import cut
from mbic_core.sources.dense import DenseSource

MAX_SPAN_VALUES = 1 << 28  # a cluster's worker holds all rows of a block


def checked(array: Any) -> Any:
    """The array with NaN for masked values, as Dask cannot send masked int8 between workers."""
    if np.isnan(array.shape).any():
        raise InputError("X has chunks of unknown size; call X.compute_chunk_sizes() first")
    if not np.ma.isMaskedArray(meta_from_array(array)):
        return array
    return filled(array.astype(np.result_type(array.dtype, np.float32)), np.nan)


class ChunkedSource(DenseSource):
    """Tiles follow the chunks, so that none is computed for the sake of a small part."""

    def __init__(self, array: Any, rows: Indices, centred: bool) -> None:
        def read(some_rows: slice, columns: Indices | slice) -> Any:
            return array[some_rows, columns].compute()

        super().__init__(read, array.shape[1], rows, centred)
        row_edges, column_edges = ([0, *accumulate(sizes)] for sizes in array.chunks)
        width = max(1, MAX_SPAN_VALUES // array.shape[0])
        self.spans = [span for a, b in pairwise(column_edges) for span in cut(a, b, width)]
        edges = np.unique(rows.searchsorted(row_edges)).tolist()
        self._bands = list(map(slice, edges, edges[1:]))
