"""Two quick tests for relatedness and stratification, on a sample of the markers.

Both rest on one fact: among unrelated samples of one population, markers on different chromosomes
are independent.
"""

import math
from typing import NamedTuple

import numpy as np

from mbic_core.arrays import Floats, Indices, Mask
from mbic_core.search.passes import Workers
from mbic_core.sources.base import cut
from mbic_core.sources.candidates import Candidates
from mbic_core.sources.markers import Markers, evenly_spaced
from mbic_core.sources.transposed import transpose

N_MARKERS = 4096
N_PROBES = 32  # the markers that are compared with all the others
N_FOLDS = 6  # of samples; each is scored by the others, as its own part would be in both scores
MAX_CALLS = 1e9  # bounds the markers' copy at 250 MB
MAX_SAMPLES = 20_000
SIGNIFICANT = 4.5  # standard errors
NEGLIGIBLE_EXCESS = 0.02
NEGLIGIBLE_INFLATION = 1.08
MEDIAN_CHI2 = 0.4549
ROUNDING = 0.02  # one int8 digit
# On one chromosome, distant markers stand in. Correlation that fades with distance, or that is
# stronger than populations make it, is linkage within one region.
MIN_MARKERS_ALONE = 1000
MAX_R2_ALONE = 0.05


class Diagnosis(NamedTuple):
    is_structured: bool | None  # None if these markers cannot tell
    reason: str
    excess: float = 0  # of r^2 over its null mean, relatively


class Examination:
    """`fixed` has orthonormal rows, whose span is removed from markers and traits first."""

    def __init__(
        self, candidates: Candidates, rows: Indices, fixed: Floats, workers: Workers
    ) -> None:
        n_stored, self._p = candidates.shape
        self._kept = evenly_spaced(len(rows), MAX_SAMPLES)
        if len(rows) > MAX_SAMPLES:
            fixed = np.linalg.qr(fixed[:, self._kept].T).Q.T
        self._fixed, self._workers, self._n = fixed, workers, len(self._kept)
        indices = evenly_spaced(self._p, int(min(N_MARKERS, MAX_CALLS / n_stored)))
        self.n_bytes = len(indices) * n_stored // 4  # of its copy of packed markers
        self._markers = markers = Markers(candidates, rows[self._kept], indices)
        workers.each(markers.survey, markers.source.spans)
        self._chromosomes = np.zeros(len(indices), np.intp)
        if candidates.genotypes is not None:
            self._chromosomes = candidates.genotypes.variants.chromosome_codes()[0][indices]
        self._alone = (self._chromosomes == self._chromosomes[0]).all()

    def _residuals(self, vectors: Floats) -> Floats:
        return vectors - (vectors @ self._fixed.T) @ self._fixed

    def _products(self, vectors: Floats, tolerance: Floats | float) -> Floats:
        """With the standardised markers."""
        source = self._markers.source
        probe = source.probe(vectors, tolerance)
        products = np.empty((len(vectors), source.n_columns))

        def visit(span: slice) -> None:
            products[:, span] = source.cross(span, probe) * self._markers.scales[span]

        self._workers.each(visit, source.spans)
        return products

    def of_genotypes(self) -> Diagnosis:
        """(n - covariates) r^2 averages 1 over independent pairs of markers. Its excess is about
        the inflation that a fully heritable polygenic trait would give every test statistic."""
        p, n, alone = self._p, self._n, self._alone
        if alone and p < MIN_MARKERS_ALONE:
            return Diagnosis(None, f"{p:,} markers on one chromosome cannot show it")
        usable = self._markers.scales.nonzero()[0]
        probes = usable[evenly_spaced(len(usable), N_PROBES)]
        if len(probes) < 2:
            return Diagnosis(None, "too few markers vary to show it")
        scaled_r2, null = self._scaled_r2(probes)
        places = self._markers.indices if alone else self._chromosomes
        distance, known = np.abs(places[probes, None] - places), ~np.isnan(scaled_r2)
        unlinked = known & (distance > (p // 2 if alone else 0))
        if not unlinked.any():
            return Diagnosis(None, "too few markers vary to show it")

        excess = float(scaled_r2[unlinked].mean()) - null
        error = _standard_error(scaled_r2, known & ~unlinked, unlinked, excess + null, n)
        found = excess > max(SIGNIFICANT * error, NEGLIGIBLE_EXCESS)
        if found and alone:
            nearer = scaled_r2[known & (distance > p // 8) & (distance < p // 4)].mean() - null
            if excess < 0.7 * nearer or excess > MAX_R2_ALONE * n:
                return Diagnosis(None, "the markers lie in one linked region, which cannot show it")
        pairs = "distant markers" if alone else "markers on different chromosomes"
        ratio = f"{1 + excess:.3f} (± {error:.3f})"
        reason = f"r² between {pairs} is {ratio} times that of unrelated samples"
        return Diagnosis(found, reason, excess)

    def _scaled_r2(self, probes: Indices) -> tuple[Floats, float]:
        """(n - covariates) r^2 for probes by markers, NaN if undefined, and its null mean."""
        scales, fixed = self._markers.scales, self._fixed
        vectors = self._residuals(self._markers.source.read(probes))
        squares = np.vecdot(vectors, vectors)
        vectors /= np.sqrt(np.maximum(squares, 1e-300))[:, None]
        tolerance = np.repeat([ROUNDING, 1e-4], [len(probes), len(fixed)])
        products, inside = np.split(
            self._products(np.vstack([vectors, fixed]), tolerance), [len(probes)]
        )
        outside = 1 - np.einsum("ij,ij->j", inside, inside)
        outside[(scales == 0) | (outside < 0.05)] = np.nan
        scaled_r2 = products**2 * ((self._n - len(fixed)) / outside)
        scaled_r2[squares * scales[probes] ** 2 < 0.05] = np.nan
        # Samples that weigh more in every marker, as when others lack calls, raise the mean.
        first, last = (np.mean(half**2, axis=0) for half in np.array_split(vectors, 2))
        return scaled_r2, self._n * float(first @ last)

    def of_trait(self, y: Floats) -> Diagnosis:
        """Ancestry too faint for the other test still inflates statistics if the trait follows it.
        So do many true signals; but given the trait, only ancestry makes the polygenic scores of
        two halves of the genome agree."""
        markers, n = self._markers, self._n
        y = self._residuals(y[self._kept])
        y /= np.linalg.norm(y) or 1
        folds = cut(0, n, -(-n // N_FOLDS))
        pieces = np.zeros((len(folds), n))
        for piece, fold in zip(pieces, folds, strict=True):
            piece[fold] = y[fold]
        shares = self._products(pieces, ROUNDING)
        r = shares.sum(axis=0)
        inflation = (n - len(self._fixed)) * np.median(r[markers.scales > 0] ** 2) / MEDIAN_CHI2
        if inflation < NEGLIGIBLE_INFLATION:
            return Diagnosis(False, "")
        if self._alone:
            halves = 4 * markers.indices // self._p == [[0], [3]]
        else:
            halves = np.unique(self._chromosomes, return_inverse=True)[1] % 2 == [[0], [1]]
        transposed = transpose(markers.source)
        scores = self._residuals(
            np.hstack(
                [
                    transposed.combine(halves * ((r - own) * markers.scales), fold, ROUNDING)
                    for own, fold in zip(shares, folds, strict=True)
                ]
            )
        )
        agreement = (scores - np.outer(scores @ y, y)).prod(axis=0)
        return Diagnosis(
            bool(agreement.sum() > SIGNIFICANT * np.linalg.norm(agreement)),
            f"the trait follows ancestry, which inflates test statistics {inflation:.2f}-fold",
        )


def _standard_error(scaled_r2: Floats, linked: Mask, unlinked: Mask, level: float, n: int) -> float:
    """Each pair is a chi-square with variance 2, and linkage makes neighbours repeat each other."""
    n_probes, n_markers = scaled_r2.shape
    repeats = max(1, float((scaled_r2[linked] - level).sum()) / (n * n_probes))
    probe_repeats = 1 + (repeats - 1) * n_probes / n_markers
    of_pairs = 2 * repeats * probe_repeats / np.count_nonzero(unlinked)
    of_null = (8 * probe_repeats / n_probes) ** 2 / n
    return math.sqrt(of_pairs + of_null)
