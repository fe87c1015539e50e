"""Single-marker statistics."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from mbic_core._tails import neg_log10_p
from mbic_core.arrays import Floats, Indices
from mbic_core.results.account import Account

if TYPE_CHECKING:
    import pandas


@dataclass(eq=False, repr=False)
class Scan:
    """Each candidate regressed alone, with the covariates. Arrays are aligned with `tested`."""

    tested: Indices  # the columns of X that pass the filters and do not repeat the covariates
    coef: Floats
    stderr: Floats
    means: Floats
    n_observed: Indices
    n_samples: int
    freedom: float
    account: Account

    @property
    def statistic(self) -> Floats:
        return self.coef / self.stderr

    @cached_property
    def neg_log10_p(self) -> Floats:
        return neg_log10_p(self.statistic, self.freedom)

    def to_frame(self) -> "pandas.DataFrame":
        """One row per tested candidate. Needs pandas."""
        import pandas

        names = ("coef", "stderr", "statistic", "neg_log10_p")
        return pandas.DataFrame({"index": self.tested} | {n: getattr(self, n) for n in names})

    def __repr__(self) -> str:
        return f"<Scan: {len(self.tested):,} candidates on {self.n_samples:,} samples>"
