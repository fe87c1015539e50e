import numpy as np
import pytest
from numpy.testing import assert_allclose
from transfer import doses_and_trait, write

import mbic_core as mc

DOSES, Y = doses_and_trait()


def test_a_case_control_model_shows_odds_ratios_and_places(tmp_path):
    fit = mc.select(write(tmp_path / "g.bed", DOSES, swap=[7]), Y > 0.5, family="binomial")
    frame = fit.to_frame()
    assert frame[["name", "pos", "a1"]].iloc[1].tolist() == ["v7", 800, "A"]
    assert_allclose(np.log(frame.odds_ratio), fit.coef)
    for shown in (fit.summary(), fit._repr_html_()):
        assert f"{frame.odds_ratio[0]:.4g}" in shown
        assert f"{fit.variance_explained[0]:.4g}" in shown


def test_each_proxy_carries_the_interval_of_its_set(tmp_path):
    doses = DOSES.copy()
    doses[:, 9] = doses[:, 7]
    frame = mc.select(write(tmp_path / "g.bed", doses), Y).proxy_frame().query("signal == 'v7'")
    columns = ["name", "tied", "set_size", "set_start", "set_end"]
    assert frame[columns].to_numpy().tolist() == [[v, True, 2, 800, 1000] for v in ("v7", "v9")]


def test_a_matrix_has_proxies_on_request_and_no_interval():
    with pytest.raises(mc.InputError, match="proxies=True"):
        mc.select(DOSES, Y).proxy_frame()
    frame = mc.select(DOSES, Y, proxies=True).proxy_frame()
    assert (frame.set_size.tolist(), "set_start" in frame) == ([1, 1, 1], False)
    assert mc.select(DOSES, Y[::-1], proxies=True).proxy_frame().empty
