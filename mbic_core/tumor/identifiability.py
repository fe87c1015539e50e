"""What the data cannot tell: exact aliases of a fit, and samples that do not fix the purity."""

from dataclasses import dataclass

import numpy as np

from mbic_core.tumor.grid import Integers, relabellings
from mbic_core.tumor.path import Candidate
from mbic_core.tumor.segments import Segments

_MIN_CONTRAST = 0.03  # in BAF; the bias of mirroring alone is as large
_MIN_ALPHA = 0.1  # arrays have about 0.5, and sequencing 1


@dataclass(frozen=True)
class Alias:
    """An equally likely reading, in which every allele count u is scale * u + shift."""

    normal_fraction: float
    max_copy_number: int
    ploidy: float
    scale: float
    shift: float


def find_aliases(
    candidate: Candidate, states: Integers, ploidy: float, max_copy_number: int
) -> tuple[Alias, ...]:
    """All readings up to max_copy_number that keep the centre of each of these states."""
    grid = candidate.grid
    states = np.unique(states)
    counts = np.column_stack([grid.minor, grid.major])[states[~grid.homozygous[states]]]
    aliases = []
    for scale, shift in relabellings(counts, max_copy_number):
        parameters = candidate.parameters.relabelled(scale, shift)
        copies = np.round(scale * grid.copies[states] + 2 * shift, 9)
        if parameters and np.isin(copies, range(max_copy_number + 1)).all():
            p = parameters.normal_fraction
            aliases.append(Alias(p, int(copies.max()), scale * ploidy + 2 * shift, scale, shift))
    return tuple(sorted(aliases, key=lambda alias: (alias.max_copy_number, alias.ploidy)))


def supported_states(candidate: Candidate, states: Integers) -> Integers:
    """The heterozygous states that hold at least two segments: one alone may be there by chance."""
    found, counts = np.unique(states, return_counts=True)
    return found[(counts >= 2) & ~candidate.grid.homozygous[found]]


def why_unidentified(candidate: Candidate, supported: Integers, segments: Segments) -> str | None:
    """Only a difference in BAF between states fixes the purity: alpha absorbs it in LRR."""
    if len(supported) < 2:
        return "The segments form one cluster, which any purity explains."
    baf, _ = candidate.grid.centres(candidate.parameters)
    noise = np.sqrt(candidate.parameters.baf_variance / np.median(segments.n_snps))
    if np.ptp(baf[supported]) < max(_MIN_CONTRAST, 4 * noise):
        return (
            "The segments' states do not differ in BAF beyond noise: the sample has little "
            "tumour, or no allelic imbalance."
        )
    if candidate.parameters.alpha < _MIN_ALPHA:
        return "LRR does not rise with copy number, so the clusters cannot be placed on a grid."
    return None
