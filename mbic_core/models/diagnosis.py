"""A quick test for relatedness and stratification, from the genotypes alone.

Among unrelated samples of one population, markers on different chromosomes are uncorrelated, so
(n - covariates) r^2 averages 1 over such pairs. Its excess is about the inflation that a fully
heritable polygenic trait would give every test statistic.
"""

import math
from typing import NamedTuple

import numpy as np

from mbic_core.arrays import Floats, Indices, Mask
from mbic_core.search.passes import Workers
from mbic_core.sources.base import cut
from mbic_core.sources.candidates import Candidates
from mbic_core.sources.markers import Markers, evenly_spaced

N_PROBES = 128
N_TARGETS = 4096
MAX_SAMPLES = 20_000
SIGNIFICANT = 4.5  # standard errors
NEGLIGIBLE = 0.01
# On one chromosome, distant markers stand in. Correlation that fades with distance, or that is
# stronger than populations make it, is linkage within one region.
MIN_MARKERS_ALONE = 1000
MAX_R2_ALONE = 0.05


class Diagnosis(NamedTuple):
    is_structured: bool
    reason: str


def diagnose(candidates: Candidates, rows: Indices, fixed: Floats, workers: Workers) -> Diagnosis:
    """`fixed` has orthonormal rows, whose span is removed from the markers first."""
    p = candidates.shape[1]
    chromosomes = np.zeros(p, np.intp)
    if candidates.genotypes is not None:
        chromosomes = candidates.genotypes.variants.chromosome_codes()[0]
    alone = (chromosomes == chromosomes[0]).all()
    if alone and p < MIN_MARKERS_ALONE:
        return Diagnosis(False, f"{p:,} markers on one chromosome cannot show it")
    if len(rows) > MAX_SAMPLES:
        some = evenly_spaced(len(rows), MAX_SAMPLES)
        rows, fixed = rows[some], np.linalg.qr(fixed[:, some].T).Q.T

    targets = Markers(candidates, rows, evenly_spaced(p, N_TARGETS))
    workers.each(targets.survey, targets.source.spans)
    usable = targets.scales.nonzero()[0]
    probes = usable[evenly_spaced(len(usable), N_PROBES)]
    scaled_r2, null = _scaled_r2(targets, probes, fixed, workers)
    ours, theirs = targets.indices[probes, None], targets.indices
    distance = np.abs(ours - theirs)
    known = ~np.isnan(scaled_r2)
    unlinked = known & (distance > p // 2 if alone else chromosomes[ours] != chromosomes[theirs])
    if not unlinked.any():
        return Diagnosis(False, "too few markers vary to show it")

    excess = float(scaled_r2[unlinked].mean()) - null
    error = _standard_error(scaled_r2, known & ~unlinked, unlinked, excess + null, len(rows))
    found = excess > max(SIGNIFICANT * error, NEGLIGIBLE)
    if found and alone:
        nearer = scaled_r2[known & (distance > p // 8) & (distance < p // 4)].mean() - null
        if excess < 0.7 * nearer or excess > MAX_R2_ALONE * len(rows):
            return Diagnosis(False, "the markers lie in one linked region, which cannot show it")
    pairs = "distant markers" if alone else "markers on different chromosomes"
    return Diagnosis(
        found,
        f"r² between {pairs} is {1 + excess:.3f} (± {error:.3f}) times that of unrelated samples",
    )


def _scaled_r2(
    targets: Markers, probes: Indices, fixed: Floats, workers: Workers
) -> tuple[Floats, float]:
    """(n - covariates) r^2 for probes by targets, NaN if undefined, and its mean under the null."""
    source, n = targets.source, targets.source.n_samples
    products = np.empty((len(probes) + len(fixed), source.n_columns))
    halves = cut(0, len(probes), max(1, -(-len(probes) // 2)))
    leverages = np.full((2, n), 1 / n)
    left = np.empty(len(probes))

    def visit(half: slice) -> None:
        vectors = source.read(probes[half])
        vectors -= (vectors @ fixed.T) @ fixed
        squares = np.vecdot(vectors, vectors)
        left[half] = squares * targets.scales[probes[half]] ** 2
        vectors /= np.sqrt(np.maximum(squares, 1e-300))[:, None]
        leverages[int(half.start > 0)] = np.einsum("ij,ij->j", vectors, vectors) / len(vectors)
        multiply(vectors, half, 0.02)

    def multiply(vectors: Floats, out: slice, tolerance: float) -> None:
        probe = source.probe(vectors, tolerance)
        for span in source.spans:
            products[out, span] = source.cross(span, probe) * targets.scales[span]

    workers.each(visit, halves)
    multiply(fixed, slice(len(probes), None), 1e-4)
    outside = 1 - np.einsum("ij,ij->j", products[len(probes) :], products[len(probes) :])
    outside[(targets.scales == 0) | (outside < 0.05)] = np.nan
    scaled_r2 = (n - len(fixed)) * products[: len(probes)] ** 2 / outside
    scaled_r2[left < 0.05] = np.nan
    # Samples that weigh more in every marker, as when others lack calls, raise the mean.
    return scaled_r2, n * float(leverages[0] @ leverages[1])


def _standard_error(scaled_r2: Floats, linked: Mask, unlinked: Mask, level: float, n: int) -> float:
    """Each pair is a chi-square with variance 2, and linkage makes neighbours repeat each other."""
    n_probes, n_targets = scaled_r2.shape
    repeats = max(1, float((scaled_r2[linked] - level).sum()) / (n * n_probes))
    probe_repeats = 1 + (repeats - 1) * n_probes / n_targets
    of_pairs = 2 * repeats * probe_repeats / np.count_nonzero(unlinked)
    of_null = (8 * probe_repeats / n_probes) ** 2 / n
    return math.sqrt(of_pairs + of_null)
