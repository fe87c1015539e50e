"""A user's kinship matrix, put in the order of X's rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mbic_core.arrays import Floats, Indices
from mbic_core.errors import InputError


@dataclass(frozen=True)
class AlignedKinship:
    matrix: np.ndarray
    positions: Indices  # of each row of X in the matrix; -1 where it has none

    def among(self, rows: Indices) -> Floats:
        """A new matrix for some rows of X, scaled to a mean diagonal of 1."""
        at = self.positions[rows]
        matrix = self.matrix[np.ix_(at, at)].astype(np.float64, copy=False)
        if not np.isfinite(matrix).all():
            raise InputError("kinship holds NaN or infinity for a pair of the samples analysed")
        scale = matrix.trace() / len(matrix)
        if not scale > 0 or np.abs(matrix - matrix.T).max() > 1e-4 * scale:
            raise InputError(
                "kinship must be symmetric with a positive diagonal, as a covariance matrix is"
            )
        matrix /= scale
        return matrix


def align_kinship(kinship: Any, samples: Any) -> AlignedKinship:
    """`samples` is an observations.Samples."""
    matrix = np.asarray(kinship)
    if matrix.shape != (samples.count, samples.count) or matrix.dtype.kind not in "iuf":
        raise InputError(
            f"kinship is {matrix.dtype} of shape {matrix.shape}; expected a row and a column of "
            f"numbers for each of the {samples.count:,} rows of X"
        )
    return AlignedKinship(matrix, np.arange(samples.count))
