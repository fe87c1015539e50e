"""Time every case beside its peers.

    python bench/sweep.py [WORD ...]    the cases whose group or name holds any of the words
    python bench/sweep.py --write       all, rewriting the table and chart of docs/performance.md

Needs plink2 and the `bench` extra.
"""

import argparse
import re
import warnings
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from cases import CASES, Case
from harness import interleaved

DOCS = Path(__file__).parents[1] / "docs"
SLOW_SECONDS = 5  # a peer that takes longer runs once


class Row(NamedTuple):
    case: Case
    seconds: float
    speed_ups: dict[str, float]  # each peer's time over ours
    reads: float | None  # our time over that of reading the input once

    @property
    def against_fastest(self) -> float:
        return min(ratio for peer, ratio in self.speed_ups.items() if not peer.startswith("our"))

    def markdown(self) -> str:
        time = f"{self.seconds:.2f} s" if self.seconds >= 0.1 else f"{1e3 * self.seconds:.3g} ms"
        peers = "; ".join(f"{ratio:.3g}x {peer}" for peer, ratio in self.speed_ups.items())
        reads = f"{self.reads:.0f}" if self.reads else ""
        return f"| {self.case.name} | {time} | {peers} | {reads} |"


def measure(case: Case) -> Row:
    job = case.prepare()
    calls = {"": job.ours, **job.peers} | ({"read": job.read} if job.read else {})
    first = interleaved(calls, 1)
    again = interleaved(
        {name: call for name, call in calls.items() if not name or first[name] < SLOW_SECONDS}, 2
    )
    best = {name: min(seconds, again.get(name, seconds)) for name, seconds in first.items()}
    speed_ups = {peer: best[peer] / best[""] for peer in job.peers}
    return Row(case, best[""], speed_ups, best[""] / best["read"] if job.read else None)


def write_table(rows: list[Row]) -> None:
    lines = []
    for group, members in groupby(rows, lambda row: row.case.group):
        lines += ["", f"| {group} | Time | Speed against | Reads |", "|---|--:|---|--:|"]
        lines += [row.markdown() for row in members]
    page, table = DOCS / "performance.md", "\n".join([*lines, "", ""])
    page.write_text(re.sub(r"(?s)(?<=<!-- sweep -->\n).*(?=<!-- end -->)", table, page.read_text()))


def draw(rows: list[Row]) -> None:
    from mbic_core.plots import new_figure

    rows = [row for row in rows if row.speed_ups and row.case.group != "Calls"]
    figure = new_figure(8, 1 + 0.17 * len(rows))
    axes = figure.subplots()
    for group, members in groupby(enumerate(rows), lambda item: item[1].case.group):
        places, ratios = zip(*((i, row.against_fastest) for i, row in members), strict=True)
        axes.barh(places, [ratio - 1 for ratio in ratios], left=1, label=group)
    axes.set_yticks(range(len(rows)), [row.case.name.replace("`", "") for row in rows], size=7)
    axes.set(xscale="log", xlabel="times as fast as the fastest peer", ylim=(len(rows), -1))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.axvline(1, color="black", linewidth=0.8)
    figure.legend(loc="outside upper center", ncols=2, fontsize=7, frameon=False)
    figure.savefig(DOCS / "images" / "speed.png", dpi=110)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("words", nargs="*", default=[""])
    choice.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", module="sklearn|abess")
    measured = []
    for each in CASES:
        if any(word in f"{each.group}: {each.name}" for word in arguments.words):
            measured.append(measure(each))
            print(f"{each.group[:32]:<33}{measured[-1].markdown()}", flush=True)
    if arguments.write:
        write_table(measured)
        draw(measured)
