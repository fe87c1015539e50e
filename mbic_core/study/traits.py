"""Traits: case coding and the rank inverse-normal transform."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

import numpy as np

from mbic_core.errors import InputError
from mbic_core.study.columns import Variables
from mbic_core.study.ids import gather

Family = Literal["gaussian", "binomial", "poisson"]
_CONTROL_AND_CASE = (
    ("control", "case"), ("controls", "cases"), ("unaffected", "affected"), ("no", "yes"),
    ("n", "y"), ("false", "true"),
)  # fmt: skip


class TextColumnError(InputError):
    """A column of text, such as remarks or place names, was read as a trait."""


@dataclass(frozen=True, eq=False)
class Trait:
    """A value for each sample, NaN for every sample that is left out of this trait's analysis."""

    values: np.ndarray  # 0 for a control and 1 for a case, where binomial
    family: Family
    coding: str | None  # how the file wrote controls and cases, such as "1/2"
    n_missing: int  # samples left out only because this trait has no value for them
    rank_normalized: bool

    @property
    def n_samples(self) -> int:
        return int(np.count_nonzero(~np.isnan(self.values)))

    @property
    def cases_and_controls(self) -> tuple[int, int] | None:
        if self.family != "binomial":
            return None
        return int((self.values == 1).sum()), int((self.values == 0).sum())


def read_trait(
    phenotypes: Variables,
    name: str,
    usable: np.ndarray,
    *,
    family: Family | None = None,
    rank_normalize: bool = False,
) -> Trait:
    """One trait on the ``usable`` samples. Unless declared, its family follows from its values."""
    if phenotypes.is_numeric(name):
        values, coding = _recode(name, phenotypes.numbers(name), family)
    else:
        values, coding = _read_status(phenotypes, name)
    family = family or ("binomial" if coding else "gaussian")

    values = np.where(usable, gather(values, phenotypes.rows), np.nan)
    analysed = ~np.isnan(values)
    if not analysed.any():
        raise InputError(
            f"{phenotypes.table.path} has no value of {name!r} for any of the {usable.sum():,} "
            "samples left. Name another file with --pheno, or another column with --pheno-name."
        )
    if np.ptp(values[analysed]) == 0:
        raise InputError(f"{name!r} is the same in all {analysed.sum():,} samples that have it.")
    if rank_normalize := rank_normalize and family == "gaussian":
        values[analysed] = rank_inverse_normal(values[analysed])
    return Trait(values, family, coding, int(usable.sum() - analysed.sum()), rank_normalize)


def rank_inverse_normal(values: np.ndarray) -> np.ndarray:
    """The normal quantile at (rank - 1/2) / n, where equal values share their mean rank."""
    _, groups, counts = np.unique(values, return_inverse=True, return_counts=True)
    probabilities = (np.cumsum(counts) - counts / 2) / len(values)
    return np.array(list(map(NormalDist().inv_cdf, probabilities.tolist())))[groups]


def _recode(name: str, values: np.ndarray, family: Family | None) -> tuple[np.ndarray, str | None]:
    """Cases as 1 and controls as 0, with the file's coding; any other trait as it is."""
    if family in ("gaussian", "poisson"):
        return values, None
    seen = {code for code in (0, 1, 2) if (values == code).any()}
    others = values[(values != 0) & (values != 1) & (values != 2) & ~np.isnan(values)]
    if len(others) or seen == {0, 2}:
        if family == "binomial":
            raise InputError(
                f"{name!r} holds {others[0] if len(others) else 2:g}; "
                "controls and cases must be 0 and 1, or 1 and 2."
            )
        return values, None
    if 2 not in seen:
        return values, "0/1"
    if 0 in seen and family is None:
        raise InputError(
            f"{name!r} holds 0, 1 and 2. That may be a score (use --family gaussian) or PLINK's "
            "coding of missing, control and case (use --family binomial)."
        )
    return np.where(values == 0, np.nan, values - 1), "1/2"


def _read_status(phenotypes: Variables, name: str) -> tuple[np.ndarray, str]:
    codes, labels = phenotypes.levels(name)
    words = [label.casefold() for label in labels]
    used = np.flatnonzero(np.bincount(codes[codes >= 0]))
    for control, case in _CONTROL_AND_CASE:
        if {words[level] for level in used} <= {control, case}:
            is_case = np.array([*(word == case for word in words), np.nan])
            return is_case[codes], f"{control}/{case}"
    # A status with a typo is a trait gone wrong, and must not pass for remarks.
    is_status = np.isin(codes, np.flatnonzero(np.isin(words, _CONTROL_AND_CASE)))
    is_other = (codes >= 0) & ~is_status
    row = int(is_other.argmax() if is_other.any() else is_status.argmax())
    kind = InputError if is_status.sum() > is_other.sum() else TextColumnError
    raise kind(
        f"{phenotypes.table.where(row, phenotypes.columns[name])}: {labels[codes[row]][:60]!r} is "
        "text. A trait holds numbers, or two words such as case and control, or yes and no."
    )
