"""A pool of long columns as short vectors with the same products, so that looking ahead costs one
packed product for each column tried, and no work on a basis of n-vectors.

The first coordinates are those in the working set's basis, and the next is along the response's
tail. The rest are rows of a Cholesky factorisation, which grows as columns are read.
"""

import math
from typing import cast

import numpy as np

from mbic_core._search import Basis, WorkingSet
from mbic_core.arrays import Floats, Indices
from mbic_core.search.columns import Columns, CompactColumns

MIN_SHORTENING = 4
# Cholesky leaves a dependent column a rounding error of about 1e-15 of its squared norm. A column
# of genotypes that differs in a single call keeps at least 1 / n.
DEPENDENT = 1e-11
MIN_RSS_SHARE = 1e-6  # nearer to an exact fit, the response's tail is too rough a direction


def shortened(working: WorkingSet) -> WorkingSet:
    """An equivalent set that is quicker to search, if there is one. It can only be searched."""
    if not isinstance(columns := working.columns, CompactColumns):
        return working
    basis, length = working.basis, working.basis.size + working.size + 2
    tail_norm = math.sqrt(working.response_tail @ working.response_tail)
    if basis.n < MIN_SHORTENING * length or tail_norm**2 <= MIN_RSS_SHARE * working.total:
        return working
    frame = np.zeros((length, working.size))
    frame[: basis.size] = working.column_coordinates
    frame[basis.size] = columns.cross(working.response_tail) / tail_norm
    response = np.zeros(length)
    response[: basis.size + 1] = *working.response_coordinates, tail_norm
    fixed = Basis(np.eye(working.n_fixed + 1, length), working.n_fixed)
    return WorkingSet(fixed, response, cast(Columns, _FrameColumns(columns, frame, basis.size + 1)))


class _FrameColumns:
    """Products are right for vectors in the span of the response and the columns read so far."""

    is_centred = is_bound_by_memory = False

    def __init__(self, columns: Columns, frame: Floats, depth: int) -> None:
        self.labels, self.norms = columns.labels, columns.norms
        self._columns, self._frame, self._depth = columns, frame, depth

    def read(self, position: int) -> Floats:
        known, norm = self._frame[: self._depth], self.norms[position]
        own = known[:, position].copy()
        if (left := norm - own @ own) > DEPENDENT * norm:
            products = self._columns.cross(self._columns.read(position))
            self._frame[self._depth] = (products - own @ known) / math.sqrt(left)
            self._frame[self._depth, position] = math.sqrt(left)
            self._depth += 1
        return self._frame[:, position]

    def cross(self, vectors: Floats) -> Floats:
        return vectors[..., : self._depth] @ self._frame[: self._depth]

    def gram(self, positions: Indices) -> Floats:
        return self._columns.gram(positions)
