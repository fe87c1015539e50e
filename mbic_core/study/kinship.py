"""A user's kinship matrix, put in the order of X's rows."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from mbic_core.arrays import Floats, Indices
from mbic_core.errors import InputError
from mbic_core.files.kinship import Kinship, Square, Triangle, read_kinship
from mbic_core.study.frames import index_ids
from mbic_core.study.ids import Ids, match


@dataclass(frozen=True)
class AlignedKinship:
    matrix: Square | Triangle
    positions: Indices  # of each row of X in the matrix; -1 where it has none
    is_king: bool = False

    def among(self, rows: Indices) -> Floats:
        """A new matrix for some rows of X, scaled to a mean diagonal of 1."""
        matrix = self.matrix.among(self.positions[rows])
        if not np.isfinite(matrix).all():
            raise InputError(
                "kinship holds NaN or infinity for a pair of the samples analysed; leave out the "
                "samples whose kinship is unknown"
            )
        if self.is_king:  # Gower's centring turns squared distances into a covariance
            matrix -= matrix.mean(axis=0)
            matrix -= matrix.mean(axis=1, keepdims=True)
        scale = matrix.trace() / len(matrix)
        if not scale > 0 or (matrix - matrix.T).max() > 1e-4 * scale:
            raise InputError(
                "kinship must be symmetric with a positive diagonal, as a covariance matrix is"
            )
        matrix /= scale
        return matrix


def align_kinship(kinship: Any, samples: Any) -> AlignedKinship:
    """A file or frame is matched to the observations.Samples by ID; an array has their order."""
    if isinstance(kinship, AlignedKinship):
        return kinship
    if isinstance(kinship, str | os.PathLike):
        kinship = read_kinship(kinship)
    if isinstance(kinship, Kinship):
        positions = match(_ids(samples), Ids.of_samples(kinship.samples))
        return AlignedKinship(kinship.matrix, positions, kinship.is_king)
    if hasattr(kinship, "iloc") and kinship.ndim == 2:
        return _align_frame(kinship, samples)
    matrix = np.asarray(kinship)
    if matrix.shape != (samples.count, samples.count) or matrix.dtype.kind not in "iuf":
        raise InputError(
            f"kinship is {matrix.dtype} of shape {matrix.shape}; expected a row and a column of "
            f"numbers for each of the {samples.count:,} rows of X"
        )
    return AlignedKinship(Square(matrix), np.arange(samples.count))


def _ids(samples: Any) -> Ids:
    if samples.genotypes is not None:
        return Ids.of_samples(samples.genotypes.samples)
    if samples.frame is None:
        raise InputError(
            "kinship has sample IDs but X has none to match them with; pass X as a frame indexed "
            "by ID, or kinship as an array in the order of X's rows"
        )
    return index_ids(samples.frame.index, "X")


def _align_frame(frame: Any, samples: Any) -> AlignedKinship:
    # Row numbers would match IDs such as 1, 2, 3..., each to the wrong sample.
    if samples.genotypes is not None and all(
        axis.names == [None] and axis.dtype.kind in "iu" for axis in frame.axes
    ):
        raise InputError(
            "kinship is labelled by what look like row numbers. Label it by sample ID (as text, "
            "or with a named index), or use to_numpy if it is in the order of the genotypes."
        )
    rows, columns = (index_ids(axis, "kinship") for axis in frame.axes)
    if sorted(rows.full()) != sorted(columns.full()):
        raise InputError(
            f"kinship has the rows {rows.examples()}... and the columns {columns.examples()}...; "
            "expected the same sample IDs as its index and its columns"
        )
    positions = match(_ids(samples), rows)
    try:
        values = frame.to_numpy(np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"kinship must hold numbers: {error}") from None
    return AlignedKinship(Square(values[:, match(rows, columns)]), positions)
