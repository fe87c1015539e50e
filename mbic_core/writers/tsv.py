"""Tab-separated tables that stay data when a spreadsheet opens them."""

import re
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, BinaryIO, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mbic_core.files.arrays import from_strings, scalar

# One value for every row, or one value a row.
Column: TypeAlias = "str | int | float | Sequence[Any] | NDArray[Any] | pa.Array | pa.ChunkedArray"

MISSING = "NA"
_ROWS_PER_BATCH = 1 << 14
_BATCHES_IN_FLIGHT = 32
_SPECIAL = '=+-@"\t\n\r'
_SUSPECT = r'^\s*[=+@-]|["\t\n\r]'
_FORMULA = re.compile(r"\s*[=+@-]")
_SIGNS_OR_NUMBER = re.compile(r"[+-]+|[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def write_tsv(
    file: BinaryIO,
    columns: Mapping[str, Column],
    *,
    header: bool = True,
    digits: int = 6,
    threads: int = 1,
) -> None:
    """Write named columns, floats to ``digits`` significant digits and missing values as NA."""
    lengths = {len(column) for column in columns.values() if not _is_single(column)}  # type: ignore[arg-type]
    if len(lengths) > 1:
        raise ValueError(f"columns differ in length: {sorted(lengths)}")
    if header:
        file.write(("\t".join(map(as_cell, columns)) + "\n").encode())
    tab, newline, nothing = from_strings(["\t", "\n", ""])

    def format_batch(start: int) -> pa.Buffer:
        rows = slice(start, start + _ROWS_PER_BATCH)
        *cells, last = (
            _cells([column], digits)[0] if _is_single(column) else _cells(column[rows], digits)  # type: ignore[index]
            for column in columns.values()
        )
        lines = _join(*cells, _join(last, newline, nothing), tab)
        return lines.as_buffer() if isinstance(lines, pa.Scalar) else _bytes(lines)

    starts = range(0, max(lengths, default=1), _ROWS_PER_BATCH)
    with ThreadPoolExecutor(threads) as pool:  # Arrow and NumPy release the GIL
        for first in range(0, len(starts), _BATCHES_IN_FLIGHT):
            file.writelines(pool.map(format_batch, starts[first : first + _BATCHES_IN_FLIGHT]))


def as_cell(text: str) -> str:
    """``text`` behind an apostrophe if it would run as a formula, in quotes if it would split."""
    if _FORMULA.match(text) and not _SIGNS_OR_NUMBER.fullmatch(text):
        text = "'" + text
    if any(character in text for character in '"\t\n\r'):
        text = '"' + text.replace('"', '""') + '"'
    return text


def p_value_text(neg_log10_p: NDArray[np.float64], digits: int = 6) -> pa.Array:
    """P-values as text, such as ``2.5e-412``, also below the range of a float."""
    finite = np.where(np.isfinite(neg_log10_p), neg_log10_p, 0)
    exponents = np.where(finite > 4, np.ceil(finite), 0)
    mantissas = _round(10.0 ** (exponents - neg_log10_p), digits)
    carried = mantissas == 10
    mantissas[carried], exponents[carried] = 1, exponents[carried] - 1
    powers = _numbers(exponents.astype(np.int64), exponents > 0).cast(pa.string())
    leading = _numbers(mantissas, ~np.isnan(mantissas)).cast(pa.string())
    return pc.coalesce(pc.binary_join_element_wise(leading, powers, scalar("e-")), leading)


def _is_single(column: Column) -> bool:
    return isinstance(column, str | int | float | np.generic)


def _join(*cells_and_separator: pa.Array | pa.Scalar) -> pa.Array | pa.Scalar:
    return pc.binary_join_element_wise(
        *cells_and_separator, null_handling="replace", null_replacement=MISSING
    )


def _cells(values: Any, digits: int) -> pa.Array:
    if isinstance(values, pa.ChunkedArray):
        values = pa.concat_arrays(values.chunks)
    if isinstance(values, pa.Array):
        return _protect(values.cast(pa.string()))
    array = values if isinstance(values, np.ndarray) else _as_array(values)
    if array.dtype.kind == "f":
        return _numbers(_round(array, digits), ~np.isnan(array)).cast(pa.string())
    if array.dtype.kind in "iub":
        return _numbers(array.astype(np.int64)).cast(pa.string())
    return _protect(from_strings([MISSING if value is None else str(value) for value in array]))


def _as_array(values: Sequence[Any]) -> NDArray[Any]:
    numeric = all(isinstance(value, int | float | np.number) for value in values)
    return np.array(values, dtype=None if numeric else object)


def _protect(text: pa.Array) -> pa.Array:
    """Apply `as_cell`, at a cost only to the rare cells that it may change."""
    content = _bytes(text).to_pybytes()
    if not any(special in content for special in _SPECIAL.encode()):
        return text
    suspect = pc.match_substring_regex(text, _SUSPECT)
    cells = [as_cell(cell) for cell in text.filter(suspect).to_pylist()]
    return pc.replace_with_mask(text, suspect, from_strings(cells))


def _round(values: NDArray[np.floating], digits: int) -> NDArray[np.float64]:
    """The nearest floats whose shortest decimal form has at most ``digits`` digits."""
    values = values.astype(np.float64, copy=False)
    magnitudes = np.where(np.isfinite(values) & (values != 0), np.abs(values), 1)
    places = digits - 1 - np.floor(np.log10(magnitudes)).astype(np.intp)
    # Powers of ten are exact up to 1e22; the few values that need others go through text.
    scale = 10.0 ** np.clip(places, 0, 22)
    rounded = np.rint(values * scale) / scale
    extreme = (places < 0) | (places > 22)
    rounded[extreme] = [float(f"{value:.{digits}g}") for value in values[extreme]]
    return rounded


def _numbers(values: NDArray[Any], valid: NDArray[np.bool_] | None = None) -> pa.Array:
    bitmap = None if valid is None else pa.py_buffer(np.packbits(valid, bitorder="little"))
    kind = pa.from_numpy_dtype(values.dtype)
    return pa.Array.from_buffers(kind, len(values), [bitmap, pa.py_buffer(values)])


def _bytes(text: pa.Array) -> pa.Buffer:
    """All the strings of an array, end to end."""
    _, offsets, content = text.buffers()
    start, stop = np.frombuffer(offsets, np.int32)[[text.offset, text.offset + len(text)]]
    return content[start:stop]
