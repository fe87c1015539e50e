"""Naive selection that refits every model, and the problems that tests share."""

import itertools

import numpy as np

import mbic_core as mc


class Oracle:
    def __init__(self, X, y, criterion=mc.mbic2, covariates=None, weights=None, intercept=True):
        self.n, self.p = X.shape
        self.criterion = criterion
        fixed = np.ones((self.n, int(intercept)))
        if covariates is not None:
            fixed = np.column_stack([fixed, covariates])
        if intercept:
            X, y = X - X.mean(axis=0), y - y.mean()
        roots = np.ones(self.n) if weights is None else np.sqrt(weights)
        self.X, self.y, self.fixed = X * roots[:, None], y * roots, fixed * roots[:, None]

    def rss(self, model):
        """Infinite for a model with dependent columns."""
        design = np.column_stack([self.fixed, self.X[:, list(model)]])
        norms = np.linalg.norm(design, axis=0)
        if (norms == 0).any():
            return np.inf
        r = np.linalg.qr(np.column_stack([design / norms, self.y]), mode="r").diagonal()
        return r[-1] ** 2 if (np.abs(r[:-1]) > 1e-7).all() else np.inf

    def value(self, model):
        rss = self.rss(model)
        return self.criterion(rss, self.n, len(model), self.p) if np.isfinite(rss) else np.inf

    def neighbours(self, model, adds=True, drops=True, swaps=False, max_size=np.inf):
        """(added, dropped) pairs, in the order in which ties are settled."""
        outside = [j for j in range(self.p) if j not in model]
        if drops:
            yield from (((), (i,)) for i in sorted(model))
        if adds and len(model) < max_size:
            yield from (((j,), ()) for j in outside)
        if swaps:
            yield from (((j,), (i,)) for j in outside for i in sorted(model))

    def best_move(self, model, **kinds):
        best, move = self.value(model) - 1e-6, None
        for added, dropped in self.neighbours(model, **kinds):
            value = self.value([j for j in model if j not in dropped] + list(added))
            if value < best:
                best, move = value - 1e-6, (added, dropped)
        return move

    def path(self, strategy, max_size, start=()):
        kinds = {"adds": strategy != "backward", "drops": strategy != "forward"}
        model, moves = list(start), []
        while move := self.best_move(model, max_size=max_size, **kinds):
            model = [j for j in model if j not in move[1]] + list(move[0])
            moves.append(move)
        return moves

    def best_subset(self, max_size):
        sizes = range(max_size + 1)
        models = (m for k in sizes for m in itertools.combinations(range(self.p), k))
        return list(min(models, key=lambda model: round(self.value(model), 7)))


def moves_of(fit):
    return [(step.added, step.dropped) for step in fit.steps]


def autoregressive(rng, n, p, rho):
    X = rng.standard_normal((n, p))
    for j in range(1, p):
        X[:, j] = rho * X[:, j - 1] + np.sqrt(1 - rho**2) * X[:, j]
    return X


def response(rng, X, k, effect=1.0):
    """y with k signals of either sign and unit noise, and their columns."""
    true = np.sort(rng.choice(X.shape[1], k, replace=False))
    beta = effect * rng.choice([-1, 1], k) * rng.uniform(0.7, 1.3, k)
    return np.nan_to_num(X[:, true]) @ beta + rng.standard_normal(len(X)), true


def problem(seed, n, p, k, rho=0.0, effect=1.0):
    rng = np.random.default_rng(seed)
    X = autoregressive(rng, n, p, rho)
    return X, *response(rng, X, k, effect)


def doses(rng, n, p, rho=0.8, missing=0.0, least_frequency=0.1):
    """Genotypes with linkage between neighbours, as floats with NaN for missing."""
    frequencies = rng.uniform(least_frequency, 1 - least_frequency, p)
    G = np.zeros((n, p))
    for _ in range(2):
        latent = autoregressive(rng, n, p, rho)
        G += latent.argsort(axis=0).argsort(axis=0) < frequencies * n
    G[rng.random((n, p)) < missing] = np.nan
    return G


def imputed(X):
    return np.where(np.isnan(X), np.nanmean(X, axis=0), X)


def pack(G):
    """Rows of .bed bytes, with the padding bits set to the code for missing."""
    codes = np.ones((G.shape[1], -(-len(G) // 4) * 4), np.uint8)
    codes[:, : len(G)] = np.select([G.T == 2, G.T == 1, G.T == 0], [0, 2, 3], 1)
    return (codes[:, ::4] | codes[:, 1::4] << 2 | codes[:, 2::4] << 4 | codes[:, 3::4] << 6).copy()


def write_bed(prefix, G, chromosomes=1):
    """Write doses of A1 as PLINK files, and open them."""
    n, p = G.shape
    prefix.with_suffix(".bed").write_bytes(b"\x6c\x1b\x01" + pack(G).tobytes())
    prefix.with_suffix(".fam").write_text("".join(f"s{i} s{i} 0 0 0 -9\n" for i in range(n)))
    lines = (f"{1 + j * chromosomes // p} v{j} 0 {100 * j + 1} A G\n" for j in range(p))
    prefix.with_suffix(".bim").write_text("".join(lines))
    return mc.open_genotypes(prefix.with_suffix(".bed"))
