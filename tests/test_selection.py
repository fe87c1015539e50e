import tracemalloc

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from oracle import doses, imputed, moves_of, problem, response, write_bed
from scipy import sparse

import mbic_core as mc


@pytest.fixture
def data():
    return problem(0, 120, 60, 4, rho=0.5)


@pytest.mark.parametrize("intercept", [True, False])
def test_estimates_agree_with_statsmodels(data, intercept):
    X, y, true = data
    rng = np.random.default_rng(1)
    covariates, weights = 5 + rng.standard_normal((120, 2)), rng.uniform(0.5, 2, 120)
    X, y = X + 3, y + 3 * intercept + covariates @ [1, -2]
    fit = mc.select(X, y, covariates=covariates, weights=weights, intercept=intercept)
    assert set(true) <= set(fit.selected)
    k = len(fit.selected)
    design = np.column_stack([X[:, fit.selected], covariates, np.ones((120, int(intercept)))])
    reference = sm.WLS(y, design, weights).fit()
    estimates = [*fit.coef, *fit.covariate_coef, *[fit.intercept] * intercept]
    np.testing.assert_allclose(estimates, reference.params)
    np.testing.assert_allclose(fit.stderr, reference.bse[:k])
    np.testing.assert_allclose(fit.neg_log10_p, -np.log10(reference.pvalues[:k]))
    np.testing.assert_allclose(fit.predict(X, covariates), reference.fittedvalues)
    assert fit.rss == pytest.approx(reference.ssr)
    assert fit.value == pytest.approx(mc.mbic2(reference.ssr, 120, k, 60))


def test_a_frame_keeps_its_names(data):
    X, y, true = data
    frame = pd.DataFrame(X).add_prefix("gene")
    fit = mc.select(frame, y, start=["gene1"])
    assert fit.names == fit.to_frame()["name"].tolist() == [f"gene{j}" for j in true]
    assert f"gene{true[0]}" in fit.summary()
    assert "ignore the selection" in fit.summary()
    np.testing.assert_allclose(fit.predict(frame.iloc[:, ::-1]), fit.predict(X))
    with pytest.raises(mc.InputError, match=f"gene{true[0]}"):
        fit.predict(frame.drop(columns=fit.names[0]))
    with pytest.raises(mc.InputError, match="59 columns; expected the 60"):
        fit.predict(X[:, 1:])


def test_screening_beforehand_keeps_the_original_penalty(data):
    X, y, true = data
    fit = mc.select(X[:, true], y, n_candidates=1e4)
    assert fit.n_candidates == 10_000
    assert fit.value == pytest.approx(mc.mbic2(fit.rss, 120, len(fit.selected), 10_000))


@pytest.mark.usefixtures("any_blocks")
class TestAwkwardData:
    def test_missing_values_are_handled_once_and_counted(self, data):
        X, y, _ = data
        rng = np.random.default_rng(2)
        covariate, weights = rng.standard_normal(120), np.ones(120)
        X[rng.random(X.shape) < 0.02] = np.nan
        y[:5], covariate[3:8], weights[8] = np.nan, np.nan, 0
        fit = mc.select(X, y, covariates=covariate, weights=weights)
        clean = mc.select(imputed(X[9:]), y[9:], covariates=covariate[9:])
        assert (moves_of(fit), fit.value) == (moves_of(clean), pytest.approx(clean.value))
        assert fit.n_samples == 111
        assert list(fit.account.samples_dropped.values()) == [5, 3, 1]
        assert fit.account.imputed_values == np.isnan(X[9:]).sum()

    def test_missing_values_do_not_turn_noise_into_signal(self):
        rng = np.random.default_rng(0)
        X = np.where(rng.random((300, 40)) < 0.02, np.nan, rng.standard_normal((300, 40)))
        assert len(mc.select(X, rng.standard_normal(300)).selected) == 0

    @pytest.mark.parametrize("store", [np.asarray, sparse.csc_array])
    def test_constant_empty_and_repeated_columns_are_passed_over(self, data, store):
        X, y, true = data
        useless = np.column_stack([np.zeros(120), np.full(120, 0.1), np.full(120, np.nan)])
        fit = mc.select(store(np.hstack([useless, X, X, -3 * X])), y)
        assert fit.selected.tolist() == (true + 3).tolist()
        assert fit.n_candidates == 183
        assert fit.account.candidates_excluded == {"constant": 3}

    @pytest.mark.parametrize("strategy", ["thorough", "stepwise", "backward", "exhaustive"])
    def test_nothing_but_constant_columns_gives_the_empty_model(self, data, strategy):
        fit = mc.select(np.ones((120, 30)), data[1], strategy=strategy)
        np.testing.assert_allclose(fit.predict(np.ones((2, 30))), data[1].mean())

    @pytest.mark.parametrize(("scale", "offset"), [(1e8, 0), (1e-8, 0), (1, 1e6), (1e-3, -1e6)])
    def test_units_do_not_matter(self, data, scale, offset):
        X, y, _ = data
        plain, fit = mc.select(X, y), mc.select(X * scale + offset, y + offset)
        assert moves_of(fit) == moves_of(plain)
        np.testing.assert_allclose(fit.coef * scale, plain.coef, rtol=1e-6)

    @pytest.mark.parametrize("strategy", ["thorough", "stepwise", "backward"])
    @pytest.mark.parametrize("offset", [0, 1e6])
    def test_an_exact_fit_takes_the_true_columns_alone(self, strategy, offset):
        for seed in range(5):
            X, _, true = problem(seed, 90, 50, 5, rho=0.8)
            X += offset
            fit = mc.select(X, X[:, true] @ [1, -2, 3, 0.01, 5], strategy=strategy)
            assert fit.selected.tolist() == true.tolist()
            assert np.isfinite([fit.value, *fit.stderr, *fit.neg_log10_p]).all()

    def test_covariates_that_fit_exactly_leave_nothing_to_select(self, data):
        X, y, _ = data
        assert len(mc.select(X, 2 * y + 1, covariates=y).selected) == 0

    def test_redundant_covariates_are_named_and_cost_no_freedom(self, data):
        X, y, true = data
        age = X[:, true[0]]
        fit = mc.select(X, y, covariates=np.column_stack([age + 1e6, np.full(120, 0.3), 2 * age]))
        assert fit.selected.tolist() == true[1:].tolist()
        assert fit.account.redundant_covariates == [1, 2]
        assert fit.freedom == 120 - 2 - 3


def replaced(array, index, value):
    array = array.copy()
    array[index] = value
    return array


BAD_CALLS = {
    r"y has shape \(119,\) but X has 120 rows": lambda X, y: mc.select(X, y[1:]),
    r"X has shape \(120,\)": lambda X, y: mc.select(y, y),
    r"X has shape \(120, 0\)": lambda X, y: mc.select(X[:, :0], y),
    "X holds complex128": lambda X, y: mc.select(X * 1j, y),
    "X is not a matrix": lambda X, y: mc.select([[1, 2], [3]], y),
    "open_genotypes": lambda X, y: mc.select("cohort.bed", y),
    "column 'site' of X": lambda X, y: mc.select(pd.DataFrame(X).assign(site="a"), y),
    "column 7 of X .* infinite": lambda X, y: mc.select(replaced(X, (5, 7), np.inf), y),
    "column 8 of X .* infinite": lambda X, y: mc.select(replaced(X, (0, 8), -np.inf), y),
    "column 9 of X": lambda X, y: mc.select(sparse.csr_array(replaced(X, (5, 9), np.inf)), y),
    "y is infinite in row 3": lambda X, y: mc.select(X, replaced(y, 3, np.inf)),
    "y is 2 in all 120": lambda X, y: mc.select(X, 0 * y + 2),
    "y must hold real numbers": lambda X, y: mc.select(X, ["a"] * 120),
    "select_many": lambda X, y: mc.select(X, X[:, :2]),
    "only 2 samples": lambda X, y: mc.select(X[:2], y[:2]),
    "too few for 9 fixed": lambda X, y: mc.select(X[:10], y[:10], covariates=X[:10, :8]),
    "a weight is -1": lambda X, y: mc.select(X, y, weights=-np.ones(120)),
    "criterion is 'cp'": lambda X, y: mc.select(X, y, "cp"),
    "strategy is 'best'": lambda X, y: mc.select(X, y, strategy="best"),
    "max_size is -1": lambda X, y: mc.select(X, y, max_size=-1),
    "n_candidates is 5 but": lambda X, y: mc.select(X, y, n_candidates=5),
    "indices from 0 to 59": lambda X, y: mc.select(X, y, start=[60]),
    "start has 2 columns": lambda X, y: mc.select(X, y, start=[0, 1], max_size=1),
    "start from 60 columns": lambda X, y: mc.select(X[:50], y[:50], strategy="backward"),
    "threads is 0": lambda X, y: mc.select(X, y, threads=0),
    "filters apply to genotypes": lambda X, y: mc.select(X, y, filters=mc.Filters(maf=0.1)),
    "none were given": lambda X, y: mc.select(X, y, covariates=X[:, 0]).predict(X),
}


@pytest.mark.usefixtures("any_blocks")
@pytest.mark.parametrize("message", BAD_CALLS)
def test_bad_input_gets_a_clear_error(data, message):
    with pytest.raises(mc.InputError, match=message):
        BAD_CALLS[message](*data[:2])


@pytest.mark.parametrize("shape", [(500, 40_000), (200_000, 100)])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("order", "CF")
def test_x_is_neither_copied_nor_changed(shape, dtype, order):
    rng = np.random.default_rng(0)
    X = np.asarray(rng.random(shape, dtype), order=order)
    X.flags.writeable = False
    y, true = response(rng, X, 3, effect=3)
    tracemalloc.start()
    fit = mc.select(X, y, threads=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert fit.selected.tolist() == true.tolist()
    assert peak < X.size * 8 * 0.75  # address space: the basis reserves more than it touches


@pytest.mark.usefixtures("any_blocks")
def test_each_of_many_traits_equals_its_own_run(tmp_path):
    rng = np.random.default_rng(0)
    G = doses(rng, 200, 150, missing=0.01, least_frequency=0.02)
    genotypes, covariates = write_bed(tmp_path / "g", G), rng.standard_normal((200, 2))
    traits = {name: response(rng, G, 3)[0] for name in "abc"} | {"flat": np.ones(200)}
    traits["b"][::3] = np.nan
    fits = mc.select_many(genotypes, traits, covariates=covariates)
    assert isinstance(fits.pop("flat"), mc.InputError)
    for name, fit in fits.items():
        alone = mc.select(genotypes, traits[name], covariates=covariates)
        assert (fit.steps, fit.n_candidates) == (alone.steps, alone.n_candidates)


def test_filters_count_on_the_samples_analysed(tmp_path):
    rng = np.random.default_rng(0)
    G = doses(rng, 500, 20, least_frequency=0.3)
    y = rng.standard_normal(500)
    G[:, :4] = 0
    G[400:, 0], y[400:] = 1, np.nan  # varies only where y is missing
    G[:3, 1], y[0] = 1, 15  # one outlier among three carriers
    G[100:120, 2], G[100:139, 3], G[:41, 4] = 1, 1, np.nan
    genotypes = write_bed(tmp_path / "g", G)
    fit = mc.select(genotypes, y)
    assert (len(fit.selected), fit.n_candidates) == (0, 18)
    assert mc.select(genotypes, y, filters=mc.Filters(mac=1)).selected.tolist() == [1]
    strict = mc.select(genotypes, y, filters=mc.Filters(maf=39 / 800, geno=0.1))
    assert strict.account.candidates_excluded == {
        "monomorphic": 1,
        "missing rate above 0.1": 1,
        "minor allele count below 20": 1,
        "minor allele frequency below 0.04875": 1,
    }
    assert mc.select(genotypes.restrict(np.arange(20) >= 15), y).n_candidates == 5


def test_rows_that_could_be_paired_in_two_ways_are_refused(data):
    X, y, _ = data
    order = np.random.default_rng(0).permutation(len(y))
    frame, series = pd.DataFrame(X), pd.Series(y)
    with pytest.raises(mc.InputError, match="only one is indexed 0, 1, 2"):
        mc.select(pd.DataFrame(X[order]), series[order])
    with pytest.raises(mc.InputError, match="only one is indexed 0, 1, 2"):
        mc.select(frame.iloc[order], pd.Series(y[order]))
    with pytest.raises(mc.InputError, match="same labels in different orders"):
        mc.select(X[order], series[order], covariates=frame[[0]])
    expected = mc.select(X[order[:100]], y[order[:100]]).value
    assert mc.select(frame.iloc[order[:100]], series).value == pytest.approx(expected)


def test_a_phenotype_file_serves_as_pandas_reads_it(tmp_path):
    from mbic_core.simulate import Cohort, simulate

    simulate(tmp_path / "c", Cohort(samples=200, variants=100, signals=1, traits=2))
    genotypes = mc.open_genotypes(tmp_path / "c.bed")
    traits = pd.read_csv(tmp_path / "c.pheno.tsv", sep="\t")
    fits = mc.select_many(genotypes, traits[::-1])
    assert list(fits) == list(dict(mc.scan_many(genotypes, traits))) == ["Y1", "Y2"]
    assert fits["Y2"].value == pytest.approx(mc.select(genotypes, traits.Y2.to_numpy()).value)


@pytest.mark.parametrize(
    "option", [{"filters": None}, {"progress": True}, {"family": {"z": "poisson"}}]
)
def test_an_option_of_the_wrong_kind_is_named(data, option):
    with pytest.raises(mc.InputError, match=f"^{next(iter(option))} "):
        mc.select_many(data[0], {"y": data[1]}, **option)


def test_many_covariates_do_not_let_noise_in():
    rng = np.random.default_rng(0)
    X, covariates = rng.standard_normal((200, 1000)), rng.standard_normal((200, 100))
    noise = rng.standard_normal((200, 40))
    fits = mc.select_many(X, noise, covariates=covariates).values()
    assert sum(len(fit.selected) > 0 for fit in fits) <= 4

    fit = mc.select(X, 2 * X[:, 5] + noise[:, 0], covariates=covariates)
    assert (fit.names, fit.criterion) == (["x5"], "mbic2 (penalty x 1.6)")
    assert fit.value == pytest.approx(200 * np.log(fit.rss) + 1.6 * mc.mbic2(1, 200, 1, 1000))
    assert mc.select(X, noise[:, 0], covariates=covariates[:, :39]).criterion == "mbic2"


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_a_response_too_extreme_to_square_is_refused(data, unit):
    with pytest.raises(mc.InputError, match="change its units"):
        mc.select(data[0], data[1] * unit)
    assert mc.select(data[0], data[1] * unit**0.4).names == mc.select(*data[:2]).names


@pytest.mark.parametrize("unit", [1e-40, 1e40])
def test_near_misses_do_not_depend_on_the_units_of_y(data, unit):
    plain, scaled = (mc.select(data[0], data[1] * each, proxies=True) for each in (1, unit))
    assert len(plain.near_misses.names) > 1
    assert scaled.near_misses.names == plain.near_misses.names
