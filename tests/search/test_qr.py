import numpy as np
import pytest
from oracle import Oracle, problem

from mbic_core._search import Basis, Moves, Rules, Search, UpdatedQR, WorkingSet
from mbic_core.search.columns import DenseColumns


def factorise(X, y):
    """An empty model over X, with an intercept; and X centred."""
    X = X - X.mean(axis=0)
    fixed = Basis(np.empty((1, len(X))))
    fixed.append(np.ones(len(X)))
    columns = DenseColumns(np.arange(X.shape[1]), X.T, (X * X).sum(axis=0))
    return UpdatedQR(WorkingSet(fixed, y, columns)), X


def wander(qr, rng, n_moves, largest):
    while n_moves:
        if qr.k and rng.random() < qr.k / largest:
            qr.drop(rng.choice(qr.positions))
            n_moves -= 1
        else:
            n_moves -= qr.add(rng.integers(qr.working.size))


def departure_from_orthonormal(vectors):
    return np.abs(vectors @ vectors.T - np.eye(len(vectors))).max()


@pytest.mark.parametrize(("n", "p"), [(200, 120), (60, 300)])
def test_the_factors_stay_orthogonal_over_ten_thousand_moves(n, p):
    X, y, _ = problem(0, n, p, 5, rho=0.9)
    qr, X = factorise(X * 10.0 ** np.linspace(-8, 8, p), y)
    rng = np.random.default_rng(1)
    for _ in range(10):
        wander(qr, rng, 1000, largest=40)
        assert departure_from_orthonormal(qr.working.basis.vectors) < 1e-12
        assert departure_from_orthonormal((X[:, qr.positions] @ qr.inverse_factor).T) < 1e-12
    assert qr.rss == pytest.approx(Oracle(X, y).rss(qr.positions), rel=1e-12)


@pytest.mark.parametrize("gap", [1, 1e-3, 1e-6])
def test_every_move_is_priced_as_a_refit_would(gap):
    X, y, _ = problem(2, 50, 14, 3, rho=0.7)
    X[:, 1::2] = X[:, ::2] + gap * X[:, 1::2]
    qr, X = factorise(X, y)
    oracle = Oracle(X, y)
    rng = np.random.default_rng(3)
    for _ in range(5):
        wander(qr, rng, 31, largest=10)
        model = qr.positions.tolist()
        gains, swaps = qr.prices()
        coefficients, variances = qr.estimates()
        close = {"abs": qr.rss * 1e-12 / gap}
        for i, member in enumerate(model):
            others = [j for j in model if j != member]
            loss = coefficients[i] ** 2 / variances[i]
            assert qr.rss + loss == pytest.approx(oracle.rss(others), **close)
            for j in set(range(14)) - set(model):
                assert qr.rss + swaps[i, j] == pytest.approx(oracle.rss([*others, j]), **close)
                assert qr.rss - gains[j] == pytest.approx(oracle.rss([*model, j]), **close)


def test_a_dependent_column_cannot_enter():
    X, y, _ = problem(4, 30, 4, 1)
    X[:, 3] = X[:, 0] - 2 * X[:, 1]
    qr, _ = factorise(X, y)
    assert [qr.add(j) for j in (0, 1, 3, 0, 2)] == [True, True, False, False, True]
    qr.drop(1)
    assert qr.add(3)


@pytest.mark.parametrize("rho", [0, 0.99])
def test_foreseen_products_are_exact_and_save_readings(rho, monkeypatch):
    readings = []
    cross = DenseColumns.cross
    monkeypatch.setattr(DenseColumns, "cross", lambda *a: readings.append(len(a[1])) or cross(*a))
    X, y, _ = problem(5, 150, 1200, 12, rho=rho)
    qr, X = factorise(X, y)
    working = qr.working
    Search(working, Rules(np.zeros(61), 150, 149, 1200, 0)).descend(Moves.ADDS, False)
    assert working.basis.size == 61
    np.testing.assert_allclose(working.column_coordinates, working.basis.vectors @ X, atol=1e-12)
    assert max(readings) > 1
    assert rho or len(readings) < 40
