import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from transfer import doses_and_trait, write

import mbic_core as mc

DOSES, Y = doses_and_trait()
NAMINGS = {
    "unique": {},
    "none": {"sid": ["."] * 20, "chromosome": ["chr2"] * 20},
    "repeated": {"sid": ["a", "b"] * 10},
    "haploid": {"sid": ["."] * 20, "chromosome": ["X"] * 5 + ["Y"] * 5 + ["chrM"] * 10},
    "formulas": {"sid": [f"=1+{j}" for j in range(20)]},
}


@pytest.mark.skipif(not shutil.which("plink2"), reason="needs plink2")
@pytest.mark.parametrize("swap", [[], [3, 12]])
@pytest.mark.parametrize("naming", NAMINGS)
def test_plink2_reproduces_predict_despite_missing_calls(tmp_path, naming, swap):
    fit = mc.select(write(tmp_path / "train.bed", DOSES, **NAMINGS[naming]), Y)
    doses = doses_and_trait(seed=1)[0][:40]
    doses[[0, 1, 2], fit.selected] = np.nan
    other = write(tmp_path / "new.bed", doses, swap=swap, **NAMINGS[naming])
    options = mc.save_weights(fit, tmp_path / "weights.tsv")
    subprocess.run(["plink2", "--bfile", "new", *options], cwd=tmp_path, check=True)
    scores = pd.read_csv(tmp_path / "plink2.sscore", sep="\t").SCORE1_SUM
    assert_allclose(fit.intercept + scores, fit.predict(other), atol=1e-5)  # six digits printed
    assert "=" not in (tmp_path / "weights.tsv").read_text()


def test_the_file_names_the_counted_allele_and_its_frequency(tmp_path):
    fit = mc.select(write(tmp_path / "train.bed", DOSES, swap=[7]), Y)
    mc.save_weights(fit, tmp_path / "weights.tsv")
    table = pd.read_csv(tmp_path / "weights.tsv", sep="\t")
    assert (table["#ID"] + table.ALT + table.REF).tolist() == ["v3GA", "v7AG", "v12GA"]
    assert_allclose(table.BETA, fit.coef, rtol=1e-11)
    assert table.ALT_FREQS[1] == pytest.approx(1 - np.nanmean(DOSES[:, 7]) / 2)


def test_a_matrix_has_no_weights_file(tmp_path):
    with pytest.raises(mc.InputError, match="need a fit on genotypes"):
        mc.save_weights(mc.select(DOSES, Y), tmp_path / "weights.tsv")
    assert not list(tmp_path.iterdir())
