import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import autoregressive, doses, imputed, write_bed
from scipy.linalg import hadamard

import mbic_core as mc


def outside(columns, target):
    return target - columns @ np.linalg.lstsq(columns, target)[0]


def naive_delta(X, mean, model):
    return np.sum(outside(X[:, list(model)], mean) ** 2)


def spectrum(X, model):
    return np.linalg.eigvalsh(X[:, list(model)].T @ X[:, list(model)] / len(X))


def naive_extremes(X, true, effects, max_size):
    """(3.1) and (3.3), over every model of every size."""
    p, mean = X.shape[1], X[:, true] @ effects
    models = [s for k in range(1, max_size + 1) for s in itertools.combinations(range(p), k)]
    delta = min(naive_delta(X, mean, s) for s in models if not {*true} <= {*s})
    values = np.concatenate([spectrum(X, s) for s in models])
    return delta / (len(true) * np.log(p)), values.min(), values.max()


def extremes(found):
    return found.identifiability, found.riesz_min, found.riesz_max


@pytest.fixture
def searched(monkeypatch):
    monkeypatch.setattr("mbic_core.models.path.MAX_ENUMERATED", 0)
    monkeypatch.setattr("mbic_core.search.spectrum.MAX_ENUMERATED_ENTRIES", 0)


@given(
    seed=st.integers(0, 10_000),
    true=st.lists(st.integers(0, 6), min_size=1, max_size=4, unique=True),
    extra=st.integers(0, 4),
    intercept=st.booleans(),
)
def test_small_problems_equal_naive_enumeration(seed, true, extra, intercept):
    rng = np.random.default_rng(seed)
    X = autoregressive(rng, 20, 7, 0.7) * rng.uniform(0.5, 2, 7) + 1
    Z, coef, size = rng.normal(size=(20, 2)), rng.normal(size=len(true)), len(true) + extra
    found = mc.check_conditions(X, true, coef, 2, covariates=Z, max_size=size, intercept=intercept)
    X = outside(np.column_stack([np.ones((20, int(intercept))), Z]), X)
    naive = naive_extremes(X, true, coef / 2, size)
    assert [each.kind for each in extremes(found)] == ["exact"] * 3
    assert [each.value for each in extremes(found)] == pytest.approx(naive)
    for model in ([], [0, 5], true):
        assert found.delta(model) == pytest.approx(naive_delta(X, X[:, true] @ coef / 2, model))


def test_an_orthogonal_design_has_closed_forms():
    found = mc.check_conditions(hadamard(64)[:, 1:13], [3, 1], [2, -0.5], sigma=0.5)
    load = 2 * np.log(12)
    assert [each.value for each in extremes(found)] == pytest.approx([64 / load, 1, 1])
    assert found.signal == pytest.approx(np.sqrt(64 / load))
    assert found.delta([1]) == pytest.approx(64 * 16)
    assert found.growth == pytest.approx({"mbic": load / 8, "mbic2": load / 4, "ebic": load / 64})
    assert repr(found).splitlines()[1].split()[2] == "12.88"


def test_searches_bound_the_extremes_from_the_stated_side_and_mostly_reach_them(searched):
    reached = []
    for seed in range(10):
        X = autoregressive(np.random.default_rng(seed), 25, 12, 0.6)
        X -= X.mean(axis=0)
        found = extremes(mc.check_conditions(X, [2, 8], [1, -1]))
        excess = np.array([each.value for each in found]) / naive_extremes(X, [2, 8], [1, -1], 4)
        assert [each.kind for each in found] == ["upper bound", "upper bound", "lower bound"]
        assert ((excess - 1) * [1, 1, -1] > -1e-9).all()
        reached.append(np.isclose(excess, 1))
    assert (np.sum(reached, axis=0) >= 8).all()


def test_bounds_on_genotypes_are_attained_by_the_columns_reported(
    tmp_path, any_blocks, monkeypatch
):
    monkeypatch.setattr("mbic_core.models.identifiability.POOL_COLUMNS", 30)
    G = doses(np.random.default_rng(0), 150, 120, missing=0.02)
    found = mc.check_conditions(write_bed(tmp_path / "g", G), ["v90", "v7", "v40"], [1, 2, 3])
    X = imputed(G) - np.nanmean(G, axis=0)
    rival, low, high = extremes(found)
    assert not {7, 40, 90} <= {*rival.columns}
    assert len(rival.columns) == len(low.columns) == len(high.columns) == 6
    delta = naive_delta(X, X[:, [90, 7, 40]] @ [1, 2, 3], rival.columns)
    assert rival.value == pytest.approx(delta / (3 * np.log(120)))
    assert low.value == pytest.approx(spectrum(X, low.columns)[0])
    assert high.value == pytest.approx(spectrum(X, high.columns)[-1])
    assert f"at most {low.value:.4g}" in repr(found)
    assert f"at least {high.value:.4g}" in repr(found)


def test_a_copy_of_a_true_column_among_thousands_breaks_both_conditions():
    X = np.random.default_rng(0).normal(size=(100, 3000))
    X[:, 2500] = -X[:, 4]
    found = mc.check_conditions(X, range(4, 12), [9, 1, 1, 1, 1, 1, 1, 1])
    assert found.identifiability[:2] == (0, "exact")
    assert found.identifiability.columns.tolist() == [*range(5, 12), 2500]
    assert found.riesz_min.value < 1e-12


@pytest.mark.parametrize("p", [8, 400])
def test_a_model_with_a_redundant_column_is_not_identifiable(p):
    X = np.random.default_rng(0).normal(size=(60, p))
    X[:, 6] = X[:, 0] + X[:, 1]
    assert mc.check_conditions(X, range(7), [9, 9, 1, 1, 1, 1, 9]).identifiability.value == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"model": []}, "model is empty"),
        ({"model": [1, 1]}, "each column once"),
        ({"model": [1, 9]}, "indices from 0 to 5"),
        ({"model": ["a", "z"]}, "must match one column of X: z"),
        ({"model": ["a", "f"]}, "model holds f: constant"),
        ({"coef": [1, 2, 3]}, "expected 2 numbers"),
        ({"coef": [1, 0]}, "other than 0"),
        ({"coef": [1, np.nan]}, "finite"),
        ({"sigma": 0}, "sigma is 0"),
        ({"max_size": 1}, "at least the model's 2"),
        ({"max_size": 19}, "at most the 18"),
    ],
)
def test_bad_input_is_named(arguments, message):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 5)), columns=[*"abcde"]).assign(f=1)
    with pytest.raises(mc.InputError, match=message):
        mc.check_conditions(X, **{"model": [0, 1], "coef": 1, **arguments})
