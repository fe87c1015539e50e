"""How often a logistic or count search ends where refitting every single move would go on.

    python bench/refit_study.py [--runs 30]

Prints the figures of docs/families.md on what `thorough` misses.
"""

import argparse
import itertools

import numpy as np
from harness import autoregressive

import mbic_core as mc
from mbic_core.models.families import DISTRIBUTIONS
from mbic_core.models.glm import GeneralisedLinear
from mbic_core.search.design import Design
from mbic_core.sources.candidates import Candidates

N, P, K = 1000, 300, 5
FAMILY_OF_TRAIT = {
    "Half cases": "binomial",
    "5% cases": "binomial",
    "Poisson counts": "poisson",
    "Negative binomial counts": "poisson",
}


def problem(trait: str, least_frequency: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Linked genotypes, and signals of which some just pass and some just fail."""
    rng = np.random.default_rng(seed)
    latent = autoregressive(2 * N, P, 0.9, seed)
    frequencies = np.exp(rng.uniform(np.log(least_frequency), np.log(0.5), P))
    carried = latent.argsort(axis=0).argsort(axis=0) < 2 * N * frequencies
    X = carried.reshape(2, N, P).sum(axis=0, dtype=float)
    causal = X[:, rng.choice(P, K, replace=False)]
    effects = rng.choice([-1, 1], K) * rng.uniform(0.5, 1.5, K) / causal.std(axis=0)
    eta = (causal - causal.mean(axis=0)) @ effects
    if trait == "Half cases":
        return X, rng.logistic(size=N) < 0.45 * eta
    if trait == "5% cases":
        return X, rng.logistic(size=N) < 0.7 * eta - 3.8
    spread = 1 if trait == "Poisson counts" else rng.gamma(3, 1 / 3, N)
    return X, rng.poisson(spread * np.exp(0.17 * eta))


def shortfall(X: np.ndarray, y: np.ndarray, fit: mc.Fit) -> float:
    """What the best single add, drop or swap would take off the criterion."""
    source = Candidates(X).source(np.arange(N))
    for span in source.spans:
        source.survey(span)
    family = DISTRIBUTIONS[fit.family](1.0 * y, None)
    glm = GeneralisedLinear(Design(source, np.empty((0, N))), family, None)
    model = set(fit.selected.tolist())
    near, lowest = glm.fit(sorted(model)), fit.value
    for added, dropped in itertools.product([None, *{*range(P)} - model], [None, *model]):
        other = sorted((model | {added}) - {dropped, None})
        penalty = mc.mbic2(1.0, N, len(other), fit.n_candidates)
        lowest = min(lowest, glm.fit(other, near).deviance + penalty)
    return fit.value - lowest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=30)
    runs = parser.parse_args().runs
    print("| Trait | Least allele frequency | Picks | Runs that miss a move | Largest miss |")
    print("|---|---|---|---|---|")
    for (trait, family), least in itertools.product(FAMILY_OF_TRAIT.items(), (0.05, 0.003)):
        picks, misses = np.zeros((2, runs))
        for seed in range(runs):
            X, y = problem(trait, least, seed)
            fit = mc.select(X, y, family=family, threads=1)
            picks[seed], misses[seed] = len(fit.selected), shortfall(X, y, fit)
        cells = f"{picks.mean():.1f} | {np.mean(misses > 1e-3):.0%} | {misses.max():.1f}"
        print(f"| {trait} | {least} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
