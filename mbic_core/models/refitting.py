"""Search under a likelihood that has no updating formula.

Least squares on the linearised problem ranks the moves, and an exact refit decides each. Passes
over all candidates find a pool; cheap rounds within that pool use it up before the next pass.
"""

import itertools
import math
from collections.abc import Iterable, Sequence

import numpy as np

from mbic_core._search import LookAhead, Moves, Rules, Search, WorkingSet
from mbic_core.arrays import Indices, Mask
from mbic_core.errors import InputError
from mbic_core.models.likelihood import Estimate, Likelihood
from mbic_core.search.columns import hold_columns
from mbic_core.search.explorer import RIVALS, WHOLE_POOL, Explorer
from mbic_core.search.passes import Job
from mbic_core.search.settings import Limits
from mbic_core.search.strategies import ALL_MOVES, MOVES_OF_STRATEGY, Step, jump, single_step

ENTRANTS = 64
# A likelihood-ratio statistic reaches twice the score statistic when all carriers lack the outcome.
SLACK = 2.0
SMALL_VALUES = 250_000  # n p, up to which every move is refitted
MAX_SUBSETS = 20_000
IMPROVEMENT = 1e-6

Move = tuple[int, int]  # the column added and the one dropped; -1 for none


class RefittingSearch:
    def __init__(
        self, likelihood: Likelihood, limits: Limits, eligible: Mask, floor: float
    ) -> None:
        self._likelihood, self.limits, self._eligible = likelihood, limits, eligible
        self._floor = floor
        self.steps: list[Step] = []
        self._refits: dict[frozenset[int], Estimate] = {}
        self.estimate = self.null = likelihood.fit(())
        if limits.start:  # leaving out the columns that depend on earlier ones
            start = self._local(np.array(limits.start), limits.start)[0].qr.labels
            self.estimate = likelihood.fit(start, self.estimate)

    @property
    def value(self) -> float:
        return self._value(self.estimate)

    def _value(self, estimate: Estimate) -> float:
        size, penalty = len(estimate.model), self.limits.penalty
        return estimate.deviance + float(penalty[size]) if size < len(penalty) else math.inf

    def run(self, strategy: str) -> Job[tuple[Search, Rules]]:
        """Returns the least-squares view of the final model, among the columns near it."""
        moves, pool = MOVES_OF_STRATEGY[strategy], np.empty(0, np.intp)
        if strategy == "exhaustive":
            self._enumerate()
            moves = 0
        while True:
            design, response = self._likelihood.linearise(self.estimate)
            p, model = self.limits.n_eligible, list(self.estimate.model)
            self._refit_all = p <= WHOLE_POOL and p * design.n <= SMALL_VALUES
            guessing = moves == ALL_MOVES and not self._refit_all

            explorer = Explorer(design, response, n_entrants=ENTRANTS)
            if not len(pool):
                yield explorer.first_pass()
            yield from explorer.begin(self._eligible, [*model, *pool])
            rules = self._rules(explorer.working, model)
            search, pool = yield from explorer.settle(rules, model, moves * guessing, True)
            if search.steps:
                if self._follow(search):
                    pool = np.union1d(pool, self.estimate.model).astype(np.intp)
                    self._polish(pool, moves)
                    continue
                search, pool = yield from explorer.settle(rules, model, 0, True)
            pool = np.union1d(pool, model).astype(np.intp)
            if moves == ALL_MOVES:
                moved = self._polish(pool, moves)
            elif moves & Moves.ADDS and not self._refit_all:
                moved = self._best_move(search, rules, pool, moves)
            else:
                moved = self._descend(pool, moves)
            if not moved:
                return search, rules

    def replay(self, steps: list[Step]) -> None:
        """Make another search's moves, whatever they do to this criterion."""
        for step in steps:
            model = [j for j in (*self.estimate.model, *step.added) if j not in step.dropped]
            self.estimate = self._likelihood.fit(model, self.estimate)
            self.steps.append(step._replace(value=self.value))
        self._refits.clear()

    def _rules(self, working: WorkingSet, model: Sequence[int]) -> Rules:
        limits, freedom = self.limits, self.limits.freedom
        rss = Search(
            working, Rules(limits.penalty, 1, freedom, limits.p, self._floor), model
        ).qr.rss
        scale = self._likelihood.scale(max(rss, self._floor))
        return Rules(limits.penalty, scale, freedom, limits.p, self._floor)

    def _local(self, pool: Indices, model: Sequence[int]) -> tuple[Search, Rules]:
        design, response = self._likelihood.linearise(self.estimate)
        working = WorkingSet(design.basis, response, hold_columns(design, pool))
        rules = self._rules(working, model)
        return Search(working, rules, model), rules

    def _descend(self, pool: Indices, moves: int) -> bool:
        n_steps = len(self.steps)
        while moves and self._best_move(*self._local(pool, self.estimate.model), pool, moves):
            pass
        return len(self.steps) > n_steps

    def _polish(self, pool: Indices, moves: int) -> bool:
        """Guess, then move with care, then look ahead, until none of them helps."""
        n_steps = len(self.steps)
        while len(pool):
            model = self.estimate.model
            search, rules = self._local(pool, model)
            working = search.qr.working
            if not self._refit_all:
                guess = Search(working, rules, model)
                guess.descend(moves, False)
                if self._follow(guess):
                    continue
            if self._best_move(Search(working, rules, model), rules, pool, moves):
                continue
            ahead = LookAhead(working, rules, sorted(model))
            if not (ahead.run() and self._jump(ahead.qr.labels)):
                break
        return len(self.steps) > n_steps

    def _refit(self, model: Iterable[int], rival: float = math.inf) -> Estimate:
        """The fit is complete if its value comes near `rival`. As that only ever falls, a fit that
        was given up is never needed later."""
        model, penalty = list(model), self.limits.penalty
        key = frozenset(model)
        if key not in self._refits:
            needed = rival + 0.01 - penalty[len(model)] if len(model) < len(penalty) else math.inf
            self._refits[key] = self._likelihood.fit(model, self.estimate, needed)
        return self._refits[key]

    def _after(self, move: Move, rival: float = math.inf) -> Estimate:
        added, dropped = move
        model = [j for j in (*self.estimate.model, added) if j not in (dropped, -1)]
        return self._refit(model, rival)

    def _make(self, move: Move) -> None:
        self.estimate = self._after(move)
        self.steps.append(single_step(*move, len(self.estimate.model), self.value))

    def _follow(self, search: Search) -> bool:
        """Make those of a least-squares descent's moves that refits confirm."""
        n_steps = len(self.steps)
        for added, dropped, _ in search.steps:
            model, move = self.estimate.model, (added, dropped)
            possible = added not in model and (dropped < 0 or dropped in model)
            if possible and self._value(self._after(move, self.value)) < self.value - IMPROVEMENT:
                self._make(move)
        return len(self.steps) > n_steps

    def _jump(self, model: Sequence[int]) -> bool:
        before, estimate = self.estimate.model, self._refit(model, self.value)
        if not self._value(estimate) < self.value - IMPROVEMENT:
            return False
        self.estimate = estimate
        self.steps.append(jump(before, model, self.value))
        return True

    def _best_move(self, search: Search, rules: Rules, pool: Indices, moves: int) -> bool:
        """Make the best add or drop or, failing both, the best swap, of those that least squares
        does not put far out of reach."""
        qr, penalty, model = search.qr, self.limits.penalty, self.estimate.model
        labels, k = qr.working.columns.labels, len(model)
        per_rss = rules.n / max(qr.rss, self._floor)
        gains, swaps = qr.prices()
        coef, variances = qr.estimates()
        losses = dict(zip(qr.labels, per_rss * coef**2 / variances, strict=True))
        free = (gains > 0) & np.isin(labels, pool) & ~np.isin(labels, model)
        outside = free.nonzero()[0][np.argsort(-gains[free], kind="stable")]

        # Each with the lowest value that it might reach.
        hopes: dict[Move, float] = {}
        if moves & Moves.DROPS:
            for j in model:
                least = penalty[k - 1] if k <= len(penalty) else -math.inf
                hopes[-1, j] = self.estimate.deviance + losses.get(j, 0) / SLACK**2 + least
        if moves & Moves.ADDS and k < self.limits.max_size:
            for at in outside:
                fall = math.inf if at == outside[0] else SLACK * per_rss * gains[at]
                hopes[int(labels[at]), -1] = self.estimate.deviance - fall + penalty[k + 1]
        if self._try(hopes):
            return True
        hopes = {}
        for member, changes in zip(qr.labels if moves & Moves.SWAPS else (), swaps, strict=False):
            rivals = outside[np.argsort(changes[outside], kind="stable")]
            for at in rivals[: None if self._refit_all else RIVALS]:
                doubt = 2 + 0.1 * losses[member]
                hopes[int(labels[at]), member] = self.value + per_rss * changes[at] - doubt
        return self._try(hopes)

    def _try(self, hopes: dict[Move, float]) -> bool:
        values: dict[Move, float] = {}
        best = self.value - IMPROVEMENT
        for move in sorted(hopes, key=hopes.__getitem__):
            if hopes[move] >= best and not self._refit_all:
                break
            estimate = self._after(move, best)
            too_large = len(estimate.model) > self.limits.max_size
            values[move] = estimate.deviance if too_large else self._value(estimate)
            best = best if too_large else min(best, values[move])
        lowest = min(values.values(), default=math.inf)
        if not lowest < self.value - IMPROVEMENT:
            return False
        self._make(min(move for move, value in values.items() if value <= lowest + IMPROVEMENT))
        return True

    def _enumerate(self) -> None:
        """Refit all subsets by size, until the full model's deviance rules out larger ones."""
        labels, limits = self._eligible.nonzero()[0], self.limits
        if len(labels) > WHOLE_POOL:
            raise _too_many_subsets(len(labels))
        search, rules = self._local(labels, ())
        working = search.qr.working
        spanning = Search(working, rules, labels.tolist()).qr.labels
        bound = self._refit(spanning).deviance if len(spanning) < limits.freedom - 1 else -math.inf
        best, n_subsets = self.estimate, 0
        for size in range(limits.max_size + 1):
            if bound + limits.penalty[size:].min() > self._value(best):
                break
            if (n_subsets := n_subsets + math.comb(len(labels), size)) > MAX_SUBSETS:
                raise _too_many_subsets(len(labels))
            penalty = limits.penalty[size]
            for model in itertools.combinations(labels.tolist(), size):
                if Search(working, rules, model).qr.k == size:
                    estimate = self._likelihood.fit(model, best, self._value(best) - penalty)
                    if self._value(estimate) < self._value(best) - IMPROVEMENT:
                        best = estimate
        self._jump(best.model)


def _too_many_subsets(p: int) -> InputError:
    return InputError(
        f"an exhaustive search of {p:,} candidates would refit more than {MAX_SUBSETS:,} models; "
        "pass a smaller max_size or fewer candidates, or use strategy='thorough'"
    )
