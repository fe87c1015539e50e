import numpy as np
import pytest
from oracle import pack

from mbic_core._search import LookAhead, Rules, Search, WorkingSet
from mbic_core.search.columns import hold_columns
from mbic_core.search.design import Design
from mbic_core.search.frame import shortened
from mbic_core.sources.packed import PackedSource, packed_samples
from mbic_core.sources.parts import Parts

N, P = 2000, 60


def tangled_set(seed, weighted=False, noise=3):
    """Linked genotypes with copies, a mirror image, a sum, and a copy but for one call."""
    random = np.random.default_rng(seed)
    X = random.binomial(2, 0.3, (N, P)).astype(float)
    for j in range(1, P):
        X[:, j] = np.where(random.random(N) < 0.9, X[:, j - 1], X[:, j])
    X[:, 40:][random.random((N, P - 40)) < 0.01 * bool(noise)] = np.nan
    X[:, 1], X[:, 2], X[:, 4], X[:, 45] = X[:, 0], 2 - X[:, 0], X[:, 3], X[:, 44]
    X[0, 4] = (X[0, 3] + 1) % 3
    X[:, 5], X[:, 6] = X[:, 7] > 0, X[:, 7] > 1
    y = np.nan_to_num(X) @ (random.normal(size=P) * (random.random(P) < 0.2))
    rows = np.arange(N)
    source = PackedSource(Parts([pack(X)]), packed_samples(rows, N), rows, True)
    source.survey(slice(0, P))
    design = Design(source, random.random((2, N)), random.uniform(0.2, 3, N) if weighted else None)
    response = design.transform(y + random.normal(0, noise, N))
    working = WorkingSet(design.basis, response, hold_columns(design, np.arange(P)))
    return working, Rules(6.0 * np.arange(30), N, design.freedom, P, 1e-20)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_a_shortened_set_prices_every_move_as_the_long_one_does(seed, weighted):
    working, rules = tangled_set(seed, weighted)
    Search(working, rules, [0, 20, 44])
    short = shortened(working)
    assert short.basis.n < 100
    order = [20, 3, 7, 5, *np.random.default_rng(seed).permutation(P).tolist()]
    for size in (2, 4, 20, len(order)):
        found, expected = (Search(each, rules, order[:size]).qr for each in (short, working))
        assert found.labels == expected.labels
        assert found.rss == pytest.approx(expected.rss, rel=1e-12)
        np.testing.assert_allclose(found.prices()[0], expected.prices()[0], rtol=1e-8, atol=1e-8)
    assert found.k == P - 4


def test_looking_ahead_ends_in_the_same_model():
    n_jumps = 0
    for seed in range(50):
        working, rules = tangled_set(seed)
        search = Search(working, rules)
        search.descend(7, False)
        short, long = (LookAhead(w, rules, search.qr.labels) for w in (shortened(working), working))
        n_jumps += (improved := short.run())
        assert (improved, sorted(short.qr.labels)) == (long.run(), sorted(long.qr.labels))
    assert n_jumps >= 3


def test_an_exact_fit_keeps_its_long_columns():
    working, rules = tangled_set(0, noise=0)
    Search(working, rules, range(P))
    assert shortened(working) is working
