"""A fitted tumour sample."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mbic_core.tumor import identifiability
from mbic_core.tumor.grid import Floats, Integers
from mbic_core.tumor.path import Candidate
from mbic_core.tumor.segments import Segments
from mbic_core.tumor.selection import Selection

_LOW_PURITY = 0.2
_RARE_DELETION = 0.05
_MANY_OUTLIERS = 0.4


@dataclass(frozen=True, repr=False)
class TumorFit:
    """The chosen mixture. What the sample does not identify is NaN, and `unidentified` says why."""

    chosen: Candidate  # parameters, weights and grid
    posterior: Floats  # segments by components: the outlier class, then the grid's states
    segments: Segments
    path: list[Candidate]  # one for each maximum copy number, from 2
    selector: str
    selection: Selection

    @property
    def max_copy_number(self) -> int:
        return self.chosen.max_copy_number

    @property
    def normal_fraction(self) -> float:
        return np.nan if self.unidentified else self.chosen.parameters.normal_fraction

    @property
    def purity(self) -> float:
        return 1 - self.normal_fraction

    @property
    def ploidy(self) -> float:
        """The tumour's mean copy number over SNPs. Outliers count at their fractional copies."""
        copies = np.where(self.outlier, self.fractional_counts.sum(axis=1), self.minor + self.major)
        return float(np.average(copies, weights=self.segments.n_snps))

    @cached_property
    def states(self) -> Integers:
        """Each segment's likeliest state as an index into the grid, or -1 for an outlier."""
        return self.posterior.argmax(axis=1) - 1

    @property
    def outlier(self) -> np.ndarray:
        return self.states < 0

    @property
    def probability(self) -> Floats:
        """The posterior probability of each segment's state, or of its being an outlier."""
        return self.posterior.max(axis=1)

    @property
    def minor(self) -> Floats:
        """Tumour copies of each segment's rarer allele; NaN for an outlier."""
        return self._of_states(self.chosen.grid.minor)

    @property
    def major(self) -> Floats:
        """Tumour copies of each segment's commoner allele; NaN for an outlier."""
        return self._of_states(self.chosen.grid.major)

    @property
    def fractional_counts(self) -> Floats:
        """The (minor, major) counts that would put each segment exactly where it lies."""
        p, parameters, baf = self.normal_fraction, self.chosen.parameters, self.segments.baf
        mixed = np.exp2((self.segments.lrr - parameters.beta) / parameters.alpha)
        return np.maximum(np.column_stack([1 - baf, baf]) * mixed[:, None] - p, 0) / (1 - p)

    @property
    def deleted_share(self) -> float:
        """The share of SNPs of which the tumour has no copy."""
        return float(np.average(self.minor + self.major == 0, weights=self.segments.n_snps))

    @cached_property
    def unidentified(self) -> str | None:
        return identifiability.why_unidentified(self.chosen, self._supported, self.segments)

    @cached_property
    def aliases(self) -> tuple[identifiability.Alias, ...]:
        """The other purities and ploidies, within the grids tried, that fit exactly as well."""
        if self.unidentified:
            return ()
        return identifiability.find_aliases(
            self.chosen, self.states[~self.outlier], self.ploidy, self.path[-1].max_copy_number
        )

    @property
    def cautions(self) -> tuple[str, ...]:
        """Reasons, particular to this sample, to look at the plot before using the numbers."""
        if self.unidentified:
            return (f"The purity is not identified. {self.unidentified}",)
        calibration = self.selection.calibrations.get(self.selector)
        cautions = list(calibration.doubts if calibration else ())
        if self.max_copy_number == self.path[-1].max_copy_number:
            cautions.append("The largest grid was chosen; a larger one may fit better.")
        if self.purity < _LOW_PURITY:
            cautions.append("With so little tumour the states overlap, and ploidy is uncertain.")
        if len(self._supported) < 3:
            cautions.append("Two states fit many purities; this is the one with the fewest copies.")
        if self.deleted_share > _RARE_DELETION:
            cautions.append(
                f"{self.deleted_share:.0%} of SNPs have no tumour copy, which is implausible; "
                "see whether an alias has more."
            )
        if self.outlier.mean() > _MANY_OUTLIERS:
            cautions.append(f"{self.outlier.mean():.0%} of segments lie off the grid.")
        return tuple(cautions)

    def __repr__(self) -> str:
        return (
            f"TumorFit(normal_fraction={self.normal_fraction:.4f}, ploidy={self.ploidy:.2f}, "
            f"max_copy_number={self.max_copy_number}, cautions={self.cautions})"
        )

    @cached_property
    def _supported(self) -> Integers:
        return identifiability.supported_states(self.chosen, self.states[~self.outlier])

    def _of_states(self, counts: Integers) -> Floats:
        return np.where(self.outlier | bool(self.unidentified), np.nan, counts[self.states])
