import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from oracle import Oracle, doses, imputed, problem, response, write_bed
from scipy.special import expit
from scipy.stats import zscore

import mbic_core as mc
from mbic_core.search.explorer import least_entrant_gain


def linked(seed, n=150, p=90, k=3, effect=0.9):
    return problem(seed, n, p, k, rho=0.97, effect=effect)[:2]


def check(fit, X, oracle, tolerance=1e-6):
    """Compare the proxies and near misses with a refit of every swap and every addition."""
    model, proxies = fit.selected.tolist(), fit.proxies
    assert model
    rss = oracle.rss(model)

    def change(other):
        return oracle.n * np.log(other / rss)

    outside = [j for j in range(X.shape[1]) if j not in model]
    for signal in model:
        rest = [j for j in model if j != signal]
        halfway = (rss + oracle.rss(rest)) / 2
        expected = {signal: 0}
        for j in outside:
            swapped = oracle.rss([*rest, j])
            r2 = np.corrcoef(X[:, signal], X[:, j])[0, 1] ** 2
            if swapped <= halfway and change(swapped) <= 14 and r2 >= 0.1:
                expected[j] = change(swapped)
        own = proxies.signal == signal
        index = proxies.index[own]
        assert sorted(index) == sorted(expected)
        changes = np.array([expected[j] for j in index])
        weights = np.exp(-changes / 2) / np.exp(-changes / 2).sum()
        np.testing.assert_allclose(proxies.change[own], changes, atol=tolerance)
        np.testing.assert_allclose(proxies.weight[own], weights, atol=tolerance)
        r = [np.corrcoef(X[:, signal], X[:, j])[0, 1] for j in index]
        np.testing.assert_allclose(proxies.r2[own], np.square(r))
        assert (np.diff(changes) > -1e-6).all()
        heavier = np.array([weights[changes < each - 1e-6].sum() for each in changes])
        assert proxies.in_set[own].tolist() == (heavier < 0.95).tolist()

    added = {j: oracle.rss([*model, j]) for j in outside}
    least = least_entrant_gain(rss / oracle.n, oracle.p)
    closest = sorted(
        (j for j in outside if rss - added[j] > least), key=lambda j: round(added[j], 8)
    )
    assert fit.near_misses.index.tolist() == closest[:10]
    penalty = [oracle.criterion(1.0, oracle.n, len(model) + more, oracle.p) for more in (0, 1)]
    expected = [change(added[j]) + penalty[1] - penalty[0] for j in closest[:10]]
    np.testing.assert_allclose(fit.near_misses.change, expected, atol=tolerance)


@pytest.mark.parametrize("strategy", ["thorough", "stepwise", "forward", "backward"])
@pytest.mark.parametrize("seed", range(3))
def test_every_strategy_matches_refits(any_blocks, strategy, seed):
    X, y = linked(seed)
    start = range(0, 90, 4) if strategy == "backward" else None
    fit = mc.select(X, y, strategy=strategy, start=start, proxies=True)
    check(fit, X, Oracle(X, y))


def test_exhaustive_search_matches_refits(any_blocks):
    X, y = linked(3, p=24)
    check(mc.select(X, y, strategy="exhaustive", proxies=True), X, Oracle(X, y))


@pytest.mark.parametrize("intercept", [True, False])
def test_weights_and_covariates(any_blocks, intercept):
    X, y = linked(4)
    rng = np.random.default_rng(0)
    options = {"covariates": rng.normal(size=(150, 2)), "weights": rng.uniform(0.3, 3, 150)}
    X = X + 0.3 + 0.2 * options["covariates"][:, :1]
    fit = mc.select(X, y, proxies=True, intercept=intercept, **options)
    check(fit, X, Oracle(X, y, intercept=intercept, **options))


@given(seed=st.integers(0, 10_000), first=st.integers(1, 20), batch=st.integers(1, 20))
def test_the_working_set_never_shows(seed, first, batch):
    X, y = linked(seed, n=120, p=150, k=4)
    whole = mc.select(X, y, proxies=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("mbic_core.sources.dense.BLOCK_VALUES", 4000)
        patch.setattr("mbic_core.sources.dense.MIN_BLOCK_COLUMNS", 40)
        patch.setattr("mbic_core.search.explorer.FIRST_COLUMNS", first)
        patch.setattr("mbic_core.search.explorer.BATCH_COLUMNS", batch)
        screened = mc.select(X, y, proxies=True)
    assert screened.proxies.index.tolist() == whole.proxies.index.tolist()
    assert screened.near_misses.index.tolist() == whole.near_misses.index.tolist()
    np.testing.assert_allclose(screened.proxies.weight, whole.proxies.weight, atol=1e-8)


def test_packed_genotypes_equal_their_doses(any_blocks, tmp_path):
    rng = np.random.default_rng(5)
    G = doses(rng, 300, 120, rho=0.995, missing=0.02, least_frequency=0.4)
    y, _ = response(rng, G, 3, 0.7)
    packed = mc.select(write_bed(tmp_path / "g", G), y, structure="none")
    check(packed, imputed(G), Oracle(imputed(G), y))
    assert len(packed.proxies.index) > len(packed.selected)
    assert packed.proxies.names == [f"v{j}" for j in packed.proxies.index]
    assert mc.select(G, y, proxies=True).proxies.index.tolist() == packed.proxies.index.tolist()


@pytest.mark.parametrize("noise", [1, 1e-4, 1e-7, 0])
def test_copies_and_complements_tie_however_good_the_fit(any_blocks, noise):
    rng = np.random.default_rng(6)
    G = doses(rng, 200, 80, rho=0)
    copies = list(range(20, 60))  # more than a pool's rivals
    G[:, copies[::2]], G[:, copies[1::2]] = G[:, [7]], 2 - G[:, [7]]
    y = 1.7 * G[:, 7] - 1.1 * G[:, 70] + noise * rng.standard_normal(200)
    fit = mc.select(G, y, proxies=True)
    proxies, own = fit.proxies, fit.proxies.signal == 7
    assert fit.selected.tolist() == [7, 70]
    assert proxies.index[own].tolist() == [7, *copies]
    assert proxies.tied[own].all()
    assert proxies.in_set[own].all()
    np.testing.assert_allclose(proxies.weight[own], 1 / 41)
    assert not set(fit.near_misses.index) & set(copies)


def test_a_column_that_differs_by_a_covariate_ties():
    X, y, [signal] = problem(7, 200, 30, 1)
    age = np.random.default_rng(0).normal(50, 10, 200)
    X = np.column_stack([X, X[:, signal] + age])
    proxies = mc.select(X, y, covariates=age, proxies=True).proxies
    assert proxies.index[proxies.tied].tolist() == [signal, 30]


def test_a_signal_that_a_swap_would_improve_is_not_first():
    X, y, [signal] = problem(8, 200, 30, 1, rho=0.95)
    fit = mc.select(X, y, strategy="backward", start=[signal - 1], proxies=True)
    assert fit.proxies.index[0] == signal
    assert fit.proxies.change[0] < 0
    check(fit, X, Oracle(X, y))


def check_likelihood(fit, X, y, family):
    """The linearised problem chooses what to list, so only the likely ones must all be there."""

    def deviance(model):
        design = sm.add_constant(X[:, model])
        return sm.GLM(y, design, getattr(sm.families, family.title())()).fit().deviance

    model, proxies = fit.selected.tolist(), fit.proxies
    own = deviance(model)
    for signal in model:
        rest = [j for j in model if j != signal]
        linked = np.flatnonzero(np.corrcoef(X.T)[signal] ** 2 > 0.1)
        changes = {j: deviance([*rest, j]) - own for j in linked if j not in rest}
        listed = proxies.index[proxies.signal == signal]
        expected = [changes[j] for j in listed]
        np.testing.assert_allclose(proxies.change[proxies.signal == signal], expected, atol=1e-5)
        assert {j for j, change in changes.items() if change < 9} <= set(listed)
    assert len(proxies.index) > len(model)
    step = np.diff(mc.mbic2(1.0, len(y), np.arange(2) + len(model), X.shape[1]))
    expected = [deviance([*model, j]) - own for j in fit.near_misses.index] + step
    np.testing.assert_allclose(fit.near_misses.change, expected, atol=1e-5)
    assert (np.diff(expected) > -1e-5).all()


@pytest.mark.parametrize("family", ["binomial", "poisson"])
@pytest.mark.parametrize("strategy", ["thorough", "forward"])
def test_other_families_match_refits(small_blocks, family, strategy):
    X, _, true = problem(9, 400, 70, 2, rho=0.97)
    rng, eta = np.random.default_rng(0), X[:, true].sum(axis=1)
    y = rng.binomial(1, expit(0.8 * eta)) if family == "binomial" else rng.poisson(np.exp(eta / 4))
    check_likelihood(mc.select(X, y, family=family, strategy=strategy, proxies=True), X, y, family)


def test_near_separation_one_wrong_sample_rules_a_proxy_out():
    """The linearised problem gives that sample no weight, and would call this a near tie."""
    rng = np.random.default_rng(0)
    G = doses(rng, 1000, 10, rho=0, least_frequency=0.3)
    y = (G[:, 4] == 2).astype(float)
    y[np.flatnonzero(G[:, 4] == 1)[0]], y[np.flatnonzero(G[:, 4] == 2)[0]] = 1, 0
    G[:, 5] = G[:, 4]
    G[np.flatnonzero(G[:, 4] == 1)[1], 5] = 2
    fit = mc.select(G, y, family="binomial", proxies=True)
    check_likelihood(fit, G, y, "binomial")
    assert fit.proxies.index[fit.proxies.in_set].tolist() == [4]


def test_principal_components_are_held_like_covariates():
    X, y = linked(13)
    ancestry = np.repeat([-1.0, 1.0], 75)
    X, y = X + 2 * ancestry[:, None], y + ancestry
    fit = mc.select(X, y, structure="pcs", n_components=1, proxies=True)
    component = np.linalg.svd(zscore(X), full_matrices=False)[0][:, 0]
    check(fit, X, Oracle(X, y, covariates=component), tolerance=1e-3)


def test_an_interval_spans_the_set_on_the_signals_chromosome(tmp_path):
    rng = np.random.default_rng(14)
    G = doses(rng, 200, 40, rho=0)
    G[:, [5, 11, 30]] = G[:, [3]]
    y = G[:, 3] + rng.standard_normal(200)
    fit = mc.select(write_bed(tmp_path / "g", G, chromosomes=2), y, structure="none")
    sets = fit.proxy_frame()[["set_size", "set_start", "set_end", "set_elsewhere"]]
    assert sets.to_numpy().tolist() == [[4, 301, 1101, 1]] * 4


@pytest.mark.parametrize("strategy", ["thorough", "stepwise", "forward"])
def test_the_mixed_model_matches_refits_at_its_heritability(any_blocks, strategy):
    X, y = linked(10, n=200, effect=1.2)
    family = np.arange(200) // 5
    y = y + np.random.default_rng(0).standard_normal(40)[family]
    kinship = (family[:, None] == family).astype(float)
    fit = mc.select(X, y, kinship=kinship, strategy=strategy, proxies=True)
    h = fit.structure.heritability
    assert h > 0.2
    white = np.linalg.inv(np.linalg.cholesky(h * kinship + (1 - h) * np.eye(200)))
    oracle = Oracle(white @ X, white @ y, covariates=white.sum(axis=1), intercept=False)
    check(fit, X, oracle)
    drops = [
        oracle.rss(np.setdiff1d(fit.selected, j)) - oracle.rss(fit.selected) for j in fit.selected
    ]
    np.testing.assert_allclose(fit.variance_explained, np.array(drops) / oracle.rss([]))


@pytest.mark.parametrize(("effect", "vetoed"), [(1.5, False), (1.5, True), (0, True)])
def test_among_relatives_a_binary_trait_has_the_mixed_models_proxies(effect, vetoed):
    X, _, [true] = problem(16, 600, 60, 1, rho=0.98)
    rng, family = np.random.default_rng(0), np.arange(600) // 4
    y = rng.logistic(size=600) < effect * X[:, true] + rng.normal(size=150)[family] - 4.5
    if vetoed:  # one carrier, a case: enough for least squares, but not for the likelihood
        X[:, 0] = np.arange(600) == np.argmax(y)
    options = {"kinship": 1.0 * (family[:, None] == family), "proxies": True}
    fit = mc.select(X, y, family="binomial", **options)
    assert (len(fit.selected), fit.steps[-1].dropped == (0,)) == (effect > 0, vetoed)
    stay = {"strategy": "forward", "start": fit.selected, "max_size": len(fit.selected)}
    linear = mc.select(X, y, **stay, **options).proxies
    assert fit.proxies.index.tolist() == linear.index.tolist()
    np.testing.assert_allclose(fit.proxies.change, linear.change, atol=1e-5)
    assert (fit.near_misses.index[0] == 0) == vetoed


def test_variance_explained_is_what_a_drop_adds_back():
    X, y = linked(11)
    fit, oracle = mc.select(X, y), Oracle(X, y)
    drops = [oracle.rss(np.setdiff1d(fit.selected, j)) - fit.rss for j in fit.selected]
    np.testing.assert_allclose(fit.variance_explained, np.array(drops) / oracle.rss([]))


def test_variance_explained_of_a_binary_trait_is_on_the_latent_scale():
    rng = np.random.default_rng(15)
    X = rng.standard_normal((20_000, 2))
    y = rng.logistic(size=20_000) < X @ [1, 0.5]
    shares = np.array([1, 0.25]) / (1.25 + np.pi**2 / 3)
    assert mc.select(X, y, family="binomial").variance_explained == pytest.approx(shares, rel=0.1)


def test_an_empty_model_has_near_misses_alone(any_blocks):
    X, _ = linked(12)
    y = np.random.default_rng(1).standard_normal(150)
    fit, oracle = mc.select(X, y, proxies=True), Oracle(X, y)
    assert not len(fit.selected)
    assert not len(fit.proxies.index)
    closest = min(range(90), key=lambda j: oracle.rss([j]))
    assert fit.near_misses.index[0] == closest
    assert fit.near_misses.change[0] == pytest.approx(oracle.value([closest]) - fit.value)
