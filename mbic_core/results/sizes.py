"""The best model of each size, and what each criterion chooses among them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mbic_core.arrays import Floats, Indices
from mbic_core.criteria import CRITERIA, Criterion, criterion_name, find_criterion, penalty_table
from mbic_core.errors import InputError
from mbic_core.results.account import Account
from mbic_core.results.fit import Structure

if TYPE_CHECKING:
    import pandas

NAMES_SHOWN = 6


class Choice(NamedTuple):
    criterion: str
    size: int
    value: float
    selected: Indices  # column indices of X, ascending
    names: list[str]
    stopped: str  # "max_size" if it took the largest model and might want more, or "converged"


class Comparison(list[Choice]):
    """Several criteria's choices. It prints as a table, and `pandas.DataFrame` accepts it."""

    def __repr__(self) -> str:
        width = max(map(len, ["criterion", *(choice.criterion for choice in self)]))
        lines = [f"{'criterion':<{width}} {'size':>5} {'value':>13}  selected"]
        for criterion, size, value, _, names, stopped in self:
            shown = ", ".join(names[:NAMES_SHOWN] + ["..."] * (size > NAMES_SHOWN)) or "none"
            mark = "+" if stopped == "max_size" else " "
            lines.append(f"{criterion:<{width}} {size:>5}{mark}{value:>13.3f}  {shown}")
        if any(choice.stopped == "max_size" for choice in self):
            lines.append("+ the largest size searched; the criterion may prefer a larger one")
        return "\n".join(lines)


@dataclass(eq=False, repr=False, kw_only=True)
class BestBySize:
    """Any criterion of the form n ln RSS + penalty(k) has its minimum among these models."""

    models: list[Indices]  # models[k] holds k column indices of X, ascending
    rss: Floats  # by size
    names: dict[int, str]  # of the columns in any model
    exact: bool  # whether each is proved the best of its size, rather than the best found
    truncated: bool  # whether larger models would fit better still
    slope: Criterion | str  # the calibrated criterion, or why there is none
    n_samples: int
    n_candidates: int  # the p of the penalty
    structure: Structure
    account: Account

    @property
    def max_size(self) -> int:
        return len(self.models) - 1

    def values(self, criterion: str | Criterion = "mbic2") -> Floats:
        """The criterion at each size. It is a name or a function, as in `select`."""
        n, p = self.n_samples, self.n_candidates
        return n * np.log(self.rss) + penalty_table(self._find(criterion), n, p, self.max_size)

    def choose(self, criterion: str | Criterion = "mbic2") -> Choice:
        """The model of the lowest value; of several, the smallest."""
        values = self.values(criterion)
        size = int(values.argmin())
        return Choice(
            criterion_name(self._find(criterion)),
            size,
            float(values[size]),
            self.models[size],
            self._names(size),
            "max_size" if self.truncated and size == self.max_size else "converged",
        )

    def compare(self, *criteria: str | Criterion) -> Comparison:
        """Each criterion's choice; by default of all the built-in ones that apply."""
        return Comparison(map(self.choose, criteria or self._built_in()))

    def to_frame(self) -> "pandas.DataFrame":
        """One row per size, with its RSS, criteria and model. Needs pandas."""
        import pandas

        values = {name: self.values(name) for name in self._built_in()}
        names = [self._names(size) for size in range(len(self.models))]
        return pandas.DataFrame({"rss": self.rss, **values, "names": names}).rename_axis("size")

    def __repr__(self) -> str:
        components = self.structure.n_components
        return (
            f"The best model {'' if self.exact else 'found '}of each size up to {self.max_size}, "
            f"among {self.n_candidates:,} candidates on {self.n_samples:,} samples"
            + (f", with {components} principal components" if components else "")
            + f"\n{self.compare()}"
        )

    def _names(self, size: int) -> list[str]:
        return [self.names[j] for j in self.models[size].tolist()]

    def _built_in(self) -> list[str]:
        """mBIC's prior expects 4 signals, so it needs that many candidates."""
        defined = {"mbic": self.n_candidates >= 4, "slope": callable(self.slope)}
        return [name for name in (*CRITERIA, "slope") if defined.get(name, True)]

    def _find(self, criterion: str | Criterion) -> Criterion:
        if not (isinstance(criterion, str) and criterion.lower() == "slope"):
            return find_criterion(criterion)
        if isinstance(self.slope, str):
            raise InputError(self.slope)
        return self.slope
