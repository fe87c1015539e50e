"""The best model of each size: a forward path, improved in sweeps over the columns near it."""

import numpy as np

from mbic_core._search import Moves, Search
from mbic_core.arrays import Indices
from mbic_core.models.path import Model, Walk
from mbic_core.search.passes import Job
from mbic_core.search.strategies import ALL_MOVES

IMPROVEMENT = 1e-9  # the share of the RSS that a model must save to replace another


def enumerate_sizes(walk: Walk, size: int) -> Job[list[Model]]:
    """The best of all models, for each size up to `size`."""
    yield from walk.forward(size)
    best = walk.path[:1]
    for start in walk.path[1 : size + 1]:
        best.append((yield from walk.best(len(best), start.columns, exact=True)))
    return _until_exact_fit(best, walk.floor)


def search_sizes(walk: Walk, size: int, known: Model) -> Job[list[Model]]:
    """Models at least as good as the forward path's and as `known`, for each size up to `size`."""
    yield from walk.forward(size)
    best = walk.path[: size + 1]
    pools = []
    for model in (known, best[-1]):
        rules = walk.rules(np.zeros(len(model.columns) + 1))
        _, pool = yield from walk.explorer.settle(
            rules, model.columns, Moves.ADDS, True, with_proxies=False
        )
        walk.explorer.pin(pool)
        pools.append(pool)
    _offer(best, known)
    _sweep(walk, np.union1d(*pools), best)
    return _until_exact_fit(best, walk.floor)


def _sweep(walk: Walk, pool: Indices, best: list[Model]) -> None:
    """Go up and down the sizes within `pool`. Each is reached from the best model of the last by
    one add or drop, then polished by swaps, until a round improves none."""
    penalty = np.zeros(len(best))  # the search reads it in place, so one QR serves all sizes
    search = Search(walk.explorer.subset(pool), walk.rules(penalty))
    sizes = range(1, len(best))
    improved = True
    while improved:
        improved = False
        for size in (*sizes, *sizes[-2::-1]):
            penalty[: size + 1], penalty[size + 1 :] = 0, np.inf
            search.descend(ALL_MOVES, False)
            improved |= _offer(best, walk.model_of(search))
            if _move_to(search, best[size], pool):
                search.descend(ALL_MOVES, False)
                improved |= _offer(best, walk.model_of(search))


def _offer(best: list[Model], model: Model) -> bool:
    size = len(model.columns)
    if size < len(best) and model.rss < best[size].rss * (1 - IMPROVEMENT):
        best[size] = model
        return True
    return False


def _move_to(search: Search, model: Model, pool: Indices) -> bool:
    """Make `model` the search's own; says whether it was another."""
    held, wanted = {*search.qr.labels}, {*model.columns}
    for position in pool.searchsorted(sorted(held - wanted)):
        search.qr.drop(position)
    for position in pool.searchsorted(sorted(wanted - held)):
        search.qr.add(position)
    return held != wanted


def _until_exact_fit(best: list[Model], floor: float) -> list[Model]:
    """Larger models would differ by rounding alone."""
    return best[: next((k + 1 for k, model in enumerate(best) if model.rss <= floor), None)]
