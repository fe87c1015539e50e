"""What traits with the same rows share: the source, its survey and the projected covariates."""

from copy import copy
from functools import cached_property
from typing import Any

import numpy as np

from mbic_core.arrays import Floats
from mbic_core.search.design import Design, NormBounds
from mbic_core.sources.candidates import Candidates
from mbic_core.sources.filters import Eligibility, Filters, check_eligibility
from mbic_core.study.observations import Observations


class Cohort:
    def __init__(
        self, candidates: Candidates, observations: Observations, intercept: bool, filters: Filters
    ) -> None:
        self.candidates, self._filters = candidates, filters
        self.source = candidates.source(observations.rows, intercept)
        self.corrector: Any = None  # the structure.Corrector of these rows, once one is needed
        self._covariates = observations.covariates
        self.design = Design(self.source, observations.covariates, observations.weights)

    def with_covariates(self, more: Floats) -> "Cohort":
        other = copy(self)
        other.design = Design(self.source, np.vstack([self._covariates, more]), self.design.weights)
        other.corrector = None
        vars(other).pop("_bounds", None)
        return other

    @cached_property
    def _bounds(self) -> NormBounds:
        return NormBounds(self.design)

    def bounds(self) -> NormBounds:
        return self._bounds

    @cached_property
    def eligibility(self) -> Eligibility:
        """Available after a first pass."""
        return check_eligibility(self.candidates, self.source, self._filters)
