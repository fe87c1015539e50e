import re
from functools import partial

import numpy as np
import pytest
from oracle import Oracle, problem

import mbic_core as mc
from mbic_core.models.slope import TAIL, calibrate, slope


def constant_of(fit):
    return float(re.fullmatch(r"slope\(constant=(.*)\)", fit.criterion)[1])


def path_of(gains, n=1000):
    """The RSS by size of a path whose steps lower n ln RSS by `gains`."""
    return np.exp(-np.cumsum([0, *gains]) / n)


@pytest.mark.parametrize(("n", "p", "k"), [(300, 2000, 8), (300, 2000, 0), (1000, 200, 30)])
def test_recovers_strong_signals(n, p, k):
    X, y, true = problem(1, n, p, k)
    assert mc.select(X, y, "slope").selected.tolist() == true.tolist()


def test_constant_is_twice_the_slope_of_a_naive_forward_path(any_blocks):
    X, y, _ = problem(2, 75, 300, 2, effect=2)
    rng = np.random.default_rng(0)
    fixed = {"covariates": rng.standard_normal((75, 2)), "weights": rng.uniform(1, 2, 75)}
    oracle, model, rss = Oracle(X, y, **fixed), [], []
    for _ in range(72 // 3):
        model.append(min({*range(300)} - {*model}, key=lambda j: oracle.rss([*model, j])))
        rss.append(oracle.rss(model))
    tail = rss[mc.mbic(np.array(rss), 75, np.arange(1, 25), 300).argmin() :][: TAIL + 1]
    naive = mc.slope_heuristic(75 * np.log(tail), np.arange(len(tail)), method="slope")
    assert constant_of(mc.select(X, y, "slope", **fixed)) == pytest.approx(naive.c_opt, rel=1e-3)


def test_the_constant_shown_reproduces_the_fit():
    X, y, _ = problem(3, 200, 1000, 4)
    fit = mc.select(X, y, "slope")
    assert fit.value == pytest.approx(200 * np.log(fit.rss) + 4 * constant_of(fit), rel=1e-12)
    assert mc.select(X, y, partial(slope, constant=constant_of(fit))).value == fit.value
    assert constant_of(mc.select(X, 1e6 * y + 3, "slope")) == constant_of(fit)


def test_a_straight_tail_gives_twice_its_slope():
    criterion = calibrate(path_of([200] * 3 + [11] * TAIL), 1000, 5000, 0)
    assert criterion.keywords == {"constant": 22}


def test_a_tail_that_uses_up_the_candidates_is_measured_against_the_number_of_models():
    j = np.arange(TAIL)
    criterion = calibrate(path_of([200] * 3 + [*1.5 * np.log((100 - j) / (j + 1))]), 1000, 103, 0)
    assert criterion.keywords["constant"] == pytest.approx(2 * 1.5 * np.log(100), rel=1e-3)


def test_refuses_a_curved_tail():
    with pytest.raises(mc.InputError, match="no linear tail: its slope drifts"):
        calibrate(path_of(15 * 0.6 ** np.arange(TAIL)), 1000, 5000, 0)


@pytest.mark.parametrize(
    ("n", "p", "k", "message"),
    [
        (25, 100, 1, "24 samples .* at least 27 and 18"),
        (200, 17, 1, "17 candidates .* at least 27 and 18"),
        (500, 30, 12, "no linear tail: its clear signals take 12 of its 15 steps"),
    ],
)
def test_refuses_what_is_too_small(n, p, k, message):
    with pytest.raises(mc.InputError, match=message):
        mc.select(*problem(4, n, p, k)[:2], "slope")


def test_refuses_a_response_without_noise():
    X, _, _ = problem(5, 100, 300, 0)
    with pytest.raises(mc.InputError, match="fits y exactly"):
        mc.select(X, X[:, 3] - X[:, 7], "slope")


def test_each_of_several_traits_gets_its_own_constant_or_error():
    X, y, _ = problem(6, 200, 1000, 3)
    traits = {"signal": y, "noise": y[::-1], "exact": X[:, 0]}
    fits = mc.select_many(X, traits, "slope")
    assert isinstance(fits.pop("exact"), mc.InputError)
    alone = [mc.select(X, traits[name], "slope").criterion for name in fits]
    assert [fit.criterion for fit in fits.values()] == alone
    assert alone[0] != alone[1]
