"""How a design and a true model stand against the assumptions of Szulc's (2012) theorems."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from mbic_core.arrays import Indices


class Extreme(NamedTuple):
    """A minimum or maximum over models, and the columns that give it."""

    value: float
    kind: str  # "exact", or what a search makes it: an "upper bound" or a "lower bound"
    columns: Indices

    def __str__(self) -> str:
        prefix = {"exact": "", "upper bound": "at most ", "lower bound": "at least "}[self.kind]
        return f"{prefix}{self.value:.4g}"


@dataclass(eq=False, repr=False, kw_only=True)
class Conditions:
    """With p0 true columns among p, on n samples. Effects are in units of the noise's sigma."""

    n_samples: int
    n_candidates: int
    true_size: int
    max_size: int  # k_n: the extremes are over models of up to this size
    delta: Callable[[Any], float]  # of a model s: the squared norm of E y outside its span
    identifiability: Extreme  # (3.1): the least delta(s) / (p0 ln p) where s misses a true column
    signal: float  # (3.2): sqrt(n / (p0 ln p)) min |beta|
    riesz_min: Extreme  # (3.3): the smallest eigenvalue of any X(s)'X(s) / n
    riesz_max: Extreme  # and the largest

    @property
    def growth(self) -> dict[str, float]:
        """By criterion, the ratio that must tend to 0 for it to be consistent."""
        n, load = self.n_samples, self.true_size * math.log(self.n_candidates)
        return {
            "mbic": load / math.sqrt(n),
            "mbic2": self.true_size * load / math.sqrt(n),
            "ebic": load / n,
        }

    def __repr__(self) -> str:
        rows = [
            ("identifiability (3.1)", self.identifiability, "large"),
            ("signal (3.2)", f"{self.signal:.4g}", "large"),
            ("smallest eigenvalue (3.3)", self.riesz_min, "away from 0"),
            ("largest eigenvalue (3.3)", self.riesz_max, "bounded"),
            *(
                (f"growth for {name}", f"{ratio:.4g}", "small")
                for name, ratio in self.growth.items()
            ),
        ]
        title = (
            f"{self.true_size} true columns among {self.n_candidates:,} on {self.n_samples:,} "
            f"samples, against models of up to {self.max_size}"
        )
        lines = [f"{name:<26}{value!s:>18}   should be {aim}" for name, value, aim in rows]
        return "\n".join([title, *lines])
