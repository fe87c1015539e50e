"""The extremes over models that Szulc's (2012) conditions (3.1) and (3.3) ask for."""

import numpy as np

from mbic_core._search import Moves, Search
from mbic_core.arrays import Floats, Indices
from mbic_core.models.cohort import Cohort
from mbic_core.models.path import Model, Walk
from mbic_core.search.design import Design
from mbic_core.search.passes import Job, Workers

MISSES_SEARCHED = 4
POOL_COLUMNS = 1000  # among which eigenvalues are sought
POOL_VALUES = 1 << 25


def lack_of_fit(design: Design, mean: Floats, columns: Indices) -> float:
    """Delta(s): the squared norm of `mean` outside the span of the fixed columns and `columns`."""
    basis = design.basis.copy()
    for column in np.ascontiguousarray(design.source.read(columns)):
        basis.append(column)
    return float(basis.split(mean.copy())[-1] ** 2)


def easiest_to_miss(cohort: Cohort, mean: Floats, true: Indices) -> Job[list[int]]:
    """The few true columns whose loss costs least, once its best substitute has entered."""
    walk, start = Walk(cohort, mean), true.tolist()
    yield from walk.begin(start)
    rules = walk.rules(np.zeros(len(true) + 1))
    _, pool = yield from walk.explorer.settle(rules, start, Moves.ADDS, with_pool=True)
    qr = Search(walk.explorer.subset(pool), rules, start).qr
    coef, variances = qr.estimates()
    swaps = qr.prices()[1]
    swaps[:, qr.positions] = (coef**2 / variances)[:, None]  # a member is no substitute
    costs = dict(zip(qr.labels, swaps.min(axis=1), strict=True))  # lacks the redundant ones
    return sorted(start, key=lambda j: (costs.get(j, 0), j))[:MISSES_SEARCHED]


def best_rival(
    cohort: Cohort, mean: Floats, true: Indices, missed: int, size: int, exact: bool
) -> Job[Model]:
    """The model of up to `size` columns that comes closest to `mean` without column `missed`."""
    walk, others = Walk(cohort, mean), true[true != missed].tolist()
    yield from walk.begin(others, without=[missed])
    rival = yield from walk.best(size, others, exact)
    return rival if rival.rss > walk.floor else rival._replace(rss=0.0)


def spectral_pool(cohort: Cohort, seeds: Indices, size: int, workers: Workers) -> Indices:
    """All candidates if they are few. Otherwise `seeds`, the longest and the shortest column, and
    those most correlated with a seed."""
    source, eligible = cohort.source, cohort.eligibility.mask.nonzero()[0]
    room = max(2 * size, min(POOL_COLUMNS, POOL_VALUES // source.n_samples))
    if len(eligible) <= room:
        return eligible
    probe = source.probe(source.read(seeds) / np.sqrt(source.squares[seeds, None]))
    products = np.zeros(source.n_columns)

    def visit(span: slice) -> None:
        products[span] = np.abs(source.cross(span, probe)).max(axis=0)

    workers.each(visit, source.spans)
    squares = source.squares[eligible]
    alike = np.argsort(-products[eligible] / np.sqrt(squares), kind="stable")[:room]
    return np.union1d(seeds, eligible[[*alike, squares.argmin(), squares.argmax()]])


def gram_matrix(design: Design, columns: Indices) -> Floats:
    """X'X / n for some columns, with the fixed ones projected out."""
    rows, fixed = design.source.read(columns), design.varying_basis
    rows -= (rows @ fixed.T) @ fixed
    return rows @ rows.T / design.n
