"""Logistic and Poisson regression, by Newton's method."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mbic_core.arrays import Floats
from mbic_core.errors import InputError
from mbic_core.models.families import Family
from mbic_core.models.information import Information
from mbic_core.models.likelihood import Estimate
from mbic_core.search.design import Design

MAX_STEPS = 200
MAX_MOVE = 10  # of the linear predictor in one step, unless it is larger already
MAX_OFFSET = 100
MAX_OFFSET_RANGE = 30  # a factor of 1e13 in the mean
CONVERGED = 1e-9  # the fall in deviance that Newton's method still predicts
MIN_WEIGHT = 1e-10  # relative; rows that a model separates would otherwise vanish
# The information matrix is kept until it may be this much too large, or steps shrink less than so.
MAX_EXCESS = 8
MIN_SHRINKING = 30


class GeneralisedLinear:
    """The deviance is -2 log-likelihood; under separation, its finite lower limit."""

    def __init__(self, design: Design, family: Family, offset: Floats | None) -> None:
        self._design, self._family = design, family
        self._fixed = design.untransformed_basis
        self._information = Information(design.source, self._fixed)
        self._offset = np.zeros(design.n) if offset is None else offset
        low, high = self._offset.min(), self._offset.max()
        if max(-low, high) > MAX_OFFSET or high - low > MAX_OFFSET_RANGE:
            raise InputError(
                f"offset runs from {low:g} to {high:g}; expected the scale of the linear "
                "predictor, such as the logarithm of an exposure"
            )
        start = family.level(self._offset) * design.source.centred
        coef = design.basis.vectors @ design.transform(np.full(design.n, start))
        self._flat = Estimate((), family.deviance(self._offset + start, 0), coef)

    def _start(self, model: Sequence[int], near: Estimate) -> Estimate:
        n_fixed = len(self._fixed)
        known = dict(zip(near.model, near.coef[n_fixed:], strict=True))
        coef = np.concatenate([near.coef[:n_fixed], [known.get(j, 0) for j in model]])
        return Estimate(tuple(model), math.inf, coef, near.nuisance)

    def fit(
        self, model: Sequence[int], near: Estimate | None = None, needed: float = math.inf
    ) -> Estimate:
        """Of counts, the better of the Poisson and the negative binomial fit."""
        family, near = self._family, near or self._flat
        self._information.turn_to(model, near.model)
        start = self._start(model, near)
        eta = self._offset + self._information.combine(start.coef)
        first, eta = self._maximise(start, eta, needed)
        dispersion = 0 if first.nuisance else family.suspected_dispersion(eta)
        if dispersion == first.nuisance:
            return first
        other = replace(first, nuisance=dispersion)
        second, _ = self._maximise(other, eta, min(needed, first.deviance))
        return min(first, second, key=lambda estimate: estimate.deviance)

    def _maximise(self, start: Estimate, eta: Floats, needed: float) -> tuple[Estimate, Floats]:
        """Returns the estimate and its linear predictor; early, if `needed` is out of reach."""
        family, information = self._family, self._information
        coef, dispersion = start.coef, start.nuisance
        deviance, last_fall = family.deviance(eta, dispersion), math.inf
        if deviance > self._flat.deviance and not dispersion:  # as after a drop under separation
            coef, deviance = self._start(start.model, self._flat).coef, self._flat.deviance
            eta = self._offset + information.combine(coef)
        for n_steps in range(MAX_STEPS):
            scores, weights = family.observed_derivatives(eta, dispersion)
            gradient, excess = information.cross(scores), information.excess(weights)
            step = information.solve(gradient)
            if excess > MAX_EXCESS or gradient @ step > last_fall / MIN_SHRINKING:
                information.set_weights(weights)
                step, excess = information.solve(gradient), 1
            widening, its_fall = family.dispersion_step(eta, dispersion)
            if (last_fall := float(gradient @ step) + its_fall) < CONVERGED:
                break
            move = information.combine(step)
            reach = float(np.abs(move).max())
            # No weight falls by more than e^-t where eta moves by t, which limits the true fall.
            # What the dispersion can gain shows only after the coefficients have moved.
            doubt = 2 * excess * math.exp(reach) if reach < 2 else math.inf
            if deviance - doubt * last_fall > needed and (n_steps or not dispersion):
                break
            length = _allowed_share(reach, eta)
            while length * last_fall >= CONVERGED:
                trial = eta + length * move, dispersion * math.exp(length * widening)
                if (lower := family.deviance(*trial)) <= deviance:
                    break
                length /= 2
            else:
                break
            coef, (eta, dispersion), deviance = coef + length * step, trial, lower
        return Estimate(start.model, deviance, coef, dispersion), eta

    def linear_predictor(self, estimate: Estimate) -> Floats:
        self._information.turn_to(estimate.model)
        return self._offset + self._information.combine(estimate.coef)

    def residuals(self, estimate: Estimate) -> Floats:
        return self._family.residuals(self.linear_predictor(estimate), estimate.nuisance)

    def has_heavy_tails(self, estimate: Estimate, margin: float = 0) -> bool:
        """Whether counts vary more than their dispersion allows: by a standard error of Pearson's
        statistic, beyond 1 + margin times its mean."""
        if not (dispersion := estimate.nuisance):
            return False
        scores, weights = self._family.derivatives(self.linear_predictor(estimate), dispersion)
        total = float(self._family.weights.sum())
        pearson = float(np.sum(scores**2 / np.maximum(weights, 1e-300)))
        return pearson > (1 + margin) * total + math.sqrt((2 + 6 * dispersion) * total)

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
        self._information.turn_to(estimate.model)
        matrix, n_fixed = self._information.matrix(), len(self._fixed)
        gram = matrix @ matrix.T
        norms = np.sqrt(gram.diagonal())
        gram /= norms * norms[:, None]
        coef = (estimate.coef * norms)[n_fixed:]
        inflation = np.linalg.pinv(gram, hermitian=True).diagonal()[n_fixed:]
        noise = self._family.latent_variance(estimate.nuisance) * matrix.shape[1]
        return coef**2 / inflation / (coef @ gram[n_fixed:, n_fixed:] @ coef + noise)

    def final(self, estimate: Estimate) -> tuple[Floats, Floats, bool]:
        """The coefficients to full precision; (X'WX)^-1 X'W^1/2, which carries each row's
        standardised noise into them; and whether separation made them Firth's."""
        information, dispersion = self._information, estimate.nuisance
        # The estimate itself may lie so far out that separation no longer shows.
        flat = replace(self._start(estimate.model, self._flat), nuisance=dispersion)
        eta = self.linear_predictor(flat)
        information.set_weights(self._family.observed_derivatives(eta, dispersion)[1])
        again, eta = self._maximise(flat, eta, math.inf)
        scores, weights = self._family.observed_derivatives(eta, dispersion)
        information.set_weights(weights)
        step = information.solve(information.cross(scores))
        # At a finite maximum the next step is tiny. Under separation it never shrinks.
        separated = bool(np.abs(information.combine(step)).max() > 0.1)
        coef = self._firth(flat) if separated else again.coef + step
        weights = self._family.derivatives(self._offset + information.combine(coef), dispersion)[1]
        information.set_weights(weights)
        return coef, information.inverse() @ information.matrix() * np.sqrt(weights), separated

    def _firth(self, start: Estimate) -> Floats:
        """Minimise the deviance less ln det X'WX, which is Firth's penalty."""
        family, information, dispersion = self._family, self._information, start.nuisance
        matrix, coef = information.matrix(), start.coef
        lowest, step = math.inf, np.zeros(len(coef))
        for _ in range(5 * MAX_STEPS):
            eta = self._offset + (coef + step) @ matrix
            scores, weights = family.derivatives(eta, dispersion)
            information.set_weights(weights)
            value = family.deviance(eta, dispersion) - information.log_determinant()
            if value < lowest:
                coef, lowest, inverse = coef + step, value, information.inverse()
                leverages = weights * np.einsum("ij,ij->j", inverse @ matrix, matrix)
                scores += leverages * family.firth_term(eta, dispersion)
                # A row of leverage near 1 doubles the curvature, so full steps would oscillate.
                step = inverse @ (matrix @ scores) / 1.5
            else:
                step /= 4
            if (reach := np.abs(step @ matrix).max()) < 1e-8:
                break
            step *= _allowed_share(reach, eta)
        return coef


def _allowed_share(reach: float, eta: Floats) -> float:
    """Of a step that would move the linear predictor by up to `reach`."""
    return 1 if reach < MAX_MOVE else min(1, max(MAX_MOVE, np.abs(eta).max()) / reach)
