"""The linear mixed model, with covariance proportional to h K + (1 - h) I.

In the eigenvectors E of K that covariance is diagonal, so each heritability h is a weighted least
squares problem on rotated data. The genotypes are never rotated as a whole: products use
(E'x)'v = x'(Ev), and the screen only needs a lower bound on each weighted norm.
"""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from itertools import pairwise

import numpy as np
from scipy import linalg

from mbic_core.arrays import Floats, Indices
from mbic_core.errors import InputError
from mbic_core.models.likelihood import Estimate
from mbic_core.search.design import Design
from mbic_core.search.passes import Workers
from mbic_core.sources.base import ALL, Source, cut

MAX_HERITABILITY = 0.999
GRID = MAX_HERITABILITY * np.array([0, 0.1, 0.25, 0.4, 0.55, 0.7, 0.85, 0.95, 1])
BAND_RATIO = 1.3  # between the ends of a band of eigenvalues, after adding BAND_FLOOR
BAND_FLOOR = 0.02
VECTORS_AT_ONCE = 1024
MIN_THREADED_SAMPLES = 500  # below this, BLAS's threads cost more than they save


class Spectrum:
    """The eigendecomposition that all traits of a cohort share. `matrix` is overwritten."""

    def __init__(self, matrix: Floats, design: Design, workers: Workers) -> None:
        self.source, self._workers = design.source, workers
        roots = None if design.weights is None else np.sqrt(design.weights)
        if roots is not None:  # h K + (1 - h) / weights becomes h K' + (1 - h) I
            matrix *= roots * roots[:, None] / np.mean(roots**2)
        with workers.threaded_blas() if design.n >= MIN_THREADED_SAMPLES else nullcontext():
            values, vectors = linalg.eigh(
                matrix.T, lower=False, overwrite_a=True, check_finite=False, driver="evd"
            )
        if values[0] < -0.01 * values[-1] and values[0] < -0.5:
            raise InputError(
                f"kinship has the eigenvalue {values[0]:.3g} against a mean diagonal of 1; "
                "expected a covariance or relationship matrix, not distances"
            )
        self.values = np.maximum(values, 0)
        self.fixed = design.basis.vectors @ vectors  # still orthonormal
        self.vectors = vectors.T  # rows, which with the weights rotate a raw column
        if roots is not None:
            self.vectors *= roots
        bands = np.log(self.values + BAND_FLOOR) // math.log(BAND_RATIO)
        self._edges = np.append(np.flatnonzero(np.diff(bands, prepend=-np.inf)), design.n)
        self._energies: np.ndarray | None = None
        self._rotated: dict[int, Floats] = {}

    def rotate(self, vectors: Floats) -> Floats:
        return vectors @ self.vectors.T

    def columns(self, labels: Sequence[int]) -> Floats:
        if 8 * len(self._rotated) * len(self.values) > 16 * self.source.budget.columns:
            self._rotated.clear()
        if new := [j for j in labels if j not in self._rotated]:
            rotated = self.rotate(self.source.read(np.array(new, np.intp)))
            self._rotated.update(zip(new, rotated, strict=True))
        return np.array([self._rotated[j] for j in labels]).reshape(-1, len(self.values))

    def variances(self, heritability: float) -> Floats:
        return heritability * self.values + (1 - heritability)

    def least_weighted_squares(self, span: slice, weights: Floats) -> Floats:
        """Weights fall as eigenvalues rise, so the last one of a band is its least."""
        assert self._energies is not None
        return weights[self._edges[1:] - 1] @ self._energies[:, span]

    def measure_bands(self) -> None:
        """Once: lower bounds on the part of each candidate's squared norm in each band."""
        if self._energies is None:
            energies = np.zeros((len(self._edges) - 1, self.source.n_columns), np.float32)
            for group in cut(0, len(self.values), VECTORS_AT_ONCE):
                self._add_energies(energies, group)
            self._energies = energies

    def _add_energies(self, energies: np.ndarray, group: slice) -> None:
        source, probe = self.source, self.source.probe(self.vectors[group], 2e-4)
        edges = np.clip(self._edges, group.start, group.stop) - group.start
        pieces = {band: slice(a, b) for band, (a, b) in enumerate(pairwise(edges)) if a < b}
        errors = {
            band: 1e-9 if probe.errors is None else np.linalg.norm(probe.errors[piece])
            for band, piece in pieces.items()
        }

        def visit(span: slice) -> None:
            products, norms = source.cross(span, probe), np.sqrt(source.squares[span])
            for band, piece in pieces.items():
                length = np.sqrt(np.einsum("ij,ij->j", products[piece], products[piece]))
                # float32 rounds by less than the 1e-6, and holds any ratio to the norm
                share = np.maximum(
                    (1 - 1e-6) * length / np.maximum(norms, 1e-300) - errors[band], 0
                )
                energies[band, span] += share**2

        self._workers.each(visit, source.spans, "rotation")


class WhitenedDesign(Design):
    """The transform is T = V^-1/2 E'."""

    is_rowwise = False

    def __init__(self, spectrum: Spectrum, heritability: float) -> None:
        self._spectrum = spectrum
        self._set_up(spectrum.source, 1 / spectrum.variances(heritability))
        self._span(self.weigh(spectrum.fixed))

    def weigh(self, rotated: Floats) -> Floats:
        return super().transform(rotated)

    def transform(self, vectors: Floats, band: slice = ALL) -> Floats:
        return self.weigh(self._spectrum.rotate(vectors))

    def pull_back(self, vectors: Floats) -> Floats:
        return self.weigh(vectors) @ self._spectrum.vectors

    def read(self, labels: Indices) -> Floats:
        return self.weigh(self._spectrum.columns(labels.tolist()))

    def prepare_screen(self) -> None:
        self._spectrum.measure_bands()

    def squares(self, source: Source, span: slice) -> Floats:
        assert self.weights is not None
        return source.squares[span] * self._spectrum.least_weighted_squares(span, self.weights)


class Mixed:
    """The deviance is n ln RSS + ln det V at the best h: that of least squares when h = 0."""

    def __init__(self, spectrum: Spectrum, y: Floats, floor: float) -> None:
        self._spectrum, self._floor = spectrum, floor
        self._y = spectrum.rotate(y)

    def _matrix(self, model: Sequence[int]) -> Floats:
        return np.concatenate([self._spectrum.fixed, self._spectrum.columns(model)])

    def fit(
        self, model: Sequence[int], near: Estimate | None = None, needed: float = math.inf
    ) -> Estimate:
        from scipy.optimize import minimize_scalar

        # With orthonormal columns, the normal equations are as well conditioned as the weights.
        basis, triangle = np.linalg.qr(self._matrix(model).T)
        level = self._y @ basis
        y = self._y - basis @ level

        def solve(heritability: float) -> tuple[float, Floats]:
            variances = self._spectrum.variances(heritability)
            weighted = basis.T / variances
            shift = np.linalg.solve(weighted @ basis, weighted @ y)
            rss = max(float(np.sum((y - basis @ shift) ** 2 / variances)), self._floor)
            return len(y) * math.log(rss) + float(np.log(variances).sum()), shift

        on_grid = [solve(h)[0] for h in GRID]
        at = int(np.argmin(on_grid))
        best = minimize_scalar(
            lambda h: solve(h)[0],
            bounds=(GRID[max(at - 1, 0)], GRID[min(at + 1, len(GRID) - 1)]),
            options={"xatol": 1e-8},
        )
        exact = float(y @ y) <= self._floor
        heritability = 0 if exact else float(best.x if best.fun < on_grid[at] else GRID[at])
        deviance, shift = solve(heritability)
        coef = np.linalg.solve(triangle, level + shift)
        return Estimate(tuple(model), deviance, coef, heritability)

    def linearise(self, estimate: Estimate) -> tuple[Design, Floats]:
        design = WhitenedDesign(self._spectrum, estimate.nuisance)
        return design, design.weigh(self._y)

    def scale(self, rss: float) -> float:
        return len(self._y)
