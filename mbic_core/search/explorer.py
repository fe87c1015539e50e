"""Descent over all candidates: guess it on a working set, check it in a pass, and repeat."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from mbic_core._search import Rules, Search, WorkingSet
from mbic_core.arrays import Floats, Indices, Mask
from mbic_core.search.columns import hold_columns
from mbic_core.search.design import Design, NormBounds
from mbic_core.search.passes import Job, Pass, survey_pass
from mbic_core.search.reduction import is_tall, reduce
from mbic_core.search.screen import FIRST_COLUMNS, Claim, Screen

BATCH_COLUMNS = 4096  # sets speed and memory, never the result

# The pool around a local minimum. It depends on exact prices alone, not on the working set.
WHOLE_POOL = 64  # up to this many candidates, the pool is all of them
ENTRANTS = 24  # the columns with the largest gains
RIVALS = 6  # for each member, the columns that would replace it best
RIVAL_SHARE = 0.5  # of the member's gain, at least
PROXY_CHANGE = 14  # in the criterion; beyond it a proxy would weigh under a thousandth


class Explorer:
    """Holds the working set of one least-squares problem, and what passes have proved."""

    def __init__(
        self,
        design: Design,
        response: Floats,
        bounds: Callable[[], NormBounds] | None = None,
        n_entrants: int = ENTRANTS,
    ) -> None:
        """`bounds` supplies those that several problems on this design share."""
        self.design, self._response, self._n_entrants = design, response, n_entrants
        source = design.source
        self._screen = None
        large = source.n_columns > FIRST_COLUMNS and (
            len(source.spans) > 1 or not design.is_rowwise
        )
        self._tall = is_tall(design)
        if large and not self._tall:
            self._screen = Screen(design, bounds() if bounds else NormBounds(design), response)
        self._pinned: set[int] = set()

    def _batch(self, depth: int) -> int:
        """How many columns join at once: within the budget, or a share of what a basis of `depth`
        vectors takes anyway, so that a large model's neighbours are not shed and read again."""
        source, n = self.design.source, self.design.n
        n_values = max(source.budget.columns // 8, depth * n // 4)
        fitting = source.columns_within(n_values) if self.design.is_rowwise else n_values // n
        return min(max(BATCH_COLUMNS, BATCH_COLUMNS * depth // 500), max(WHOLE_POOL, fitting))

    def first_pass(self) -> Pass:
        """Surveys the source, after which the caller knows the eligible candidates."""
        return self._screen.rank() if self._screen else survey_pass(self.design.source)

    def begin(self, eligible: Mask, start: Sequence[int]) -> Job[None]:
        """Form the working set, of `start` and the candidates that look best alone."""
        self._eligible = eligible
        self.n_eligible = int(np.count_nonzero(eligible))
        if self._tall:
            self.working = yield from reduce(self.design, self._response, eligible.nonzero()[0])
            return
        if self._screen is None:
            labels = eligible.nonzero()[0]
        else:
            scores = np.where(eligible, self._screen.scores, -1)
            count = max(FIRST_COLUMNS, int(np.count_nonzero(scores >= 1)))
            best = _largest(scores, min(count, self._batch(0), self.n_eligible))
            labels = np.union1d(best, np.array(start, np.intp))
        columns = hold_columns(self.design, labels)
        self.working = WorkingSet(self.design.basis, self._response, columns)

    def settle(
        self,
        rules: Rules,
        start: Sequence[int],
        moves: int,
        with_pool: bool = False,
        with_proxies: bool = True,
    ) -> Job[tuple[Search, Indices]]:
        """Descend from `start` by the best moves over all candidates. Returns the search and, if
        asked, the labels of the pool around its end. `with_proxies` also holds its proxies."""
        descend = partial(self._descend, rules, start, moves, with_pool, with_proxies)
        search, pool = descend()
        while search.claims:
            assert self._screen is not None
            checked = _moves_of(search)
            yield self._screen.check(self.working.basis.vectors, [Claim(*c) for c in search.claims])
            for batch in self._suspects():
                self._make_room(len(batch), search, rules, pool)
                self.working.extend(hold_columns(self.design, batch))
                search, pool = descend()
                if _moves_of(search) != checked:
                    break
            else:
                break
        return search, pool

    def pin(self, labels: Indices) -> None:
        """Keep these columns in the working set from now on."""
        self._pinned.update(labels.tolist())

    def subset(self, labels: Indices) -> WorkingSet:
        """A working set of some held columns, valid until the next descent."""
        held = self.working.columns.labels
        if len(held) == len(labels) and held.tolist() == labels.tolist():
            return self.working
        order = held.argsort()
        return self.working.subset(order[held.searchsorted(labels, sorter=order)])

    def hold_all(self) -> WorkingSet:
        absent = self._eligible.copy()
        absent[self.working.columns.labels] = False
        if absent.any():
            self.working.extend(hold_columns(self.design, absent.nonzero()[0]))
        return self.working

    def _descend(
        self, rules: Rules, start: Sequence[int], moves: int, with_pool: bool, with_proxies: bool
    ) -> tuple[Search, Indices]:
        search = Search(self.working, rules, start)
        is_partial = self.working.size < self.n_eligible
        search.descend(moves, is_partial)
        pool = self._pool(search, with_proxies) if with_pool else np.empty(0, np.intp)
        if is_partial:
            self._pinned.update(start, (added for added, _, _ in search.steps))
        else:
            search.claims.clear()
        return search, pool

    def _pool(self, search: Search, with_proxies: bool) -> Indices:
        if self.working.size == self.n_eligible <= WHOLE_POOL:
            return np.sort(self.working.columns.labels)
        least = least_entrant_gain(search.qr.rss / self.design.n, self.n_eligible, self._n_entrants)
        return search.neighbours(self._n_entrants, least, RIVALS, RIVAL_SHARE, with_proxies)

    def _suspects(self) -> list[Indices]:
        """Batches of the candidates that the last pass could not clear, likeliest first."""
        assert self._screen is not None
        suspected = self._eligible & ~(self._screen.scores < 1)
        suspected[self.working.columns.labels] = False
        labels = suspected.nonzero()[0]
        labels = labels[np.argsort(-self._screen.scores[labels], kind="stable")]
        size = self._batch(self.working.basis.size)
        return [np.sort(labels[i : i + size]) for i in range(0, len(labels), size)]

    def _make_room(self, n_new: int, search: Search, rules: Rules, pool: Indices) -> None:
        """If the set would grow too large, let go of the columns that have played no part."""
        if self.working.size + n_new > 2 * self._batch(self.working.basis.size):
            keep = np.isin(self.working.columns.labels, [*self._pinned, *pool])
            keep |= proxy_mask(search, rules, search.qr.prices()[1]).any(axis=0)
            keep[0] = True
            self.working = self.working.subset(keep.nonzero()[0])


def least_entrant_gain(variance: float, p: int, n_entrants: int = ENTRANTS) -> float:
    """What 2 n_entrants of p noise columns gain, from P[chi2 > t] ~ e^(-t/2) / sqrt(pi t/2)."""
    rarity = math.log(max(1, p / (2 * n_entrants)))
    return max(0, 2 * rarity - math.log1p(math.pi * rarity)) * variance


def proxy_mask(search: Search, rules: Rules, swaps: Floats) -> Mask:
    """Members by columns: the swaps that cost little. A pool's claims cover all of them."""
    coef, variances = search.qr.estimates()
    rise = max(search.qr.rss, rules.floor) * math.expm1(min(PROXY_CHANGE / rules.n, 10))
    return swaps <= np.minimum(rise, (1 - RIVAL_SHARE) * coef**2 / variances)[:, None]


def _largest(scores: Floats, count: int) -> Indices:
    return np.argpartition(scores, -count)[len(scores) - count :]


def _moves_of(search: Search) -> list[tuple[int, int]]:
    return [step[:2] for step in search.steps]
