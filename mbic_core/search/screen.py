"""One pass that checks a search on the working set against all candidates, in low precision.

The search leaves claims of the form "with residual r, no candidate gains tau^2", where the gain
of x is (x'r)^2 / d and d is the squared norm of x outside the model. All its models lie in the span
U of the working set's basis. So with h >= |U'x|, and any anchor residual a:

    d >= |x|^2 - h^2        |x'r| <= |x'a| + h |r - a|        (as r - a lies in U)

A few anchors thus serve a whole path, and a swap is the claim for a residual one drop further
away. Only |U'x|^2 is kept per candidate, so each basis vector meets the data once. Candidates that
these bounds cannot clear are suspects, to be priced exactly.
"""

import math
from typing import NamedTuple

import numpy as np

from mbic_core import _sweep
from mbic_core.arrays import Floats, Indices
from mbic_core.search.design import BASIS_TOLERANCE, Design, NormBounds, spectral_error
from mbic_core.search.passes import Ledger, Pass
from mbic_core.sources.base import Probe, Source

MARGIN = 0.999  # covers ties, and the rounding in the claims themselves
ANCHOR_ERROR = 0.03  # the share of tau that rounding an anchor may use up
ANCHOR_REACH = 8  # the furthest that an anchor serves, in units of tau
FIRST_COLUMNS = 192  # the best of the first pass, with which a search starts


class Claim(NamedTuple):
    fitted: Floats  # the model's fitted values, in the basis as it then was
    rss: float
    reach: float  # how much further from this model's the residual may lie
    tau: float


class Screen:
    def __init__(self, design: Design, bounds: NormBounds, response: Floats) -> None:
        self._design, self._bounds = design, bounds
        self._residual = response.copy()
        design.basis.split(self._residual)
        self._explained = Ledger(1, design.source.n_columns, accumulates=True)
        self._depth = design.basis.size  # basis vectors already counted in it
        self._error = 0.0
        self._scores = Ledger(1, design.source.n_columns)

    @property
    def scores(self) -> Floats:
        """After a pass, a candidate whose score is below 1 refutes no claim."""
        return self._scores.values[0]

    def rank(self) -> Pass:
        """Score each candidate by its z-statistic alone, over a typical threshold."""
        rss = float(self._residual @ self._residual)
        tau = 4 * math.sqrt(rss / self._design.n) or 1
        return self.check(self._design.basis.vectors, [Claim(np.zeros(0), rss, 0, tau)])

    def check(self, basis: Floats, claims: list[Claim]) -> Pass:
        self._scores.reported = _suspects if self._depth < len(basis) else _best_and_suspects
        design, n_fixed = self._design, self._design.basis.size
        fitted = np.zeros((len(claims), len(basis)))
        for row, claim in zip(fitted, claims, strict=True):
            row[: len(claim.fitted)] = claim.fitted
        fitted = fitted[:, n_fixed:]
        anchors, served_by, distances = _choose_anchors(fitted, claims, design.n)
        taus = np.maximum([MARGIN * claim.tau for claim in claims], 1e-300)

        n_anchors = len(anchors)
        n_own = n_anchors + len(basis) - self._depth
        # The covariates go along with the first pass, which then finds missing calls only once.
        fixed = design.varying_basis[: n_fixed * self._bounds.is_pending]
        self._bounds.is_pending = False
        vectors = np.empty((n_own + len(fixed), design.n))
        vectors[:n_anchors] = self._residual - fitted[anchors] @ basis[n_fixed:]
        vectors[n_anchors:n_own], vectors[n_own:] = basis[self._depth :], fixed
        tolerance = np.full(len(vectors), BASIS_TOLERANCE)
        for number, anchor in enumerate(anchors):
            norm = math.sqrt(claims[anchor].rss) or 1
            tolerance[number] = ANCHOR_ERROR * taus[served_by == number].min() / norm
        probe, gram = design.probe(vectors, tolerance)
        self._error = math.hypot(
            self._error, spectral_error(gram[n_anchors:n_own, n_anchors:n_own])
        )
        self._depth = len(basis)

        terms = np.ones((len(claims), 3))
        terms[:, 1] = distances + [claim.reach for claim in claims]
        terms[:, 2] = np.sqrt(gram.diagonal()[served_by])
        with np.errstate(over="ignore"):
            terms /= taus[:, None]

        check = _Check(
            design.source,
            self._bounds,
            self._explained,
            self._scores,
            probe,
            n_anchors,
            n_own,
            self._error,
            served_by,
            terms,
        )
        return Pass(design.source.spans, check.visit, design.is_rowwise)


class _Check(NamedTuple):
    """All that the visit of a pass needs."""

    source: Source
    bounds: NormBounds
    explained: Ledger
    scores: Ledger
    probe: Probe  # the anchors, then the new basis vectors, then perhaps the covariates
    n_anchors: int
    n_own: int  # all but the covariates
    error: float
    served_by: Indices
    terms: Floats

    def visit(self, span: slice) -> None:
        self.source.survey(span)
        products = self.source.cross(span, self.probe)
        norms, scales = self.bounds.of(span, products[self.n_own :])
        explained, scores = self.explained.values[0, span], self.scores.values[0, span]
        _sweep.add_explained(products[self.n_anchors : self.n_own], explained)
        _sweep.score_claims(
            products, explained, norms, scales, self.error, self.served_by, self.terms, scores
        )


def _suspects(scores: Floats) -> Indices:
    return np.flatnonzero(~(scores[0] < 1))


def _best_and_suspects(scores: Floats) -> Indices:
    suspects = _suspects(scores)
    return np.argsort(scores[0])[-len(suspects) - FIRST_COLUMNS :]


def _choose_anchors(
    fitted: Floats, claims: list[Claim], n: int
) -> tuple[list[int], np.ndarray, Floats]:
    """The claims whose residuals become anchors, and each claim's anchor and distance from it.

    This sets speed alone: an anchor costs a product, and a distant one leaves more suspects. It
    serves a claim if a typical h times their distance leaves room for noise of four sigma.
    """
    typical = 1.3 * math.sqrt(fitted.shape[1] / n) + BASIS_TOLERANCE
    anchors = [len(claims) - 1]
    served_by, distances = np.empty(len(claims), np.intp), np.empty(len(claims))
    for number in reversed(range(len(claims))):
        tau, sigma = claims[number].tau, math.sqrt(claims[anchors[-1]].rss / n)
        difference = fitted[number] - fitted[anchors[-1]]
        distance = math.sqrt(difference @ difference)
        if distance > min(ANCHOR_REACH * tau, max(0.15 * tau, tau - 4 * sigma) / typical):
            anchors.append(number)
            distance = 0
        served_by[number], distances[number] = len(anchors) - 1, distance
    return anchors, served_by, distances
