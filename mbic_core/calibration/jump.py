"""The dimension jump: the constant at which the selected model's complexity collapses."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mbic_core.calibration.table import ModelTable
from mbic_core.errors import InputError


@dataclass(frozen=True)
class DimensionJump:
    index: int  # the chosen row of the caller's table
    c_min: float
    breakpoints: NDArray[np.float64]  # ascending from 0
    complexities: NDArray[np.float64]  # of the model selected from each breakpoint to the next
    doubts: tuple[str, ...]


def dimension_jump(table: ModelTable, ratio: float, threshold: float | None) -> DimensionJump:
    """Take the largest jump or, given a threshold, the first that ends below that complexity."""
    models, breakpoints = _lower_hull(table)
    complexities = table.complexity[models]
    doubts = []
    if threshold is None:
        # Larger models that fit no better drop out at a constant of 0. Without that first
        # jump, a flat tail would pass unseen and a jump among the real effects would be taken.
        jumps = -np.diff(complexities, prepend=table.complexity[-1])
        largest = np.flatnonzero(jumps >= jumps.max() * (1 - 1e-12))
        c_min = breakpoints[largest[-1]]
        if len(set(table.choose(ratio * breakpoints[largest]))) > 1:
            doubts.append(
                f"No jump stands out: {len(largest)} are equally large and choose different models."
            )
    else:
        if not complexities[-1] < threshold <= table.complexity[-1]:
            raise InputError(
                f"threshold is {threshold:g}; it must lie above the smallest complexity "
                f"({complexities[-1]:g}) and not above the largest ({table.complexity[-1]:g}). "
                "Half the largest is usual."
            )
        c_min = breakpoints[np.argmax(complexities < threshold)]
    index = int(table.rows[table.choose(ratio * c_min)])
    return DimensionJump(index, float(c_min), breakpoints, complexities, tuple(doubts))


def _lower_hull(table: ModelTable) -> tuple[list[int], NDArray[np.float64]]:
    """The models selected as the constant grows from 0, and the constant where each takes over."""
    contrast, shape = table.contrast.tolist(), table.shape.tolist()
    models, breakpoints = [int(table.choose(0.0))], [0.0]
    for model in reversed(range(models[0])):
        while True:
            crossing = (contrast[model] - contrast[models[-1]]) / (shape[models[-1]] - shape[model])
            if len(models) == 1 or crossing > breakpoints[-1]:
                break
            models.pop()
            breakpoints.pop()
        models.append(model)
        breakpoints.append(crossing)
    return models, np.array(breakpoints)
