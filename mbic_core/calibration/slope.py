"""Slope estimation: the rate at which the contrast falls among the largest models.

The robust fit and the plateau rule are those of Baudry, Maugis and Michel's capushe.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mbic_core.calibration.table import ModelTable

Floats = NDArray[np.float64]

_BISQUARE = 4.685 / 0.6745  # Tukey's cut-off, in median absolute residuals
_ROUNDS = 20
_TOLERANCE = 1e-4
_BLOCK = 1 << 16  # residuals held at once
_SHORTEST_TAIL = 4


@dataclass(frozen=True)
class SlopeEstimate:
    index: int  # the chosen row of the caller's table
    c_min: float
    intercept: float  # the tail is contrast = intercept - c_min * shape
    n_tail: int  # how many of the largest models that line is fitted to
    slopes: Floats  # of the line through models j and above, for each j
    choices: NDArray[np.intp]  # the table position that each of those slopes selects
    plateau: range  # the run of j that decided
    doubts: tuple[str, ...]


def estimate_slope(table: ModelTable, ratio: float, plateau: float, robust: bool) -> SlopeEstimate:
    """Take the middle of the last run of tails, long enough, that all select the same model."""
    starts = np.arange(len(table) - 1)
    blocks = np.array_split(starts, 1 + len(table) ** 2 // _BLOCK)
    slopes, intercepts = np.hstack([_tail_lines(table, block, robust) for block in blocks])
    # A slope exactly on a breakpoint counts as just below it, so rounding cannot cut a plateau.
    constants = ratio * slopes * (1 - 1e-10)
    choices = np.concatenate([table.choose(constants[block]) for block in blocks])

    firsts = np.flatnonzero(np.diff(choices, prepend=-1))
    lengths = np.diff(firsts, append=len(choices))
    needed = plateau * len(choices) * (1 - 1e-12)
    run = np.flatnonzero(lengths >= min(needed, lengths.max()))[-1]
    middle = int(firsts[run] + lengths[run] // 2)
    chosen, c_min = int(choices[middle]), float(slopes[middle])

    if lengths[run] < needed:
        flaw = f"no {plateau:.0%} of successive slopes select the same model"
    else:
        flaw = _tail_flaw(table, chosen, c_min, ratio)
    return SlopeEstimate(
        index=int(table.rows[chosen]),
        c_min=c_min if abs(c_min) * np.ptp(table.shape) > table.rounding else 0.0,
        intercept=float(intercepts[middle]),
        n_tail=len(table) - middle,
        slopes=slopes,
        choices=choices,
        plateau=range(firsts[run], firsts[run] + lengths[run]),
        doubts=(f"The contrast has no linear tail: {flaw}.",) if flaw else (),
    )


def _tail_flaw(table: ModelTable, chosen: int, c_min: float, ratio: float) -> str:
    """Why the models beyond the chosen one do not lie on a falling line, or nothing."""
    shape, contrast = table.shape[chosen:], table.contrast[chosen:]
    if c_min * np.ptp(table.shape) < -table.rounding:
        return "it rises among the largest models"
    if len(shape) <= _SHORTEST_TAIL:
        return f"fewer than {_SHORTEST_TAIL} models are larger than the chosen one"
    # Residuals from a line wander like a random walk, but steps between neighbours are close to
    # independent. A trend in the steps counts if it is clear, large and changes the choice.
    steps = -np.diff(contrast) / np.diff(shape)
    where = shape[1:] + shape[:-1]
    where -= where.mean()
    trend = where * (where @ steps) / (where @ where)
    noise = np.sum((steps - steps.mean() - trend) ** 2) / (len(steps) - 2)
    ends = steps.mean() + trend[[0, -1]]
    clear, large = trend @ trend > 5**2 * noise, ends.max() > 1.5 * ends.min()
    if clear and large and np.ptp(table.choose(ratio * ends)) > 0:
        return f"its slope drifts from {ends[0]:.3g} to {ends[1]:.3g} beyond the chosen model"
    return ""


def _tail_lines(table: ModelTable, starts: NDArray[np.intp], robust: bool) -> Floats:
    """Rates of fall and intercepts of the lines through models j and above, for j in starts.

    All are fitted together, one to a row, by iteratively reweighted least squares.
    """
    # Measured from the largest model, which every tail holds, the sums do not cancel.
    x = table.shape[starts[0] :] - table.shape[-1]
    y = table.contrast[starts[0] :] - table.contrast[-1]
    moments = np.column_stack([np.ones_like(x), x, y, x * x, x * y])
    inside = (np.arange(starts[0], len(table)) >= starts[:, None]).astype(np.float64)

    def fit(weights: Floats, inside: Floats) -> tuple[Floats, Floats]:
        total, sx, sy, sxx, sxy = (weights @ moments).T
        slope = (total * sxy - sx * sy) / (total * sxx - sx * sx)
        line = np.column_stack([(sy - slope * sx) / total, slope])
        return line, (y - line @ moments[:, :2].T) * inside

    lines, residuals = fit(inside, inside)
    active = np.arange(len(starts))
    moving = np.ones(len(starts), dtype=bool)
    for _ in range(_ROUNDS if robust else 0):
        median = _tail_medians(np.abs(residuals), len(table) - starts[active])
        moving &= median > table.rounding
        if not moving.any():
            break
        active, inside, before = active[moving], inside[moving], residuals[moving]
        scaled = before / (_BISQUARE * median[moving, None])
        lines[active], residuals = fit(np.maximum(inside - scaled * scaled, 0) ** 2, inside)
        change = residuals - before
        moving = np.vecdot(change, change) > _TOLERANCE**2 * np.vecdot(before, before)
    level, slope = lines.T
    return np.array([-slope, table.contrast[-1] + level - slope * table.shape[-1]])


def _tail_medians(values: Floats, counts: NDArray[np.intp]) -> Floats:
    """Median of the last counts[i] entries of row i, whose other entries are 0. Sorts in place."""
    values.sort(axis=1)
    rows = np.arange(len(values))
    return (values[rows, -(counts // 2) - 1] + values[rows, -((counts + 1) // 2)]) / 2
