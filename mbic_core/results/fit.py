"""The selected model."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mbic_core._tails import neg_log10_p
from mbic_core.arrays import Floats, Indices
from mbic_core.results.account import Account
from mbic_core.results.inputs import Inputs, Variant
from mbic_core.results.matching import Match, match
from mbic_core.results.proxies import NearMisses, Proxies
from mbic_core.results.resampling import Permutations, Stability
from mbic_core.results.tables import model_columns, proxy_columns
from mbic_core.search.strategies import Step
from mbic_core.sources.candidates import Candidates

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
    inputs: Inputs | None = None
    stability: Stability | None = None
    permutations: Permutations | None = None

    @property
    def variants(self) -> list[Variant] | None:
        """The selected variants' records, if X was genotypes."""
        if self.inputs is None or self.inputs.variants is None:
            return None
        return [self.inputs.variants[j] for j in self.selected.tolist()]

    @property
    def statistic(self) -> Floats:
        return self.coef / self.stderr

    @property
    def neg_log10_p(self) -> Floats:
        """From Wald tests that ignore the selection, and so overstate the evidence."""
        return neg_log10_p(self.statistic, self.freedom)

    def with_names(self, labels: Sequence[str]) -> "Fit":
        """The same fit, as if the columns of X had carried these labels."""

        def named(part: Any, index: Indices) -> Any:
            return replace(part, names=[str(labels[j]) for j in index.tolist()])

        return replace(
            named(self, self.selected),
            named=True,
            proxies=self.proxies and named(self.proxies, self.proxies.index),
            near_misses=self.near_misses and named(self.near_misses, self.near_misses.index),
        )

    def match(self, X: Any) -> Match:
        """Where the selected columns stand in other data, and which of them it lacks."""
        return match(self, Candidates(X))

    def score(self, X: Any, *, absent: str = "error") -> Floats:
        """The selected columns times `coef`. Missing values take the means of the fit.

        Variants are matched by identity, whatever their order or counted allele. One that X lacks
        is an error, or with absent="mean" is missing in every sample.
        """
        from mbic_core.results.prediction import score

        return score(self, Candidates(X), absent)

    def predict(
        self, X: Any, covariates: Any = None, offset: Any = None, *, absent: str = "error"
    ) -> Floats:
        """The expected response; see `score`. A model with covariates needs them here too."""
        from mbic_core.results.prediction import predict

        return predict(self, Candidates(X), covariates, offset, absent)

    def to_frame(self) -> "pandas.DataFrame":
        """One row per selected variable. Needs pandas."""
        import pandas

        return pandas.DataFrame(model_columns(self))

    def proxy_frame(self) -> "pandas.DataFrame":
        """One row per signal and proxy, with the size and interval of the signal's 95% set."""
        import pandas

        return pandas.DataFrame(proxy_columns(self))

    def summary(self) -> str:
        from mbic_core.results.summary import as_text

        return as_text(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole fit as JSON."""
        from mbic_core.results.storage import to_json

        Path(path).write_bytes(to_json(self))

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Fit":
        """Read a file from `save`, or a .model.json from `mbic select`."""
        from mbic_core.results.storage import load

        return load(Path(path))

    def _repr_html_(self) -> str:
        from mbic_core.results.summary import as_html

        return as_html(self)

    def __repr__(self) -> str:
        shown = ", ".join(self.names[:8] + ["..."] * (len(self.names) > 8))
        return (
            f"<Fit: {np.size(self.selected)} of {self.n_candidates:,} candidates [{shown}], "
            f"{self.criterion} = {self.value:.2f}>"
        )
