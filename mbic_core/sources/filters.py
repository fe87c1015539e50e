"""Which candidates a search may choose from."""

import math
from dataclasses import dataclass

import numpy as np

from mbic_core.arrays import Mask
from mbic_core.errors import InputError
from mbic_core.sources.base import Source
from mbic_core.sources.candidates import Candidates

DEFAULT_MAC = 20
DEFAULT_GENO = 0.5


@dataclass(frozen=True)
class Filters:
    """Limits on variants, applied to the samples analysed for each trait.

    Attributes:
        maf: The least minor allele frequency.
        mac: The least minor allele count; by default 20, or n / 20 below 400 samples. One
            outlier among m carriers gains at most about n / m, however far out it lies, and less
            than its squared z-score over m, so the default keeps it below any sparse penalty.
        geno: The largest share of missing calls; by default 0.5. A variant with more was usually
            typed in chosen samples, such as the trait's extremes, which inflates its statistic.
    """

    maf: float | None = None
    mac: float | None = None
    geno: float | None = None

    def __post_init__(self) -> None:
        for name, largest in (("maf", 0.5), ("mac", math.inf), ("geno", 1)):
            value = getattr(self, name)
            if value is not None and not 0 <= value <= largest:
                raise InputError(f"{name} is {value}; expected a number from 0 to {largest}")


NO_FILTERS = Filters()


@dataclass(frozen=True)
class Eligibility:
    mask: Mask
    p: int  # the candidates that the penalty counts
    excluded: dict[str, int]  # by reason; each candidate under the first that applies


def check_eligibility(candidates: Candidates, source: Source, filters: Filters) -> Eligibility:
    """Apply the filters to a surveyed source. Of a matrix, constant columns still count in p."""
    n, observed, means = source.n_samples, source.observed, source.means
    # Rounding in the mean leaves a constant column with squares near n (1e-16 mean)^2.
    spread = source.squares if source.centred else source.squares - n * means**2
    if candidates.genotypes is None:
        if filters != NO_FILTERS:
            raise InputError("filters apply to genotypes, but X is a matrix; leave them out")
        mask = source.squares > (1e-28 * n) * means**2
        constant = source.n_columns - int(np.count_nonzero(mask))
        return Eligibility(mask, source.n_columns, {"constant": constant} if constant else {})

    minor_count = np.minimum(means, 2 - means) * observed + 1e-7  # rounding must not decide
    mac = min(DEFAULT_MAC, math.ceil(n / DEFAULT_MAC)) if filters.mac is None else filters.mac
    geno = DEFAULT_GENO if filters.geno is None else filters.geno
    failures = {"monomorphic": spread <= 1e-12 * n * means**2}
    failures[f"missing rate above {geno:g}"] = n - observed > geno * n + 1e-7
    failures[f"minor allele count below {mac:g}"] = minor_count < mac
    if filters.maf is not None:
        reason = f"minor allele frequency below {filters.maf:g}"
        failures[reason] = minor_count < 2 * filters.maf * observed
    included = candidates.genotypes.included
    mask = np.ones(source.n_columns, bool) if included is None else included.copy()
    excluded = {}
    for reason, fails in failures.items():
        if count := int(np.count_nonzero(mask & fails)):
            excluded[reason] = count
            mask &= ~fails
    if not mask.any():
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in excluded.items())
        raise InputError(f"no variant is left among the {n:,} samples analysed: {reasons}")
    return Eligibility(mask, int(np.count_nonzero(mask)), excluded)
