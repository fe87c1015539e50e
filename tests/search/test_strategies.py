from functools import partial

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from oracle import Oracle, autoregressive, moves_of, problem, response

import mbic_core as mc
from mbic_core.search.strategies import MOVES_OF_STRATEGY

with_fixtures = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
CRITERIA = [mc.aic, mc.bic, mc.mbic, mc.mbic2, partial(mc.ebic, gamma=0.5)]


def ill_conditioned(kind, seed, n=60, p=24):
    rng = np.random.default_rng(seed)
    X = autoregressive(rng, n, p, 0.999 if kind == "smooth" else 0.6)
    if kind == "near copies":
        X[:, 1::2] = X[:, ::2] + 1e-5 * X[:, 1::2]
    elif kind == "powers":
        X[:, :8] = rng.random((n, 1)) ** np.arange(1, 9)
    elif kind == "dependent":
        X[:, 3], X[:, 9], X[:, 20], X[:, 5] = X[:, 11], -X[:, 2], X[:, 0] + X[:, 1], 7
    elif kind == "common factor":
        X += 30 * rng.standard_normal((n, 1))
    y = response(rng, X, 5)[0] + X[:, :4].sum(axis=1)
    if kind == "scaled":
        X = X * 10.0 ** rng.choice([-8, 0, 8], p)
    return X + 1e6 * (kind == "offset"), y


KINDS = ["smooth", "near copies", "powers", "dependent", "common factor", "scaled", "offset"]


@pytest.mark.usefixtures("any_blocks")
class TestTextbookStrategies:
    @with_fixtures
    @given(
        seed=st.integers(0, 10**6),
        n=st.integers(25, 80),
        p=st.integers(5, 40),
        rho=st.sampled_from([0, 0.6, 0.95]),
        criterion=st.sampled_from(CRITERIA),
        strategy=st.sampled_from(["forward", "stepwise", "backward"]),
        extras=st.sets(st.sampled_from(["covariates", "weights", "intercept", "start"])),
    )
    def test_match_the_oracle_move_for_move(self, seed, n, p, rho, criterion, strategy, extras):
        X, y, _ = problem(seed, n, p, 4, rho)
        rng = np.random.default_rng(seed + 1)
        options = {
            "covariates": rng.standard_normal((n, 2)) + X[:, :2],
            "weights": rng.uniform(0.2, 5, n),
            "intercept": False,
        }
        options = {name: value for name, value in options.items() if name in extras}
        start = list(range(0, p, 4)) if "start" in extras or strategy == "backward" else []
        fit = mc.select(X + 1, y, criterion, strategy=strategy, start=start, **options)
        oracle = Oracle(X + 1, y, criterion, **options)
        assert moves_of(fit) == oracle.path(strategy, fit.max_size, start)
        assert fit.value == pytest.approx(oracle.value(fit.selected))

    @pytest.mark.parametrize("kind", KINDS)
    @pytest.mark.parametrize("strategy", ["forward", "stepwise"])
    def test_match_it_on_ill_conditioned_problems(self, kind, strategy):
        for seed in range(4):
            X, y = ill_conditioned(kind, seed)
            fit = mc.select(X, y, "aic", strategy=strategy)
            assert moves_of(fit) == Oracle(X, y, mc.aic).path(strategy, fit.max_size)

    @pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "dependent"])
    def test_backward_starts_from_the_full_model(self, kind):
        X, y = ill_conditioned(kind, 0)
        fit = mc.select(X, y, "bic", strategy="backward")
        assert moves_of(fit) == Oracle(X, y, mc.bic).path("backward", 24, range(24))


@pytest.mark.usefixtures("any_blocks")
@pytest.mark.parametrize("kind", KINDS)
def test_no_single_move_improves_a_thorough_search(kind):
    for seed in range(3):
        X, y = ill_conditioned(kind, seed, n=70, p=90)
        fit = mc.select(X, y)
        model = fit.selected.tolist()
        assert Oracle(X, y).best_move(model, swaps=True, max_size=fit.max_size) is None
        assert fit.value <= mc.select(X, y, strategy="stepwise").value + 1e-6


def test_the_steps_lead_to_the_selected_model():
    actions = set()
    for seed in range(12):
        X, y, _ = problem(seed, 150, 300, 12, rho=0.95)
        fit, model = mc.select(X, y), set()
        for step in fit.steps:
            model = model - set(step.dropped) | set(step.added)
            assert (step.size, step.value) == (len(model), pytest.approx(Oracle(X, y).value(model)))
            actions.add(step.action)
        assert sorted(model) == fit.selected.tolist()
    assert actions == {"add", "drop", "swap", "jump"}


def test_thorough_finds_a_pair_that_only_works_together():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200, 30))
    X[:, 21] = X[:, 4] + 0.1 * X[:, 21]
    y = 10 * (X[:, 21] - X[:, 4]) + rng.standard_normal(200)
    assert {4, 21}.isdisjoint(mc.select(X, y, strategy="stepwise").selected)
    assert {4, 21}.issubset(mc.select(X, y).selected)


@pytest.mark.parametrize("criterion", ["mbic2", "bic"])
def test_thorough_nearly_always_finds_the_best_of_all_subsets(criterion):
    misses = 0
    for seed in range(200):
        X, y, _ = problem(seed, 60, 20, 3 + seed % 6, rho=[0.8, 0.9, 0.97][seed % 3])
        best = mc.select(X, y, criterion, strategy="exhaustive")
        misses += mc.select(X, y, criterion).value > best.value + 1e-9
    assert misses <= 4


@pytest.mark.usefixtures("any_blocks")
class TestExhaustive:
    @pytest.fixture(autouse=True)
    def without_a_good_incumbent(self, monkeypatch):
        monkeypatch.setitem(MOVES_OF_STRATEGY, "exhaustive", 0)

    @pytest.mark.parametrize("kind", KINDS)
    def test_equals_enumeration(self, kind):
        X, y = ill_conditioned(kind, 1, n=40)
        X = X[:, [0, 1, 2, 3, 4, 5, 9, 11, 20, 21]]
        fit = mc.select(X, y, "bic", strategy="exhaustive")
        assert fit.selected.tolist() == Oracle(X, y, mc.bic).best_subset(10)

    def test_takes_more_columns_than_rows_under_a_small_limit(self):
        X, y, _ = problem(5, 15, 25, 3, rho=0.9, effect=3)
        fit = mc.select(X, y, "bic", strategy="exhaustive", max_size=3)
        assert fit.selected.tolist() == Oracle(X, y, mc.bic).best_subset(3)


def test_exhaustive_refuses_what_is_out_of_reach(monkeypatch):
    X, y, _ = problem(0, 100, 500, 3)
    with pytest.raises(mc.InputError, match=r"500 candidates is out of reach.*thorough"):
        mc.select(X, y, strategy="exhaustive")
    monkeypatch.setattr("mbic_core.search.strategies.EXHAUSTIVE_BUDGET", 1e4)
    with pytest.raises(mc.InputError, match="out of reach"):
        mc.select(X[:, :60], y, "aic", strategy="exhaustive")


@pytest.mark.parametrize(("n", "p"), [(50, 5000), (200, 2000)])
def test_noise_is_left_alone(n, p):
    rng = np.random.default_rng(0)
    X, traits = rng.standard_normal((n, p)), rng.standard_normal((n, 100))
    assert sum(len(fit.selected) == 0 for fit in mc.select_many(X, traits).values()) >= 90

    def runs_at_the_cap(strategy):
        fits = mc.select_many(X, traits, partial(mc.mbic2, c=4), strategy=strategy)
        return {name for name, fit in fits.items() if fit.stopped == "max_size"}

    # With 50 rows the cap is 5, and single adds reach it about once in a hundred runs.
    assert runs_at_the_cap("thorough") == runs_at_the_cap("stepwise")
    assert len(runs_at_the_cap("thorough")) <= (2 if n == 50 else 0)


def test_reaching_the_size_limit_is_reported():
    X, y, true = problem(0, 200, 50, 6)
    fit = mc.select(X, y, max_size=2)
    assert (len(fit.selected), fit.stopped) == (2, "max_size")
    assert set(fit.selected) < set(true)
    assert "stopped at max_size" in fit.summary()
    assert len(mc.select(X, y, strategy="backward", max_size=2).selected) == 2
    assert len(mc.select(X, y, max_size=0).selected) == 0
    assert mc.select(X[:, true], y).stopped == "converged"
