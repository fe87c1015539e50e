"""The allele-count states of a tumour, where they lie in (BAF, LRR), and their exact aliases."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import log2
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]


class Parameters(NamedTuple):
    """All but the weights, in the order of the compiled loop."""

    normal_fraction: float
    alpha: float  # LRR = alpha * log2(mean copy number of the cell mixture) + beta
    beta: float
    baf_variance: float  # of one SNP: a segment's is this over its SNP count
    lrr_variance: float
    offset: float  # how far above 1/2 mirroring has pushed the BAF of balanced segments

    def relabelled(self, scale: float, shift: float) -> "Parameters | None":
        """The parameters that keep every centre when each count u becomes scale * u + shift.

        With r = p / (1 - p), the data see only u + r and v + r, up to a common factor.
        """
        p = self.normal_fraction
        odds = scale * p / (1 - p) - shift
        if odds <= 0:
            return None
        beta = self.beta + self.alpha * log2((1 - p) * (1 + odds) / scale)
        return self._replace(normal_fraction=odds / (1 + odds), beta=beta)


@dataclass(frozen=True)
class Grid:
    """States by ascending copy number, so that each grid begins with the smaller ones."""

    minor: Integers
    major: Integers
    homozygous: NDArray[np.bool_]  # in the germline: such a state tells only the total

    @classmethod
    def up_to(cls, max_copy_number: int, homozygous: bool = False) -> "Grid":
        states = []
        for copies in range(max_copy_number + 1):
            states += [(minor, copies - minor, False) for minor in range(copies // 2 + 1)]
            if homozygous:
                states.append((0, copies, True))
        return cls(*(np.array(column) for column in zip(*states, strict=True)))

    def __len__(self) -> int:
        return len(self.minor)

    @property
    def copies(self) -> Integers:
        return self.minor + self.major

    def centres(self, parameters: Parameters) -> tuple[Floats, Floats]:
        """Each state's mirrored BAF and LRR."""
        p = parameters.normal_fraction
        mixed = 2 * p + (1 - p) * self.copies
        baf = (p + (1 - p) * self.major) / mixed
        baf[self.minor == self.major] += parameters.offset
        baf[self.homozygous] = 1
        return baf, parameters.alpha * np.log2(mixed) + parameters.beta


def relabellings(counts: Integers, max_copy_number: int) -> Iterator[tuple[float, float]]:
    """Every (scale, shift) that takes these (minor, major) rows to other states on the grid."""
    lowest = int(counts.min())
    step = int(np.gcd.reduce(counts - lowest, axis=None))
    if step == 0:
        return
    most = int((counts - lowest).sum(axis=1).max()) // step
    for new_step in range(1, max_copy_number // most + 1):
        for new_lowest in range((max_copy_number - new_step * most) // 2 + 1):
            if (new_step, new_lowest) != (step, lowest):
                yield new_step / step, new_lowest - lowest * new_step / step
