"""The families and corrections of ``mbic select``, and the files that hand its models over."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import mbic_core as mc

SELECT = "select --bfile g --pheno pheno.tsv --covar covar.tsv"


def design(study, *variants):
    return np.column_stack([study.doses[:, variants], study.covar.age, np.ones(200)])


def test_each_trait_gets_its_own_family(mbic, study):
    ill = study.random.logistic(size=200) < 2 * study.doses[:, 5] - 2
    study.pheno = study.pheno.assign(ill=1 + ill, z=-study.pheno.y)
    study.save()
    run = mbic(SELECT)
    table = run.table
    assert list(table.TRAIT + table.ID) == ["yv3", "yv7", "illv5", "zv3", "zv7"]
    reference, row = sm.Logit(ill, design(study, 5)).fit(disp=0), table.iloc[2]
    expected = reference.params[0], reference.bse[0], np.exp(reference.params[0])
    assert_allclose([row.BETA, row.SE, row.OR], expected, rtol=1e-4)
    assert (row.FAMILY, row.FIRTH, table.OR.count()) == ("binomial", "N", 1)
    assert f"{ill.sum()} cases and {(~ill).sum()} controls" in run.out
    assert set(mbic(f"{SELECT} --family gaussian").table.FAMILY) == {"gaussian"}


def test_separation_is_flagged(mbic, study):
    study.pheno["y"] = (study.doses[:, 5] > 0).astype(int)
    study.save()
    run = mbic(SELECT)
    assert run.table[["ID", "FIRTH"]].to_numpy().tolist() == [["v5", "Y"]]
    assert "Firth" in run.out


@pytest.mark.parametrize("holder", ["pheno", "covar"])
def test_counts_take_an_offset_from_either_file(mbic, study, holder):
    exposure = study.random.normal(size=200)
    study.pheno["y"] = counts = study.random.poisson(np.exp(exposure + 0.6 * study.doses[:, 9]))
    getattr(study, holder)["log_years"] = [np.nan, *exposure[1:]]
    study.save()
    run = mbic(f"{SELECT} --family poisson --offset-name log_years")
    reference = sm.Poisson(counts[1:], design(study, 9)[1:], offset=exposure[1:]).fit(disp=0)
    assert (list(run.table.ID), run.record["covariates"]) == (["v9"], ["age"])
    assert_allclose(run.table.BETA, reference.params[:1], rtol=1e-4)
    assert "1 excluded: missing log_years" in run.out
    assert "name their --family" in mbic(f"{SELECT} --offset-name log_years", status=2).err


def test_the_correction_and_its_reason_are_reported(mbic, study):
    run = mbic(SELECT)
    structure = run.record["traits"]["y"]["structure"]
    assert structure["method"] == "none"
    assert f"Structure: no correction; {structure['reason']}" in run.out
    run = mbic(f"{SELECT} --structure mixed")
    assert run.record["traits"]["y"]["structure"]["method"] == "mixed"
    assert "Structure: mixed model" in run.out


@pytest.mark.parametrize("source", ["--bfile g", "--table doses.csv"])
def test_a_kinship_file_is_joined_by_id_and_counted(mbic, study, source):
    ids, litters = study.pheno.index, np.arange(200) // 5
    study.pheno["y"] += study.random.normal(size=40)[litters]
    study.save()
    pd.DataFrame(study.doses, ids).add_prefix("v").to_csv("doses.csv")
    kinship = (np.eye(200) + (litters[:, None] == litters)) / 2
    pd.DataFrame(kinship, ids, ids).iloc[:9:-1, :9:-1].to_csv("kinship.csv")
    run = mbic(f"select {source} --pheno pheno.tsv --kinship kinship.csv")
    y = study.pheno.y.to_numpy()
    expected = mc.select(study.doses[10:], y[10:], kinship=kinship[10:, 10:])
    assert expected.selected.tolist() == [3, 7]
    assert_allclose(run.table.BETA, expected.coef, rtol=1e-4)
    assert "10 excluded: not in kinship.csv" in run.out


def test_the_slope_heuristic_is_a_criterion(mbic, study):
    run = mbic(f"{SELECT} --criterion slope")
    assert run.record["traits"]["y"]["criterion"].startswith("slope(constant=")
    assert {"v3", "v7"} <= set(run.table.ID)


def test_proxies_are_written_with_their_sets(mbic, study):
    study.doses[:, 4] = study.doses[:, 20] = 2 - study.doses[:, 3]
    study.save(chromosome=["1"] * 15 + ["2"] * 15)
    mbic(SELECT)
    table = pd.read_csv("out.proxies.tsv", sep="\t")
    assert list(table.columns[:3]) == ["TRAIT", "SIGNAL", "ID"]
    members = table[table.IN_SET == "Y"]
    assert list(members.SIGNAL + members.ID) == ["v3v3", "v3v4", "v3v20", "v7v7"]
    sets = members[["SET_SIZE", "SET_START", "SET_END", "SET_ELSEWHERE"]].to_numpy().tolist()
    assert sets == [[3, 4, 5, 1]] * 3 + [[1, 8, 8, 0]]
    assert_allclose(members.WEIGHT, [1 / 3] * 3 + [1], rtol=1e-4)
    Path("out.proxies.tsv").unlink()
    mbic(f"{SELECT} --no-proxies")
    assert not Path("out.proxies.tsv").exists()


@pytest.mark.parametrize("source", ["--bfile g", "--table doses.csv"])
def test_the_saved_model_predicts_from_the_same_files(mbic, study, source):
    study.covar["batch"] = [1, 2, 10, 2] * 50
    study.pheno["y"] += study.covar.batch
    study.save()
    frame = pd.DataFrame(study.doses, study.pheno.index).add_prefix("v")
    frame.to_csv("doses.csv")
    run = mbic(f"{SELECT.replace('--bfile g', source)} --categorical batch")
    fit = mc.Fit.load(run.record["traits"]["y"]["model_file"])
    batches = pd.get_dummies(study.covar.batch, drop_first=True)
    expected = sm.OLS(study.pheno.y, np.column_stack([design(study, 3, 7), batches])).fit()
    rows = (study.covar.batch == 10).to_numpy()
    for X in (mc.open_genotypes("g.bed"), frame.iloc[:, ::-1]):
        assert_allclose(fit.predict(X, study.covar[rows])[rows], expected.fittedvalues[rows])


def test_names_stay_text_in_every_file_and_file_name(mbic, study):
    names = ["<script>", "=1+1", "../x", "BMI", "bmi", "long" * 100]
    study.pheno = pd.DataFrame(dict.fromkeys(names, study.pheno.y)).assign(flat=2.5)
    study.save(sid=["<script>" if j == 3 else f"=1+{j}" for j in range(30)])
    run = mbic(f"{SELECT} --report", status=3)
    labels = ["_script_", "_1_1", ".._x", "BMI", "bmi-2", "long" * 20]
    files = [run.record["traits"][name]["weights_file"] for name in names]
    assert files == [f"out.{label}.weights.tsv" for label in labels]
    for path in [*files, "out.selected.tsv", "out.proxies.tsv"]:
        assert not [cell for cell in Path(path).read_text().split() if cell.startswith("=")]
    page = Path("out.html").read_text()
    assert "<script" not in page
    assert "<td>&lt;script&gt;</td>" in page
    assert "Not analysed" in page


def test_a_report_without_matplotlib_is_refused_before_any_work(mbic, study, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    run = mbic(f"{SELECT} --report", status=2)
    assert (run.out, "mbic-core[plot]" in run.err) == ("", True)
