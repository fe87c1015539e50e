"""How good the selected models are: beside peers, beside the best subset, and on pure noise.

    python bench/quality.py [peers] [optimum] [noise]

Needs the `bench` extra.
"""

import sys
from functools import partial

import numpy as np
from harness import autoregressive, response

import mbic_core as mc


def rescore(X: np.ndarray, y: np.ndarray, coefficients: np.ndarray) -> float:
    design = np.column_stack([np.ones(len(y)), X[:, coefficients != 0]])
    rss = np.sum((y - design @ np.linalg.lstsq(design, y)[0]) ** 2)
    return mc.mbic2(rss, len(y), design.shape[1] - 1, X.shape[1])


def peers(runs: int = 20) -> None:
    from abess import LinearRegression
    from sklearn.linear_model import orthogonal_mp

    print("400 x 2,000, AR(1) 0.97, 20 signals: mBIC2 less the best on each peer's path")
    for effect in 0.3, 0.6, 1.0:
        gaps = []
        for seed in range(runs):
            X = autoregressive(400, 2000, 0.97, seed)
            y = response(X, 20, effect, seed + runs)
            unit = (X - X.mean(axis=0)) / X.std(axis=0) / np.sqrt(len(y))
            greedy = orthogonal_mp(unit, y - y.mean(), n_nonzero_coefs=50, return_path=True).T
            spliced = (LinearRegression(support_size=[k]).fit(X, y).coef_ for k in range(1, 31))
            best = [min(rescore(X, y, model) for model in path) for path in (greedy, spliced)]
            gaps.append(mc.select(X, y).value - np.array(best))
        for name, gap in zip(("OMP", "abess"), np.transpose(gaps), strict=True):
            print(
                f"  effects {effect}, {name:<6} mean {gap.mean():7.1f}, below in "
                f"{np.sum(gap < -1e-6)}, above in {np.sum(gap > 1e-6)} of {runs}"
            )


def optimum(runs: int = 1000) -> None:
    print("60 x 20, AR(1) 0.8 to 0.97, 3 to 8 signals: runs that reach the best of all subsets")
    for criterion in "mbic2", "bic":
        hits = dict.fromkeys(("thorough", "stepwise"), 0)
        for seed in range(runs):
            X = autoregressive(60, 20, (0.8, 0.9, 0.97)[seed % 3], seed)
            search = partial(
                mc.select, X, response(X, 3 + seed // 3 % 6, 1, seed + runs), criterion
            )
            best = search(strategy="exhaustive").value
            for strategy in hits:
                hits[strategy] += search(strategy=strategy).value < best + 1e-9
        print(f"  {criterion:<6}", ", ".join(f"{s} {n / runs:.1%}" for s, n in hits.items()))


def noise(runs: int = 200) -> None:
    print(f"Pure noise, {runs} runs: empty models, the largest model, runs at the size limit")
    for n, p in (50, 5000), (200, 1000), (500, 20_000), (2000, 50_000):
        X, traits = autoregressive(n, p, 0), autoregressive(n, runs, 0, seed=1)
        for c in 1, 4:
            fits = mc.select_many(X, traits, partial(mc.mbic2, c=c)).values()
            sizes = np.array([len(fit.selected) for fit in fits])
            capped = sum(fit.stopped == "max_size" for fit in fits)
            print(f"  {n:,} x {p:,}, c={c}: {np.mean(sizes == 0):.1%}, {sizes.max()}, {capped}")


if __name__ == "__main__":
    studies = {study.__name__: study for study in (peers, optimum, noise)}
    for name in sys.argv[1:] or studies:
        studies[name]()
