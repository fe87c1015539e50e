import numpy as np
import pytest
from scipy import stats

import mbic_core as mc


def test_constants_and_verdicts_of_keribins_sample():
    constants = mc.bic_constants(2 * 200, 2 * 262_000)
    assert constants == pytest.approx(
        {"bic": 2.996, "averaged": 5.666, "underlying": 6.585}, abs=5e-4
    )
    verdicts = [mc.bic_verdict(constant, 3.76) for constant in constants.values()]
    assert [verdict.accepted for verdict in verdicts] == [False, True, True]
    assert "below the minimal" in str(verdicts[0])
    assert "between" in str(verdicts[2])
    assert "stricter" in str(mc.bic_verdict(8, 3.76))


def test_laplace_approaches_the_exact_integrated_likelihood():
    rng = np.random.default_rng(0)
    n, X = 400, rng.normal(size=(400, 3)) * [1, 5, 20]
    y = X @ [1, -1, 0.5] + rng.normal(size=n)
    exact = stats.multivariate_normal(cov=np.eye(n) + 9 * X @ X.T).logpdf(y)
    coef = np.linalg.lstsq(X, y)[0]
    loglik = stats.norm.logpdf(y - X @ coef).sum()
    constant = mc.laplace_constant(n, stats.norm.logpdf(coef, scale=3).sum(), X.T @ X / n)
    assert mc.loglik_bic(loglik, 3, constant) == pytest.approx([-exact], abs=0.01)


def test_averaged_constant_is_laplace_with_information_l():
    averaged = mc.bic_constants(400, 400 * 1310)["averaged"]
    assert mc.laplace_constant(400, 0, 1310 * np.eye(7)) == pytest.approx(averaged)


def test_constant_is_shared_or_given_for_each_model():
    assert list(mc.loglik_bic([-10, -4], [1, 3], 2)) == [12, 10]
    assert list(mc.loglik_bic([-10, -4], [1, 3], [2, 3])) == [12, 13]


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (mc.bic_constants, [0], "at least 1"),
        (mc.bic_constants, [400, 200], "total count"),
        (mc.laplace_constant, [9, 0, [1, 2]], "square"),
        (mc.laplace_constant, [9, -np.inf, 1], "finite"),
        (mc.laplace_constant, [9, 0, [[2, 1], [0, 2]]], "symmetric"),
        (mc.laplace_constant, [9, 0, -np.eye(2)], "positive definite"),
        (mc.loglik_bic, [[1, np.nan], [1, 2], 3], "Row 2: loglik is missing"),
        (mc.loglik_bic, [[1, 2], [1, -2], 3], "Row 2: dimension is -2"),
        (mc.bic_verdict, [3, np.nan], "finite"),
    ],
)
def test_bad_input_names_its_cause(function, arguments, message):
    with pytest.raises(mc.InputError, match=message):
        function(*arguments)
