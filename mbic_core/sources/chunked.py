"""Dask arrays, computed a chunk at a time."""

from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from mbic_core.arrays import Indices
from mbic_core.sources.base import cut
from mbic_core.sources.dense import DenseSource

MAX_SPAN_VALUES = 1 << 28  # a cluster's worker holds all rows of a block


class ChunkedSource(DenseSource):
    """Tiles follow the chunks, so that none is computed for the sake of a small part."""

    def __init__(self, array: Any, rows: Indices, centred: bool) -> None:
        def read(some_rows: slice, columns: Indices | slice) -> Any:
            tile = array[some_rows, columns].compute()
            return tile.astype(np.float64).filled(np.nan) if hasattr(tile, "mask") else tile

        super().__init__(read, array.shape[1], rows, centred)
        row_edges, column_edges = ([0, *accumulate(sizes)] for sizes in array.chunks)
        width = max(1, MAX_SPAN_VALUES // array.shape[0])
        self.spans = [span for a, b in pairwise(column_edges) for span in cut(a, b, width)]
        edges = np.unique(rows.searchsorted(row_edges)).tolist()
        self._bands = list(map(slice, edges, edges[1:]))
