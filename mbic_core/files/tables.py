"""The table reader: phenotypes, covariates, lists of IDs, data tables and PLINK's text files.

Cells stay text until a caller asks for numbers, so an ID such as 007 or NA is never converted.
"""

import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mbic_core.errors import InputError
from mbic_core.files import delimited, spellings
from mbic_core.files.arrays import Column, factorize, is_in, matches, scalar, to_numpy
from mbic_core.files.layout import BLANKS, SEPARATORS, Layout, list_layout, table_layout

PathLike = str | os.PathLike[str]


@dataclass(frozen=True, eq=False)
class Table:
    """The rows of a file. Methods take a column's position, or its name in any letter case."""

    path: Path
    names: list[str]  # no leading #; "" if unnamed, as row labels are; "column 1"... if no header
    has_header: bool
    columns: list[pa.ChunkedArray]
    lines: np.ndarray | None  # each row's line in a text file

    def __len__(self) -> int:
        return len(self.columns[0])

    def find(self, *names: str) -> int | None:
        """The position of the first of these columns that exists. Exact spelling wins."""
        for name in names:
            found = self._positions.get(_fold(name), [])
            found = [j for j in found if self.names[j] == name] or found
            if len(found) > 1:
                raise InputError(
                    f"{self.path}: columns {found[0] + 1} and {found[1] + 1} are both "
                    f"named {name!r}. Rename one."
                )
            if found:
                return found[0]
        return None

    def index(self, column: int | str) -> int:
        """The position of a column that must exist."""
        if not isinstance(column, str):
            return column
        if (position := self.find(column)) is not None:
            return position
        if not self.has_header:
            raise InputError(f"{self.path} has no header, so no column is named {column!r}.")
        close = get_close_matches(column, self.names, n=1)
        listed = ", ".join(self.names[:12]) + (", ..." if len(self.names) > 12 else "")
        hint = f" Did you mean {close[0]!r}?" if close else ""
        raise InputError(f"{self.path} has no column {column!r}; it has {listed}.{hint}")

    def where(self, row: int, column: int | str | None = None) -> str:
        """The place of a row or cell, to begin a message with."""
        place = f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"
        if column is None:
            return f"{self.path}, {place}"
        j = self.index(column)
        name = repr(self.names[j]) if self.has_header and self.names[j] else j + 1
        return f"{self.path}, {place}, column {name}"

    def strings(self, column: int | str) -> pa.ChunkedArray:
        """A column as Arrow strings, without surrounding blanks."""
        cells = self.columns[self.index(column)]
        try:
            cells = cells.cast(pa.string())
        except pa.ArrowException:
            raise InputError(
                f"{self.where(0, column)}: holds {cells.type}, not numbers or text."
            ) from None
        return pc.utf8_trim_whitespace(cells.fill_null(scalar("")) if cells.null_count else cells)

    def text(self, column: int | str) -> list[str]:
        """A column exactly as written, as IDs need."""
        return self.strings(column).to_pylist()

    def is_numeric(self, column: int | str) -> bool:
        """Whether at least half the values are quantities. `numbers` then names any that is not."""
        if _plain_numbers(self.columns[self.index(column)]) is not None:
            return True
        cells = self.strings(column)
        cells = cells.filter(pc.invert(_is_missing(cells)))
        return bool(2 * matches(cells, spellings.QUANTITY).sum() >= len(cells))

    def numbers(self, column: int | str) -> np.ndarray:
        """A column as finite float64, with NaN where missing. -9 is a number like any other."""
        values = _plain_numbers(self.columns[self.index(column)])
        if values is None or self._may_group_thousands(column):
            values = self._spelled_numbers(column)
        self._refuse(np.isinf(values), column, "is infinite. Correct it, or write NA.")
        return values

    def matrix(self, columns: Sequence[int | str]) -> np.ndarray:
        """Several columns of `numbers`, in Fortran order."""
        matrix = np.empty((len(self), len(columns)), order="F")
        for j, column in enumerate(columns):
            matrix[:, j] = self.numbers(column)
        return matrix

    def categories(self, column: int | str) -> tuple[np.ndarray, list[str]]:
        """Each row's index into the sorted levels, -1 where missing, and those levels.

        Male and male are one level. Labels as short as Aa and AA may well be two, so are refused.
        """
        codes, labels = factorize(self.strings(column))
        keys = {label: _level_key(label) for label in labels}
        levels: dict[str, str] = {}
        for label in sorted(sorted(labels), key=keys.__getitem__):
            if label.lower() in spellings.MISSING_LABELS or label == "NONE":
                continue
            level = levels.setdefault(keys[label], label)
            if level != label and len(label) < 3 and keys[label] not in ("m", "f", "no"):
                problem = f"is nearly the same as {level!r}. Spell them alike, or rename one."
                self._refuse(codes == labels.index(label), column, problem)
        positions = {key: code for code, key in enumerate(levels)}
        recode = [-1 if label == "NONE" else positions.get(keys[label], -1) for label in labels]
        return np.array(recode, dtype=np.intp)[codes], list(levels.values())

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for j, name in enumerate(self.names):
            positions.setdefault(_fold(name), []).append(j)
        return positions

    @cached_property
    def _has_decimal_commas(self) -> bool:
        """Whether some cell near the top, such as 0,5, can be read in no other way."""
        texts = [cells for cells in self.columns[:200] if cells.type == pa.string()]
        top = [chunk for cells in texts for chunk in cells[:1000].chunks]
        return _shows_decimal_comma(pc.utf8_trim_whitespace(pa.chunked_array(top, pa.string())))

    def _may_group_thousands(self, column: int | str) -> bool:
        """Whether the table has decimal commas and this column's points all look like 1.234."""
        if self.lines is None or not self._has_decimal_commas:
            return False
        cells = self.strings(column)
        points = to_numpy(pc.match_substring(cells, "."))
        points &= to_numpy(pc.binary_length(cells)) > 1
        return bool(points.any() and matches(cells, spellings.MAYBE_THOUSANDS)[points].all())

    def _spelled_numbers(self, column: int | str) -> np.ndarray:
        cells = pc.replace_substring(self.strings(column), "\u2212", "-")
        cells = pc.if_else(_is_missing(cells), scalar("nan"), cells)
        unclear = "may have a decimal mark or a thousands separator. Write 1234.5 or 1.2345."
        if self._may_group_thousands(column):
            self._refuse(to_numpy(pc.match_substring(cells, ".")), column, unclear)
        if (values := _plain_numbers(cells)) is not None:
            return values
        has_points = to_numpy(pc.match_substring(cells, ".")).any()
        if not ((self._has_decimal_commas and not has_points) or _shows_decimal_comma(cells)):
            self._refuse(matches(cells, spellings.COMMA_NUMBER), column, unclear)
        if (values := _plain_numbers(pc.replace_substring(cells, ",", "."))) is not None:
            return values
        numbers = spellings.POINT_NUMBER, spellings.COMMA_NUMBER, spellings.GROUPED_NUMBER, "nan"
        wrong = ~matches(cells, "|".join(numbers))
        self._refuse(wrong, column, "is not a number. Correct it, or write NA if it is missing.")
        # Of the marks that remain in a number, only the last can be the decimal one.
        plain = (re.sub(r"[.,](?=.*[.,])|[\s']", "", cell) for cell in cells.to_pylist())
        return np.array([float(cell.replace(",", ".")) for cell in plain])

    def _refuse(self, rows: np.ndarray, column: int | str, problem: str) -> None:
        if rows.any():
            row = int(rows.argmax())
            value = self.strings(column)[row].as_py()
            raise InputError(f"{self.where(row, column)}: {value[:60]!r} {problem}")


def read_table(path: PathLike) -> Table:
    """Read delimited text or Parquet. A first row that looks like the rest is kept as data."""
    path = Path(path)
    if path.suffix.lower() in (".parquet", ".pq"):
        return _read_parquet(path)
    table = _join(path, list(delimited.parse(path, table_layout)))
    if not len(table):
        raise InputError(f"{path} has a header but no rows.")
    last = len(table) - 1
    label = table.columns[0][last].as_py().strip()
    if re.fullmatch(r"(grand )?totals?:?|sum|mean|average", label, re.IGNORECASE):
        raise InputError(f"{table.where(last)}: {label!r} is a summary, not a sample. Delete it.")
    return table


def read_list(path: PathLike) -> Table:
    """Read a list of IDs. Its first row is data unless it starts with FID, IID, ID or the like."""
    path = Path(path)
    layout = partial(list_layout, separators=SEPARATORS)
    return _join(path, list(delimited.parse(path, layout, may_be_empty=True)))


def read_plink(path: Path) -> Table:
    """Read a .fam, .psam or .sample file."""
    return _join(path, list(delimited.parse(path, _plink_layout)))


def read_plink_blocks(path: Path) -> Iterator[Table]:
    """Read a .bim or .pvar file in pieces, so that unused columns never pile up in memory."""
    return (_join(path, [block]) for block in delimited.parse(path, _plink_layout))


def _plink_layout(lines: list[str]) -> Layout:
    """Blanks separate fields, except that under a header of tabs a field may hold spaces."""
    layout = list_layout(lines, ("\t", BLANKS))
    if layout.header and not any(" " in name for name in layout.header):
        return layout
    return list_layout(lines, (BLANKS, "\t"))


def _join(path: Path, blocks: list[tuple[Layout, pa.Table, np.ndarray]]) -> Table:
    layouts, cells, lines = zip(*blocks, strict=True)
    header = layouts[0].header
    columns = pa.concat_tables(cells).columns
    names = header or [""] * len(columns)
    used = [j for j, name in enumerate(names) if name or _has_text(columns[j])] or [0]
    names = [names[j] if header else f"column {k + 1}" for k, j in enumerate(used)]
    return Table(path, names, bool(header), [columns[j] for j in used], np.concatenate(lines))


def _read_parquet(path: Path) -> Table:
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            cells = file.read()
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"Cannot read {path} as Parquet: {error}") from None
    if not len(cells):
        raise InputError(f"{path} has no rows.")
    names = ["" if name.startswith("__index_level_") else name for name in cells.column_names]
    return Table(path, names, True, cells.columns, None)


def _fold(name: str) -> str:
    return re.sub(r"[\s_]+", "_", name.strip().lstrip("#")).casefold()


def _level_key(label: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", label).casefold().rstrip(".\0").split())


def _has_text(cells: Column) -> bool:
    return bool(len(cells) and cells[0].as_py().strip()) or not matches(cells, r"\s*").all()


def _is_missing(cells: Column) -> Column:
    return is_in(pc.ascii_lower(cells), spellings.MISSING_NUMBERS)


def _shows_decimal_comma(cells: Column) -> bool:
    commas = matches(cells, spellings.COMMA_NUMBER)
    return bool(commas.any() and (commas & ~matches(cells, spellings.MAYBE_THOUSANDS)).any())


def _plain_numbers(cells: Column) -> np.ndarray | None:
    """The values, if Arrow can read every one as it stands."""
    with suppress(pa.ArrowException):
        if len(cells) > 1000:
            cells[:100].cast(pa.float64())  # A cast that fails still visits every cell.
        values = cells.cast(pa.float64(), safe=False)
        if values.null_count:
            values = values.fill_null(scalar("nan").cast(pa.float64()))
        return to_numpy(values)
    return None
