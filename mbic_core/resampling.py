"""A selection repeated on subsamples and on permuted traits."""

from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from mbic_core.arrays import Indices
from mbic_core.errors import InputError
from mbic_core.models.solver import Solved, Solver
from mbic_core.results.proxies import Proxies
from mbic_core.results.resampling import Permutations, Stability, count_signals
from mbic_core.search.passes import Job
from mbic_core.search.settings import Settings, count

SUBSAMPLE_STREAM, PERMUTATION_STREAM = range(2)


@dataclass(frozen=True, kw_only=True)
class Resampling:
    """How often to repeat a selection, for `fit.stability` and `fit.permutations`.

    Attributes:
        subsamples: How many to draw, without replacement.
        fraction: The share of the samples in each; for a binary trait, of cases and of controls.
        permutations: How many traits to search that are like the real one, but that no candidate
            affects.
        seed: Decides every draw.
    """

    subsamples: int = 0
    fraction: float = 0.8
    permutations: int = 0
    seed: int = 0

    def __post_init__(self) -> None:
        for name in ("subsamples", "permutations", "seed"):
            if (whole := count(name, getattr(self, name))) is None:
                raise InputError(f"{name} is None; expected a whole number, 0 or more")
            object.__setattr__(self, name, whole)
        if not (isinstance(self.fraction, Real) and 0 < self.fraction < 1):
            raise InputError(f"fraction is {self.fraction!r}; expected a number between 0 and 1")

    def generator(self, stream: int, number: int) -> "np.random.Generator":
        """Each draw has its own, so that neither threads nor batches can change it."""
        return np.random.default_rng([self.seed, stream, number])


NO_RESAMPLING = Resampling()


def stability(plan: Resampling, solver: Solver, solved: Solved, proxies: Proxies) -> Job[Stability]:
    from mbic_core.models.subsamples import Subsamples, draw_subsample, shortlist

    y = solved.observations.y
    strata = y if solved.family == "binomial" else np.zeros(len(y))

    def draw(number: int) -> Indices:
        return draw_subsample(strata, plan.fraction, plan.generator(SUBSAMPLE_STREAM, number))

    labels = yield from shortlist(solved, proxies.index)
    models = Subsamples(solved, labels).select_each(draw, plan.subsamples, solver.workers)
    frequency, own_frequency, n_others = count_signals(solved.solution.selected, proxies, models)
    return Stability(frequency, own_frequency, n_others, models, len(draw(0)), plan.seed)


def permutations(
    plan: Resampling, solver: Solver, solved: Solved, settings: Settings
) -> Permutations:
    """Each permuted trait gets a whole search, and they share the passes as many traits do."""
    from mbic_core.models.permutation import permuter

    permuted, settings = permuter(solved), replace(settings, proxies=False)

    def search(number: int) -> Job[Indices]:
        y = permuted(plan.generator(PERMUTATION_STREAM, number))
        if np.ptp(y) == 0:  # a rare outcome may not be drawn
            return np.empty(0, np.intp)
        observations = replace(solved.observations, y=y)
        again = yield from solver.solve(observations, solved.cohort, solved.family, settings)
        return again.solution.selected

    models = []
    for batch in solver.analysis.batches({str(i + 1): i for i in range(plan.permutations)}):
        outcomes = solver.workers.run([search(number) for number in batch.values()])
        for name, outcome in zip(batch, outcomes, strict=True):
            if isinstance(outcome, InputError):
                raise InputError(f"in permutation {name}, {outcome}")
            models.append(outcome)
    return Permutations(models, plan.seed)
