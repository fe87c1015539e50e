"""Least-squares searches that pay no penalty, and so reach whatever size they are told to."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mbic_core._search import Moves, Rules
from mbic_core.arrays import Floats
from mbic_core.models.cohort import Cohort
from mbic_core.models.gaussian import exact_fit_floor
from mbic_core.search.explorer import Explorer
from mbic_core.search.passes import Job


class Model(NamedTuple):
    columns: tuple[int, ...]  # ascending
    rss: float


class Walk:
    """One response's forward path over all candidates. `models[k]` has k columns."""

    def __init__(self, cohort: Cohort, y: Floats) -> None:
        self._cohort, design = cohort, cohort.design
        response = design.transform(y - y.mean() if design.source.centred else y)
        self.floor = exact_fit_floor(response, design.transform(y))
        self.explorer = Explorer(design, response, cohort.bounds)
        self.models: list[Model] = []

    @property
    def rss(self) -> Floats:
        return np.array([model.rss for model in self.models])

    def begin(self) -> Job[None]:
        """Survey the candidates and fit the empty model."""
        yield self.explorer.first_pass()
        yield from self.explorer.begin(self._cohort.eligibility.mask, [])
        self.models.append(self.model([], self.explorer.working.total))

    def forward(self, size: int) -> Job[None]:
        """Extend the path to `size`. It ends sooner if no candidate lowers the RSS."""
        columns = list(self.models[-1].columns)
        search, _ = yield from self.explorer.settle(self.rules(size), columns, Moves.ADDS)
        for added, _, rss in search.steps:
            columns.append(added)
            self.models.append(self.model(columns, rss))

    def rules(self, size: int) -> Rules:
        design = self._cohort.design
        p = self._cohort.eligibility.p
        return Rules(np.zeros(size + 1), design.n, design.freedom, p, self.floor)

    def model(self, columns: Sequence[int], rss: float) -> Model:
        return Model(tuple(sorted(columns)), max(rss, self.floor))
