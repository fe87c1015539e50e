"""The criterion along a search, and the surroundings of its signals."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mbic_core.errors import InputError
from mbic_core.plots import new_figure
from mbic_core.plots.evidence import Evidence, fit_of
from mbic_core.plots.style import BEFORE, LIKENESS, LOG_P, SIGNAL, note_caveat, plain, short
from mbic_core.results.fit import Fit

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

DEFAULT_LOCI = 9
_MOVES = {
    "add": ("o", BEFORE[0]),
    "drop": ("v", "#6b7280"),
    "swap": ("s", "#2b8a3e"),
    "jump": ("D", SIGNAL),
}


def plot_search(fit: Fit) -> "Figure":
    """How far the criterion was above its final value after each move."""
    figure = new_figure(5, 3.8)
    axes = figure.subplots()
    moves = np.arange(1, len(fit.steps) + 1)
    excess = np.array([step.value - fit.value for step in fit.steps])
    axes.plot(moves, excess, color="0.7", linewidth=1)
    for action in dict.fromkeys(step.action for step in fit.steps):
        marker, colour = _MOVES.get(action, ("o", "0.3"))
        made = [step.action == action for step in fit.steps]
        axes.plot(moves[made], excess[made], marker, ms=5, color=colour, label=action)
    if fit.steps:
        axes.legend(frameon=False, loc="upper right", fontsize=9)
    else:
        axes.text(0.5, 0.5, "No move lowered the criterion", ha="center", transform=axes.transAxes)
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    axes.set_xlabel("Move")
    axes.set_ylabel(f"{short(fit.criterion, 24)} above its final value", parse_math=False)
    plain(axes, "The search")
    return figure


def plot_loci(evidence: Evidence, names: str | Sequence[str] | None = None) -> "Figure":
    """Each signal's neighbours given the other signals. By default, the strongest signals."""
    fit = fit_of(evidence)
    if names is None:
        signals = np.sort(np.argsort(-np.abs(fit.statistic))[:DEFAULT_LOCI]).tolist()
    else:
        names = [names] if isinstance(names, str) else names
        if unknown := [name for name in names if name not in fit.names]:
            raise InputError(f"{unknown[0]!r} is not selected; expected names from fit.names")
        signals = [i for i, name in enumerate(fit.names) if name in names]
    if not signals:
        raise InputError("a locus view needs a selected variant, but there is none")
    across = min(len(signals), 3)
    down = -(-len(signals) // across)
    figure = new_figure(5.5 + 2.25 * (across - 1), 0.7 + 2.4 * down)
    for cell, signal in enumerate(signals):
        axes = figure.add_subplot(down, across, cell + 1)
        points = _draw_locus(axes, evidence, signal)
        if cell % across == 0:
            axes.set_ylabel(f"{LOG_P} given the others", fontsize=9)
    bar = figure.colorbar(points, ax=figure.axes, shrink=0.9 / down, aspect=16, pad=0.015)
    bar.set_label("r² with the signal", fontsize=9)
    bar.ax.tick_params(labelsize=8)
    note_caveat(figure, evidence.caveat)
    return figure


def _draw_locus(axes: "Axes", evidence: Evidence, signal: int) -> Any:
    from matplotlib.colors import LinearSegmentedColormap

    fit, layout, locus = evidence.fit, evidence.layout, evidence.locus(signal)
    column, tested = fit.selected[signal], locus.scan.tested
    x, y = layout.position[tested] / (1e6 if layout.placed else 1), locus.scan.neg_log10_p
    if fit.proxies is not None:
        members = fit.proxies.index[fit.proxies.in_set & (fit.proxies.signal == column)]
        inside = np.isin(tested, members)
        axes.plot(x[inside], y[inside], "o", ms=7.5, mfc="none", mec=SIGNAL, mew=0.8)
    order = np.argsort(locus.r2)
    shades = LinearSegmentedColormap.from_list("r2", LIKENESS)
    points = axes.scatter(x[order], y[order], 14, locus.r2[order], cmap=shades, vmin=0, vmax=1)
    axes.plot(x[tested == column], y[tested == column], "D", ms=7, color=SIGNAL, mec="white")
    chromosome = short(layout.labels[layout.chromosome[column]], 12)
    place = f"Chromosome {chromosome}, Mb" if layout.placed else "Index among the candidates"
    axes.set_xlabel(place, fontsize=9, parse_math=False)
    axes.set_ylim(0, 1.12 * y.max(initial=1))
    axes.ticklabel_format(axis="x", useOffset=False, style="plain")
    axes.locator_params(axis="x", nbins=4)
    plain(axes, short(fit.names[signal], 28), size=10)
    return points
