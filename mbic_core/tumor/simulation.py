"""Simulated segment means with known allele counts."""

from dataclasses import dataclass

import numpy as np

from mbic_core.tumor.grid import Floats, Grid, Integers


@dataclass(frozen=True)
class Sample:
    baf: Floats
    lrr: Floats
    n_snps: Floats
    normal_fraction: float
    minor: Integers
    major: Integers
    subclonal: np.ndarray


def simulate(
    max_copy_number: int,
    seed: int,
    *,
    n_segments: int = 200,
    subclonal: float = 0.0,
    segment_sd: tuple[float, float] = (0.0, 0.0),
    homozygous: bool = False,
    normal_fraction: float | None = None,
    top_share: float | None = None,
    states: list[tuple[int, int]] | None = None,
) -> Sample:
    """Segments of 500 to 1,500 SNPs, a third of them heterozygous.

    Unless given, the normal fraction is uniform on (0.15, 0.6), and the states are (0, 1), (1, 1),
    one with `max_copy_number` copies and up to six more. They are about equally common, unless
    `top_share` fixes the share of those with most copies. A share `subclonal` of the segments has
    one allele count moved by a fraction of a copy. `segment_sd` is noise in BAF and LRR that does
    not average out. `homozygous` appends each segment's mean over its homozygous SNPs.
    """
    rng = np.random.default_rng(seed)
    p = rng.uniform(0.15, 0.6) if normal_fraction is None else normal_fraction
    alpha = rng.uniform(0.4, 0.7)
    choices = np.array(states or _random_states(max_copy_number, rng))
    weights = rng.dirichlet(np.full(len(choices), 8))
    if top_share is not None:
        top = choices.sum(axis=1) == max_copy_number
        weights *= np.where(
            top, top_share / weights[top].sum(), (1 - top_share) / weights[~top].sum()
        )
    counts = rng.choice(choices, n_segments, p=weights)

    mixed = rng.random(n_segments) < subclonal
    doses = counts.astype(np.float64)
    doses[mixed, rng.integers(2, size=mixed.sum())] += rng.uniform(-1, 1, mixed.sum())
    doses = p + (1 - p) * abs(doses)
    baf = doses.max(axis=1) / doses.sum(axis=1)
    lrr = alpha * np.log2(doses.sum(axis=1) / doses.sum(axis=1).mean())
    lengths = rng.integers(500, 1501, n_segments).astype(np.float64)
    n_snps = lengths // 3
    if homozygous:
        baf, lrr = np.r_[baf, np.ones(n_segments)], np.tile(lrr, 2)
        n_snps = np.r_[n_snps, lengths - n_snps]
    baf = rng.normal(baf, np.sqrt(0.04**2 / n_snps + segment_sd[0] ** 2))
    lrr = rng.normal(lrr, np.sqrt(0.2**2 / n_snps + segment_sd[1] ** 2))
    return Sample(np.maximum(baf, 1 - baf), lrr, n_snps, p, counts[:, 0], counts[:, 1], mixed)


def _random_states(max_copy_number: int, rng: np.random.Generator) -> list[tuple[int, int]]:
    grid = Grid.up_to(max_copy_number)
    states = list(zip(grid.minor.tolist(), grid.major.tolist(), strict=True))
    chosen = {(0, 1), (1, 1), states[rng.choice(np.flatnonzero(grid.copies == max_copy_number))]}
    others = [state for state in states[1:] if state not in chosen]
    return sorted(chosen) + [others[i] for i in rng.permutation(len(others))[:6]]
