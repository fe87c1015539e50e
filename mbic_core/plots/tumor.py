"""A tumour's segments over its fitted grid."""

from typing import TYPE_CHECKING

import numpy as np

from mbic_core.plots import new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from mbic_core.tumor import TumorFit


def plot_tumor(fit: "TumorFit") -> "Figure":
    """Segments in the (BAF, LRR) plane, beside the log-likelihood of each grid."""
    figure = new_figure(11, 5.5)
    left, right = figure.subplots(1, 2, width_ratios=[2, 1])
    _draw_segments(left, fit)
    if fit.unidentified:
        left.set_title("Purity not identified")
    else:
        _draw_grid(left, fit)
        left.set_title(f"Purity {fit.purity:.3f}, ploidy {fit.ploidy:.2f}")
    sizes = [candidate.max_copy_number for candidate in fit.path]
    right.plot(sizes, [candidate.loglik for candidate in fit.path], ".-", color="0.3")
    right.plot(fit.max_copy_number, fit.chosen.loglik, "o", mfc="none", ms=10, color="C3")
    right.locator_params(axis="x", integer=True)
    right.set(xlabel="Maximum copy number", ylabel="Log-likelihood")
    right.set_title(f"Chosen: {fit.max_copy_number} ({fit.selector})")
    return figure


def _draw_segments(axes: "Axes", fit: "TumorFit") -> None:
    baf, lrr, on_grid = fit.segments.baf, fit.segments.lrr, ~fit.outlier
    areas = np.clip(16 * np.sqrt(fit.segments.n_snps / np.median(fit.segments.n_snps)), 3, 80)
    colours = [f"C{rank % 10}" for rank in np.unique(fit.states[on_grid], return_inverse=True)[1]]
    axes.scatter(baf[on_grid], lrr[on_grid], areas[on_grid], colours, alpha=0.6, linewidths=0)
    if fit.outlier.any():
        axes.plot(baf[~on_grid], lrr[~on_grid], "x", ms=4, color="0.5", label="off the grid")
        axes.legend(loc="lower right")
    axes.margins(0.07)
    axes.set(xlabel="Mirrored B-allele frequency", ylabel="Log R ratio")


def _draw_grid(axes: "Axes", fit: "TumorFit") -> None:
    grid = fit.chosen.grid
    baf, lrr = grid.centres(fit.chosen.parameters)
    # An empty (0, 0) state can lie far below all the data.
    shown = (grid.copies > 0) | np.isin(np.arange(len(grid)), fit.states)
    for counts in grid.minor, grid.major:
        for count in np.unique(counts):
            line = shown & ~grid.homozygous & (counts == count)
            axes.plot(baf[line], lrr[line], color="0.85", linewidth=0.8, zorder=0)
    axes.plot(baf[shown], lrr[shown], "+", color="black")
    for k in np.flatnonzero(shown & ~grid.homozygous):
        label = f"{grid.minor[k]}+{grid.major[k]}"
        axes.annotate(label, (baf[k], lrr[k]), (7, 5), textcoords="offset points", fontsize="small")
