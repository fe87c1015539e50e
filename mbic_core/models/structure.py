"""The correction for relatedness and stratification: which one, and what it needs."""

import numpy as np

from mbic_core.arrays import Floats
from mbic_core.errors import InputError
from mbic_core.models import relatedness
from mbic_core.models.cohort import Cohort
from mbic_core.models.diagnosis import Diagnosis, Examination
from mbic_core.models.mixed import Spectrum
from mbic_core.models.solver import Correction
from mbic_core.search.passes import Workers
from mbic_core.study.kinship import AlignedKinship

MAX_MIXED_SAMPLES = 20_000
BYTES_PER_PAIR = 24  # the decomposition holds three n x n matrices
QUICK_MIXED_SAMPLES = 2_000  # up to here the eigendecomposition takes about a second
HARMLESS_EXCESS = 0.1  # inflates statistics by 5% at a heritability of a half


class Corrector:
    """Computes each ingredient once for all traits of a cohort. It keeps no reference to that
    cohort, which keeps it, so that both are freed as soon as the call ends."""

    def __init__(self, kinship: AlignedKinship | None, n_components: int, workers: Workers) -> None:
        self._kinship, self._n_components, self._workers = kinship, n_components, workers
        self._genotypes: Diagnosis | None = None
        self._examination: Examination | None = None  # for later traits, if it is small
        self._left_by_components: Diagnosis | None = None
        self._with_components: Cohort | None = None
        self._spectrum: Spectrum | None = None

    def choose(self, cohort: Cohort, structure: str, family: str, y: Floats) -> Correction:
        reason = "as requested"
        if structure == "auto":
            structure, reason = self._automatic(cohort, family, y)
        if structure == "mixed":
            self._spectrum = self._spectrum or self._decompose(cohort)
            return Correction(structure, reason, cohort, self._spectrum)
        return Correction(
            structure, reason, self._add_components(cohort) if structure == "pcs" else cohort
        )

    def _automatic(self, cohort: Cohort, family: str, y: Floats) -> tuple[str, str]:
        found, reason, _ = self._diagnose(cohort, y)
        n = cohort.design.n
        if not found:
            return "none", reason
        too_few = cohort.design.freedom < 4 * self._n_components
        if too_few or (family == "gaussian" and n <= QUICK_MIXED_SAMPLES):
            return "mixed", reason
        if self._left_by_components is None:
            self._left_by_components = self._examine(self._add_components(cohort)).of_genotypes()
        left = self._left_by_components
        if not left.is_structured or (n > QUICK_MIXED_SAMPLES and left.excess < HARMLESS_EXCESS):
            return "pcs", f"{reason}, and the components leave too little to matter"
        if n <= MAX_MIXED_SAMPLES:
            return "mixed", f"{reason}, which components do not explain"
        return "pcs", (
            f"{reason}. The components leave some of it, but the mixed model takes at most "
            f"{MAX_MIXED_SAMPLES:,} samples: remove close relatives, or expect false signals"
        )

    def _diagnose(self, cohort: Cohort, y: Floats) -> Diagnosis:
        if self._genotypes is not None and self._genotypes.is_structured is not False:
            return self._genotypes
        examination = self._examination or self._examine(cohort)
        if examination.n_bytes <= cohort.source.budget.columns:
            self._examination = examination
        self._genotypes = self._genotypes or examination.of_genotypes()
        if self._genotypes.is_structured is not False:
            return self._genotypes
        of_trait = examination.of_trait(y)
        return of_trait if of_trait.is_structured else self._genotypes

    def _examine(self, cohort: Cohort) -> Examination:
        design = cohort.design
        fixed = design.basis.vectors
        if not design.is_centred:
            from scipy.linalg import orth

            fixed = orth(np.vstack([np.ones(design.n), design.untransformed_basis]).T).T
        return Examination(cohort.candidates, cohort.source.rows, fixed, self._workers)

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
        if (needed := BYTES_PER_PAIR * len(rows) ** 2) > cohort.source.budget.total:
            raise InputError(
                f"the mixed model for {len(rows):,} samples needs {needed / 2**30:.2g} GB, but "
                f"memory is {cohort.source.budget.total / 2**30:.2g} GB; allow more, or use "
                "structure='pcs'"
            )
        if self._kinship is None:
            matrix = relatedness.kinship(cohort.candidates, rows, self._workers)
            of_mean = 0
        else:
            matrix = self._kinship.among(rows)
            of_mean = matrix.sum() / len(rows)
        # Centred genotypes leave the mean without variance, so that ln det V would fall without
        # bound as h nears 1. A constant gives it back, and the intercept keeps it out of all else.
        if cohort.source.centred and of_mean < 1:
            matrix += (1 - of_mean) / len(rows)
        return Spectrum(matrix, cohort.design, self._workers)
