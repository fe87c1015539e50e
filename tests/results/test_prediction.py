import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from transfer import N_VARIANTS, SIGNALS, doses_and_trait, naive_score, write

import mbic_core as mc

DOSES, Y = doses_and_trait()
NEW = doses_and_trait(seed=1)[0][:50]
NAMES = [f"v{j}" for j in range(N_VARIANTS)]
ID_SCHEMES = {"unique": NAMES, "none": ["."] * N_VARIANTS, "repeated": ["a", "b"] * 10}
REVERSED = slice(None, None, -1)


def train(folder, **properties):
    fit = mc.select(write(folder / "train.bed", DOSES, **properties), Y)
    assert fit.selected.tolist() == SIGNALS
    return fit


@given(
    order=st.permutations(range(N_VARIANTS)),
    swap=st.sets(st.integers(0, N_VARIANTS - 1)),
    scheme=st.sampled_from(list(ID_SCHEMES)),
)
def test_order_and_counted_allele_change_nothing(tmp_path_factory, order, swap, scheme):
    folder = tmp_path_factory.mktemp("genotypes")
    fit = train(folder, sid=ID_SCHEMES[scheme])
    other = write(folder / "new.bed", NEW, order, swap, sid=ID_SCHEMES[scheme])
    assert_allclose(fit.predict(other), fit.intercept + naive_score(fit, NEW))
    assert fit.match(other).swapped.tolist() == [j in swap for j in SIGNALS]


@pytest.mark.parametrize(
    "properties",
    [
        {"bp_position": range(5000, 5020)},
        {"sid": ["."] * 20, "chromosome": ["chr1"] * 20},
        {"sid": [f"1:{100 * (j + 1)}:A:G" for j in range(20)]},
        {"allele_1": "g" * 20, "allele_2": "a" * 20},
        {"sid": ["v3", *NAMES[1:]]},
    ],
    ids=["another assembly", "no IDs", "coordinates as IDs", "lower case", "a namesake"],
)
def test_other_spellings_of_a_variant_are_matched(tmp_path, properties):
    fit = train(tmp_path)
    other = write(tmp_path / "new.bed", NEW, REVERSED, [7], **properties)
    assert_allclose(fit.score(other), naive_score(fit, NEW))


def test_a_monomorphic_variant_is_aligned_by_its_one_allele(tmp_path):
    fit, doses = train(tmp_path), NEW.copy()
    doses[:, 3], doses[:, 7] = 0, 2
    alleles = {"allele_1": "GGG0" + "G" * 16, "allele_2": "AAAAAAA0" + "A" * 12}
    other = write(tmp_path / "new.bed", doses, swap=[7], **alleles)
    assert_allclose(fit.score(other), naive_score(fit, doses))


def test_variants_that_cannot_be_found_are_named(tmp_path):
    fit = train(tmp_path)
    other = write(tmp_path / "new.bed", NEW, np.r_[:3, 4:20], allele_1="G" * 7 + "T" + "G" * 12)
    with pytest.raises(mc.InputError, match=r"v3 \(not in the genotypes\); v7 \(alleles T/A, not"):
        fit.predict(other)
    doses = NEW.copy()
    doses[:, [3, 7]] = np.nan
    assert_allclose(fit.score(other, absent="mean"), naive_score(fit, doses))


@pytest.mark.parametrize(
    ("trained", "order", "properties", "reason"),
    [
        ({"sid": ["v3", *NAMES[1:]]}, np.r_[:3, 4:20], {"sid": ["v3", *NAMES[1:]]}, "not in"),
        ({}, slice(None), {"sid": [*NAMES[:3], "other", *NAMES[4:]]}, "not in"),
        ({}, np.r_[4:20, 3, 3], {}, "2 variants match"),
    ],
    ids=["only its namesake", "another name in its place", "twice"],
)
def test_a_lookalike_is_not_taken(tmp_path, trained, order, properties, reason):
    fit = train(tmp_path, **trained)
    (absent,) = fit.match(write(tmp_path / "new.bed", NEW, order, **properties)).absent
    assert absent.startswith(f"v3 ({reason}")


def test_variants_with_no_identity_are_found_in_their_own_file_alone(tmp_path):
    nameless = {"sid": ["."] * 20, "bp_position": [0] * 20}
    fit = train(tmp_path, **nameless)
    assert_allclose(fit.score(mc.open_genotypes(tmp_path / "train.bed")), naive_score(fit, DOSES))
    assert len(fit.match(write(tmp_path / "new.bed", NEW, slice(1, None), **nameless)).absent) == 3


@pytest.fixture
def adjusted():
    random = np.random.default_rng(2)
    covariates = pd.DataFrame(
        {
            "site": random.choice(["Bonn", "Graz", "Oslo"], len(Y)),
            "age": random.normal(size=len(Y)),
            "batch": pd.Categorical(random.choice([1, 2, 10], len(Y))),
        }
    )
    y = Y + covariates.site.map({"Bonn": 0, "Graz": 2, "Oslo": 5}) + covariates.age
    return mc.select(DOSES, y.to_numpy(), covariates=covariates), covariates


@pytest.mark.parametrize("sites", [["Bonn"], ["Oslo"], ["Graz", "Oslo"], ["Bonn", "Oslo"]])
def test_a_factor_is_coded_by_the_levels_of_the_fit(adjusted, sites):
    fit, covariates = adjusted
    site, batch = covariates.site, covariates.batch
    coded = np.column_stack(
        [site == "Graz", site == "Oslo", covariates.age, batch == 10, batch == 2]
    )
    expected = fit.intercept + naive_score(fit, DOSES) + coded @ fit.covariate_coef
    rows = np.flatnonzero(site.isin(sites))[:4]
    some = covariates.iloc[rows, ::-1].astype({"batch": float}).assign(remark=list("abcd"))
    assert_allclose(fit.predict(DOSES[rows], some), expected[rows])


def test_unknown_levels_and_covariates_are_refused(adjusted):
    fit, covariates = adjusted
    with pytest.raises(mc.InputError, match="'site' holds 'Bern', which the model has not seen"):
        fit.predict(DOSES, covariates.replace("Bonn", "Bern"))
    with pytest.raises(mc.InputError, match="one column for each of: age"):
        fit.predict(DOSES, covariates.rename(columns={"age": "weight"}))


def test_a_lone_factor_keeps_its_levels_under_another_name():
    rng = np.random.default_rng(0)
    X, site = rng.standard_normal((60, 5)), pd.Series(["a", "b"] * 30, name="site")
    fit = mc.select(X, 5 * (site == "b") + rng.standard_normal(60), covariates=site)
    assert_allclose(fit.predict(X, pd.Series(["a"] * 60)), fit.intercept + fit.score(X))
