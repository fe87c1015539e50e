import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from bed_reader import open_bed
from numpy.testing import assert_allclose


@pytest.fixture
def hdl(real_data):
    prefix = real_data / "mice_hs" / "mice_hs"
    return [
        *("--bfile", prefix),
        *("--pheno", f"{prefix}.pheno.tsv", "--pheno-name", "Biochem.HDL"),
        *("--covar", f"{prefix}.covar.tsv", "--covar-name", "GENDER"),
    ]


def assert_same_model(first, second):
    assert len(first)
    assert first[["TRAIT", "POS"]].equals(second[["TRAIT", "POS"]])
    signs = np.where(first.A1 == second.A1, 1, -1)
    assert_allclose(first.BETA, signs * second.BETA, rtol=1e-5)


def test_hdl_starts_on_distal_chromosome_1(mbic, hdl):
    trait = mbic("select", *hdl).record["traits"]["Biochem.HDL"]
    assert trait["n_samples"] == 1594
    bed = open_bed(f"{hdl[1]}.bed")
    doses = bed.read(np.s_[:, np.isin(bed.sid, ["rs13476237", *trait["steps"][0]["added"]])])
    assert_allclose(np.corrcoef(doses.T) ** 2, 1)


@pytest.mark.skipif(not shutil.which("plink2"), reason="needs plink2")
def test_scan_equals_plink2_to_its_printed_precision(mbic, hdl):
    ours = mbic("scan --mac 1", *hdl).table.set_index("ID")
    options = "--glm hide-covar omit-ref no-x-sex --mouse --threads 1 --out plink"
    subprocess.run(["plink2", *hdl, *options.split()], check=True, capture_output=True)
    theirs = pd.read_csv("plink.Biochem.HDL.glm.linear", sep="\t", dtype={"#CHROM": str})
    theirs = theirs[theirs["#CHROM"] != "X"].set_index("ID")
    assert len(theirs) > 10_000
    columns = ["OBS_CT", "BETA", "SE", "T_STAT", "P"]
    assert_allclose(ours.loc[theirs.index, columns], theirs[columns], rtol=1.1e-5)


@pytest.mark.parametrize("source", [("--pfile", "example"), ("--bgen", "example.bgen")])
def test_regenies_example_in_every_format(mbic, real_data, source):
    folder = real_data / "format_samples" / "regenie"
    tables = "--pheno", folder / "phenotype.txt", "--covar", folder / "covariates.txt.gz"
    line = "select --criterion bic --strategy stepwise"
    expected = mbic(line, "--bfile", folder / "example", *tables).table
    assert_same_model(mbic(line, source[0], folder / source[1], *tables).table, expected)


def test_lct_as_bed_and_vcf(mbic, real_data):
    prefix = real_data / "format_samples" / "gaston_LCT" / "LCT"
    bed = open_bed(f"{prefix}.bed")
    y = np.nansum(bed.read()[:, [20, 300, 500]], axis=1) + np.random.default_rng(0).normal(size=503)
    pd.DataFrame({"IID": bed.iid, "y": y}).to_csv("y.csv", index=False)
    expected = mbic("select --pheno y.csv --bfile", prefix).table
    assert_same_model(mbic("select --pheno y.csv --vcf", f"{prefix}.vcf.gz").table, expected)


def test_maize_traits_as_published(mbic, real_data):
    prefix = real_data / "maize_mdp" / "maize_mdp"
    select = "select --structure none --bfile"  # the mixed model selects nothing to compare
    clean = mbic(select, prefix, "--pheno", f"{prefix}.pheno.tsv").table
    published = prefix.parent / "original" / "mdp_traits.txt"
    assert_same_model(mbic(select, prefix, "--pheno", published).table, clean)
