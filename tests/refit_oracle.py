"""Naive likelihoods for the oracle's search, and cohorts with structure."""

from functools import cache

import numpy as np
import statsmodels.api as sm
from oracle import Oracle, doses
from scipy import optimize

import mbic_core as mc

FAMILIES = {"binomial": sm.families.Binomial(), "poisson": sm.families.Poisson()}


class RefitOracle(Oracle):
    def __init__(self, X, y, covariates=None, weights=None, intercept=True):
        self.X, self.y, self.criterion = X, y, mc.mbic2
        self.n, self.p = X.shape
        self.weights = np.ones(self.n) if weights is None else weights
        self.fixed = np.ones((self.n, int(intercept)))
        if covariates is not None:
            self.fixed = np.column_stack([self.fixed, covariates])
        self.deviance = cache(self.deviance)

    def matrix(self, model):
        return np.column_stack([self.fixed, self.X[:, list(model)]])

    def value(self, model):
        return self.deviance(tuple(sorted(model))) + self.criterion(1.0, self.n, len(model), self.p)


class GlmOracle(RefitOracle):
    def __init__(self, X, y, family, offset=None, **shared):
        super().__init__(X, y, **shared)
        self.family, self.offset = FAMILIES[family], offset

    def fit(self, model):
        glm = sm.GLM(self.y, self.matrix(model), self.family, self.offset, None, self.weights)
        return glm.fit(tol=1e-12)

    def deviance(self, model):
        return -2 * self.fit(model).llf


class MixedOracle(RefitOracle):
    """Generalised least squares with a dense covariance, at the best heritability."""

    def __init__(self, X, y, kinship, **shared):
        super().__init__(X, y, **shared)
        self.kinship, self.weights = kinship, self.weights / self.weights.mean()

    def covariance(self, h):
        return h * self.kinship + (1 - h) * np.diag(1 / self.weights)

    def fit(self, model, h):
        return sm.GLS(self.y, self.matrix(model), self.covariance(h)).fit()

    def deviance_at(self, model, h):
        root = np.linalg.cholesky(self.covariance(h))
        whitened = np.linalg.solve(root, np.column_stack([self.matrix(model), self.y]))
        rss = np.linalg.qr(whitened, mode="r")[-1, -1] ** 2
        return self.n * np.log(rss) + np.log(root.diagonal() ** 2 * self.weights).sum()

    def heritability(self, model):
        best = optimize.minimize_scalar(
            lambda h: self.deviance_at(model, h), bounds=(0, 0.999), options={"xatol": 1e-7}
        )
        return min(0, best.x, 0.999, key=lambda h: self.deviance_at(model, h))

    def deviance(self, model):
        return self.deviance_at(model, self.heritability(model))


def draw(rng, family, eta):
    if family == "binomial":
        return 1.0 * (rng.logistic(size=len(eta)) < eta)
    return 1.0 * rng.poisson(np.exp(eta))


def siblings(rng, n, p, family_size=5):
    """Doses of full siblings, with unlinked markers."""
    family = np.arange(n) // family_size
    haplotypes = rng.random((2, 2, family[-1] + 1, p)) < rng.uniform(0.2, 0.8, p)
    passed = np.where(rng.random((2, n, p)) < 0.5, *haplotypes[:, :, family])
    return passed.sum(axis=0, dtype=float)


def populations(rng, n, p, count=2, spread=0.1):
    """Doses, and each sample's population."""
    population = np.arange(n) % count
    frequencies = rng.uniform(0.3, 0.7, p) + spread * rng.uniform(-1, 1, (count, p))
    return 1.0 * rng.binomial(2, frequencies[population]), population


def unrelated(rng, n, p, missing=0.0):
    return doses(rng, n, p, rho=0.7, missing=missing)


def standardised(G):
    Z = np.nan_to_num(G - np.nanmean(G, axis=0))
    return Z / np.linalg.norm(Z, axis=0)


def kinship_of(G):
    Z = standardised(G)
    return Z @ Z.T * len(G) / G.shape[1]


def polygenic(rng, G, share):
    """Unit variance, of which `share` comes from all markers."""
    genetic = standardised(G) @ rng.standard_normal(G.shape[1])
    return np.sqrt(share) * genetic / genetic.std() + np.sqrt(1 - share) * rng.normal(size=len(G))
