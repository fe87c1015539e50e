"""Which variants, or which columns of a table, may be selected."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from mbic_core.errors import InputError
from mbic_core.files.genotypes import Genotypes
from mbic_core.files.tables import read_list
from mbic_core.files.variants import Variants
from mbic_core.study.columns import Variables

_DOSE_OF_CODE = np.array([2, np.nan, 1, 0])


def read_names(paths: Sequence[Path]) -> list[str]:
    """The names in some lists of variants: an ID column where one is named, else every word."""
    names: list[str] = []
    for table in map(read_list, paths):
        named = table.find("ID", "SNP", "rsid") if table.has_header else None
        for column in range(len(table.names)) if named is None else [named]:
            names += filter(None, table.text(column))
    return list(dict.fromkeys(names))


def on_chromosomes(variants: Variants, wanted: Sequence[str]) -> np.ndarray:
    """Which variants lie on chromosomes such as ``X``, ``chr2`` or ``1-22``.

    Labels are compared without case or ``chr``. No species is assumed, so 23 is not X.
    """
    codes, labels = variants.chromosome_codes()
    bare = [label.casefold().removeprefix("chr") for label in labels]
    chosen = np.zeros(len(labels), bool)
    for word in wanted:
        found = [label == word.casefold().removeprefix("chr") for label in bare]
        ends = re.fullmatch(r"(?:chr)?(\d{1,9})-(?:chr)?(\d{1,9})", word.casefold())
        if ends and not any(found):
            span = range(int(ends[1]), int(ends[2]) + 1)
            found = [label.isdecimal() and int(label) in span for label in bare]
        if not any(found):
            listed = ", ".join(labels[:30]) + (", ..." if len(labels) > 30 else "")
            raise InputError(f"No variant is on chromosome {word!r}; the genotypes have {listed}.")
        chosen |= found
    return chosen[codes]


def filled_doses(genotypes: Genotypes, variant: int, usable: np.ndarray) -> np.ndarray:
    """One variant's doses of A1, where a missing call takes the mean of the usable samples."""
    for part in genotypes.parts:
        if variant < len(part):
            break
        variant -= len(part)
    row = np.asarray(part[variant])
    if row.dtype == np.uint8:
        row = _DOSE_OF_CODE[(row[:, None] >> np.arange(0, 8, 2) & 3).ravel()[: len(usable)]]
    called = row[usable & ~np.isnan(row)].astype(np.float64)
    return np.where(np.isnan(row), called.mean() if len(called) else 0, row.astype(np.float64))


def table_candidates(
    data: Variables, names: Sequence[str], categorical: Collection[str]
) -> tuple[np.ndarray, list[str], list[str]]:
    """A table's columns as a matrix, its columns' names, and the columns that only label rows."""
    columns: dict[str, np.ndarray] = {}
    labels = []
    for name in names:
        if not data.is_numeric(name) and _labels_rows(data, name):
            labels.append(name)
        else:
            columns |= data.design(name, categorical=name in categorical)
    if not columns:
        raise InputError(f"{data.table.path} has no column left to select from.")
    return np.array(list(columns.values())).T, list(columns), labels


def _labels_rows(data: Variables, name: str) -> bool:
    """Whether text is mostly different in each row, as names, dates and remarks are."""
    cells = list(filter(None, data.table.text(data.columns[name])))
    return len(set(cells)) > max(2, len(cells) / 2)
