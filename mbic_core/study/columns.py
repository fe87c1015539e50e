"""What a table's cells mean: numbers, levels of a factor, or the code -9 for a missing value."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from mbic_core.errors import InputError
from mbic_core.files.tables import Table
from mbic_core.study.ids import gather

MinusNine = Literal["missing", "value"]
Factors = dict[str, list[str]]  # each one's levels, the reference first
MAX_LEVELS = 2_000
_MISSING_CODE = -9
_OTHER_CODES = (-99, -999, -9999)


@dataclass(frozen=True, eq=False)
class Variables:
    """Some columns of a table, read for the samples of a study."""

    table: Table
    columns: dict[str, int]  # by name, without the ID columns
    rows: np.ndarray  # each sample's row, or ABSENT
    minus_nine: MinusNine | None = None
    codes_read_as_missing: dict[str, int] = field(default_factory=dict)
    factors: Factors = field(default_factory=dict)  # those that `design` has coded

    def choose(self, names: Sequence[str]) -> list[str]:
        """The table's own spelling of each name, without repeats."""
        spelling = {column: name for name, column in self.columns.items()}
        chosen = []
        for name in names:
            column = self.columns[name] if name in self.columns else self.table.index(name)
            if column not in spelling:
                raise InputError(f"{name!r} holds the sample IDs of {self.table.path}, not data.")
            chosen.append(spelling[column])
        return list(dict.fromkeys(chosen))

    def is_numeric(self, name: str) -> bool:
        return self.table.is_numeric(self.columns[name])

    def numbers(self, name: str) -> np.ndarray:
        """A value for each row of the table, NaN where missing."""
        values = self.table.numbers(self.columns[name])
        if self.minus_nine == "value":
            return values
        lowest = np.fmin.reduce(values, initial=0)
        if lowest in _OTHER_CODES and not (values[values > lowest] < lowest / 2).any():
            raise InputError(
                f"{self.table.where(int((values == lowest).argmax()), self.columns[name])}: "
                f"{lowest:g} looks like a code for a missing value. Write NA, or give "
                "--minus-nine value if it is a measurement."
            )
        coded = values == _MISSING_CODE
        if not coded.any():
            return values
        # As a measurement, -9 would be at least twice as far below zero as any other.
        if self.minus_nine is None and (values[~coded] < _MISSING_CODE / 2).any():
            raise InputError(
                f"{self.table.where(int(coded.argmax()), self.columns[name])}: -9 may be PLINK's "
                f"code for a missing value, but the column also holds {np.nanmin(values[~coded]):g}"
                ". Say which it is with --minus-nine missing or --minus-nine value."
            )
        self.codes_read_as_missing[name] = int(coded.sum())
        return np.where(coded, np.nan, values)

    def levels(self, name: str) -> tuple[np.ndarray, list[str]]:
        """Each row's index into the levels, -1 where missing, and those levels."""
        codes, labels = self.table.categories(self.columns[name])
        if str(_MISSING_CODE) in labels and self.minus_nine != "value":
            coded = codes == labels.index(str(_MISSING_CODE))
            self.codes_read_as_missing[name] = int(coded.sum())
            codes = np.where(coded, -1, codes)
        return codes, labels

    def design(self, name: str, *, categorical: bool = False) -> dict[str, np.ndarray]:
        """One variable as regression columns, with a value for each sample."""
        if categorical or not self.is_numeric(name):
            codes, labels = self.levels(name)
            return dummy_code(name, gather(codes, self.rows, -1), labels, self.factors)
        return {name: gather(self.numbers(name), self.rows)}


def dummy_code(
    name: str, codes: np.ndarray, labels: Sequence[str], factors: Factors
) -> dict[str, np.ndarray]:
    """`indicators` of the levels that occur, which are noted in ``factors``."""
    present = np.flatnonzero(np.bincount(codes[codes >= 0]))
    n_values = int((codes >= 0).sum())
    if len(present) > min(MAX_LEVELS, max(2, n_values / 2)):
        raise InputError(
            f"{name!r} is text with {len(present):,} different values among {n_values:,} samples, "
            f"such as {labels[present[0]]!r}. A factor has at most {MAX_LEVELS:,} levels and two "
            "samples a level on average: leave the column out, group it, or make it a number."
        )
    factors[name] = [labels[level] for level in present.tolist()]
    return indicators(name, np.where(codes < 0, -1, np.searchsorted(present, codes)), factors[name])


def indicators(name: str, codes: np.ndarray, levels: Sequence[str]) -> dict[str, np.ndarray]:
    """A column ``name=level`` for each level but the first, NaN where the code is -1."""
    if len(levels) < 2:  # still a column, so that its missing values count
        return {name: np.where(codes < 0, np.nan, 1.0)}
    return {
        f"{name}={level}": np.where(codes < 0, np.nan, codes == code)
        for code, level in enumerate(levels[1:], start=1)
    }


def variable_columns(table: Table, ids: Sequence[int], stem: str) -> dict[str, int]:
    """The columns that hold data. Without a header they are STEM1, STEM2..., as in PLINK 2."""
    columns = [column for column in range(len(table.names)) if column not in ids]
    if not table.has_header:
        return {f"{stem}{number}": column for number, column in enumerate(columns, start=1)}
    # An unnamed first column holds row labels; `index` refuses a name that two columns share.
    names = {table.names[j] or f"column {j + 1}": j for j in columns if j or table.names[j]}
    return {name: table.index(table.names[j] or j) for name, j in names.items()}
