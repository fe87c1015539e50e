"""Conversions between Arrow, NumPy and lists.

`pa.array`, `pa.scalar` and `to_numpy` import pandas wherever it is installed, as does any compute
function given a Python value. That takes longer than reading most files, so these use buffers.
"""

from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

Column: TypeAlias = pa.Array | pa.ChunkedArray


def to_numpy(column: Column) -> np.ndarray:
    """A writable copy of a column of numbers or booleans that has no nulls."""
    if column.type == pa.bool_():
        return to_numpy(column.cast(pa.uint8())).view(bool)
    chunks = column.chunks if isinstance(column, pa.ChunkedArray) else [column]
    return np.concatenate([np.from_dlpack(c) for c in chunks or [pa.nulls(0, column.type)]])


def from_numpy(values: np.ndarray) -> pa.Array:
    """A vector of numbers as an Arrow array."""
    buffers = [None, pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def from_strings(values: Iterable[str]) -> pa.Array:
    encoded = [value.encode() for value in values]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(encoded), buffers)


def scalar(value: str) -> pa.Scalar:
    return from_strings([value])[0]


def take(column: Column, indices: np.ndarray) -> Column:
    return column.take(from_numpy(np.asarray(indices, dtype=np.int64)))


def is_in(column: Column, values: Iterable[str]) -> pa.BooleanArray:
    return pc.is_in(column, value_set=from_strings(values))


def matches(column: Column, pattern: str) -> np.ndarray:
    """Which strings match a regular expression in full."""
    return to_numpy(pc.match_substring_regex(column, f"^(?:{pattern})$"))


def factorize(column: Column) -> tuple[np.ndarray, list[str]]:
    """A code for each string, and the distinct strings in order of first appearance."""
    levels = pc.unique(column)
    return to_numpy(pc.index_in(column, value_set=levels)), levels.to_pylist()
