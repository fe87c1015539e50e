"""The user's choices for a search, checked, and the limits that follow from them and the data."""

import math
import operator
from dataclasses import dataclass
from typing import Any

import numpy as np

from mbic_core.arrays import Floats
from mbic_core.criteria import Criterion, penalty_table
from mbic_core.errors import InputError
from mbic_core.sources.candidates import Candidates
from mbic_core.sources.filters import Eligibility

STRATEGIES = ("thorough", "stepwise", "forward", "backward", "exhaustive")


@dataclass(frozen=True)
class Limits:
    start: list[int]
    p: int
    penalty: Floats  # by size, up to the largest allowed
    n_eligible: int
    freedom: int

    @property
    def max_size(self) -> int:
        return len(self.penalty) - 1

    def stopped(self, size: int) -> str:
        return "max_size" if self.max_size == size < self.n_eligible else "converged"


@dataclass(frozen=True)
class Settings:
    criterion: Criterion
    strategy: str
    max_size: int | None
    n_candidates: int | None
    start: list[int] | None
    proxies: bool = False

    def limits(self, n: int, freedom: int, eligibility: Eligibility) -> Limits:
        """`freedom` is n less the rank of the fixed columns."""
        p = eligibility.p if self.n_candidates is None else self.n_candidates
        if p < eligibility.p:
            raise InputError(
                f"n_candidates is {p:,} but there are {eligibility.p:,} candidates; expected their "
                "number before screening, which is at least that"
            )
        n_eligible = int(np.count_nonzero(eligibility.mask))
        start = self._start(eligibility, freedom)
        max_size = self.max_size
        if max_size is None:
            # With p > n, n ln RSS falls without bound, and the theory needs k ln p well below n.
            max_size = max(int(freedom / max(2, math.log(p))), len(start), 1)
        max_size = min(max_size, n_eligible, freedom - 1)
        return Limits(start, p, penalty_table(self.criterion, n, p, max_size), n_eligible, freedom)

    def _start(self, eligibility: Eligibility, freedom: int) -> list[int]:
        if self.start is not None:
            start = [j for j in self.start if eligibility.mask[j]]
            if self.max_size is not None and len(start) > self.max_size:
                raise InputError(
                    f"start has {len(start)} columns but max_size is {self.max_size}; raise that"
                )
        else:
            start = eligibility.mask.nonzero()[0].tolist() if self.strategy == "backward" else []
        if len(start) >= freedom:
            raise InputError(
                f"the {self.strategy} search would start from {len(start):,} columns, but the "
                f"samples allow at most {freedom - 1:,}; pass a smaller model as start"
            )
        return start


def choice(name: str, value: Any, options: tuple[str, ...]) -> str:
    if not (isinstance(value, str) and value.lower() in options):
        raise InputError(f"{name} is {value!r}; expected one of {', '.join(options)}")
    return value.lower()


def count(name: str, value: Any) -> int | None:
    """A whole number, which may be written as 1e6, or None."""
    if value is None:
        return None
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if not hasattr(value, "__index__") or value < 0:
        raise InputError(f"{name} is {value!r}; expected a whole number, 0 or more")
    return operator.index(value)


def column_indices(name: str, columns: Any, candidates: Candidates) -> list[int] | None:
    """Ascending indices from indices, names or a mask."""
    if columns is None:
        return None
    p = candidates.shape[1]
    array = np.atleast_1d(list(columns) if isinstance(columns, set | frozenset) else columns)
    if array.dtype == bool and array.shape == (p,):
        return array.nonzero()[0].tolist()
    if array.dtype.kind in "UO":
        wanted = set(map(str, array))
        found = [(n, j) for j, n in enumerate(candidates.names(np.arange(p))) if n in wanted]
        if len(found) != len(wanted) or len(dict(found)) != len(wanted):
            unclear = ", ".join(sorted(wanted - dict(found).keys())) or "a name is repeated in X"
            raise InputError(f"each name in {name} must match one column of X: {unclear}")
        return [j for _, j in found]
    if array.size and not (array.dtype.kind in "iu" and 0 <= array.min() <= array.max() < p):
        raise InputError(f"{name} is {columns!r}; expected names, or indices from 0 to {p - 1}")
    return np.unique(array).astype(np.intp).tolist()
