import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.spatial import KDTree
from transfer import SIGNALS, doses_and_trait, write

import mbic_core as mc
from mbic_core.plots.layout import Layout
from mbic_core.plots.scans import distinguishable, quantiles

DOSES, Y = doses_and_trait()
FILLED = np.where(np.isnan(DOSES), np.nanmean(DOSES, axis=0), DOSES)
AGE = np.random.default_rng(1).normal(size=len(Y))


@pytest.fixture
def evidence(tmp_path):
    genotypes = write(tmp_path / "g.bed", DOSES, chromosome=["10"] * 10 + ["2"] * 10)
    return mc.Evidence(mc.select(genotypes, Y, covariates=AGE), genotypes, Y, AGE)


def naive_log_p(column, given):
    design = np.column_stack([FILLED[:, [column, *given]], AGE, np.ones(len(Y))])
    coef, (rss,), *_ = np.linalg.lstsq(design, Y)
    freedom = len(Y) - design.shape[1]
    t = coef[0] / np.sqrt(np.linalg.inv(design.T @ design)[0, 0] * rss / freedom)
    return -np.log10(2 * stats.t.sf(abs(t), freedom))


def test_the_manhattan_plot_shows_both_scans_and_marks_the_signals(evidence):
    upper, lower = mc.plot_manhattan(evidence).axes
    others = [j for j in range(20) if j not in SIGNALS]
    for axes, columns, given in ((upper, range(20), []), (lower, others, SIGNALS)):
        drawn = np.concatenate([line.get_ydata() for line in axes.lines[:2]])
        assert_allclose(np.sort(drawn), sorted(naive_log_p(j, given) for j in columns), rtol=1e-5)
    assert_allclose(upper.lines[-1].get_ydata(), [naive_log_p(j, []) for j in SIGNALS], rtol=1e-5)
    assert [label.get_text() for label in lower.get_xticklabels()] == ["2", "10"]


def test_a_locus_is_tested_given_the_other_signals(evidence):
    locus = evidence.locus(0)
    assert locus.scan.tested.tolist() == [0, 1, 2, 3, 4, 5, 6, 8, 9]
    expected = [naive_log_p(j, SIGNALS[1:]) for j in locus.scan.tested]
    assert_allclose(locus.scan.neg_log10_p, expected, rtol=1e-5)
    assert_allclose(locus.r2, np.corrcoef(FILLED.T)[3, locus.scan.tested] ** 2, atol=1e-7)
    assert mc.plot_loci(evidence, "v7").axes[0].get_title("left") == "v7"
    with pytest.raises(mc.InputError, match="'v0' is not selected"):
        mc.plot_loci(evidence, "v0")


def test_the_search_ends_at_zero(evidence):
    excess = mc.plot_search(evidence.fit).axes[0].lines[0].get_ydata()
    assert len(excess) == 3
    assert excess[0] > excess[1] > excess[2] == pytest.approx(0, abs=1e-6)


def test_thinning_leaves_a_point_within_a_pixel_of_every_point():

    random = np.random.default_rng(0)
    x, t = random.random(300_000), random.normal(size=300_000)
    t[:50] *= 20
    log_p = -stats.t.logsf(np.abs(t), 500) - np.log(2)
    pixels = np.column_stack([1500 * x, 400 * log_p / log_p.max()])
    kept = distinguishable(x, t, 500)
    assert len(kept) < 10_000
    assert KDTree(pixels[kept]).query(pixels, p=np.inf)[0].max() < 2


def test_quantiles_of_noise_lie_on_the_diagonal():
    random = np.random.default_rng(0)
    scan = mc.scan(random.normal(size=(30, 20_000)), random.normal(size=30))
    expected, observed, inflation = quantiles(scan)
    assert observed[0] == scan.neg_log10_p.max()
    assert_allclose(observed[expected < 2], expected[expected < 2], atol=0.1)
    chi2 = stats.chi2.isf(10**-scan.neg_log10_p, 1)
    assert inflation == pytest.approx(np.median(chi2) / stats.chi2.median(1), rel=1e-4)


def test_variants_without_positions_are_laid_out_in_order(tmp_path):
    layout = Layout(write(tmp_path / "g.bed", DOSES, bp_position=[0] * 20), 20)
    assert (np.diff([0, *layout.x(np.arange(20)), 1]) > 0).all()


def test_other_data_than_the_fits_are_refused(evidence, tmp_path):
    other = write(tmp_path / "other.bed", DOSES, slice(None, None, -1))
    with pytest.raises(mc.InputError, match="other columns than the fit"):
        mc.Evidence(evidence.fit, other, Y, AGE)
    with pytest.raises(mc.InputError, match="299 usable samples but the fit had 300"):
        mc.plot_qq(mc.Evidence(evidence.fit, evidence.genotypes, np.r_[np.nan, Y[1:]], AGE))
    with pytest.raises(mc.InputError, match="none were given"):
        mc.Evidence(evidence.fit, evidence.genotypes, Y)


def test_the_scans_allow_for_an_offset(evidence):
    genotypes, offset = evidence.genotypes, 5 * FILLED[:, 0]
    fit = mc.select(genotypes, Y + offset, covariates=AGE, offset=offset)
    shifted = mc.Evidence(fit, genotypes, Y + offset, AGE, offset=offset)
    assert_allclose(shifted.after.statistic, evidence.after.statistic, atol=1e-4)


@pytest.mark.filterwarnings("error::UserWarning")
def test_an_empty_model_is_laid_out_like_any_other():
    figure = mc.plot_manhattan(mc.Evidence(mc.select(FILLED, AGE), FILLED, AGE))
    figure.draw_without_rendering()
    assert all(axes.get_position().width > 0.9 for axes in figure.axes)


@pytest.mark.parametrize("plot", ["plot_manhattan", "plot_qq", "plot_loci"])
def test_a_bare_fit_is_told_what_it_lacks(plot):
    with pytest.raises(mc.InputError, match=r"got a Fit; expected Evidence\(fit, X"):
        getattr(mc, plot)(mc.select(FILLED, Y))
