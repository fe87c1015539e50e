"""What became of the samples and candidates of one analysis."""

from dataclasses import dataclass

import numpy as np

from mbic_core.sources.base import Source
from mbic_core.sources.filters import Eligibility
from mbic_core.study.observations import Observations


@dataclass(frozen=True)
class Account:
    samples_dropped: dict[str, int]  # by reason
    candidates_excluded: dict[str, int]  # by reason
    imputed_values: int  # missing values of X that took their column's mean
    redundant_covariates: list[int]  # positions of those that repeat earlier ones or the intercept


def account_of(
    observations: Observations, source: Source, eligibility: Eligibility, redundant: list[int]
) -> Account:
    observed = source.observed[eligibility.mask]
    imputed = source.n_samples * len(observed) - int(observed.sum(dtype=np.int64))
    return Account(observations.dropped, eligibility.excluded, imputed, redundant)
