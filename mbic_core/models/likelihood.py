"""What the refitting search needs from a model family."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from mbic_core.arrays import Floats
from mbic_core.search.design import Design


@dataclass(frozen=True)
class Estimate:
    """A model at the maximum of its likelihood."""

    model: tuple[int, ...]
    deviance: float
    coef: Floats  # of the fixed basis, then of the model's columns
    nuisance: float = 0  # the dispersion of counts, or the heritability


class Likelihood(Protocol):
    def fit(
        self, model: Sequence[int], near: Estimate | None = None, needed: float = math.inf
    ) -> Estimate:
        """`near` is the estimate of a similar model, to start from. The fit may stop short of the
        maximum once it is clear that the deviance will stay above `needed`."""

    def linearise(self, estimate: Estimate) -> tuple[Design, Floats]:
        """The least-squares problem, with its transformed response, that mimics the likelihood
        near an estimate."""

    def scale(self, rss: float) -> float:
        """The c for which c ln RSS of that problem changes as the deviance does."""
