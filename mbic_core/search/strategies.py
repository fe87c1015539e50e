"""The search strategies, in terms of exact descents."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mbic_core._search import BranchAndBound, LookAhead, Moves, Rules, Search
from mbic_core.arrays import Indices
from mbic_core.errors import InputError
from mbic_core.search.explorer import Explorer
from mbic_core.search.frame import shortened
from mbic_core.search.passes import Job

ALL_MOVES = int(Moves.ADDS | Moves.DROPS | Moves.SWAPS)
MOVES_OF_STRATEGY = {
    "thorough": ALL_MOVES,
    "stepwise": int(Moves.ADDS | Moves.DROPS),
    "forward": int(Moves.ADDS),
    "backward": int(Moves.DROPS),
    "exhaustive": ALL_MOVES,
}
FURTHER_STEPS = 20
MAX_PAIR_CANDIDATES = 20_000
PAIR_LIKENESS = 0.8
EXHAUSTIVE_BUDGET = 2e10  # multiplications, or about ten seconds
EXHAUSTIVE_MAX_COLUMNS = 2000
BOUNDED_COLUMNS = 100  # beyond this, bounds prune too little to count on


class Step(NamedTuple):
    """One move of a search: "add", "drop", "swap", or a "jump" past a local minimum."""

    action: str
    added: tuple[int, ...]
    dropped: tuple[int, ...]
    size: int  # of the model after it
    value: float  # the criterion after it


def single_step(added: int, dropped: int, size: int, value: float) -> Step:
    """-1 stands for no column."""
    if dropped < 0:
        return Step("add", (added,), (), size, value)
    if added < 0:
        return Step("drop", (), (dropped,), size, value)
    return Step("swap", (added,), (dropped,), size, value)


def jump(before: Sequence[int], after: Sequence[int], value: float) -> Step:
    added, dropped = sorted({*after} - {*before}), sorted({*before} - {*after})
    return Step("jump", tuple(added), tuple(dropped), len(after), value)


def run_strategy(
    explorer: Explorer, rules: Rules, strategy: str, start: Sequence[int], with_pool: bool = False
) -> Job[tuple[Search, list[Step]]]:
    moves = MOVES_OF_STRATEGY[strategy]
    looks_ahead = moves == ALL_MOVES
    if strategy == "exhaustive":
        _require_within_reach(explorer.n_eligible, rules)
    steps: list[Step] = []
    while True:
        search, pool = yield from explorer.settle(rules, start, moves, looks_ahead or with_pool)
        size = search.qr.k - sum((add >= 0) - (drop >= 0) for add, drop, _ in search.steps)
        for added, dropped, rss in search.steps:
            size += (added >= 0) - (dropped >= 0)
            steps.append(single_step(added, dropped, size, rules.value(rss, size)))
        if not looks_ahead or not len(pool):
            break
        model = sorted(search.qr.labels)
        ahead = LookAhead(shortened(explorer.subset(pool)), rules, model)
        improved = ahead.run()
        if not improved and _more_may_hide(explorer, rules, ahead):
            pool = yield from _pool_further_on(explorer, rules, model, pool)
            ahead = LookAhead(shortened(explorer.subset(pool)), rules, model)
            improved = ahead.run()
        if not improved:
            break
        start = sorted(ahead.qr.labels)
        steps.append(jump(model, start, ahead.value))
    if strategy == "exhaustive":
        model = search.qr.labels
        search = _best_subset(explorer, rules, search)
        if {*model} != {*search.qr.labels}:
            steps.append(jump(model, search.qr.labels, search.value))
    return search, steps


def _more_may_hide(explorer: Explorer, rules: Rules, ahead: LookAhead) -> bool:
    """Whether a long forward path is worth its passes.

    Many signals inflate the residual variance and so hide one another. Two alike columns with
    opposite effects show little alone; a path finds them if noise does not always come first.
    """
    has_pairs = ahead.likeness > PAIR_LIKENESS and explorer.n_eligible <= MAX_PAIR_CANDIDATES
    is_open = ahead.qr.working.size < explorer.n_eligible and ahead.qr.k < rules.max_size
    return is_open and (ahead.signal_left or has_pairs)


def _pool_further_on(
    explorer: Explorer, rules: Rules, model: list[int], pool: Indices
) -> Job[Indices]:
    """The pool joined with the one at the end of a forward path that pays no penalty."""
    size = min(len(model) + FURTHER_STEPS, rules.freedom - 2)
    free = Rules(np.zeros(size + 1), rules.n, rules.freedom, rules.p, rules.floor)
    explorer.pin(pool)
    _, further = yield from explorer.settle(free, model, Moves.ADDS, True, with_proxies=False)
    return np.union1d(pool, further)


def _require_within_reach(p: int, rules: Rules) -> None:
    if p <= BOUNDED_COLUMNS and p < rules.freedom:
        return
    if (
        p > EXHAUSTIVE_MAX_COLUMNS
        or math.comb(p, min(rules.max_size, p // 2)) * p > EXHAUSTIVE_BUDGET
    ):
        raise _out_of_reach(p, rules)


def _out_of_reach(p: int, rules: Rules) -> InputError:
    return InputError(
        f"an exhaustive search for up to {rules.max_size:,} of {p:,} candidates is out of reach; "
        "pass a smaller max_size or fewer candidates, or use strategy='thorough'"
    )


def _best_subset(explorer: Explorer, rules: Rules, incumbent: Search) -> Search:
    working = explorer.hold_all()
    everything = Search(working, rules, incumbent.qr.labels)
    # The strongest columns go last: the incumbent's members, before them the others by gain.
    strength = everything.qr.prices()[0]
    coefficients, variances = everything.qr.estimates()
    strength[everything.qr.positions] = working.total + coefficients**2 / variances
    order = strength.argsort(kind="stable")
    factor = np.zeros((working.size + 1, working.size + 1))
    triangle = np.linalg.qr(working.all_coordinates()[:, [*order, -1]], mode="r")
    factor[: len(triangle)] = triangle
    columns = working.columns
    tree = BranchAndBound(
        factor, columns.norms[order], columns.labels[order], rules, incumbent, EXHAUSTIVE_BUDGET
    )
    if not tree.run():
        raise _out_of_reach(working.size, rules)
    return Search(working, rules, tree.best)
