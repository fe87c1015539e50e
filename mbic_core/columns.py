"""Checks for short tables passed as one array for each column. Rows are counted from 1."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mbic_core.errors import InputError


class RowError(InputError):
    """A bad value. Whoever read the columns from a file can restate it with the line."""

    def __init__(self, name: str, row: int, problem: str) -> None:
        super().__init__(name, row, problem)
        self.name, self.row, self.problem = name, row, problem

    def __str__(self) -> str:
        return f"Row {self.row + 1}: {self.name} {self.problem}"


def numeric_columns(**columns: ArrayLike) -> list[NDArray[np.float64]]:
    """The arguments as finite float64 vectors of one length."""
    vectors = {}
    for name, column in columns.items():
        try:
            vectors[name] = vector = np.array(column, dtype=np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"{name} must hold numbers only: {error}.") from None
        if vector.ndim != 1:
            raise InputError(f"{name} has shape {vector.shape}; pass one number for each row.")
        require(np.isfinite(vector), vector, name, "give a finite number or remove the row")
    if len({len(vector) for vector in vectors.values()}) > 1:
        lengths = ", ".join(f"{name} has {len(vector)}" for name, vector in vectors.items())
        raise InputError(f"The columns must have the same number of rows, but {lengths}.")
    return list(vectors.values())


def require(valid: NDArray[np.bool_], values: NDArray[np.float64], name: str, rule: str) -> None:
    """Refuse the first row that is not valid."""
    faults = np.flatnonzero(~valid)
    if faults.size:
        value = values[faults[0]]
        shown = "missing (NaN)" if np.isnan(value) else f"{value:g}"
        others = f" (one of {faults.size:,} such rows)" if faults.size > 1 else ""
        raise RowError(name, int(faults[0]), f"is {shown}{others}; {rule}.")
