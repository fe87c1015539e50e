"""How often each criterion finds the true model as n, p and its size grow together.

    python bench/consistency.py [--scale 1] [--figure docs/images/consistency.png]

Columns and noise are independent standard normals, with p = 2n and 1.5 n^0.2 true columns of
effect 0.3, so that both of Szulc's growth ratios tend to 0. Prints the figures of docs/criteria.md.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

import mbic_core as mc
from mbic_core.plots import new_figure

SAMPLES = (100, 200, 400, 800, 1600, 3200)
TABULATED = (200, 800, 3200)
EFFECT = 0.3
RESPONSES_PER_DESIGN = 100
# Runs with signals, and on noise alone. Rare errors need many; long paths are dear.
RUNS = {
    "aic": (50, 50),
    "bic": (50, 50),
    "mbic": (500, 1000),
    "mbic2": (500, 500),
    "ebic": (500, 500),
    "slope": (200, 200),
}
STYLES = {  # label, colour (Okabe and Ito's), marker
    "aic": ("AIC", "#999999", "x"),
    "bic": ("BIC", "#E69F00", "+"),
    "mbic": ("mBIC", "#0072B2", "o"),
    "mbic2": ("mBIC2", "#D55E00", "s"),
    "ebic": ("EBIC", "#009E73", "^"),
    "slope": ("slope", "#CC79A7", "d"),
}


class Rates(NamedTuple):
    """Means over runs. A refusal to calibrate counts as selecting nothing, and as inexact."""

    exact: float
    power: float
    false_discovery: float
    any_false: float
    refused: float


def true_size(n: int) -> int:
    return round(1.5 * n**0.2)


def problems(n: int, p: int, k: int, effect: float, runs: int) -> Iterator[tuple]:
    """Designs, each with several responses and their true columns; the same for all criteria."""
    for first in range(0, runs, RESPONSES_PER_DESIGN):
        rng = np.random.default_rng([n, p, k, first])
        X = rng.standard_normal((p, n)).T
        truths, responses = [], []
        for _ in range(min(RESPONSES_PER_DESIGN, runs - first)):
            truths.append(rng.choice(p, k, replace=False))
            signal = X[:, truths[-1]] @ rng.choice([-effect, effect], k)
            responses.append(signal + rng.standard_normal(n))
        yield X, np.transpose(responses), truths


def measure(criterion: str, n: int, p: int, k: int, effect: float, runs: int) -> Rates:
    # AIC and BIC would run on to any limit, so they get one as in the theorems: 3 true sizes.
    limit = 3 * (k or true_size(n)) if criterion in ("aic", "bic") else None
    outcomes = []
    for X, Y, truths in problems(n, p, k, effect, runs):
        fits = mc.select_many(X, Y, criterion, max_size=limit, threads=1)
        for fit, true in zip(fits.values(), truths, strict=True):
            refused = isinstance(fit, mc.InputError)
            selected = [] if refused else fit.selected
            hits = len(np.intersect1d(selected, true))
            false = len(selected) - hits
            exact = hits == k and not false and not refused
            outcomes.append(
                (exact, hits / max(k, 1), false / max(len(selected), 1), false > 0, refused)
            )
    return Rates(*np.mean(outcomes, axis=0))


def print_table(signal: dict[tuple[str, int], Rates], noise: dict[tuple[str, int], Rates]) -> None:
    print("| Criterion | n | Exact recovery | Power | False discovery rate | Error on noise |")
    print("|---|--:|--:|--:|--:|--:|")
    for criterion, (label, _, _) in STYLES.items():
        for n in TABULATED:
            rates = (*signal[criterion, n][:3], noise[criterion, n].any_false)
            print(f"| {label} | {n:,} |", " | ".join(f"{rate:.1%}" for rate in rates), "|")


def draw(signal: dict, noise: dict, path: Path) -> None:
    figure = new_figure(7, 4.8)
    panels = [
        ("Exact recovery", signal, "exact"),
        ("Power", signal, "power"),
        ("False discovery rate", signal, "false_discovery"),
        ("Family-wise error on noise alone", noise, "any_false"),
    ]
    for axes, (title, rates, field) in zip(figure.subplots(2, 2).flat, panels, strict=True):
        for criterion, (label, colour, marker) in STYLES.items():
            percent = [100 * getattr(rates[criterion, n], field) for n in SAMPLES]
            axes.plot(SAMPLES, percent, label=label, color=colour, marker=marker, ms=4, lw=1.2)
        axes.set_title(f"{title} (%)", fontsize=10, loc="left")
        axes.set_xscale("log")
        axes.set_xticks(
            SAMPLES, [f"{n}\n{true_size(n) if rates is signal else 0}" for n in SAMPLES]
        )
        if field in ("false_discovery", "any_false"):
            axes.set_yscale("symlog", linthresh=10)
            axes.set_yticks([0, 5, 10, 30, 100], ["0", "5", "10", "30", "100"])
            axes.set_ylim(-1, 130)
        else:
            axes.set_ylim(-5, 105)
        axes.minorticks_off()
        axes.tick_params(labelsize=8)
        axes.grid(axis="y", color="0.9")
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("Samples n, above the number of true columns; p = 2n", fontsize=9)
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside upper center", ncols=6, frameon=False
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scale", type=float, default=1, help="multiplies the numbers of runs")
    parser.add_argument(
        "--figure", type=Path, default=Path(__file__).parents[1] / "docs/images/consistency.png"
    )
    arguments = parser.parse_args()

    def scaled(runs: int) -> int:
        return max(1, round(arguments.scale * runs))

    signal, noise = {}, {}
    for n in SAMPLES:
        for criterion, (with_signal, without) in RUNS.items():
            k = true_size(n)
            signal[criterion, n] = measure(criterion, n, 2 * n, k, EFFECT, scaled(with_signal))
            noise[criterion, n] = measure(criterion, n, 2 * n, 0, 0, scaled(without))
    print_table(signal, noise)
    draw(signal, noise, arguments.figure)

    errors = ", ".join(f"{noise['mbic', n].any_false:.1%} at n = {n:,}" for n in SAMPLES)
    print(f"\nmBIC's family-wise error on noise: {errors}")
    for p in (20, 10_000):
        error = measure("mbic", 200, p, 0, 0, scaled(1000)).any_false
        print(f"mBIC's family-wise error on noise at n = 200, p = {p:,}: {error:.1%}")
    refused = max(rates.refused for rates in (*signal.values(), *noise.values()))
    print(f"The slope was refused in at most {refused:.1%} of the runs of a setting")
    for effect in (1, 0.25):
        for criterion in ("slope", "mbic2"):
            rates = measure(criterion, 500, 5000, 10, effect, scaled(200))
            shown = ", ".join(f"{name} {rate:.1%}" for name, rate in rates._asdict().items())
            print(f"n = 500, p = 5,000, 10 effects of {effect}, {criterion}: {shown}")


if __name__ == "__main__":
    main()
