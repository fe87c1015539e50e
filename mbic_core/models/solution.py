"""What every family's solver returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from mbic_core._search import Rules, Search
from mbic_core.arrays import Floats, Indices
from mbic_core.search.settings import Limits
from mbic_core.search.strategies import Step


@dataclass(kw_only=True)
class Solution:
    """A selected model, with coefficients for the source's columns as it shifts them."""

    selected: Indices
    coef: Floats
    stderr: Floats
    explained: Floats
    fixed_coef: Floats  # the intercept, if any, then the covariates as the design centres them
    value: float
    rss: float | None = None
    freedom: float = np.inf
    firth: bool = False
    dispersion: float = 0.0
    heritability: float | None = None
    steps: list[Step]
    limits: Limits
    search: Search  # the model as least squares, among the columns near it
    rules: Rules
    # Where least squares only approximates it: the change in deviance to another model,
    # which may be left inexact above a limit.
    refit: Callable[[Sequence[int], float], float] | None = None
