import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracle import imputed, moves_of, write_bed
from refit_oracle import GlmOracle, MixedOracle, kinship_of, polygenic, siblings

import mbic_core as mc
from mbic_core.models.mixed import Spectrum, WhitenedDesign
from mbic_core.search.design import Design
from mbic_core.search.passes import Workers
from mbic_core.sources.candidates import Candidates


def problem(seed=0, n=80, p=10):
    """Candidates, a trait with two of them over a background, and the background's kinship."""
    rng = np.random.default_rng(seed)
    G = siblings(rng, n, p + 300)
    y = G[:, [2, 5]] @ [1.2, -1] + polygenic(rng, G[:, p:], 0.6)
    return rng, G[:, :p], y, kinship_of(G[:, p:]) + 1 / n


def gower(kinship):
    return kinship / kinship.diagonal().mean()


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("weighted", [False, True])
def test_estimates_agree_with_dense_generalised_least_squares(intercept, weighted):
    rng, X, y, K = problem(n=150)
    K = gower(K + 0.01)
    weights = rng.uniform(0.3, 3, len(y))
    options = {
        "covariates": rng.normal(3, 1, (len(y), 2)),
        "weights": weights / weights.mean() if weighted else None,
        "intercept": intercept,
    }
    offset = rng.standard_normal(len(y))
    fit = mc.select(X, y + offset, kinship=7 * K, offset=offset, **options)
    oracle = MixedOracle(X, y, K, **options)
    expected = oracle.fit(fit.selected, fit.structure.heritability)

    assert fit.selected.tolist() == [2, 5]
    assert 0.2 < fit.structure.heritability < 0.95
    assert fit.structure.heritability == pytest.approx(oracle.heritability([2, 5]), abs=1e-5)
    assert fit.value == pytest.approx(oracle.value([2, 5]), abs=1e-6)
    ours = [*[fit.intercept] * intercept, *fit.covariate_coef, *fit.coef]
    assert_allclose(ours, expected.params, atol=1e-8)
    assert_allclose(fit.stderr, expected.bse[-2:], rtol=1e-8)


def test_every_strategy_matches_refitting():
    _, X, y, K = problem(n=60, p=7)
    X[:, 0] = X[:, 2] - X[:, 5] + 0.8 * X[:, 0]  # enters first, and leaves again
    K = gower(K + 0.01)
    oracle = MixedOracle(X, y, K)
    for strategy, start in {"forward": (), "stepwise": (), "backward": range(7)}.items():
        fit = mc.select(X, y, kinship=K, strategy=strategy)
        assert moves_of(fit) == oracle.path(strategy, fit.max_size, start)
    for strategy in ("thorough", "exhaustive"):
        fit = mc.select(X, y, kinship=K, strategy=strategy, max_size=3)
        assert fit.selected.tolist() == oracle.best_subset(3)


def test_screened_searches_match_refitting(small_blocks):
    _, X, y, K = problem(1, n=60, p=70)
    y += X[:, [2, 5]] @ [1, -1]
    K = gower(K + 0.01)
    oracle = MixedOracle(X, y, K)
    stepwise = mc.select(X, y, kinship=K, strategy="stepwise")
    thorough = mc.select(X, y, kinship=K)
    assert len(stepwise.selected) >= 2
    assert moves_of(stepwise) == oracle.path("stepwise", stepwise.max_size)
    assert oracle.best_move(thorough.selected.tolist(), swaps=True) is None


@pytest.mark.parametrize("weighted", [False, True])
def test_packed_dense_and_given_kinship_give_one_model(any_blocks, tmp_path, weighted):
    rng = np.random.default_rng(2)
    G = siblings(rng, 150, 400)
    y = G[:, [20, 300]] @ [1, -1] + polygenic(rng, G, 0.6)
    G[rng.random(G.shape) < 0.03] = np.nan
    weights = rng.uniform(0.5, 2, len(y)) if weighted else None
    packed = mc.select(write_bed(tmp_path / "g", G), y, structure="mixed", weights=weights)
    dense = mc.select(G, y, structure="mixed", weights=weights)
    given = mc.select(imputed(G), y, kinship=kinship_of(G), weights=weights)

    assert packed.selected.tolist() == dense.selected.tolist() == [20, 300]
    assert dense.value == pytest.approx(given.value, abs=1e-6)
    assert packed.value == pytest.approx(dense.value, abs=0.01)
    assert_allclose(packed.coef, dense.coef, rtol=1e-4)


@pytest.mark.parametrize("weighted", [False, True])
def test_whitened_norms_are_bounded_from_below(small_blocks, monkeypatch, tmp_path, weighted):
    monkeypatch.setattr("mbic_core.models.energies.VECTORS_AT_ONCE", 16)
    rng = np.random.default_rng(4)
    G = siblings(rng, 120, 300, family_size=12)
    G[rng.random(G.shape) < 0.03] = np.nan
    source = Candidates(write_bed(tmp_path / "g", G)).source(np.arange(120))
    design = Design(source, np.empty((0, 120)), rng.uniform(0.1, 9, 120) if weighted else None)
    with Workers(2) as workers:
        workers.each(source.survey, source.spans)
        spectrum = Spectrum(kinship_of(G), design, workers)
        for heritability in (0, 0.05, 0.3, 0.6, 0.999, 0.3):
            whitened = WhitenedDesign(spectrum, heritability)
            whitened.prepare_screen()
            exact = np.sum(whitened.read(np.arange(300)) ** 2, axis=1)
            ratios = whitened.squares(source, slice(0, 300)) / exact
            assert ratios.max() <= 1
            assert ratios.mean() > 0.6


def test_without_a_background_it_is_least_squares():
    _, X, y, _ = problem()
    plain, mixed = mc.select(X, y), mc.select(X, y, kinship=np.eye(len(y)))
    assert mixed.value == pytest.approx(plain.value, abs=1e-8)
    assert_allclose(mixed.stderr, plain.stderr)


def test_a_mendelian_trait_stops_at_its_locus(any_blocks):
    _, X, _, _ = problem(p=200)
    fit = mc.select(X, 3 + 2 * X[:, 9], structure="mixed")
    assert (fit.selected.tolist(), fit.structure.heritability) == ([9], 0)
    assert_allclose([fit.intercept, *fit.coef], [3, 2])


def test_start_and_max_size():
    _, X, y, K = problem(n=150, p=80)
    assert moves_of(mc.select(X, y, kinship=K, start=[0, 2, 5])) == [((), (0,))]
    assert mc.select(X, y, kinship=K, max_size=1).stopped == "max_size"


def test_traits_of_one_cohort_share_a_decomposition(monkeypatch, small_blocks):
    rng, X, y, _ = problem(n=150, p=200)
    gaps = np.where(np.arange(len(y)) % 9, y, np.nan)
    traits = {"a": y, "b": X[:, 8] + rng.normal(size=len(y)), "cases": y > y.mean(), "gaps": gaps}
    families = dict.fromkeys(traits, "gaussian") | {"cases": "binomial"}
    alone = {t: mc.select(X, traits[t], family=families[t], structure="mixed") for t in traits}

    sizes = []
    monkeypatch.setattr(
        "mbic_core.models.structure.Spectrum",
        lambda K, *rest: sizes.append(len(K)) or Spectrum(K, *rest),
    )
    fits = mc.select_many(X, traits, family=families, structure="mixed")
    assert sizes == [150, 133]
    for name, fit in fits.items():
        assert moves_of(fit) == moves_of(alone[name])
        assert fit.value == pytest.approx(alone[name].value, abs=1e-8)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_related_cases_and_counts_are_calibrated(family):
    rng = np.random.default_rng(3)
    G = siblings(rng, 400, 600, family_size=40)
    shared = np.repeat(rng.standard_normal((10, 12)), 40, axis=0)
    eta = shared + 1.2 * (G[:, [0]] - 1)
    traits = rng.normal(size=eta.shape) < eta if family == "binomial" else rng.poisson(np.exp(eta))

    def picks(structure):
        fits = mc.select_many(G, traits, family=family, structure=structure, max_size=6)
        return np.concatenate([fit.selected for fit in fits.values()])

    corrected = picks("mixed")
    assert np.count_nonzero(picks("none")) > 12
    assert np.count_nonzero(corrected) <= 2
    assert np.count_nonzero(corrected == 0) >= 10


def test_steps_of_related_cases_are_valued_by_their_own_likelihood():
    _, X, y, K = problem(n=300)
    cases = 1.0 * (y > y.mean())
    fit, oracle = mc.select(X, cases, family="binomial", kinship=K), GlmOracle(X, cases, "binomial")
    first, second = fit.steps
    assert first.value == pytest.approx(oracle.value(first.added), abs=1e-6)
    assert second.value == fit.value == pytest.approx(oracle.value([2, 5]), abs=1e-6)
    assert_allclose(fit.coef, oracle.fit([2, 5]).params[1:], rtol=1e-6)
    assert (fit.stderr > 1.01 * oracle.fit([2, 5]).bse[1:]).all()


def test_kinship_is_matched_by_id(tmp_path):
    rng, X, y, K = problem()
    genotypes = write_bed(tmp_path / "g", X)
    ids = genotypes.samples.iid
    frame = pd.DataFrame(K, ids, ids).iloc[rng.permutation(77) + 3, rng.permutation(77) + 3]
    frame.to_csv(tmp_path / "k.csv")
    expected = mc.select(X[3:], y[3:], kinship=K[3:, 3:])
    for data in (genotypes, pd.DataFrame(X, ids)):
        for kinship in (frame, tmp_path / "k.csv"):
            fit = mc.select(data, y, kinship=kinship)
            assert fit.value == pytest.approx(expected.value, abs=1e-8)
            assert fit.account.samples_dropped == {"missing row of kinship": 3}

    strangers = [f"other{i}" for i in range(len(K))]
    for data, kinship, message in [
        (X, frame, "X has none"),
        (genotypes, pd.DataFrame(K), "row numbers"),
        (genotypes, pd.DataFrame(K, ids), "same sample IDs"),
        (genotypes, pd.DataFrame(K, strangers, strangers), "No ID"),
    ]:
        with pytest.raises(mc.InputError, match=message):
            mc.select(data, y, kinship=kinship)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda K: K[1:], "shape"),
        (np.tril, "symmetric"),
        (lambda K: np.where(K < -0.1, np.nan, K), "NaN"),
        (lambda K: 1 - np.eye(len(K)), "positive diagonal"),
        (lambda K: 3 - K, "eigenvalue"),
    ],
)
def test_bad_kinship(spoil, message):
    _, X, y, K = problem()
    with pytest.raises(mc.InputError, match=message):
        mc.select(X, y, kinship=spoil(K))


def test_too_many_samples_are_refused_before_any_pass():
    X, labels = np.random.default_rng(0).random((20_001, 3)), []
    with pytest.raises(mc.InputError, match=r"at most 20,000 samples.*'pcs'"):
        mc.select(X, X[:, 0], structure="mixed", progress=lambda *event: labels.append(event))
    assert not labels
    with pytest.raises(mc.InputError, match=r"needs 0.56 GB, but memory is 0.5 GB"):
        mc.select(X[:5000], X[:5000, 0], structure="mixed", memory="512M")
