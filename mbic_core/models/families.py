"""The distributions of binary and count responses, as functions of the linear predictor eta."""

import math
from abc import ABC, abstractmethod

import numpy as np

from mbic_core.arrays import Floats
from mbic_core.errors import InputError

MAX_ETA = 200.0  # exp of this is still far from overflow when squared
MIN_DISPERSION = 1e-7  # below it, ln Gamma(1 / dispersion) swamps the deviance's digits


class Family(ABC):
    """`weights` multiply the rows' log-likelihoods. `dispersion` is 0 unless counts need it."""

    def __init__(self, y: Floats, weights: Floats | None) -> None:
        self.y = y
        self.weights = np.ones(len(y)) if weights is None else weights

    @abstractmethod
    def level(self, offset: Floats) -> float:
        """Roughly the intercept of the empty model."""

    @abstractmethod
    def deviance(self, eta: Floats, dispersion: float) -> float:
        """-2 log-likelihood, plus the charge for a dispersion."""

    @abstractmethod
    def derivatives(self, eta: Floats, dispersion: float) -> tuple[Floats, Floats]:
        """Each row's score and Fisher information for eta."""

    def observed_derivatives(self, eta: Floats, dispersion: float) -> tuple[Floats, Floats]:
        """The same with the observed information, which differs only under a dispersion."""
        return self.derivatives(eta, dispersion)

    @abstractmethod
    def firth_term(self, eta: Floats, dispersion: float) -> Floats:
        """What Firth's penalty adds to a row's score, per unit of its leverage."""

    @abstractmethod
    def residuals(self, eta: Floats, dispersion: float) -> Floats:
        """Residuals of nearly equal variance, for a linear model to work on."""

    @abstractmethod
    def latent_variance(self, dispersion: float) -> float:
        """The noise on the scale of eta."""

    def suspected_dispersion(self, eta: Floats) -> float:
        """A first guess, or 0 if none is worth a fit."""
        return 0

    def dispersion_step(self, eta: Floats, dispersion: float) -> tuple[float, float]:
        """Newton's step for its logarithm, and the fall in deviance that this predicts."""
        return 0, 0


class Binomial(Family):
    def __init__(self, y: Floats, weights: Floats | None) -> None:
        levels = np.unique(y).tolist()
        if levels not in ([0, 1], [1, 2]):
            shown = ", ".join(f"{level:g}" for level in levels[:4]) + ", ..." * (len(levels) > 4)
            raise InputError(
                f"y takes the values {shown}; the binomial family expects controls and cases as "
                "0 and 1, or as 1 and 2"
            )
        super().__init__(y - levels[0], weights)
        self._against = 1 - 2 * self.y  # the sign of an eta that speaks against the outcome

    def level(self, offset: Floats) -> float:
        share = np.average(self.y, weights=self.weights)
        return float(math.log(share / (1 - share)) - offset.mean())

    def _odds_against(self, eta: Floats) -> Floats:
        return np.exp(np.minimum(self._against * eta, MAX_ETA))

    def deviance(self, eta: Floats, dispersion: float) -> float:
        return 2 * float(self.weights @ np.log1p(self._odds_against(eta)))

    def derivatives(self, eta: Floats, dispersion: float) -> tuple[Floats, Floats]:
        odds = self._odds_against(eta)
        right = 1 / (1 + odds)
        wrong = self.weights * odds * right
        return -self._against * wrong, wrong * right

    def firth_term(self, eta: Floats, dispersion: float) -> Floats:
        return -0.5 * np.tanh(eta / 2)

    def residuals(self, eta: Floats, dispersion: float) -> Floats:
        return -self._against * np.sqrt(2 * np.log1p(self._odds_against(eta)))

    def latent_variance(self, dispersion: float) -> float:
        return math.pi**2 / 3


class Counts(Family):
    """Poisson, or negative binomial with variance mean + dispersion * mean^2.

    Under the Poisson likelihood, extra variance inflates every statistic. So a model may use the
    wider family for a charge, which Poisson counts would pay in under one run in a thousand.
    """

    def __init__(self, y: Floats, weights: Floats | None) -> None:
        if (invalid := (y < 0) | (y != np.round(y))).any():
            raise InputError(
                f"y holds {y[invalid][0]:g}; the poisson family expects counts. For rates, pass "
                "the counts as y and the logarithm of the exposure as offset"
            )
        super().__init__(y, weights)
        self._charge = max(math.log(len(y)), 10)
        self._levels, which = np.unique(y, return_inverse=True)
        self._level_weights = np.bincount(which, self.weights)
        self._log_factorials = self._sum_log_gamma(1)

    def _sum_log_gamma(self, shift: float) -> float:
        from scipy.special import gammaln

        return float(self._level_weights @ gammaln(self._levels + shift))

    def _means(self, eta: Floats) -> Floats:
        return np.exp(np.minimum(eta, MAX_ETA))

    def level(self, offset: Floats) -> float:
        return math.log(float(self.weights @ self.y) / float(self.weights @ self._means(offset)))

    def deviance(self, eta: Floats, dispersion: float) -> float:
        means, constant = self._means(eta), -self._log_factorials
        if dispersion:
            size = 1 / dispersion
            means = (self.y + size) * np.log1p(dispersion * means) - self.y * math.log(dispersion)
            constant += self._sum_log_gamma(size) - self.weights.sum() * math.lgamma(size)
            constant -= self._charge / 2
        return 2 * float(self.weights @ (means - self.y * np.minimum(eta, MAX_ETA)) - constant)

    def derivatives(self, eta: Floats, dispersion: float) -> tuple[Floats, Floats]:
        means = self._means(eta)
        damped = self.weights / (1 + dispersion * means)
        return (self.y - means) * damped, means * damped

    def observed_derivatives(self, eta: Floats, dispersion: float) -> tuple[Floats, Floats]:
        scores, expected = self.derivatives(eta, dispersion)
        if not dispersion:
            return scores, expected
        return scores, expected * (1 + dispersion * self.y) / (1 + dispersion * self._means(eta))

    def firth_term(self, eta: Floats, dispersion: float) -> Floats:
        return 0.5 / (1 + dispersion * self._means(eta))

    def residuals(self, eta: Floats, dispersion: float) -> Floats:
        """The normal scores of Pearson's residuals, so that no outlier stands out."""
        from scipy.special import ndtri

        means = np.maximum(self._means(eta), 1e-12)
        pearson = (self.y - means) / np.sqrt(means * (1 + dispersion * means))
        rounded = pearson.astype(np.float32)  # ties stay ties
        _, which, counts = np.unique(rounded, return_inverse=True, return_counts=True)
        return ndtri((counts.cumsum() - counts / 2) / len(means))[which]

    def latent_variance(self, dispersion: float) -> float:
        return math.log1p(1 / self.y.mean() + dispersion)

    def suspected_dispersion(self, eta: Floats) -> float:
        """The moment estimate, if it is one standard error above 0."""
        means = self._means(eta)
        score = float(self.weights @ ((self.y - means) ** 2 - self.y))
        squares = float(self.weights @ means**2)
        if score <= math.sqrt(2 * squares):
            return 0
        return min(max(score / squares, MIN_DISPERSION), 10)

    def dispersion_step(self, eta: Floats, dispersion: float) -> tuple[float, float]:
        if not dispersion:
            return 0, 0
        from scipy.special import digamma, zeta

        # The log-likelihood's first two derivatives for size = 1 / dispersion.
        size, means, levels = 1 / dispersion, self._means(eta), self._levels
        spreads = 1 / (size + means)
        gaps = (means - self.y) * spreads
        first = self._level_weights @ (digamma(levels + size) - digamma(size))
        first += self.weights @ (gaps - np.log1p(dispersion * means))
        second = self._level_weights @ (zeta(2, levels + size) - zeta(2, size))
        second += self.weights @ (spreads * (dispersion * means - gaps))
        slope = -size * first
        curvature = max(slope - size**2 * second, abs(slope) / 2, 1e-300)
        step = max(slope / curvature, math.log(MIN_DISPERSION / dispersion))
        return step, step * slope


DISTRIBUTIONS: dict[str, type[Binomial | Counts]] = {"binomial": Binomial, "poisson": Counts}
