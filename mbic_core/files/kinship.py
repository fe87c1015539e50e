"""Relationship matrices: PLINK 2's .rel and .king, GCTA's .grm, and square tables with IDs."""

import io
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from mbic_core.arrays import Floats, Indices
from mbic_core.errors import InputError
from mbic_core.files.samples import Samples
from mbic_core.files.tables import PathLike, read_plink, read_table

_MATRIX_FILE = re.compile(r"(.*\.(rel|king|grm))(\.bin|\.gz|\.zst)?", re.IGNORECASE)
KING_SELF = 0.5  # a sample's kinship with itself, which a triangular .king leaves out


@dataclass(frozen=True, eq=False)
class Triangle:
    """A symmetric matrix whose entry (i, j), for j <= i, is values[starts[i] + j]."""

    values: np.ndarray  # a memory map for binary files
    starts: Indices
    diagonal: float | None = None  # where it is not stored

    def among(self, at: Indices) -> Floats:
        matrix = np.empty((len(at), len(at)))
        for row, i in enumerate(at):
            cells = self.starts[np.maximum(i, at)] + np.minimum(i, at)
            matrix[row] = self.values.take(cells, mode="clip")
        if self.diagonal is not None:
            np.fill_diagonal(matrix, self.diagonal)
        return matrix


@dataclass(frozen=True, eq=False)
class Square:
    values: np.ndarray

    def among(self, at: Indices) -> Floats:
        return self.values[np.ix_(at, at)].astype(np.float64, copy=False)


@dataclass(frozen=True, eq=False)
class Kinship:
    """A relationship matrix, and the samples of its rows."""

    samples: Samples
    matrix: Triangle | Square
    is_king: bool = False  # a constant less squared distances, rather than a covariance


def read_kinship(path: PathLike) -> Kinship:
    """Read a .rel, .king or .grm (text, .gz, .zst or .bin) with the .id file beside it, or a table
    with a row and a column for each sample and the IDs in front."""
    path = Path(path)
    if not path.is_file():
        raise InputError(
            f"{path} is not a file. Name the matrix itself, such as cohort.rel or cohort.grm.bin."
        )
    if not (named := _MATRIX_FILE.fullmatch(path.name)):
        return _read_square_table(path)
    samples = _read_ids(path.with_name(f"{named[1]}.id"))
    kind, n = named[2].lower(), len(samples)
    try:
        if path.suffix.lower() == ".bin":
            matrix = _map_binary(path, n, kind == "king")
        else:
            with io.TextIOWrapper(pa.input_stream(path), "utf-8-sig") as lines:
                matrix = _read_pairs(lines, n) if kind == "grm" else _read_rows(lines, n, kind)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot read {path} as a matrix of the {n:,} samples in {samples.path}: {error}."
        ) from None
    return Kinship(samples, matrix, kind == "king")


def _read_ids(path: Path) -> Samples:
    table = read_plink(path)
    if table.has_header:
        fid = None if table.find("FID") is None else table.text("FID")
        return Samples(path, table.text("IID"), fid)
    if len(table.names) == 1:
        return Samples(path, table.text(0))
    return Samples(path, table.text(1), table.text(0))


def _starts(n: int, has_diagonal: bool = True) -> Indices:
    """Where each row of a packed triangle starts, and where the last one ends."""
    rows = np.arange(n + 1)
    return rows * (rows + (1 if has_diagonal else -1)) // 2


def _map_binary(path: Path, n: int, is_king: bool) -> Triangle:
    """Nothing but its size tells a file's shape and precision."""
    size = path.stat().st_size
    shapes = (np.arange(n + 1) * n, None), (_starts(n, not is_king), KING_SELF if is_king else None)
    for starts, diagonal in shapes:
        for dtype in map(np.dtype, ("<f4", "<f8")):
            if size == starts[-1] * dtype.itemsize:
                return Triangle(np.asarray(np.memmap(path, dtype, "r")), starts, diagonal)
    raise ValueError(f"its {size:,} bytes fit neither a square nor a triangle")


def _read_rows(lines: io.TextIOBase, n: int, kind: str) -> Triangle:
    """The lower triangle alone is read, which serves square, square0 and triangle alike."""
    starts = _starts(n)
    values = np.full(starts[-1], KING_SELF)
    row, is_square, has_diagonal = 0, False, True
    for cells in filter(None, map(str.split, lines)):
        if not row:
            is_square = len(cells) == n
            has_diagonal = is_square or kind != "king"
            row += not has_diagonal
        if row == n:
            raise ValueError("it has too many rows")
        length = row + has_diagonal
        if len(cells) != (expected := n if is_square else length):
            raise ValueError(f"sample {row + 1:,} has {len(cells):,} values, not {expected:,}")
        values[starts[row] : starts[row] + length] = cells[:length]
        row += 1
    if row < n:
        raise ValueError(f"it ends after {row:,} of them")
    return Triangle(values, starts)


def _read_pairs(lines: io.TextIOBase, n: int) -> Triangle:
    """GCTA's list: two sample numbers, a count of markers and the value. An absent pair is NaN."""
    starts = _starts(n)
    pairs = np.loadtxt(lines, "i4,i4,f8", usecols=(0, 1, 3), ndmin=1)
    rows, columns = np.maximum(pairs["f0"], pairs["f1"]), np.minimum(pairs["f0"], pairs["f1"])
    if len(pairs) != starts[-1] or columns.min() < 1 or rows.max() > n:
        raise ValueError(f"expected {starts[-1]:,} pairs of the numbers 1 to {n:,}")
    values = np.full(starts[-1], np.nan)
    values[starts[rows - 1] + columns - 1] = pairs["f2"]
    return Triangle(values, starts)


def _read_square_table(path: Path) -> Kinship:
    table = read_table(path)
    width, header, first = len(table.names), table.names, 0
    # A header of numeric IDs looks like data, but repeats the first column.
    if not table.has_header and len(table) == width:
        header, first = [table.strings(j)[0].as_py() for j in range(width)], 1
    n_ids = width - (len(table) - first)
    if n_ids not in (1, 2) or (first and sorted(header[1:]) != sorted(table.text(0)[1:])):
        raise InputError(
            f"{path} has {len(table):,} rows and {width:,} columns. Expected a row for each "
            "sample: its ID, then its kinship with every sample."
        )
    iid = table.text(n_ids - 1)[first:]
    samples = Samples(path, iid, table.text(0) if n_ids == 2 else None)
    columns = list(range(n_ids, width))
    by_name = dict(zip(header[n_ids:], columns, strict=True))
    if len(by_name) == len(iid) and by_name.keys() == set(iid):
        columns = [by_name[name] for name in iid]
    return Kinship(samples, Square(table.matrix(columns)[first:]))
