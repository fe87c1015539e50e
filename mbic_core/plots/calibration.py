"""The slope heuristic's two diagnostic plots."""

from collections.abc import Sequence
from textwrap import fill
from typing import TYPE_CHECKING

import numpy as np

from mbic_core.calibration.heuristic import Calibration
from mbic_core.plots import new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def plot_calibration(calibration: Calibration, names: Sequence[str] | None = None) -> "Figure":
    """The contrast with its fitted tail, beside the complexity selected at each constant."""
    figure = new_figure(10, 4.2)
    left, right = figure.subplots(1, 2)
    _draw_slope(left, calibration)
    _draw_jump(right, calibration)
    for axes, method, found in (
        (left, "Slope", calibration.slope),
        (right, "Jump", calibration.jump),
    ):
        name = f"row {found.index + 1}" if names is None else names[found.index][:40]
        axes.set_title(f"{method} chooses {name}", parse_math=False)
        axes.legend(frameon=False, loc="upper right")
    if calibration.doubts:
        figure.suptitle(fill(" ".join(calibration.doubts), 130), color="C3", fontsize="medium")
    return figure


def _draw_slope(axes: "Axes", calibration: Calibration) -> None:
    table, slope = calibration.table, calibration.slope
    chosen, tail = table.rows == slope.index, slice(-slope.n_tail, None)
    line = slope.intercept - slope.c_min * table.shape
    axes.plot(table.shape, table.contrast, ".", color="0.6")
    axes.plot(table.shape[tail], table.contrast[tail], ".", color="C0", label="tail used")
    axes.plot(table.shape, line, color="C0", linewidth=1, label=f"slope {-slope.c_min + 0:.4g}")
    axes.plot(table.shape[chosen], table.contrast[chosen], "o", mfc="none", c="C3", label="chosen")
    # The smallest models can be so poor that the tail would look flat beside them.
    low, high = table.contrast.min(), max(line[0], table.contrast[chosen][0])
    if low < high < low + (table.contrast.max() - low) / 4:
        axes.set_ylim(low - 0.15 * (high - low), high + 2 * (high - low))
    axes.set(xlabel="Penalty shape", ylabel="Contrast")


def _draw_jump(axes: "Axes", calibration: Calibration) -> None:
    jump = calibration.jump
    c_opt = calibration.ratio * jump.c_min
    end = 2 * c_opt or 1.5 * jump.breakpoints[:2].max() or 1
    constants = np.r_[0, jump.breakpoints, max(end, jump.breakpoints[-1])]
    sizes = np.r_[calibration.table.complexity[-1], jump.complexities, jump.complexities[-1]]
    axes.step(constants, sizes, where="post", color="0.2")
    axes.axvline(jump.c_min, color="C0", linestyle=":", label=f"minimal {jump.c_min:.4g}")
    axes.axvline(c_opt, color="C3", linestyle="--", label=f"optimal {c_opt:.4g}")
    axes.set(xlim=(-0.03 * end, end), xlabel="Penalty constant", ylabel="Complexity selected")
