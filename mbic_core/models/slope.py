"""`criterion="slope"`: a penalty per variable, calibrated on the data's own forward path.

Once the signals are in, each step of the path fits the best of many noise columns. The rate at
which n ln RSS then falls is the minimal penalty, and the slope heuristic doubles it.
"""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mbic_core._criteria import mbic
from mbic_core.arrays import Floats
from mbic_core.calibration.heuristic import diagnose_slope
from mbic_core.calibration.table import MIN_MODELS
from mbic_core.criteria import Criterion
from mbic_core.errors import InputError
from mbic_core.models.cohort import Cohort
from mbic_core.models.path import Walk
from mbic_core.search.passes import Job
from mbic_core.search.settings import Settings

TAIL = 20  # steps beyond the clear signals
# A path that takes more than these shares of the samples or of the candidates bends.
SAMPLES_PER_STEP = 3
CANDIDATES_PER_STEP = 2
REMEDY = "use a criterion with a fixed penalty, such as mbic2"


def slope(rss: Any, n: Any, k: Any, p: Any = None, *, constant: float) -> Any:
    """n ln RSS + constant * k"""
    return n * np.log(rss) + constant * k


def calibrated(cohort: Cohort, y: Floats, settings: Settings) -> Job[Settings]:
    """`settings` with the calibrated criterion. The one that it held is ignored."""
    walk = Walk(cohort, y)
    yield from walk.begin()
    p = max(settings.n_candidates or 0, cohort.eligibility.p)
    return replace(settings, criterion=(yield from calibrate_on(walk, p)))


def calibrate_on(walk: Walk, p: int) -> Job[Criterion]:
    """Follow the forward path until it has a tail, and calibrate on that."""
    design = walk.cohort.design
    longest = _longest_path(design.freedom, walk.explorer.n_eligible)
    size = 0
    while size < (wanted := min(_clear_signals(walk.rss, design.n, p) + TAIL, longest)):
        size = wanted
        yield from walk.forward(size)
    return calibrate(walk.rss, design.n, p, walk.floor)


def _longest_path(freedom: int, n_eligible: int) -> int:
    """The most steps that calibration may use, if those are enough."""
    steps = MIN_MODELS - 1
    if freedom < SAMPLES_PER_STEP * steps or n_eligible < CANDIDATES_PER_STEP * steps:
        raise InputError(
            f"the slope criterion has {freedom:,} samples beyond the fixed columns and "
            f"{n_eligible:,} candidates to calibrate on; expected at least "
            f"{SAMPLES_PER_STEP * steps} and {CANDIDATES_PER_STEP * steps}. Otherwise {REMEDY}"
        )
    return min(freedom // SAMPLES_PER_STEP, n_eligible // CANDIDATES_PER_STEP)


def calibrate(rss: Floats, n: int, p: int, floor: float) -> Criterion:
    """The criterion for a forward path whose model of size k leaves `rss[k]`."""
    signals = _clear_signals(rss, n, p)
    tail = rss[signals : signals + TAIL + 1]
    if tail[-1] <= floor:
        raise InputError(
            f"the forward path fits y exactly, which leaves no noise to calibrate on; {REMEDY}"
        )
    if len(tail) < MIN_MODELS:
        raise InputError(
            f"the forward path has no linear tail: its clear signals take {signals} of its "
            f"{len(rss) - 1} steps; expected at least {MIN_MODELS - 1} more steps than signals. "
            f"Add samples or candidates, or {REMEDY}"
        )
    contrast, steps, left = n * np.log(tail), np.arange(len(tail)), p - signals
    found = diagnose_slope(contrast, steps, method="slope")
    constant = found.c_opt
    # The best of p noise columns gains up to about 2 ln p. A constant that does not clear this
    # means that the path is using up the good ones: step j then gains in proportion to ln(p / j),
    # and the tail is linear in ln C(p, j). Every variable is charged what the first step is.
    if found.doubts or constant < 2 * math.log(left) + 2:
        shape = [math.log(math.comb(left, j)) for j in range(len(tail))]
        found = diagnose_slope(contrast, shape, steps, method="slope")
        constant = found.c_opt * math.log(left)
    if found.doubts:
        raise InputError(
            f"the slope criterion cannot be calibrated on the forward path. {found.doubts[0]} "
            f"Instead {REMEDY}"
        )
    return partial(slope, constant=float(f"{constant:.4g}"))  # as fit.criterion shows it


def _clear_signals(rss: Floats, n: int, p: int) -> int:
    """Where the tail begins: at the size that mBIC chooses."""
    return int(np.argmin(mbic(rss, n, np.arange(len(rss)), p)))
