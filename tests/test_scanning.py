import math

import numpy as np
import pytest
import statsmodels.api as sm
from oracle import doses, imputed, response, write_bed
from scipy import integrate, stats

import mbic_core as mc
from mbic_core._tails import neg_log10_p


@pytest.mark.usefixtures("any_blocks")
@pytest.mark.parametrize("packed", [True, False])
@pytest.mark.parametrize("noise", [1, 1e-6])
def test_statistics_agree_with_statsmodels(tmp_path, packed, noise):
    rng = np.random.default_rng(0)
    G = doses(rng, 150, 50, missing=0.02)
    X, weights = imputed(G), rng.uniform(0.5, 2, 150)
    covariates = np.column_stack([X[:, 3], X[:, 4] + 1e-4 * rng.standard_normal(150)])
    y = X[:, 9] + noise * response(rng, G, 2)[0]
    scan = mc.scan(write_bed(tmp_path / "g", G) if packed else G, y, covariates, weights=weights)
    assert scan.tested.tolist() == [j for j in range(50) if j != 3]
    assert scan.account.candidates_excluded == {"explained by the covariates": 1}
    for j, coef, stderr in zip(scan.tested, scan.coef, scan.stderr, strict=True):
        reference = sm.WLS(y, np.column_stack([X[:, j], np.ones(150), covariates]), weights).fit()
        assert coef == pytest.approx(reference.params[0], abs=1e-6 * stderr, rel=1e-9)
        assert stderr == pytest.approx(reference.bse[0], rel=1e-7)


@pytest.mark.parametrize(("t", "freedom"), [(3, 10), (36, 1e6), (40, 2e4), (500, 2e4), (1e9, 50)])
def test_p_values_do_not_underflow(t, freedom):
    log_density = stats.t(freedom).logpdf
    scale = (freedom + t * t) / (t * freedom)
    tail, _ = integrate.quad(
        lambda u: math.exp(log_density(t + scale * u) - log_density(t)), 0, np.inf
    )
    expected = -(math.log(2 * tail * scale) + log_density(t)) / math.log(10)
    assert neg_log10_p(np.array([-t], float), freedom)[0] == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("freedom", [1, 2, 7.5, 100, 1999, 2001, 2e4, 8e6, math.inf])
def test_p_values_agree_with_scipy(freedom):
    t = np.r_[0, np.geomspace(1e-3, 37.5, 300)]  # nearer to 0, SciPy loses digits
    expected = -(stats.t.logsf(t, freedom) + math.log(2)) / math.log(10)
    np.testing.assert_allclose(neg_log10_p(t, freedom), expected, rtol=1e-9, atol=1e-15)
    assert neg_log10_p(np.array([-np.inf, np.nan]), freedom).tolist() == pytest.approx(
        [np.inf, np.nan], nan_ok=True
    )
