"""Logistic and Poisson regression, by Newton's method."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.linalg import lapack

from mbic_core.arrays import Floats
from mbic_core.models.families import Family
from mbic_core.models.likelihood import Estimate
from mbic_core.search.design import Design

MAX_STEPS = 200
MAX_MOVE = 10  # of the linear predictor in one step
CONVERGED = 1e-9  # the fall in deviance that Newton's method still predicts
MIN_WEIGHT = 1e-10  # relative; rows that a model separates would otherwise vanish


class GeneralisedLinear:
    """The deviance is -2 log-likelihood; under separation, its finite lower limit."""

    def __init__(self, design: Design, family: Family, offset: Floats | None) -> None:
        self._design, self._family = design, family
        self._fixed = design.untransformed_basis
        self._offset = np.zeros(design.n) if offset is None else offset
        start = family.level(self._offset) * design.source.centred
        self._null = Estimate(
            (), math.inf, design.basis.vectors @ design.transform(np.full(design.n, start))
        )

    def _matrix(self, model: Sequence[int]) -> Floats:
        return np.concatenate([self._fixed, self._design.source.read(np.array(model, np.intp))])

    def _start(self, model: Sequence[int], near: Estimate) -> Floats:
        n_fixed = len(self._fixed)
        known = dict(zip(near.model, near.coef[n_fixed:], strict=True))
        return np.concatenate([near.coef[:n_fixed], [known.get(j, 0) for j in model]])

    def fit(self, model: Sequence[int], near: Estimate | None = None) -> Estimate:
        matrix, family = self._matrix(model), self._family
        coef = self._start(model, near or self._null)
        if near and not set(near.model) <= set(model):  # what is left may be far off
            cold = self._start(model, self._null)
            coef = min(coef, cold, key=lambda b: family.deviance(self._offset + b @ matrix, 0))
        coef, deviance = self._maximise(matrix, coef, 0)
        plain = Estimate(tuple(model), deviance, coef)
        if not family.may_be_overdispersed(self._offset + coef @ matrix):
            return plain
        deviance = math.inf
        for _ in range(MAX_STEPS):
            dispersion = family.best_dispersion(self._offset + coef @ matrix)
            before, (coef, deviance) = deviance, self._maximise(matrix, coef, dispersion)
            if before - deviance < 100 * CONVERGED:
                break
        wide = Estimate(tuple(model), deviance + family.dispersion_charge, coef, dispersion)
        return min(plain, wide, key=lambda estimate: estimate.deviance)

    def _maximise(
        self, matrix: Floats, coef: Floats, dispersion: float, converged: float = CONVERGED
    ) -> tuple[Floats, float]:
        """The information matrix costs most, so it is kept while steps shrink a hundredfold."""
        family = self._family
        eta = self._offset + coef @ matrix
        deviance = family.deviance(eta, dispersion)
        factor, last_fall = None, math.inf
        for _ in range(MAX_STEPS if len(coef) else 0):
            scores, weights = family.derivatives(eta, dispersion)
            gradient = matrix @ scores
            if factor is not None:
                step = _solve(factor, gradient)
            if factor is None or gradient @ step > last_fall / 100:
                factor = _factorise(matrix, weights)
                step = _solve(factor, gradient)
            if (last_fall := float(gradient @ step)) < converged:
                break
            move = step @ matrix
            length = min(1, MAX_MOVE / np.abs(move).max())
            while not (trial := family.deviance(eta + length * move, dispersion)) <= deviance:
                if (length := length / 2) * last_fall < converged:
                    return coef, deviance
            coef, eta, deviance = coef + length * step, eta + length * move, trial
        return coef, deviance

    def linear_predictor(self, estimate: Estimate) -> Floats:
        return self._offset + estimate.coef @ self._matrix(estimate.model)

    def linearise(self, estimate: Estimate) -> tuple[Design, Floats]:
        """One step of iteratively reweighted least squares, whose gains are score statistics."""
        eta = self.linear_predictor(estimate)
        scores, weights = self._family.derivatives(eta, estimate.nuisance)
        weights = np.maximum(weights, MIN_WEIGHT * max(weights.max(), MIN_WEIGHT))
        source = self._design.source
        design = Design(source, self._fixed[source.centred :], weights)
        return design, design.transform(eta - self._offset + scores / weights)

    def scale(self, rss: float) -> float:
        return rss

    def explained(self, estimate: Estimate) -> Floats:
        """Each column's own share of the variance of the linear predictor's selected part plus
        the family's latent noise."""
        matrix, n_fixed = self._matrix(estimate.model), len(self._fixed)
        gram = matrix @ matrix.T
        coef, own = (
            estimate.coef[n_fixed:],
            1 / np.linalg.pinv(gram, hermitian=True).diagonal()[n_fixed:],
        )
        noise = self._family.latent_variance(estimate.nuisance) * matrix.shape[1]
        return coef**2 * own / (coef @ gram[n_fixed:, n_fixed:] @ coef + noise)

    def final(self, estimate: Estimate) -> tuple[Floats, Floats, bool]:
        """The coefficients to full precision; (X'WX)^-1 X'W^1/2, which carries each row's
        standardised noise into them; and whether separation made them Firth's."""
        matrix, dispersion = self._matrix(estimate.model), estimate.nuisance
        cold = self._start(estimate.model, self._null)
        if not len(cold):
            return cold, matrix, False
        coef, _ = self._maximise(matrix, cold, dispersion, 10 * CONVERGED)
        separated = False
        for _ in range(MAX_STEPS):
            eta = self._offset + coef @ matrix
            scores, weights = self._family.derivatives(eta, dispersion)
            inverse = _solve(_factorise(matrix, weights), np.eye(len(coef)))
            rooted = matrix * np.sqrt(weights)
            influence = inverse @ rooted
            if separated:
                leverages = np.einsum("ij,ij->j", influence, rooted)
                scores = scores + leverages * self._family.firth_term(eta)
            step = inverse @ (matrix @ scores)
            move = np.abs(step @ matrix).max()
            # At a finite maximum the next step is tiny. Under separation it never shrinks.
            if move > 0.1 and not separated:
                coef, separated = cold, True
                continue
            # A row of leverage near 1 doubles the curvature of Firth's penalised likelihood.
            coef = coef + step / max(1 + 0.5 * separated, move)
            if move < 1e-8:
                break
        return coef, influence, separated


def _factorise(matrix: Floats, weights: Floats) -> Floats:
    """The Cholesky factor of X'WX, with as little ridge as it takes."""
    rooted = matrix * np.sqrt(weights)
    information = rooted @ rooted.T
    diagonal = np.diag(information.diagonal() + 1e-150)
    for ridge in (1e-15, 1e-12, 1e-8, 1):
        factor, failed = lapack.dpotrf(information + ridge * diagonal)
        if not failed:
            break
    return factor


def _solve(factor: Floats, right: Floats) -> Floats:
    return lapack.dpotrs(factor, right)[0]
