"""The selected model."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from mbic_core.arrays import Floats, Indices
from mbic_core.results.account import Account
from mbic_core.results.proxies import NearMisses, Proxies
from mbic_core.results.tails import neg_log10_p
from mbic_core.search.strategies import Step

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True)
class Structure:
    """How relatedness and stratification were corrected."""

    method: str  # "none", "pcs" or "mixed"
    reason: str
    n_components: int = 0
    heritability: float | None = None  # of the background, beside the selected variants


@dataclass(eq=False, repr=False, kw_only=True)
class Fit:
    """A model and how it was found. Arrays without a comment have one entry per selected column."""

    selected: Indices  # column indices of X, ascending
    names: list[str]
    coef: Floats  # joint effects
    stderr: Floats
    means: Floats  # on the samples analysed; for a variant, twice the frequency of A1
    n_observed: Indices  # values that were not missing
    intercept: float
    covariate_names: list[str]
    covariate_coef: Floats  # one per covariate, 0 for a redundant one
    value: float  # of the criterion
    deviance: float  # the criterion less its penalty
    rss: float | None  # for the Gaussian family
    freedom: float  # of the t statistics; infinite if they are normal
    family: str
    firth: bool  # whether separation made the estimates Firth's
    dispersion: float  # a count's variance is mean + dispersion * mean^2
    structure: Structure
    variance_explained: Floats  # the share of the covariates' RSS that a drop would add back
    proxies: Proxies | None
    near_misses: NearMisses | None
    n_samples: int
    n_candidates: int  # the p of the penalty
    n_columns: int  # of X
    named: bool  # whether `names` came from X
    criterion: str
    strategy: str
    max_size: int
    steps: list[Step]
    stopped: str  # "converged" or "max_size"
    account: Account

    @property
    def statistic(self) -> Floats:
        return self.coef / self.stderr

    @property
    def neg_log10_p(self) -> Floats:
        """From Wald tests that ignore the selection, and so overstate the evidence."""
        return neg_log10_p(self.statistic, self.freedom)

    def score(self, X: Any) -> Floats:
        """X[:, selected] @ coef. Missing values take the means of the samples analysed."""
        from mbic_core.results.prediction import score

        return score(self, X)

    def predict(self, X: Any, covariates: Any = None, offset: Any = None) -> Floats:
        """The expected response. A model fitted with covariates needs them here too."""
        from mbic_core.results.prediction import predict

        return predict(self, X, covariates, offset)

    def columns(self) -> dict[str, Any]:
        """The table of selected variables, by column."""
        return {
            "index": self.selected,
            "name": self.names,
            "coef": self.coef,
            "stderr": self.stderr,
            "statistic": self.statistic,
            "neg_log10_p": self.neg_log10_p,
        }

    def to_frame(self) -> "pandas.DataFrame":
        """One row per selected variable. Needs pandas."""
        import pandas

        return pandas.DataFrame(self.columns())

    def summary(self) -> str:
        from mbic_core.results.summary import summarise

        return summarise(self)

    def __repr__(self) -> str:
        shown = ", ".join(self.names[:8] + ["..."] * (len(self.names) > 8))
        return (
            f"<Fit: {np.size(self.selected)} of {self.n_candidates:,} candidates [{shown}], "
            f"{self.criterion} = {self.value:.2f}>"
        )
