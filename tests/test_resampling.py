import numpy as np
import pandas as pd
import pytest
from oracle import doses, problem, response, write_bed
from scipy import sparse, stats
from scipy.special import expit

import mbic_core as mc
from mbic_core.models.solver import Solver
from mbic_core.models.subsamples import draw_subsample
from mbic_core.resampling import SUBSAMPLE_STREAM
from mbic_core.results.proxies import Proxies
from mbic_core.results.resampling import Permutations, count_signals

PLAN = mc.Resampling(subsamples=6, seed=3)
HOUSEHOLD = np.arange(200) // 5
KINSHIP = 1.0 * (HOUSEHOLD[:, None] == HOUSEHOLD)


def subsamples(strata, plan=PLAN):
    generators = (plan.generator(SUBSAMPLE_STREAM, i) for i in range(plan.subsamples))
    return [draw_subsample(strata, plan.fraction, rng) for rng in generators]


def listed(models):
    return [model.tolist() for model in models]


def assert_models(fit, fits):
    expected = listed(each.selected for each in fits)
    assert listed(fit.stability.models) == expected
    assert len(set(map(tuple, expected))) > 1  # the subsamples disagree, so each is tested


def outcome(family, rng, eta):
    if family == "binomial":
        return rng.binomial(1, expit(eta))
    return rng.poisson(np.exp(eta / 2.5)) if family == "poisson" else rng.normal(eta / 2)


@pytest.fixture
def short_list(monkeypatch):
    monkeypatch.setattr("mbic_core.models.subsamples.SHORTLISTED", 40)


@pytest.fixture
def traits_searched(monkeypatch):
    """The real trait, then each permuted one."""
    seen, solve = [], Solver.solve

    def record(self, observations, *others):
        seen.append(observations.y)
        return solve(self, observations, *others)

    monkeypatch.setattr(Solver, "solve", record)
    return seen


@pytest.mark.parametrize("strategy", ["thorough", "stepwise"])
@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
def test_each_subsample_gets_the_model_of_its_own_search(short_list, family, strategy):
    X, _, true = problem(0, 300, 400, 4, rho=0.9)
    rng = np.random.default_rng(1)
    rows = {
        "covariates": rng.normal(size=300),
        "weights": rng.uniform(0.5, 1.5, 300),
        "offset": rng.normal(0, 0.2, 300),
    }
    y = outcome(family, rng, 0.7 * X[:, true].sum(axis=1) + rows["covariates"])
    options = {"family": family, "strategy": strategy}
    fit = mc.select(X, y, resampling=PLAN, **options, **rows)
    assert_models(
        fit,
        (
            mc.select(X[kept], y[kept], **options, **{k: v[kept] for k, v in rows.items()})
            for kept in subsamples(y * (family == "binomial"))
        ),
    )


@pytest.mark.parametrize("storage", ["packed", "frame", "sparse"])
def test_subsamples_of_any_storage_with_missing_values(short_list, any_blocks, tmp_path, storage):
    rng = np.random.default_rng(2)
    G = doses(rng, 260, 200, rho=0.95, missing=0.02, least_frequency=0.3)
    y, _ = response(rng, G, 4, 0.5)
    y[:20] = np.nan
    store = {"packed": lambda G: write_bed(tmp_path / "g", G), "frame": pd.DataFrame}
    fit = mc.select(store.get(storage, sparse.csr_array)(G), y, structure="none", resampling=PLAN)
    assert fit.stability.subsample_size == 192
    assert_models(fit, (mc.select(G[20 + kept], y[20 + kept]) for kept in subsamples(np.ones(240))))


def test_the_filters_and_p_are_the_whole_samples(tmp_path):
    rng = np.random.default_rng(3)
    G = doses(rng, 400, 10, rho=0)
    G[:, 0], G[:, 1] = np.arange(400) < 20, np.arange(400) >= 381  # at and below the least count
    y = 3 * G[:, 0] + 3 * G[:, 1] + rng.standard_normal(400)
    fit = mc.select(write_bed(tmp_path / "g", G), y, structure="none", resampling=PLAN)
    assert listed(fit.stability.models) == [[0]] * 6


def test_subsamples_keep_the_principal_components(short_list):
    X, y, _ = problem(4, 200, 300, 3, rho=0.9, effect=0.5)
    ancestry = np.repeat([-1.0, 1.0], 100)
    X, y = X + 3 * ancestry[:, None], y + 2 * ancestry
    fit = mc.select(X, y, structure="pcs", n_components=1, resampling=PLAN)
    component = np.linalg.svd(stats.zscore(X), full_matrices=False)[0][:, 0]
    fits = (mc.select(X[k], y[k], covariates=component[k]) for k in subsamples(np.ones(200)))
    assert_models(fit, fits)


@pytest.mark.parametrize("weights", [np.ones(200), np.tile([0.5, 1.5], 100)])
def test_subsamples_keep_the_mixed_models_covariance(short_list, weights):
    X, y, _ = problem(5, 200, 300, 3, rho=0.5, effect=0.4)
    y += np.random.default_rng(0).standard_normal(40)[HOUSEHOLD]
    fit = mc.select(X, y, kinship=KINSHIP, weights=weights, resampling=PLAN)
    h = fit.structure.heritability
    covariance = h * KINSHIP + (1 - h) * np.diag(1 / weights)

    def generalised(kept):
        white = np.linalg.inv(np.linalg.cholesky(covariance[np.ix_(kept, kept)]))
        return mc.select(white @ X[kept], white @ y[kept], covariates=white.sum(1), intercept=False)

    assert h > 0.2
    assert_models(fit, map(generalised, subsamples(np.ones(200))))


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_a_strong_signal_is_stable_among_relatives_in_any_family(short_list, family):
    rng = np.random.default_rng(6)
    X = rng.standard_normal((200, 100))
    y = outcome(family, rng, 2.5 * X[:, 17] + rng.standard_normal(40)[HOUSEHOLD])
    fit = mc.select(X, y, family=family, kinship=KINSHIP, resampling=PLAN)
    assert listed(fit.stability.models) == [[17]] * 6


def test_a_start_and_a_calibrated_penalty_carry_over(short_list):
    X, y, _ = problem(7, 200, 300, 3, rho=0.9, effect=0.5)
    options = {"strategy": "backward", "start": range(0, 300, 10), "criterion": "bic"}
    fit = mc.select(X, y, resampling=PLAN, **options)
    assert_models(fit, (mc.select(X[k], y[k], **options) for k in subsamples(np.ones(200))))

    fit = mc.select(X, y, "slope", resampling=PLAN)
    constant = fit.value - fit.deviance

    def calibrated(rss, n, k, p):
        return n * np.log(rss) + constant / len(fit.selected) * k

    assert_models(fit, (mc.select(X[k], y[k], calibrated) for k in subsamples(np.ones(200))))


def test_a_proxy_counts_for_its_signal():
    rng = np.random.default_rng(8)
    X, cause = rng.standard_normal((300, 50)), rng.standard_normal(300)
    X[:, :8] = cause[:, None] + 0.05 * X[:, :8]
    y = cause + rng.standard_normal(300)
    fit = mc.select(X, y, resampling=mc.Resampling(subsamples=30))
    assert fit.to_frame().stability.tolist() == [1]
    assert 0 < fit.stability.own_frequency[0] < 0.9
    assert "Stability: 30 subsamples of 240 samples" in fit.summary()


def test_a_shared_proxy_counts_once_and_for_the_likest_signal():
    signal, index = np.array([1, 1, 1, 5, 5]), np.array([1, 2, 3, 5, 3])
    r2 = np.array([1, 0.9, 0.4, 1, 0.6])
    proxies = Proxies(signal, index, [], r2, r2, r2, r2 > 0, r2 > 0)
    models = [np.array(model) for model in ([1, 2], [3, 9], [2, 5], [])]
    frequency, own, n_others = count_signals(np.array([1, 5]), proxies, models)
    assert (frequency.tolist(), own.tolist(), n_others) == ([0.5, 0.5], [0.25, 0.25], 0.25)


def test_subsamples_keep_the_share_of_cases():
    cases = np.arange(1000) < 10
    for kept in subsamples(cases):
        assert (len(set(kept)), cases[kept].sum()) == (800, 8)


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
@pytest.mark.parametrize("kinship", [None, KINSHIP])
def test_each_permutation_gets_the_model_of_its_own_search(traits_searched, family, kinship):
    rng = np.random.default_rng(9)
    X, age = rng.standard_normal((200, 12)), rng.standard_normal(200)
    y = outcome(family, rng, age + X[:, 0])
    options = {"criterion": "aic", "family": family, "covariates": age, "kinship": kinship}
    fit = mc.select(X, y, resampling=mc.Resampling(permutations=3), **options)
    expected = [mc.select(X, permuted, **options).selected for permuted in traits_searched[1:]]
    assert listed(fit.permutations.models) == listed(expected)
    assert fit.permutations.sizes.sum() > 0


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
def test_without_covariates_the_values_are_permuted(traits_searched, family):
    rng = np.random.default_rng(10)
    X = rng.standard_normal((200, 3))
    y = outcome(family, rng, 2 * X[:, 0])
    mc.select(X, y, family=family, resampling=mc.Resampling(permutations=3))
    for permuted in traits_searched[1:]:
        np.testing.assert_allclose(np.sort(permuted), np.sort(y))
        assert abs(np.corrcoef(permuted, X[:, 0])[0, 1]) < 0.25


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
def test_permuted_traits_keep_the_effects_of_covariates(traits_searched, family):
    rng = np.random.default_rng(11)
    X, age = rng.standard_normal((1000, 1)), rng.standard_normal(1000)
    options = {"family": family, "covariates": age, "offset": rng.normal(0, 0.1, 1000)}
    y = outcome(family, rng, 2 * age)
    fit = mc.select(X, y, resampling=mc.Resampling(permutations=10), **options)
    effects = [mc.select(X, each, **options).covariate_coef for each in traits_searched[1:]]
    assert np.mean(effects) == pytest.approx(fit.covariate_coef[0], rel=0.06)


def test_permuted_traits_keep_unequal_variances(traits_searched):
    rng, weights = np.random.default_rng(12), np.repeat([1, 100], 500)
    y = rng.standard_normal(1000) / np.sqrt(weights)
    mc.select(
        rng.normal(size=(1000, 2)), y, weights=weights, resampling=mc.Resampling(permutations=1)
    )
    assert traits_searched[1].reshape(2, -1).std(axis=1) == pytest.approx([1, 0.1], rel=0.1)


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
def test_permuted_traits_keep_the_likeness_of_relatives(traits_searched, family):
    def between_households(y):
        return y.reshape(40, 5).mean(axis=1).var() / y.var()

    rng = np.random.default_rng(13)
    y = outcome(family, rng, 2 * rng.standard_normal(40)[HOUSEHOLD])
    plan = mc.Resampling(permutations=12)
    mc.select(rng.normal(size=(200, 1)), y, family=family, kinship=KINSHIP, resampling=plan)
    real, *permuted = map(between_households, traits_searched)
    assert real > 0.45  # against 0.2 among strangers
    assert np.mean(permuted) == pytest.approx(real, abs=0.08)


def test_the_rate_of_false_selections_is_the_theoretical_one():
    X, y, _ = problem(14, 400, 30, 3)
    fit = mc.select(X, y, "bic", resampling=mc.Resampling(permutations=400))
    expected = 1 - stats.chi2.cdf(np.log(400), 1) ** 30
    low, high = fit.permutations.interval
    assert low < expected < high < low + 0.1


@pytest.mark.parametrize("hits", [0, 3, 20])
def test_the_interval_is_clopper_and_pearsons(hits):
    found = Permutations([np.arange(2 * (i < hits)) for i in range(20)], seed=0)
    assert found.false_selection_rate == hits / 20
    assert found.interval == pytest.approx(tuple(stats.binomtest(hits, 20).proportion_ci()))


def test_only_the_seed_changes_the_draws(small_blocks, short_list):
    X, y, _ = problem(15, 150, 120, 3, rho=0.9, effect=0.4)

    def models(fit):
        return listed(fit.stability.models), listed(fit.permutations.models)

    plan, other = (mc.Resampling(subsamples=4, permutations=4, seed=seed) for seed in (1, 2))
    alone = models(mc.select(X, y, "bic", resampling=plan, threads=1))
    many = mc.select_many(X, {"a": y[::-1], "b": y}, "bic", resampling=plan, threads=3)
    assert models(many["b"]) == alone
    assert all(map(list.__ne__, models(mc.select(X, y, "bic", resampling=other)), alone))


def test_permutations_share_passes_and_subsamples_make_none(short_list, monkeypatch):
    monkeypatch.setattr("mbic_core.sources.dense.BLOCK_VALUES", 20_000)
    monkeypatch.setattr("mbic_core.sources.dense.MIN_BLOCK_COLUMNS", 100)
    X, y, _ = problem(16, 200, 1000, 3)

    def passes(**plan):
        labels = set()
        mc.select(X, y, resampling=mc.Resampling(**plan), progress=lambda at, *_: labels.add(at))
        return len(labels)

    assert passes() < passes(permutations=20) < passes() + 10
    assert passes(subsamples=20) == passes(subsamples=1)


def test_an_empty_model_and_a_single_case_are_resampled():
    X, y = np.random.default_rng(17).standard_normal((100, 20)), np.arange(100) == 0
    plan = mc.Resampling(subsamples=5, permutations=5)
    for family in ("gaussian", "binomial"):
        fit = mc.select(X, y, "ebic", family=family, covariates=X[::-1, 0], resampling=plan)
        assert len(fit.stability.models) == len(fit.permutations.models) == 5
        assert fit.to_frame().stability.empty


@pytest.mark.parametrize(
    ("plan", "cause"),
    [
        ({"subsamples": -1}, "subsamples is -1"),
        ({"permutations": 2.5}, "permutations is 2.5"),
        ({"seed": None}, "seed is None"),
        ({"fraction": 1}, "between 0 and 1"),
        ({"subsamples": 2, "fraction": 0.05}, "in a subsample, 2 samples are too few.*larger"),
    ],
)
def test_bad_plans_are_refused(plan, cause):
    X, y, _ = problem(18, 40, 5, 1)
    with pytest.raises(mc.InputError, match=cause):
        mc.select(X, y, resampling=mc.Resampling(**plan))


def test_a_number_is_not_a_plan():
    with pytest.raises(mc.InputError, match="resampling is 100; expected Resampling"):
        mc.select(np.eye(5), np.arange(5), resampling=100)
