"""The samples of a genotype file."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from mbic_core.errors import InputError
from mbic_core.files.arrays import factorize
from mbic_core.files.tables import Table, read_plink

_FAM_COLUMNS = ["FID", "IID", "PAT", "MAT", "SEX"]
_NOT_PHENOTYPES = {*_FAM_COLUMNS, "SID", "ID", "ID_1", "ID_2", "MISSING", "FATHER", "MOTHER"}
_SEXES = {"1": 1, "m": 1, "male": 1, "2": 2, "f": 2, "female": 2}


@dataclass(frozen=True, eq=False)
class Samples:
    """Sample IDs in the order of the genotypes, and what else their file says about them."""

    path: Path
    iid: list[str] = field(repr=False)
    fid: list[str] | None = field(default=None, repr=False)
    table: Table | None = field(default=None, repr=False)  # the .fam, .psam or .sample, row for row

    def __post_init__(self) -> None:
        if not self.iid:
            raise InputError(f"{self.path} lists no samples.")
        if len(set(self.iid)) < len(self):
            key, count = Counter(self.keys()).most_common(1)[0]
            if count > 1:
                raise InputError(
                    f"{self.path} lists sample {' '.join(key)!r} {count} times. "
                    "Give every sample its own ID."
                )

    def __len__(self) -> int:
        return len(self.iid)

    def keys(self) -> list[tuple[str, ...]]:
        """Each sample's full ID: (FID, IID), or (IID,) where the file has no FID."""
        return list(zip(self.fid, self.iid, strict=True) if self.fid else zip(self.iid))

    def rows_in(self, other: "Samples") -> np.ndarray:
        """Where each of these samples stands in another file of the same samples."""
        both_have_fid = self.fid and other.fid
        ours, theirs = (s.keys() if both_have_fid else list(zip(s.iid)) for s in (self, other))
        rows = {key: row for row, key in enumerate(theirs)}
        if odd := set(ours) ^ set(theirs):
            raise InputError(
                f"{self.path} ({len(self):,} samples) and {other.path} ({len(other):,}) differ: "
                f"only one lists {' '.join(min(odd))!r}. Cut the files down to the same samples."
            )
        if not len(rows) == len(ours) == len(theirs):
            raise InputError(
                f"Cannot match {self.path} with {other.path}: one has no FID, "
                "and the other needs it to tell its samples apart."
            )
        return np.array([rows[key] for key in ours])

    @property
    def sex(self) -> np.ndarray:
        """1 for male, 2 for female, 0 for unknown."""
        if self.table is None or (column := self.table.find("SEX")) is None:
            return np.zeros(len(self), np.int8)
        codes, labels = factorize(self.table.strings(column))
        return np.array([_SEXES.get(label.lower(), 0) for label in labels], np.int8)[codes]

    @property
    def phenotype_names(self) -> list[str]:
        """The columns of `table` that hold phenotypes: PHENO1, PHENO2... in a .fam."""
        names = self.table.names if self.table else []
        return [name for name in names if name.upper() not in _NOT_PHENOTYPES]


def read_samples(path: Path) -> Samples:
    """Read a .fam or .psam."""
    table = read_plink(path)
    if not table.has_header:
        n_phenotypes = len(table.names) - len(_FAM_COLUMNS)
        if n_phenotypes < 0:
            raise InputError(
                f"{path} has {len(table.names)} columns and no header. Expected FID, IID, father, "
                "mother, sex and phenotype, or a header that starts with #FID or #IID."
            )
        names = _FAM_COLUMNS + [f"PHENO{j + 1}" for j in range(n_phenotypes)]
        table = Table(path, names, True, table.columns, table.lines)
    fid = None if table.find("FID") is None else table.text("FID")
    return Samples(path, table.text("IID"), fid, table)


def read_oxford_samples(path: Path) -> Samples:
    """Read a BGEN's .sample: a line of names, a line of types, then one or two IDs per sample."""
    table = read_plink(path)
    n_above = 1 if table.has_header else 2
    if len(table) < n_above or table.text(0)[n_above - 1] != "0":
        raise InputError(
            f"{path} is not a .sample file: expected a line of column names, "
            "then a line of column types that starts with 0."
        )
    top = [column[:n_above].to_pylist() for column in table.columns]
    names = table.names if table.has_header else [cells[0] for cells in top]
    lines = None if table.lines is None else table.lines[n_above:]
    table = Table(path, names, True, [column[n_above:] for column in table.columns], lines)
    if len(names) > 1 and top[1][-1] == "0" and names[1].lower() != "missing":
        return Samples(path, table.text(1), table.text(0), table)
    return Samples(path, table.text(0), None, table)
