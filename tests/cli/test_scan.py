from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

SCAN = "scan --bfile g --pheno pheno.tsv --covar covar.tsv"


def test_every_trait_agrees_with_statsmodels(mbic, study):
    study.pheno["z"] = np.where(np.arange(200) < 40, np.nan, study.random.normal(size=200))
    study.save()
    table = mbic(SCAN).table
    assert list(table.TRAIT) == ["y"] * 30 + ["z"] * 30
    assert table.iloc[3, :6].tolist() == ["1", 4, "v3", "A", "G", "G"]
    for row in table.itertuples():
        design = np.column_stack([study.doses[:, row.POS - 1], study.covar, np.ones(200)])
        fit = sm.OLS(study.pheno[row.TRAIT].to_numpy(), design, missing="drop").fit()
        expected = fit.nobs, fit.params[0], fit.bse[0], fit.tvalues[0], fit.pvalues[0]
        assert_allclose([row.OBS_CT, row.BETA, row.SE, row.T_STAT, row.P], expected, rtol=1e-5)


def test_p_goes_below_the_range_of_a_float(mbic, study):
    study.pheno["y"] = study.doses[:, 0] + study.random.normal(0, 1e-3, 200)
    study.save()
    neg_log10_p = mbic(SCAN).table.NEG_LOG10_P[0]
    p = pd.read_csv(Path("out.scan.tsv"), sep="\t", dtype=str).P[0]
    assert neg_log10_p > 500
    assert float(-Decimal(p).log10()) == pytest.approx(neg_log10_p, rel=1e-5)


def test_the_columns_of_a_table_are_scanned(mbic, study):
    study.pheno.join(study.covar).to_csv("data.csv")
    table = mbic("scan --table data.csv --response y").table
    assert list(table.ID) == ["age"]
    assert_allclose(table.BETA, np.polyfit(study.covar.age, study.pheno.y, 1)[0], rtol=1e-5)


def test_a_scan_leaves_the_files_of_select_alone(mbic, study):
    mbic(SCAN.replace("scan", "select"))
    before = {path: path.read_bytes() for path in Path().glob("out.*")}
    assert mbic(SCAN).record["command"] == "scan"
    assert {path: path.read_bytes() for path in before} == before
