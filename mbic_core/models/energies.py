"""Lower bounds on the candidates' whitened norms, without whitening them all.

A whitened squared norm is the sum of w_i (e_i'x)^2, with weights that fall as the eigenvalues rise.
It is enough to know each candidate's energy, the sum of (e_i'x)^2, in bands of like eigenvalues.
Bands are measured from the largest eigenvalues down, and all below count as one band.
"""

import math
from itertools import pairwise

import numpy as np

from mbic_core.arrays import Floats
from mbic_core.search.design import Design
from mbic_core.search.passes import Workers
from mbic_core.sources.base import cut

BAND_RATIO = 1.3  # between the ends of a band, after adding BAND_FLOOR
BAND_FLOOR = 0.02
TIGHTNESS = 0.7  # a typical bound over the truth; a looser one leaves more to be whitened in full
VECTORS_AT_ONCE = 1024
TOLERANCE = 2e-4  # two int8 digits
ROUNDING = 1e-6  # more than float32's


class Energies:
    """`values` ascend, and the rows of `vectors` rotate a raw column."""

    def __init__(self, design: Design, values: Floats, vectors: Floats, workers: Workers) -> None:
        self._design, self._vectors, self._workers = design, vectors, workers
        self._typical = values + BAND_FLOOR  # energies, in markers like those of the kinship
        bands = np.log(self._typical) // math.log(BAND_RATIO)
        self._edges = np.append(np.flatnonzero(np.diff(bands, prepend=-np.inf)), design.n)
        self._first = len(self._edges) - 1  # the lowest band that is measured
        # Lower bounds, as shares of the source's squares, which float32 can hold in any units.
        self._shares = np.zeros((self._first, design.source.n_columns), np.float32)
        self._rest: Floats | None = None

    def least_squared_norms(self, span: slice, weights: Floats) -> Floats:
        assert self._rest is not None
        least, first = weights[self._edges[1:] - 1], self._first
        measured = least[first:] @ self._shares[first:, span]
        rest = least[max(first - 1, 0)] * np.maximum(self._rest[span], 0)
        return self._design.source.squares[span] * (measured + rest)

    def measure_for(self, weights: Floats) -> None:
        design, source = self._design, self._design.source

        def begin(span: slice) -> None:
            rest[span] *= design.squares(source, span) / np.maximum(source.squares[span], 1e-300)

        if self._rest is None:
            rest = np.full(source.n_columns, 1 - ROUNDING)
            self._workers.each(begin, source.spans)
            self._rest = rest
        typical, least = (
            np.add.reduceat(self._typical, self._edges[:-1]),
            weights[self._edges[1:] - 1],
        )
        first, enough = self._first, TIGHTNESS * (weights @ self._typical)
        while first > 1 and typical @ np.minimum(least, least[first - 1]) < enough:
            first -= 1
        for group in cut(self._edges[first], self._edges[self._first], VECTORS_AT_ONCE):
            self._measure(group, self._rest)
        self._first = first

    def _measure(self, group: slice, rest: Floats) -> None:
        source = self._design.source
        probe = source.probe(self._vectors[group], TOLERANCE)
        edges = np.clip(self._edges, group.start, group.stop) - group.start
        pieces = {band: slice(a, b) for band, (a, b) in enumerate(pairwise(edges)) if a < b}
        errors = {
            band: 0 if probe.errors is None else np.linalg.norm(probe.errors[piece])
            for band, piece in pieces.items()
        }

        def visit(span: slice) -> None:
            products = source.cross(span, probe)
            norms = np.maximum(np.sqrt(source.squares[span]), 1e-300)
            for band, piece in pieces.items():
                length = np.sqrt(np.einsum("ij,ij->j", products[piece], products[piece])) / norms
                error = errors[band] + ROUNDING * length
                self._shares[band, span] += np.maximum(length - error, 0) ** 2
                rest[span] -= (length + error) ** 2

        self._workers.each(visit, source.spans, "rotation")
