"""The linear mixed model, with covariance proportional to h K + (1 - h) I.

In the eigenvectors E of K that covariance is diagonal, so each heritability h is a weighted least
squares problem on rotated data. The genotypes are never rotated as a whole: products use
(E'x)'v = x'(Ev), and the screen only needs a lower bound on each weighted norm.
"""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from mbic_core._eigen import decompose
from mbic_core.arrays import Floats, Indices
from mbic_core.errors import InputError
from mbic_core.models.energies import Energies
from mbic_core.models.likelihood import Estimate
from mbic_core.search.design import Design
from mbic_core.search.passes import Workers
from mbic_core.sources.base import ALL, Source

MAX_HERITABILITY = 0.999
GRID = MAX_HERITABILITY * np.array([0, 0.1, 0.25, 0.4, 0.55, 0.7, 0.85, 0.95, 1])
MIN_THREADED_SAMPLES = 500  # below this, BLAS's threads cost more than they save


class Spectrum:
    """The eigendecomposition that all traits of a cohort share. `matrix` is overwritten."""

    def __init__(self, matrix: Floats, design: Design, workers: Workers) -> None:
        self.source = design.source
        roots = None if design.weights is None else np.sqrt(design.weights)
        if roots is not None:  # h K + (1 - h) / weights becomes h K' + (1 - h) I
            matrix *= roots * roots[:, None] / np.mean(roots**2)
        self.vectors = np.ascontiguousarray(matrix)  # rows; with the weights they rotate a column
        work = partial(decompose, self.vectors)
        values = workers.in_lapack(work) if design.n >= MIN_THREADED_SAMPLES else work()
        if values[0] < -0.01 * values[-1] and values[0] < -0.5:
            raise InputError(
                f"kinship has the eigenvalue {values[0]:.3g} against a mean diagonal of 1; "
                "expected a covariance or relationship matrix, not distances"
            )
        self.values = np.maximum(values, 0)
        self.fixed = self.rotate(design.basis.vectors)  # still orthonormal
        if roots is not None:
            self.vectors *= roots
        self.energies = Energies(design, self.values, self.vectors, workers)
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
        assert self.weights is not None
        self._spectrum.energies.measure_for(self.weights)

    def squares(self, source: Source, span: slice) -> Floats:
        assert self.weights is not None
        return self._spectrum.energies.least_squared_norms(span, self.weights)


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
