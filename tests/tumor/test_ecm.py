"""The compiled loop against the mixture's density, written out in full."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from mbic_core import tumor
from mbic_core.tumor.grid import Parameters
from mbic_core.tumor.path import GridSearch
from mbic_core.tumor.segments import Segments


def search_on(seed, model, m=4):
    sample = tumor.simulate(4, seed, n_segments=60, subclonal=0.2, homozygous=model == "keribin")
    return GridSearch(Segments.of(sample.baf, sample.lrr, sample.n_snps), tumor.MODELS[model], m)


def log_densities(search, parameters, weights):
    segments = search.segments
    baf, lrr, n = segments.baf[:, None], segments.lrr[:, None], segments.n_snps[:, None]
    centre_baf, centre_lrr = search.grid.centres(parameters)
    in_baf = stats.norm.logpdf([baf, 1 - baf], centre_baf, np.sqrt(parameters.baf_variance / n))
    in_lrr = stats.norm.logpdf(lrr, centre_lrr, np.sqrt(parameters.lrr_variance / n))
    outliers = np.full_like(baf, -np.log(0.5 * max(np.ptp(lrr), 0.5)))
    with np.errstate(divide="ignore"):
        return np.hstack([outliers, np.logaddexp(*in_baf) + in_lrr]) + np.log(weights)


@given(st.integers(0, 10_000), st.sampled_from(list(tumor.MODELS)))
def test_likelihood_and_posterior_match_the_definition(seed, model):
    search = search_on(seed, model)
    found = search.best([search.spread_starts()[seed % 48]])
    joint = log_densities(search, found.parameters, found.weights)
    marginal = np.logaddexp.reduce(joint, axis=1, keepdims=True)
    assert found.loglik == pytest.approx(marginal.sum(), abs=1e-7)
    np.testing.assert_allclose(search.posterior(found), np.exp(joint - marginal), atol=1e-9)


@given(st.integers(0, 10_000), st.sampled_from(list(tumor.MODELS)), st.integers(2, 9))
def test_no_step_lowers_the_likelihood(seed, model, m):
    search = search_on(seed, model, m)
    theta = np.array(search.spread_starts()[::5])
    weights = np.full((len(theta), 1 + len(search.grid)), 1 / (1 + len(search.grid)))
    steps = [search.mixture.improve(theta, weights, 1, 0) for _ in range(15)]
    assert np.diff(steps, axis=0).min() > -1e-6


@pytest.mark.parametrize("model", tumor.MODELS)
def test_a_general_optimiser_gains_nothing_on_the_optimum(model):
    search = search_on(3, model)
    found = search.best(search.spread_starts())

    def loss(change):
        parameters = Parameters(*(found.parameters * (1 + change / 100)))
        return -np.logaddexp.reduce(log_densities(search, parameters, found.weights), axis=1).sum()

    assert -optimize.minimize(loss, np.zeros(6)).fun == pytest.approx(found.loglik, abs=0.01)


def test_arrays_of_the_wrong_size_are_refused():
    with pytest.raises(ValueError, match="do not match"):
        search_on(0, "robust").mixture.improve(np.ones((1, 6)), np.ones((1, 3)), 1, 0)
