"""Manhattan and QQ plots. Each draws only the points that could be told apart on the page."""

from statistics import NormalDist
from typing import TYPE_CHECKING

import numpy as np

from mbic_core._tails import neg_log10_p
from mbic_core.arrays import Floats, Indices
from mbic_core.plots import new_figure
from mbic_core.plots.evidence import Evidence, fit_of
from mbic_core.plots.style import AFTER, BEFORE, LOG_P, SIGNAL, note_caveat, plain, short
from mbic_core.results.scan import Scan

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_GRID = 1500, 400  # across and up; a cell is about a pixel
_QQ_POINTS = 2_000
_LABEL_GAP = 0.085  # of the width


def plot_manhattan(evidence: Evidence) -> "Figure":
    """Each candidate alone, above what is left once the selected ones are in the model."""
    figure = new_figure(10, 5)
    upper, lower = figure.subplots(2, 1, sharex=True, height_ratios=[3, 2])
    k, threshold = len(fit_of(evidence).selected), np.log10(len(evidence.before.tested) / 0.05)
    for axes, scan, colours, title in (
        (upper, evidence.before, BEFORE, "Each candidate alone"),
        (lower, evidence.after, AFTER, f"Given the {k:,} selected"),
    ):
        top = _draw_scan(axes, evidence, scan, colours)
        axes.axhline(threshold, color="0.35", linestyle="--", linewidth=0.7, label="Bonferroni 5%")
        axes.set(ylim=(0, 1.18 * max(top, threshold)), ylabel=LOG_P)
        plain(axes, title)
    _mark_signals(upper, evidence, threshold)
    upper.legend(loc="lower right", bbox_to_anchor=(1, 0.98), ncols=2, frameon=False, fontsize=9)
    _label_axis(lower, evidence)
    upper.tick_params(bottom=False)
    note_caveat(figure, evidence.caveat)
    return figure


def plot_qq(evidence: Evidence) -> "Figure":
    """Observed against expected p-values, before and after conditioning on the model."""
    figure = new_figure(5, 3.8)
    axes = figure.subplots()
    n_curves = 2 if len(fit_of(evidence).selected) else 1
    curves = [(evidence.before, BEFORE, "alone"), (evidence.after, AFTER, "given the selected")]
    for scan, colours, label in curves[:n_curves]:
        if len(scan.tested):
            expected, observed, inflation = quantiles(scan)
            label += f", λ = {inflation:.2f}"
            axes.plot(expected, observed, ".", markersize=4, color=colours[0], label=label)
    axes.axline((0, 0), slope=1, color="0.35", linewidth=0.7)
    axes.set(xlabel=f"Expected {LOG_P}", ylabel=f"Observed {LOG_P}")
    axes.set(xlim=(0, None), ylim=(0, None))
    axes.legend(frameon=False, loc="upper left", fontsize=9)
    plain(axes, "Quantiles of the scans")
    note_caveat(figure, evidence.caveat)
    return figure


def quantiles(scan: Scan) -> tuple[Floats, Floats, float]:
    """Expected and observed -log10 p at ranks spaced by ratio, and the genomic inflation factor."""
    t = np.sort(np.abs(scan.statistic))[::-1]
    ranks = np.unique(np.geomspace(1, len(t), _QQ_POINTS).round().astype(np.intp))
    median = (t[len(t) // 2] + t[(len(t) - 1) // 2]) / 2
    median_p = 10 ** -min(float(neg_log10_p(np.array([median]), scan.freedom)[0]), 300)
    inflation = (NormalDist().inv_cdf(median_p / 2) / NormalDist().inv_cdf(0.25)) ** 2
    return np.log10(len(t) / (ranks - 0.5)), neg_log10_p(t[ranks - 1], scan.freedom), inflation


def distinguishable(x: Floats, t: Floats, freedom: float) -> Indices:
    """One point from each occupied cell of a grid over x in [0, 1] and the height of |t|.

    -ln p is close to (freedom / 2) ln(1 + t^2 / freedom), which spares most of the p-values.
    """
    if not len(t):
        return np.empty(0, np.intp)
    across, up = _GRID
    height = np.log1p(t * t / freedom)
    height *= (up - 1) / max(height.max(), 1e-300)
    owner = np.full((across + 1) * up, -1)
    owner[(x * across).astype(np.intp) * up + height.astype(np.intp)] = np.arange(len(t))
    return owner[owner >= 0]


def _draw_scan(axes: "Axes", evidence: Evidence, scan: Scan, colours: tuple[str, str]) -> float:
    layout, t = evidence.layout, scan.statistic
    x = layout.x(scan.tested)
    shown = distinguishable(x, t, scan.freedom)
    x, y = x[shown], neg_log10_p(t[shown], scan.freedom)
    parity = layout.rank[layout.chromosome[scan.tested[shown]]] % 2
    size = 2.2 if len(t) > 2_000 else 4
    for odd, colour in enumerate(colours):
        axes.plot(x[parity == odd], y[parity == odd], "o", ms=size, mew=0, color=colour)
    return float(y.max(initial=0))


def _mark_signals(axes: "Axes", evidence: Evidence, threshold: float) -> None:
    """Mark the selected columns, and name those above the threshold as far as room allows."""
    fit, scan = evidence.fit, evidence.before
    signals = np.flatnonzero(np.isin(fit.selected, scan.tested))
    rows = np.searchsorted(scan.tested, fit.selected[signals])
    x = evidence.layout.x(fit.selected[signals])
    y = neg_log10_p(scan.coef[rows] / scan.stderr[rows], scan.freedom)
    # Unclipped, an empty line would count as lying in the figure's corner, and ruin the layout.
    axes.plot(
        x, y, "D", label="selected", clip_on=not len(x), ms=5, color=SIGNAL, mec="white", mew=0.6
    )
    named: list[int] = []
    for i in np.argsort(-y).tolist():
        if y[i] > threshold and all(abs(x[i] - x[j]) > _LABEL_GAP for j in named):
            named.append(i)
            axes.annotate(
                short(fit.names[signals[i]], 16),
                (x[i], y[i]),
                xytext=(0, 6),
                textcoords="offset points",
                ha="left" if x[i] < 0.04 else "right" if x[i] > 0.96 else "center",
                fontsize=7.5,
                parse_math=False,
                bbox={"color": "white", "alpha": 0.75, "pad": 0.5},
            )


def _label_axis(axes: "Axes", evidence: Evidence) -> None:
    layout = evidence.layout
    axes.set_xlim(0, 1)
    if len(layout.labels) == 1 and not layout.placed:
        ticks = np.unique(np.linspace(0, len(layout.position) - 1, 6).astype(np.intp))
        axes.set_xticks(layout.x(ticks), [f"{tick:,}" for tick in ticks])
        axes.set_xlabel("Index among the candidates")
        return
    centres, labels, free_from = [], [], -1.0
    for code in np.argsort(layout.rank).tolist():
        label = short(layout.labels[code].removeprefix("chr"), 12)
        half_width = 0.005 * len(label) + 0.002
        if layout.centres[code] - half_width > free_from:
            centres.append(layout.centres[code])
            labels.append(label)
            free_from = layout.centres[code] + half_width
    axes.set_xticks(centres, labels, parse_math=False)
    axes.set_xlabel("Chromosome")
