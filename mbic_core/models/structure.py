"""The correction for relatedness and stratification: which one, and what it needs."""

import numpy as np
from scipy import linalg

from mbic_core.errors import InputError
from mbic_core.models import relatedness
from mbic_core.models.cohort import Cohort
from mbic_core.models.diagnosis import Diagnosis, diagnose
from mbic_core.models.mixed import Spectrum
from mbic_core.models.solver import Correction
from mbic_core.search.passes import Workers
from mbic_core.study.kinship import AlignedKinship

MAX_MIXED_SAMPLES = 20_000  # three n x n matrices, 10 GB
QUICK_MIXED_SAMPLES = 5_000  # up to here the eigendecomposition takes seconds


class Corrector:
    """Computes each ingredient once for all traits of a cohort. It keeps no reference to that
    cohort, which keeps it, so that both are freed as soon as the call ends."""

    def __init__(self, kinship: AlignedKinship | None, n_components: int, workers: Workers) -> None:
        self._kinship, self._n_components, self._workers = kinship, n_components, workers
        self._diagnoses: dict[int, Diagnosis] = {}
        self._with_components: Cohort | None = None
        self._spectrum: Spectrum | None = None

    def choose(self, cohort: Cohort, structure: str, family: str) -> Correction:
        reason = "as requested"
        if structure == "auto":
            structure, reason = self._automatic(cohort, family)
        if structure == "mixed":
            self._spectrum = self._spectrum or self._decompose(cohort)
            return Correction(structure, reason, cohort, self._spectrum)
        return Correction(
            structure, reason, self._add_components(cohort) if structure == "pcs" else cohort
        )

    def _automatic(self, cohort: Cohort, family: str) -> tuple[str, str]:
        found, reason = self._diagnose(cohort)
        n = cohort.design.n
        if not found:
            return "none", reason
        too_few = cohort.design.freedom < 4 * self._n_components
        if too_few or (family == "gaussian" and n <= QUICK_MIXED_SAMPLES):
            return "mixed", reason
        if not self._diagnose(self._add_components(cohort)).is_structured:
            return "pcs", f"{reason}, and the components explain that"
        if n <= MAX_MIXED_SAMPLES:
            return "mixed", f"{reason}, which components do not explain"
        return "pcs", (
            f"{reason}. The components leave some of it, but the mixed model takes at most "
            f"{MAX_MIXED_SAMPLES:,} samples: remove close relatives, or expect false signals"
        )

    def _diagnose(self, cohort: Cohort) -> Diagnosis:
        design, key = cohort.design, len(cohort.design.covariate_means)
        if key not in self._diagnoses:
            fixed = design.basis.vectors
            if not design.is_centred:
                fixed = linalg.orth(np.vstack([np.ones(design.n), design.untransformed_basis]).T).T
            self._diagnoses[key] = diagnose(
                cohort.candidates, cohort.source.rows, fixed, self._workers
            )
        return self._diagnoses[key]

    def _add_components(self, cohort: Cohort) -> Cohort:
        if self._with_components is None:
            components = relatedness.principal_components(
                cohort.candidates, cohort.source.rows, self._n_components, self._workers
            )
            self._with_components = cohort.with_covariates(components)
        return self._with_components

    def _decompose(self, cohort: Cohort) -> Spectrum:
        rows = cohort.source.rows
        if len(rows) > MAX_MIXED_SAMPLES:
            raise InputError(
                f"the mixed model takes at most {MAX_MIXED_SAMPLES:,} samples, but {len(rows):,} "
                "are analysed; use structure='pcs'"
            )
        if self._kinship is not None:
            return Spectrum(self._kinship.among(rows), cohort.design, self._workers)
        matrix = relatedness.kinship(cohort.candidates, rows, self._workers)
        # Centring leaves the mean without variance, so that ln det V would fall without bound as h
        # nears 1. A constant gives it back, and the intercept keeps it out of all else.
        matrix += 1 / len(rows)
        return Spectrum(matrix, cohort.design, self._workers)
