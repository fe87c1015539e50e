"""The route from a trait to its solution, by family and structure.

Everything beyond least squares is imported on first use, as a quick call should not pay for it.
"""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from mbic_core.criteria import allowing_for_covariates
from mbic_core.errors import InputError
from mbic_core.models.analysis import Analysis
from mbic_core.models.cohort import Cohort
from mbic_core.models.gaussian import solve_gaussian
from mbic_core.models.solution import Solution
from mbic_core.search.passes import Job, Workers
from mbic_core.search.settings import Settings, choice, count
from mbic_core.study.observations import Observations

if TYPE_CHECKING:
    from mbic_core.models.mixed import Spectrum

FAMILIES = ("gaussian", "binomial", "poisson")
STRUCTURES = ("auto", "none", "pcs", "mixed")


class Correction(NamedTuple):
    method: str
    reason: str
    cohort: Cohort  # with the components among its covariates, for "pcs"
    spectrum: "Spectrum | None" = None


class Solved(NamedTuple):
    observations: Observations
    cohort: Cohort  # before the correction
    family: str
    correction: Correction
    settings: Settings  # with the criterion calibrated, if it was "slope"
    solution: Solution


def is_slope(criterion: Any) -> bool:
    return isinstance(criterion, str) and criterion.lower() == "slope"


class Solver:
    def __init__(
        self,
        analysis: Analysis,
        criterion: Any,
        structure: Any,
        n_components: Any,
        workers: Workers,
    ) -> None:
        self.analysis, self.workers, self._calibrates = analysis, workers, is_slope(criterion)
        has_kinship = analysis.context.kinship is not None
        if structure is None and not has_kinship and analysis.candidates.genotypes is None:
            self._structure = ""
            return
        self._structure = choice("structure", structure or "auto", STRUCTURES)
        if has_kinship:
            if self._structure not in ("auto", "mixed"):
                raise InputError(f"kinship is for the mixed model, but structure is {structure!r}")
            self._structure = "mixed"
        self._n_components = count("n_components", n_components) or 0
        if not self._n_components:
            raise InputError(f"n_components is {n_components}; expected at least 1")

    def solve(
        self, observations: Observations, uncorrected: Cohort, family: str, settings: Settings
    ) -> Job[Solved]:
        distribution = None
        if family != "gaussian":
            from mbic_core.models.families import DISTRIBUTIONS

            distribution = DISTRIBUTIONS[family](observations.y, observations.weights)
        correction = self.correction(observations, uncorrected, family)
        cohort, spectrum = correction.cohort, correction.spectrum
        y = observations.y_less_offset
        n, freedom = cohort.design.n, cohort.design.freedom
        criterion = allowing_for_covariates(settings.criterion, n, n - freedom - 1)
        if criterion is not settings.criterion:
            settings = replace(settings, criterion=criterion)
        if self._calibrates:
            from mbic_core.models.slope import calibrated

            if distribution or spectrum:
                raise InputError(
                    f"criterion='slope' calibrates least squares, but this is a {family} trait "
                    f"with structure {correction.method!r}; choose another criterion, or for a "
                    "gaussian trait structure='pcs'"
                )
            settings = yield from calibrated(cohort, y, settings)
        if distribution:
            from mbic_core.models.refitted import solve_glm

            job = solve_glm(cohort, spectrum, distribution, observations.offset, settings)
        elif spectrum:
            from mbic_core.models.refitted import solve_mixed

            job = solve_mixed(cohort, spectrum, y, settings)
        else:
            job = solve_gaussian(cohort, y, settings)
        return Solved(observations, uncorrected, family, correction, settings, (yield from job))

    def correction(self, observations: Observations, cohort: Cohort, family: str) -> Correction:
        if self._structure in ("", "none"):
            return Correction("none", self._structure and "as requested", cohort)
        from mbic_core.models.structure import Corrector

        if cohort.corrector is None:
            kinship = self.analysis.context.kinship
            cohort.corrector = Corrector(kinship, self._n_components, self.workers)
        y = observations.y_less_offset if family == "gaussian" else observations.y
        return cohort.corrector.choose(cohort, self._structure, family, y)
