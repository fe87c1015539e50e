import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracle import autoregressive, write_bed
from refit_oracle import draw, kinship_of, polygenic, populations, siblings, unrelated

import mbic_core as mc
from mbic_core.models import relatedness
from mbic_core.search.passes import Workers
from mbic_core.sources.candidates import Candidates


@pytest.mark.parametrize("storage", ["calls", "missing calls", "dosages"])
def test_kinship_and_components_agree_with_numpy(storage, small_blocks, monkeypatch, tmp_path):
    monkeypatch.setattr(relatedness, "KINSHIP_GROUP", 250)
    monkeypatch.setattr(relatedness, "KINSHIP_BAND", 32)
    rng = np.random.default_rng(0)
    G, _ = populations(rng, 131, 601, count=3, spread=0.3)
    G[:, 0], G[:, 1] = 2, np.arange(len(G)) == 1  # constant, and too rare
    if storage == "dosages":
        G[:, 2:] = 0.9 * G[:, 2:] + 0.2 * rng.random(G[:, 2:].shape)
        G[:, 1] = 0
    if storage != "calls":
        G[rng.random(G.shape) < 0.05] = np.nan
    candidates = Candidates(G if storage == "dosages" else write_bed(tmp_path / "g", G))
    rows = np.flatnonzero(np.arange(len(G)) % 7)
    expected = kinship_of(G[rows, 2:])
    with Workers(2) as workers:
        kinship = relatedness.kinship(candidates, rows, workers)
        components = relatedness.principal_components(candidates, rows, 2, workers)

    assert_allclose(np.tril(kinship), np.tril(expected), atol=1e-4)
    leading = np.linalg.eigh(expected).eigenvectors[:, :-3:-1]
    assert_allclose(np.abs(components @ leading), np.eye(2), atol=1e-3)


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
def test_components_act_as_covariates(family, tmp_path):
    rng = np.random.default_rng(1)
    G, population = populations(rng, 400, 800, spread=0.3)
    eta = 1.5 * population + 1.2 * (G[:, 5] - 1) - 1
    y = eta + rng.normal(size=400) if family == "gaussian" else draw(rng, family, eta)
    genotypes, leading = write_bed(tmp_path / "g", G), np.linalg.eigh(kinship_of(G))[1][:, -1]
    fit = mc.select(genotypes, y, family=family, structure="pcs", n_components=1)
    by_hand = mc.select(genotypes, y, family=family, structure="none", covariates=leading)

    assert fit.selected.tolist() == by_hand.selected.tolist() == [5]
    assert_allclose(fit.coef, by_hand.coef, rtol=1e-3)
    assert (fit.structure.n_components, len(fit.covariate_coef)) == (1, 0)


@pytest.fixture
def chosen(tmp_path):
    def choose(G, chromosomes=5, **options):
        y = np.random.default_rng(0).random(len(G)) < 0.5
        return mc.select(write_bed(tmp_path / "g", G, chromosomes), y, **options).structure

    return choose


@pytest.mark.parametrize("chromosomes", [1, 2, 20])
@pytest.mark.parametrize(("n", "missing"), [(40, 0), (300, 0), (300, 0.2)])
def test_unrelated_samples_are_left_alone(chosen, chromosomes, n, missing):
    G = unrelated(np.random.default_rng(n + chromosomes), n, 1200, missing)
    assert chosen(G, chromosomes).method == "none"


def test_uneven_call_rates_are_not_structure(chosen):
    rng = np.random.default_rng(2)
    G = unrelated(rng, 300, 1200)
    G[:100][rng.random((100, 1200)) < 0.6] = np.nan
    assert chosen(G).method == "none"


@pytest.mark.parametrize("chromosomes", [1, 5])
def test_stratified_and_related_samples_are_corrected(chosen, chromosomes):
    rng = np.random.default_rng(3)
    stratified, related = populations(rng, 300, 1500, spread=0.2)[0], siblings(rng, 300, 1500)
    assert chosen(stratified, chromosomes).method == "mixed"
    assert chosen(stratified, chromosomes, family="binomial").method == "pcs"
    assert chosen(related, chromosomes).method == "mixed"
    structure = chosen(related, chromosomes, family="binomial")
    assert structure.method == "mixed"
    assert "components do not explain" in structure.reason


@pytest.mark.parametrize("chromosomes", [1, 5])
def test_faint_ancestry_counts_only_if_the_trait_follows_it(chromosomes, tmp_path):
    rng = np.random.default_rng(7)
    G, population = populations(rng, 600, 4000, spread=0.04)
    traits = {"along": population + 0.5 * rng.normal(size=600), "polygenic": polygenic(rng, G, 1)}
    fits = mc.select_many(write_bed(tmp_path / "g", G, chromosomes), traits, max_size=2)
    assert fits["along"].structure.method == "mixed"
    assert "follows ancestry" in fits["along"].structure.reason
    assert fits["polygenic"].structure.method == "none"


def test_many_signals_are_not_ancestry(tmp_path):
    rng = np.random.default_rng(8)
    G = unrelated(rng, 1000, 1200)
    traits = np.column_stack([polygenic(rng, G, 0.9) for _ in range(5)])
    fits = mc.select_many(write_bed(tmp_path / "g", G, 5), traits, max_size=1)
    assert {fit.structure.method for fit in fits.values()} == {"none"}


def test_the_choice_follows_the_sample_size(chosen, monkeypatch):
    rng = np.random.default_rng(4)
    monkeypatch.setattr("mbic_core.models.structure.QUICK_MIXED_SAMPLES", 100)
    assert chosen(populations(rng, 300, 1500, spread=0.2)[0]).method == "pcs"
    few = populations(rng, 1000, 3000, count=1)[0]
    few[:35] = few[35:70]  # twins
    assert chosen(few).method == "pcs"
    assert chosen(related := siblings(rng, 300, 1500)).method == "mixed"
    monkeypatch.setattr("mbic_core.models.structure.MAX_MIXED_SAMPLES", 200)
    assert "remove close relatives" in chosen(related).reason


@pytest.mark.parametrize("intercept", [True, False])
def test_the_users_own_components_suffice(chosen, intercept):
    G, _ = populations(np.random.default_rng(5), 300, 1500, count=3, spread=0.2)
    leading = np.linalg.eigh(kinship_of(G))[1][:, -2:]
    assert chosen(G, covariates=leading, intercept=intercept).method == "none"


@pytest.mark.parametrize("p", [300, 1500])
def test_one_linked_region_is_not_structure(chosen, p):
    latent = autoregressive(np.random.default_rng(6), 600, p, rho=1 - 2 / p)
    assert chosen((latent[:300] > 0) + 1.0 * (latent[300:] > 0), 1).method == "none"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"structure": "lmm"}, "expected one of"),
        ({"structure": "pcs", "n_components": 0}, "at least 1"),
        ({"structure": "pcs", "n_components": 40}, "too many"),
        ({"structure": "pcs", "kinship": np.eye(30)}, "for the mixed model"),
        ({"structure": "mixed", "criterion": "slope"}, "least squares"),
    ],
)
def test_bad_input(chosen, options, message):
    with pytest.raises(mc.InputError, match=message):
        chosen(unrelated(np.random.default_rng(0), 30, 100), **options)


def public(folder, name):
    prefix = folder / name / name
    tables = (
        pd.read_csv(f"{prefix}.{kind}.tsv", sep="\t", dtype={"IID": str}, index_col="IID")
        for kind in ("pheno", "covar")
    )
    return mc.open_genotypes(f"{prefix}.bed"), *tables


def test_lactase_region_is_not_corrected(real_data):
    genotypes = mc.open_genotypes(real_data / "format_samples/gaston_LCT/LCT.bed")
    y = np.random.default_rng(0).standard_normal(genotypes.shape[0])
    assert mc.select(genotypes, y).structure.method == "none"


def test_maize_yield(real_data):
    genotypes, traits, _ = public(real_data, "maize_drops")
    fit = mc.select(genotypes, traits["grain.yield_Mur13W"])
    assert fit.structure.method == "mixed"
    assert "PZE-106021410" in fit.names


def test_hdl_of_mice(real_data):
    genotypes, traits, _ = public(real_data, "mice_hs")
    fit = mc.select(genotypes, traits["Biochem.HDL"], threads=1)
    assert genotypes.variants.ids(np.array(fit.steps[0].added)) == ["rs13476237"]


def test_albino_mice(real_data):
    genotypes, traits, _ = public(real_data, "mice_hs")
    fit = mc.select(genotypes, traits["albino"], family="binomial", threads=1)
    assert {variant.chrom for variant in fit.variants} == {"7"}
    assert np.isfinite([*fit.coef, *fit.stderr]).all()


def test_asthma_with_countries_of_cases_only(real_data):
    genotypes, traits, covariates = public(real_data, "human_asthma")
    fit = mc.select(
        genotypes, traits["casecontrol"], family="binomial", covariates=covariates["country"]
    )
    assert fit.firth
    assert np.abs(fit.covariate_coef).max() < 10


@pytest.mark.skipif(not shutil.which("plink2"), reason="needs plink2")
@pytest.mark.parametrize("kind", ["rel", "king"])
def test_plink2s_kinship_of_mice_finds_the_same_locus(real_data, tmp_path, kind):
    genotypes, traits, _ = public(real_data, "mice_hs")
    y, prefix = traits["Biochem.ALP"][:600], real_data / "mice_hs" / "mice_hs"
    (tmp_path / "keep").write_text("".join(f"{iid} {iid}\n" for iid in y.index))
    options = ["--keep", tmp_path / "keep", f"--make-{kind}", "bin4", "--out", tmp_path / "k"]
    options += ["--memory", "640", "--threads", "1"]
    subprocess.run(["plink2", "--bfile", prefix, *options], check=True, capture_output=True)
    own = mc.select(genotypes, y, threads=1)
    given = mc.select(genotypes, y, kinship=tmp_path / f"k.{kind}.bin", threads=1)
    assert given.names == own.names != []
    assert given.structure.heritability == pytest.approx(own.structure.heritability, abs=0.1)
