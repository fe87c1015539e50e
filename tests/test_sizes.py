import itertools
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import Oracle, doses, imputed, problem, response, write_bed

import mbic_core as mc


def listed(best):
    return [model.tolist() for model in best.models]


@pytest.fixture
def searched(monkeypatch):
    monkeypatch.setattr("mbic_core.models.path.MAX_ENUMERATED", 0)


@given(seed=st.integers(0, 10_000), n=st.integers(8, 40), intercept=st.booleans())
def test_small_problems_get_the_best_subset_of_every_size(seed, n, intercept):
    X, y, _ = problem(seed, n, 7, 3, rho=0.8)
    rng = np.random.default_rng(seed + 1)
    fixed = {"covariates": rng.normal(size=n), "weights": rng.uniform(1, 3, n)}
    best = mc.best_by_size(X, y, max_size=5, intercept=intercept, **fixed)
    oracle = Oracle(X, y, intercept=intercept, **fixed)
    naive = [list(min(itertools.combinations(range(7), k), key=oracle.rss)) for k in range(6)]
    assert best.exact
    assert listed(best) == naive
    assert best.rss == pytest.approx([oracle.rss(model) for model in naive])


@pytest.mark.parametrize("seed", range(4))
def test_in_a_whole_pool_no_single_move_improves_any_size(searched, seed):
    X, y, _ = problem(seed, 60, 25, 6, rho=0.9)
    best, oracle = mc.best_by_size(X, y, max_size=8), Oracle(X, y)
    assert not best.exact
    for model in listed(best):
        assert best.rss[len(model)] == pytest.approx(oracle.rss(model))
        for added, dropped in oracle.neighbours(model, swaps=True, max_size=8):
            other = [j for j in model if j not in dropped] + list(added)
            assert oracle.rss(other) >= best.rss[len(other)] * (1 - 1e-8)


@pytest.mark.parametrize("seed", range(4))
def test_beats_the_forward_path_and_matches_select(seed):
    X, y, _ = problem(seed, 150, 600, 8, rho=0.9)
    best = mc.best_by_size(X, y)
    forward = mc.select(X, y, lambda rss, n, k, p: n * np.log(rss), strategy="forward")
    gains = [step.value for step in forward.steps] - 150 * np.log(best.rss[1:24])
    assert gains.min() > -1e-8
    assert gains.max() > 1
    assert best.choose("mbic2").value <= mc.select(X, y).value + 1e-8


def test_blocks_and_storage_do_not_change_the_models(tmp_path, request):
    rng = np.random.default_rng(0)
    G = doses(rng, 200, 300, missing=0.02)
    y, _ = response(rng, G, 5)
    y[:3] = np.nan
    expected = mc.best_by_size(imputed(G[3:]), y[3:])
    request.getfixturevalue("small_blocks")
    for X in (G, write_bed(tmp_path / "g", G)):
        best = mc.best_by_size(X, y)
        assert listed(best) == listed(expected)
        assert best.rss == pytest.approx(expected.rss)
        assert best.account.samples_dropped == {"missing response": 3}


def test_compares_criteria_without_the_data():
    X, y, true = problem(1, 300, 1000, 4)
    best = mc.best_by_size(pd.DataFrame(X).add_prefix("g"), y, n_candidates=2000)
    half = partial(mc.ebic, gamma=0.5)
    assert best.values(half) == pytest.approx(half(best.rss, 300, np.arange(25), 2000))
    table = pd.DataFrame(best.compare())
    assert table["size"].tolist() == [24, 24, 4, 4, 4, 4]
    assert table["stopped"].tolist() == ["max_size"] * 2 + ["converged"] * 4
    assert best.choose("Slope").names == [f"g{j}" for j in true]
    assert best.choose("slope").criterion == mc.select(X, y, "slope", n_candidates=2000).criterion
    assert [each.criterion for each in best.compare(half, "BIC")] == ["ebic(gamma=0.5)", "bic"]
    assert best.to_frame()["mbic"].idxmin() == 4
    text = repr(best).splitlines()
    assert text[0].startswith("The best model found of each size up to 24, among 2,000")
    assert text[2].split()[:2] == ["aic", "24+"]
    assert text[4].endswith(", ".join(f"g{j}" for j in true))


def test_a_slope_that_cannot_be_calibrated_fails_only_when_asked_for():
    best = mc.best_by_size(*problem(0, 50, 4, 4)[:2])
    assert [(each.size, each.stopped) for each in best.compare()] == [(4, "converged")] * 5
    with pytest.raises(mc.InputError, match="4 candidates to calibrate on"):
        best.choose("slope")


@pytest.mark.parametrize("p", [10, 300])
def test_sizes_end_at_an_exact_fit(p):
    X, _, _ = problem(0, 80, p, 0, rho=0.9)
    best = mc.best_by_size(X, X[:, 2] - X[:, 3] + X[:, 7])
    assert listed(best)[3:] == [[2, 3, 7]]
    assert best.choose("aic").stopped == "converged"


@pytest.mark.parametrize("copies", [2, 40])
def test_sizes_end_at_the_rank(copies):
    X, y, _ = problem(0, 80, 5, 2)
    assert listed(mc.best_by_size(np.tile(X, copies), y))[5:] == [[0, 1, 2, 3, 4]]


@pytest.mark.parametrize("p", [5, 3000])
def test_size_zero_alone(p):
    X, y, _ = problem(0, 40, p, 1)
    assert mc.best_by_size(X, y, max_size=0).rss == pytest.approx([40 * y.var()])


def test_too_few_candidates_for_mbic_leave_it_out():
    best = mc.best_by_size(*problem(0, 50, 2, 1)[:2])
    assert [each.criterion for each in best.compare()] == ["aic", "bic", "mbic2", "ebic"]


def test_stratified_genotypes_are_corrected_or_refused(tmp_path):
    rng = np.random.default_rng(0)
    group = np.arange(300) % 2
    G = rng.binomial(2, rng.uniform(0.2, 0.8, (2, 1500))[group]).astype(float)
    X, y = write_bed(tmp_path / "g", G, chromosomes=5), 3 * group + G[:, 9] + rng.normal(size=300)
    with pytest.raises(mc.InputError, match=r"structure is 'mixed'.*pass structure='pcs'"):
        mc.best_by_size(X, y)
    options = {"structure": "pcs", "n_components": 2, "offset": G[:, 0] / 10}
    best = mc.best_by_size(X, y, **options)
    assert best.choose().names == ["v9"]
    assert best.choose().value == pytest.approx(mc.select(X, y, **options).value)
    assert "with 2 principal components" in repr(best)
