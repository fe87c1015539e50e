import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from oracle import autoregressive, doses, imputed, moves_of, write_bed
from refit_oracle import GlmOracle, draw
from scipy import optimize, sparse, special

import mbic_core as mc

both_families = pytest.mark.parametrize("family", ["binomial", "poisson"])


def problem(family, seed=0, n=300, p=12, rho=0.6):
    rng = np.random.default_rng(seed)
    X = autoregressive(rng, n, p, rho)
    effects = np.array([1.2, -1.1, 0.9]) * (1 if family == "binomial" else 0.3)
    return rng, X, draw(rng, family, X[:, rng.choice(p, 3, replace=False)] @ effects)


def all_coefficients(fit, intercept=True):
    return [*[fit.intercept] * intercept, *fit.covariate_coef, *fit.coef]


@both_families
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("extras", ["", "covariates", "weights", "covariates weights offset"])
def test_estimates_agree_with_statsmodels(family, intercept, extras):
    rng, X, y = problem(family)
    X += 0.3
    options = {
        "covariates": rng.normal(5, 2, (len(y), 2)),
        "weights": rng.uniform(0.5, 2, len(y)),
        "offset": rng.normal(0, 0.1, len(y)),
    }
    options = {name: options[name] for name in extras.split()} | {"intercept": intercept}
    fit = mc.select(X, y, family=family, **options)
    oracle = GlmOracle(X, y, family, **options)
    expected = oracle.fit(fit.selected)

    assert len(fit.selected) >= 3
    assert not fit.firth
    assert fit.deviance == pytest.approx(-2 * expected.llf, abs=1e-6)
    assert fit.value == pytest.approx(oracle.value(fit.selected), abs=1e-6)
    assert_allclose(all_coefficients(fit, intercept), expected.params, atol=1e-7)
    assert_allclose(fit.stderr, expected.bse[-len(fit.selected) :], rtol=1e-6)
    predicted = fit.predict(X, options.get("covariates"), options.get("offset"))
    assert_allclose(predicted, expected.fittedvalues, rtol=1e-6)


def test_overdispersed_counts_agree_with_the_negative_binomial():
    rng = np.random.default_rng(1)
    X, offset = rng.standard_normal((500, 30)), rng.normal(1, 0.3, 500)
    y = rng.poisson(np.exp(offset + 0.6 * X[:, 3] - 0.5 * X[:, 20]) * rng.gamma(2, 0.5, 500))
    fit = mc.select(X, y, family="poisson", offset=offset)
    matrix = sm.add_constant(X[:, [3, 20]])
    model = sm.NegativeBinomial(y, matrix, offset=offset)
    expected = model.fit(model.fit(disp=0).params, method="newton", tol=1e-12, disp=0)
    known = sm.families.NegativeBinomial(alpha=expected.params[-1])

    assert fit.selected.tolist() == [3, 20]
    assert_allclose([*all_coefficients(fit), fit.dispersion], expected.params, atol=1e-6)
    assert fit.deviance == pytest.approx(-2 * expected.llf + 10, abs=1e-6)
    assert_allclose(fit.stderr, sm.GLM(y, matrix, known, offset).fit(tol=1e-12).bse[1:], rtol=1e-6)


@pytest.mark.parametrize("kind", ["gamma", "zeros", "outlier", "large"])
def test_extra_variance_brings_no_false_picks(kind):
    rng = np.random.default_rng(2)
    X, shape = rng.standard_normal((400, 300)), (400, 10)
    means = {
        "gamma": rng.gamma(0.5, 10, shape),
        "zeros": 8 * (rng.random(shape) < 0.5),
        "outlier": 2 + 300 * np.eye(*shape),
        "large": rng.gamma(50, 1e5, shape),
    }[kind]
    fits = mc.select_many(X, rng.poisson(means), family="poisson").values()
    assert all(fit.dispersion > 0 for fit in fits)
    assert sum(len(fit.selected) for fit in fits) <= 2


@pytest.mark.parametrize("size", [300, 1e5])
def test_a_signal_is_found_beside_outliers(size):
    rng = np.random.default_rng(6)
    X = rng.standard_normal((600, 300))
    y = rng.poisson(np.exp(1 + 0.5 * X[:, 7]))
    y[np.argsort(X[:, 7])[-2:]] = size
    assert mc.select(X, y, family="poisson").selected.tolist() == [7]


def test_strong_signals_are_not_taken_for_outliers():
    rng = np.random.default_rng(7)
    X = rng.standard_normal((300, 9))
    y = rng.poisson(np.exp(X[:, [1, 4, 6]] @ [2, -1.5, 0.04]))
    fit = mc.select(X, y, family="poisson")
    assert fit.selected.tolist() == GlmOracle(X, y, "poisson").best_subset(3) == [1, 4, 6]
    assert fit.dispersion == 0


def test_rare_cases_and_rare_variants_give_no_picks():
    rng = np.random.default_rng(8)
    G = rng.binomial(2, np.geomspace(0.001, 0.3, 1500), (1000, 1500))
    fits = mc.select_many(G, rng.random((1000, 20)) < 0.02, family="binomial")
    assert sum(len(fit.selected) > 0 for fit in fits.values()) <= 1


@both_families
@pytest.mark.parametrize("strategy", ["forward", "stepwise", "backward"])
@pytest.mark.parametrize("seed", range(2))
def test_textbook_strategies_make_the_moves_of_refitting(family, strategy, seed):
    _, X, y = problem(family, seed, n=150, p=8, rho=0.8)
    fit = mc.select(X, y, family=family, strategy=strategy)
    start = range(8) if strategy == "backward" else ()
    assert moves_of(fit) == GlmOracle(X, y, family).path(strategy, fit.max_size, start)


@both_families
def test_exhaustive_finds_the_best_subset(family):
    _, X, y = problem(family, n=150, p=6, rho=0.9)
    fit = mc.select(X, y, family=family, strategy="exhaustive")
    assert fit.selected.tolist() == GlmOracle(X, y, family).best_subset(fit.max_size)


@both_families
def test_screened_searches_match_refitting(family, request):
    _, X, y = problem(family, 3, n=200, p=70, rho=0.8)
    oracle = GlmOracle(X, y, family)
    for route in ("reduced", "small_blocks"):
        request.getfixturevalue(route)
        stepwise = mc.select(X, y, family=family, strategy="stepwise")
        thorough = mc.select(X, y, family=family)
        assert moves_of(stepwise) == oracle.path("stepwise", stepwise.max_size)
        assert oracle.best_move(thorough.selected.tolist(), swaps=True) is None
        assert thorough.value <= stepwise.value + 1e-6


@both_families
def test_every_source_gives_one_model(family, any_blocks, tmp_path):
    rng = np.random.default_rng(4)
    G = doses(rng, 400, 250, missing=0.02)
    effects = np.array([1.5, -1.5]) * (1 if family == "binomial" else 0.4)
    y = draw(rng, family, (imputed(G) - 1)[:, [17, 200]] @ effects)
    y[::50] = np.nan
    options = {"family": family, "structure": "none", "covariates": rng.standard_normal(400)}
    packed = mc.select(write_bed(tmp_path / "g", G), y, **options)
    assert packed.selected.tolist() == [17, 200]
    for X in (G, G.astype(np.float32), sparse.csc_array(G)):
        fit = mc.select(X, y, **options)
        assert fit.value == pytest.approx(packed.value, abs=1e-6)
        assert_allclose(fit.coef, packed.coef, rtol=1e-7)


def firth(matrix, y, family):
    def negative(coef):
        eta = matrix @ coef
        if family == "binomial":
            cumulant, weights = np.logaddexp(0, eta), special.expit(eta) * special.expit(-eta)
        else:
            cumulant = weights = np.exp(eta)
        return cumulant.sum() - y @ eta - np.linalg.slogdet((matrix.T * weights) @ matrix)[1] / 2

    start = np.zeros(matrix.shape[1])
    return optimize.minimize(negative, start, jac="3-point", options={"gtol": 1e-8}).x


@both_families
def test_a_separating_variant_gets_firths_estimates_but_not_his_term(family):
    _, X, y = problem(family)
    carriers = np.arange(len(y)) < 40
    X[:, 0], y[carriers] = carriers, 0
    fit = mc.select(X, y, family=family)
    others = GlmOracle(X[~carriers], y[~carriers], family)

    assert fit.firth
    assert fit.selected[0] == 0
    assert fit.deviance == pytest.approx(others.deviance(tuple(fit.selected[1:])), abs=1e-6)
    expected = firth(sm.add_constant(X[:, fit.selected]), y, family)
    assert_allclose(all_coefficients(fit), expected, atol=1e-5)


def test_a_few_separated_carriers_do_not_win():
    _, X, y = problem("binomial")
    X[:, 0] = 0
    X[np.flatnonzero(y)[:3], 0] = 1
    fit = mc.select(X, y, family="binomial")
    assert 0 not in fit.selected
    assert not fit.firth


def test_separation_by_covariates_alone(any_blocks):
    _, X, y = problem("binomial", p=80)
    site = np.arange(len(y)) < 15
    y[site] = 1
    fit = mc.select(X, y, family="binomial", covariates=site)
    without = mc.select(X[~site], y[~site], family="binomial")

    assert fit.firth
    assert fit.selected.tolist() == without.selected.tolist()
    assert fit.deviance == pytest.approx(without.deviance, abs=1e-6)
    matrix = np.column_stack([np.ones(len(y)), site, X[:, fit.selected]])
    assert_allclose(all_coefficients(fit), firth(matrix, y, "binomial"), atol=1e-5)


@pytest.mark.parametrize("strategy", ["thorough", "stepwise"])
def test_complete_separation(any_blocks, strategy):
    X = np.random.default_rng(5).standard_normal((120, 90))
    y = 1.0 * (X[:, 7] > 0.2)
    fit = mc.select(X, y, family="binomial", strategy=strategy)
    assert fit.selected.tolist() == [7]
    assert fit.firth
    assert fit.deviance < 1e-6
    expected = firth(sm.add_constant(X[:, 7]), y, "binomial")
    assert_allclose(all_coefficients(fit), expected, rtol=1e-4)

    explained = mc.select(X, y, family="binomial", covariates=y, strategy=strategy)
    assert not len(explained.selected)
    assert explained.firth


@given(
    seed=st.integers(0, 10**6),
    family=st.sampled_from(["binomial", "poisson"]),
    n=st.integers(8, 60),
    p=st.sampled_from([1, 5, 80]),
    effect=st.sampled_from([0, 1, 3]),
    unit=st.sampled_from([1e-8, 1, 1e8]),
)
def test_awkward_problems_end_with_finite_estimates(seed, family, n, p, effect, unit):
    rng = np.random.default_rng(seed)
    X = rng.binomial(2, 0.2, (n, p)).astype(float)
    X[:, -1] = X[:, 0]
    y = draw(rng, family, effect * X[:, 0] - 1)
    y[:2] = 0, 1
    fit = mc.select(unit * X, y, family=family)
    assert np.isfinite([fit.value, fit.intercept, *fit.coef, *fit.stderr]).all()
    assert fit.value <= mc.select(X, y, family=family, max_size=0).value + 1e-6
    assert fit.value == pytest.approx(mc.select(X, y, family=family).value, abs=1e-4)


@both_families
def test_start_and_max_size(family, any_blocks):
    _, X, y = problem(family, p=80)
    free = mc.select(X, y, family=family)
    X[:, 1] = X[:, 0]
    started = mc.select(X, y, family=family, start=[0, 1, *free.selected])
    capped = mc.select(X, y, family=family, max_size=2)
    assert started.selected.tolist() == free.selected.tolist()
    assert [step.action for step in started.steps] == ["drop"]
    assert (len(capped.selected), capped.stopped) == (2, "max_size")


def test_many_traits_equal_their_own_runs(small_blocks):
    rng, X, cases = problem("binomial", p=80)
    traits = {"binomial": cases + 1, "poisson": draw(rng, "poisson", X[:, 3]), "gaussian": X[:, 5]}
    traits["poisson"][:9] = np.nan
    fits = mc.select_many(X, traits, family={name: name for name in traits})
    for family, y in traits.items():
        assert fits[family].steps == mc.select(X, y, family=family).steps
    assert fits["binomial"].steps == mc.select(X, cases, family="binomial").steps


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ([0, 1, 2], {"family": "binomial"}, "takes the values 0, 1, 2"),
        ([-1, 1, 1], {"family": "binomial"}, "0 and 1, or as 1 and 2"),
        ([0, 1, 1.5], {"family": "poisson"}, "1.5.*exposure"),
        ([0, 1, -9], {"family": "poisson"}, "-9"),
        ([0, 1, 1], {"family": "gamma"}, "expected one of"),
        ([0, 1, 1], {"family": "binomial", "criterion": "slope"}, "least squares"),
        ([0, 1, 1], {"family": "binomial", "strategy": "exhaustive"}, "exhaustive"),
        ([0, 1, 1], {"family": "poisson", "offset": np.arange(60) * 1e3}, "logarithm"),
        ([0, 1, 1], {"family": "poisson", "offset": np.arange(60)}, "from 0 to 59.*logarithm"),
    ],
)
def test_bad_input(y, options, message):
    with pytest.raises(mc.InputError, match=message):
        mc.select(np.random.default_rng(0).random((60, 70)), np.tile(y, 20), **options)


def test_a_model_with_no_room_to_grow_has_the_value_of_its_own_refit():
    for seed in range(40):
        rng = np.random.default_rng(seed)
        X, y = rng.binomial(2, 0.3, (4, 90)), np.array([0, 0, 6, 1])
        options = {"family": "poisson", "offset": rng.normal(0, 0.3, 4)}
        fit = mc.select(X, y, **options)
        held = {"start": fit.selected, "max_size": len(fit.selected), "strategy": "forward"}
        assert fit.value == pytest.approx(mc.select(X, y, **options, **held).value, abs=1e-4)
