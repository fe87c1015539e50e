"""Checks for short tables passed as one array for each column. Rows are counted from 1."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mbic_core.errors import InputError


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
        others = f" (and {faults.size - 1:,} more)" if faults.size > 1 else ""
        raise InputError(f"{name} is {shown} in row {faults[0] + 1}{others}: {rule}.")
