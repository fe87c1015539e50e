"""The largest eigenvalue among the principal submatrices of one size. Negate for the smallest."""

import itertools
import math

import numpy as np

from mbic_core.arrays import Floats, Indices

MAX_ENUMERATED_ENTRIES = 1 << 23  # over all submatrices: about a second
BLOCK_ENTRIES = 1 << 18
STARTS = 32  # for sizes up to 10; larger ones get fewer in proportion
SWAPS_TRIED = 4  # members, weakest first


def is_enumerable(p: int, size: int) -> bool:
    return math.comb(p, size) * size**2 <= MAX_ENUMERATED_ENTRIES


def enumerate_largest(matrix: Floats, size: int) -> tuple[float, Indices]:
    """The largest eigenvalue of all, and the rows of its submatrix."""
    subsets = np.array(list(itertools.combinations(range(len(matrix)), size)))
    blocks = np.array_split(subsets, min(len(subsets), 1 + subsets.size * size // BLOCK_ENTRIES))
    values = np.concatenate(
        [np.linalg.eigvalsh(matrix[rows[:, :, None], rows[:, None]])[:, -1] for rows in blocks]
    )
    return float(values.max()), subsets[values.argmax()]


def search_largest(matrix: Floats, size: int) -> tuple[float, Indices]:
    """A lower bound of `enumerate_largest`: grow from the rows of the best pairs, then swap."""
    diagonal = matrix.diagonal()
    pairs = _larger_eigenvalue(diagonal[:, None], matrix, diagonal)
    np.fill_diagonal(pairs, diagonal)
    promise = pairs.max(axis=1) if size > 1 else diagonal
    starts = np.argsort(-promise, kind="stable")[: max(1, STARTS * 10 // max(size, 10))]
    found = [_swap(matrix, _grow(matrix, np.array([start]), size)) for start in starts]
    value, rows = max(found, key=lambda each: each[0])
    return value, np.sort(rows)


def _leading(matrix: Floats, rows: Indices) -> tuple[float, Floats]:
    values, vectors = np.linalg.eigh(matrix[np.ix_(rows, rows)])
    return float(values[-1]), vectors[:, -1]


def _larger_eigenvalue(a: Floats | float, b: Floats, d: Floats) -> Floats:
    """Of [[a, b], [b, d]]."""
    return (a + d) / 2 + np.hypot((a - d) / 2, b)


def _grow(matrix: Floats, rows: Indices, size: int, barred: int | None = None) -> Indices:
    """Add the rows that promise most in the plane that each spans with the leading eigenvector."""
    while len(rows) < size:
        value, vector = _leading(matrix, rows)
        promise = _larger_eigenvalue(value, vector @ matrix[rows], matrix.diagonal())
        promise[rows if barred is None else [*rows, barred]] = -np.inf
        n_new = min(1 + len(rows) // 16, size - len(rows))
        rows = np.append(rows, np.argsort(-promise, kind="stable")[:n_new])
    return rows


def _swap(matrix: Floats, rows: Indices) -> tuple[float, Indices]:
    """Replace members that weigh little in the eigenvector, for as long as that gains 0.01%."""
    value, vector = _leading(matrix, rows)
    while 1 < len(rows) < len(matrix):
        for member in np.argsort(np.abs(vector), kind="stable")[:SWAPS_TRIED]:
            trial = _grow(matrix, np.delete(rows, member), len(rows), barred=rows[member])
            trial_value, trial_vector = _leading(matrix, trial)
            if trial_value > value + 1e-4 * abs(value):
                rows, value, vector = trial, trial_value, trial_vector
                break
        else:
            break
    return value, rows
