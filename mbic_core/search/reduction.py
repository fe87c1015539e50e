"""Tall problems, reduced once to a triangular factor so that no move's cost depends on n."""

from collections.abc import Iterator

import numpy as np

from mbic_core._search import Basis, WorkingSet
from mbic_core.arrays import Floats, Indices
from mbic_core.search.columns import DenseColumns
from mbic_core.search.design import Design
from mbic_core.search.passes import Job, Pass
from mbic_core.sources.base import cut

MAX_COLUMNS = 1024
MIN_ROWS_PER_COLUMN = 16
MIN_VALUES = 1 << 19
BAND_VALUES = 1 << 16  # fits the second-level cache
N_GROUPS = 8  # of bands; fixed, so that the order of the sums does not depend on the threads
# Cholesky loses the square of the condition number, so it must stay below this to keep 11 digits.
MAX_INFLATION = 1e5


def is_tall(design: Design) -> bool:
    n, width = design.n, design.source.n_columns + design.basis.size
    worthwhile = n >= MIN_ROWS_PER_COLUMN * width and n * width >= MIN_VALUES
    return worthwhile and width <= MAX_COLUMNS and design.is_rowwise and design.source.reads_bands


def reduce(design: Design, response: Floats, labels: Indices) -> Job[WorkingSet]:
    """The working set of R, where QR = [fixed basis, columns, response]. It has the same sums of
    squares and products, so the same models, as the n rows that it stands for."""
    n_fixed = design.basis.size
    width = n_fixed + len(labels) + 1
    columns = slice(0, len(labels)) if len(labels) == design.source.n_columns else labels
    groups = cut(0, design.n, -(-design.n // N_GROUPS))
    results: dict[int, Floats] = {}

    def tiles(group: slice) -> Iterator[tuple[Floats, Floats]]:
        """The columns, and the fixed basis with the response, a band of their entries at a time."""
        for band in cut(group.start, group.stop, max(4 * width, BAND_VALUES // width)):
            yield design.transform(design.source.read(columns, band), band), others[:, band]

    def multiply(group: slice) -> None:
        gram = results[group.start] = np.zeros((width, width))
        for x, rest in tiles(group):
            gram[middle, middle] += x @ x.T
            gram[outer, middle] += rest @ x.T
        gram[middle, outer] = gram[outer, middle].T
        gram[np.ix_(outer, outer)] = others[:, group] @ others[:, group].T

    def factorise(group: slice) -> None:
        triangle = np.empty((0, width))
        for x, rest in tiles(group):
            triangle = _triangle([triangle, np.vstack([rest[:-1], x, rest[-1]]).T])
        results[group.start] = triangle

    others = np.vstack([design.basis.vectors, response])
    middle, outer = slice(n_fixed, -1), [*range(n_fixed), width - 1]
    yield Pass(groups, multiply)
    triangle = _safe_cholesky(np.sum([results[group.start] for group in groups], axis=0))
    if triangle is None:
        yield Pass(groups, factorise)
        upper = _triangle([results[group.start] for group in groups])
        triangle = upper * np.copysign(1, upper.diagonal())[:, None]
    rows = triangle[:, n_fixed:-1].T
    basis = Basis(np.eye(n_fixed + 1, width), n_fixed)
    return WorkingSet(basis, triangle[:, -1], DenseColumns(labels, rows, np.vecdot(rows, rows)))


def _triangle(blocks: list[Floats]) -> Floats:
    return np.asarray(np.linalg.qr(np.vstack(blocks), mode="r"))


def _safe_cholesky(gram: Floats) -> Floats | None:
    try:
        triangle = np.asarray(np.linalg.cholesky(gram, upper=True), np.float64)
    except np.linalg.LinAlgError:
        return None
    inverse = np.linalg.inv(triangle / np.sqrt(gram.diagonal()))
    return triangle if np.vecdot(inverse, inverse).max() < MAX_INFLATION else None
