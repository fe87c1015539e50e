"""One trait with its covariates and weights, on the rows where all of them are known."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mbic_core.arrays import Floats, Indices
from mbic_core.errors import InputError


@dataclass(frozen=True)
class Samples:
    """The rows of X, and what identifies them: genotypes' sample IDs, a frame's index, or order."""

    count: int
    genotypes: Any = None
    frame: Any = None
    _indexes: dict[str, Any] = field(default_factory=dict)  # by role, where X has none

    def table(
        self, data: Any, role: str, factors: dict[str, list[str]] | None = None
    ) -> tuple[Floats, list[str]]:
        """`data` as a float matrix with one row per row of X, and its column names if any."""
        names: list[str] = []
        if hasattr(data, "iloc"):
            from mbic_core.study.frames import align

            index = None if self.frame is None else self.frame.index
            if index is None and self.genotypes is None:
                self._require_one_order(data.index, role)
            data, names = align(data, self.genotypes, index, role, factors)
        try:
            if hasattr(data, "filled"):
                data = data.astype(np.float64).filled(np.nan)
            matrix = np.asarray(data)
            if matrix.dtype.kind == "c":
                raise TypeError("it is complex")
            matrix = matrix.astype(np.float64, copy=False)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"{role} must hold real numbers, with NaN for missing: {error}"
            ) from None
        if matrix.ndim not in (1, 2) or len(matrix) != self.count:
            raise InputError(
                f"{role} has shape {matrix.shape} but X has {self.count:,} rows; expected one row "
                "per row of X"
            )
        if np.count_nonzero(np.isinf(matrix)):
            row = int(np.nonzero(np.isinf(matrix))[0][0])
            raise InputError(
                f"{role} is infinite in row {row} (counting from 0); expected finite numbers, with "
                "NaN for missing"
            )
        return (matrix[:, None] if matrix.ndim == 1 else matrix), names

    def _require_one_order(self, index: Any, role: str) -> None:
        for other, earlier in self._indexes.items():
            if other != role and not index.equals(earlier) and set(index) == set(earlier):
                raise InputError(
                    f"{role} and {other} have the same labels in different orders, and X has no "
                    "labels; make X a data frame, or put both in the order of its rows"
                )
        self._indexes[role] = index

    def vector(self, data: Any, role: str) -> Floats:
        matrix, _ = self.table(data, role)
        if matrix.shape[1] != 1:
            advice = "; select_many takes several traits" if role == "y" else ""
            raise InputError(f"{role} has {matrix.shape[1]} columns; expected one{advice}")
        return matrix[:, 0]


@dataclass(frozen=True)
class Observations:
    rows: Indices  # of X
    y: Floats
    covariates: Floats  # one row per covariate
    covariate_names: list[str]
    factors: dict[str, list[str]]  # the levels of categorical covariates
    weights: Floats | None
    offset: Floats | None
    dropped: dict[str, int]  # rows by reason; each under the first that applies

    @property
    def y_less_offset(self) -> Floats:
        return self.y if self.offset is None else self.y - self.offset


def default_covariate_names(count: int) -> list[str]:
    return [f"covariate {i}" for i in range(count)]


class Context:
    """What all traits of a run share."""

    def __init__(
        self,
        samples: Samples,
        covariates: Any = None,
        weights: Any = None,
        offset: Any = None,
        kinship: Any = None,
    ) -> None:
        self.samples = samples
        self.unusable = {}
        self.covariates, self.names = np.empty((0, samples.count)), []
        self.factors: dict[str, list[str]] = {}
        self.weights = self.offset = None
        if covariates is not None:
            matrix, names = samples.table(covariates, "covariates", self.factors)
            self.covariates = matrix.T
            self.names = names or default_covariate_names(matrix.shape[1])
            self.unusable["missing covariate"] = np.isnan(matrix).any(axis=1)
        if weights is not None:
            self.weights = samples.vector(weights, "weights")
            if (self.weights < 0).any():
                raise InputError(f"a weight is {np.nanmin(self.weights):g}; expected 0 or more")
            self.unusable["missing or zero weight"] = ~(self.weights > 0)
        if offset is not None:
            self.offset = samples.vector(offset, "offset")
            self.unusable["missing offset"] = np.isnan(self.offset)
        self.kinship = None
        if kinship is not None:
            from mbic_core.study.kinship import align_kinship

            self.kinship = align_kinship(kinship, samples)
            self.unusable["missing row of kinship"] = self.kinship.positions < 0

    def observe(self, y: Any) -> Observations:
        y = self.samples.vector(y, "y")
        keep, left, dropped = np.ones(len(y), bool), len(y), {}
        for reason, unusable in {"missing response": np.isnan(y), **self.unusable}.items():
            keep &= ~unusable
            if count := left - int(np.count_nonzero(keep)):
                dropped[reason] = count
                left -= count
        rows = keep.nonzero()[0]
        if left < 3:
            reasons = "".join(f", {count:,} left out for a {why}" for why, count in dropped.items())
            raise InputError(f"only {left} samples can be used{reasons}; expected at least 3")
        y = y[rows]
        if not np.count_nonzero(y != y[0]):
            raise InputError(f"y is {y[0]:g} in all {left:,} samples used; expected it to vary")
        if not 1e-100 < (largest := abs(y[np.abs(y).argmax()])) < 1e100:
            raise InputError(f"y reaches {largest:g}, too extreme to square; change its units")
        return Observations(
            rows,
            y,
            self.covariates.take(rows, axis=1),
            self.names,
            self.factors,
            None if self.weights is None else self.weights[rows],
            None if self.offset is None else self.offset[rows],
            dropped,
        )
