"""Least-squares searches that pay no penalty, and so reach whatever size they are told to."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mbic_core._search import Moves, Rules, Search
from mbic_core.arrays import Floats
from mbic_core.models.cohort import Cohort
from mbic_core.models.gaussian import exact_fit_floor, level_of
from mbic_core.search.explorer import Explorer
from mbic_core.search.passes import Job
from mbic_core.search.strategies import EXHAUSTIVE_MAX_COLUMNS, run_strategy

STRIDE = 16  # steps guessed between passes: among noise, longer guesses are mostly redone
MAX_ENUMERATED = 1 << 21  # models


class Model(NamedTuple):
    columns: tuple[int, ...]  # ascending
    rss: float


class Walk:
    """One response's searches over all candidates. `path[k]` is its forward model of size k."""

    def __init__(self, cohort: Cohort, y: Floats) -> None:
        self.cohort, design = cohort, cohort.design
        response = design.transform(y - level_of(cohort, y))
        self.floor = exact_fit_floor(response, design.transform(y))
        self.explorer = Explorer(design, response, cohort.bounds)
        self.path: list[Model] = []

    @property
    def rss(self) -> Floats:
        return np.array([model.rss for model in self.path])

    def begin(self, start: Sequence[int] = (), without: Sequence[int] = ()) -> Job[None]:
        """Survey the candidates, less `without`, and prepare for searches from `start`."""
        yield self.explorer.first_pass()
        eligible = self.cohort.eligibility.mask.copy()
        eligible[list(without)] = False
        yield from self.explorer.begin(eligible, start)
        self.path.append(self._model([], self.explorer.working.total))

    def forward(self, size: int) -> Job[None]:
        """Extend the path to `size`. It ends sooner if no candidate lowers the RSS."""
        columns = list(self.path[-1].columns)
        while len(columns) < size:
            rules = self.rules(np.zeros(min(len(columns) + STRIDE, size) + 1))
            search, _ = yield from self.explorer.settle(rules, columns, Moves.ADDS)
            for added, _, rss in search.steps:
                columns.append(added)
                self.path.append(self._model(columns, rss))
            if len(columns) < rules.max_size:
                return

    def best(self, size: int, start: Sequence[int], exact: bool) -> Job[Model]:
        """The best model found of at most `size` columns; if `exact`, the best there is."""
        rules, strategy = self.rules(np.zeros(size + 1)), "exhaustive" if exact else "thorough"
        search, _ = yield from run_strategy(self.explorer, rules, strategy, start)
        return self.model_of(search)

    def rules(self, penalty: Floats, p: int | None = None) -> Rules:
        design = self.cohort.design
        return Rules(penalty, design.n, design.freedom, p or self.cohort.eligibility.p, self.floor)

    def model_of(self, search: Search) -> Model:
        return self._model(search.qr.labels, search.qr.rss)

    def _model(self, columns: Sequence[int], rss: float) -> Model:
        return Model(tuple(sorted(columns)), max(rss, self.floor))


def can_enumerate(p: int, size: int) -> bool:
    """Whether all models of up to `size` among p columns are few enough to visit."""
    sizes = range(min(size, p) + 1)
    return p <= EXHAUSTIVE_MAX_COLUMNS and sum(math.comb(p, k) for k in sizes) <= MAX_ENUMERATED
