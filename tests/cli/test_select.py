import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from files import cohort
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from mbic_core.cli import main

SELECT = "select --bfile g --pheno pheno.tsv --covar covar.tsv"


def least_squares(y, *columns):
    design = np.column_stack([*columns, np.ones(len(y))])
    coef, (rss,), *_ = np.linalg.lstsq(design, y)
    variances = np.diag(np.linalg.inv(design.T @ design)) * rss / (len(y) - design.shape[1])
    return coef, np.sqrt(variances)


def test_the_table_holds_the_joint_effects_of_a1(mbic, study):
    run = mbic(SELECT)
    assert run.table[["TRAIT", "CHROM", "POS", "ID", "A1", "A2", "N"]].to_numpy().tolist() == [
        ["y", "1", 4, "v3", "G", "A", 200],
        ["y", "1", 8, "v7", "G", "A", 200],
    ]
    signals = study.doses[:, [3, 7]]
    coef, stderr = least_squares(study.pheno.y, signals, study.covar)
    expected = np.transpose([coef[:2], stderr[:2], signals.mean(axis=0) / 2])
    assert_allclose(run.table[["BETA", "SE", "A1_FREQ"]], expected, rtol=1e-5)

    trait = run.record["traits"]["y"]
    assert (run.record["format_version"], run.record["samples"]["kept"]) == (1, 200)
    assert trait["covariate_effects"] == {"age": pytest.approx(coef[2])}
    assert [step["added"] for step in trait["steps"]] == [["v3"], ["v7"]]


def test_search_options_reach_the_engine(mbic, study):
    options = "--criterion EBIC --gamma 0.5 --strategy forward --max-size 1 --n-candidates 999"
    run = mbic(f"{SELECT} {options} --threads 1")
    trait = run.record["traits"]["y"]
    assert (trait["criterion"], trait["strategy"]) == ("ebic(gamma=0.5)", "forward")
    assert (trait["n_candidates"], trait["stopped"], list(run.table.ID)) == (
        999,
        "max_size",
        ["v3"],
    )
    assert "stopped at --max-size 1" in run.out


def test_an_empty_model_is_a_header(mbic, study):
    study.pheno["y"] = study.random.normal(size=200)
    study.save()
    run = mbic(SELECT)
    assert run.table.empty
    assert "BETA" in run.table


def test_pitfall_01_row_order_changes_nothing(mbic, study):
    expected = mbic(SELECT).table
    study.pheno, study.covar = study.pheno.sample(frac=1, random_state=0), study.covar[::-1]
    study.save()
    assert_frame_equal(mbic(SELECT).table, expected)


def test_pitfall_07_redundant_and_badly_scaled_covariates(mbic, study):
    expected = mbic(SELECT).table
    age = study.covar.age
    study.covar = study.covar.assign(age=1e8 * age, born=2020 - age, site="Leeds")
    study.save()
    run = mbic(SELECT)
    assert_frame_equal(run.table, expected)
    assert run.record["traits"]["y"]["redundant_covariates"] == ["born", "site"]
    assert "redundant covariates dropped: born, site" in run.out


def test_pitfall_08_a_variant_constant_among_the_phenotyped_is_counted(mbic, study):
    study.doses[50:, 0] = 1
    study.pheno.iloc[:50] = np.nan
    study.save()
    run = mbic(SELECT)
    assert list(run.table.ID) == ["v3", "v7"]
    trait = run.record["traits"]["y"]
    assert (trait["n_candidates"], trait["candidates_excluded"]) == (29, {"monomorphic": 1})


def test_pitfall_09_perfect_ld_with_a_conditioned_or_selected_variant(mbic, study):
    study.doses[:, 2], study.doses[:, 20] = 2 - study.doses[:, 3], study.doses[:, 7]
    study.save()
    Path("condition").write_text("v3\n")
    run = mbic(f"{SELECT} --condition-list condition")
    assert list(run.table.ID) == ["v7"]
    coef, _ = least_squares(study.pheno.y, study.doses[:, [7, 3]], study.covar)
    assert_allclose(run.table.BETA, coef[:1], rtol=1e-5)


def test_pitfall_10_unnamed_variants_go_by_their_coordinates(mbic, study):
    study.save(sid=["."] * 30)
    assert list(mbic(SELECT).table.ID) == ["1:4:A:G", "1:8:A:G"]
    Path("condition").write_text("1:4:A:G\n")
    assert list(mbic(f"{SELECT} --condition-list condition").table.ID) == ["1:8:A:G"]
    Path("condition").write_text(".\n")
    assert "30 variants are named" in mbic(f"{SELECT} --condition-list condition", status=2).err


def test_pitfall_11_chromosome_labels_are_echoed(mbic, study):
    study.save(chromosome=["24"] * 5 + ["chrY"] * 25)
    assert list(mbic(SELECT).table.CHROM) == ["24", "chrY"]
    assert list(mbic(f"{SELECT} --chr Y").table.CHROM) == ["chrY"]


@pytest.mark.parametrize(
    ("option", "write"),
    [("--pfile", cohort.write_pgen), ("--bgen", cohort.write_bgen), ("--vcf", cohort.write_vcf)],
)
def test_pitfall_13_every_format_gives_the_same_effects(mbic, study, option, write):
    expected = mbic(SELECT).table
    path = write(Path("other"), study.doses)
    assert_frame_equal(mbic(SELECT.replace("--bfile g", f"{option} {path}")).table, expected)


def test_files_of_one_chromosome_each_are_one_genome(mbic, study):
    expected = mbic(SELECT).table
    cohort.write_bed(Path("chr1"), study.doses[:, :5], chrom="1")
    cohort.write_bed(Path("chr2"), study.doses[:, 5:], chrom="2")
    table = mbic(SELECT.replace("--bfile g", "--bfile chr1 chr2.bed")).table
    assert list(table.CHROM) == ["1", "2"]
    assert_allclose(table.BETA, expected.BETA)


def test_pitfall_14_each_trait_equals_its_own_run(mbic, study):
    study.pheno["sparse"] = (study.doses[:, 11] + study.pheno.y).where(np.arange(200) % 3 > 0)
    study.save()
    together = mbic(f"{SELECT} --rank-normalize").table
    alone = [mbic(f"{SELECT} --rank-normalize --pheno-name {t}").table for t in ("y", "sparse")]
    assert_frame_equal(together, pd.concat(alone, ignore_index=True))
    assert list(together.N) == [200] * 2 + [133] * 3


def test_pitfall_14_one_outlying_carrier_is_no_signal(mbic, study):
    study.doses[:100, 0], study.doses[100:, 0] = np.eye(100)[0], 1
    study.pheno.iloc[0], study.pheno.iloc[100:] = 30, np.nan
    study.save()
    assert "v0" not in list(mbic(SELECT).table.ID)
    assert "v0" in list(mbic(f"{SELECT} --mac 1").table.ID)


def test_one_bad_trait_is_reported_and_the_others_run(mbic, study):
    study.pheno = study.pheno.assign(flat=3.5, few=[1.5, 2.5] + [np.nan] * 198)
    study.save()
    run = mbic(SELECT, status=3)
    assert set(run.table.TRAIT) == {"y"}
    assert [trait["status"] for trait in run.record["traits"].values()] == ["ok"] + ["failed"] * 2
    assert "trait flat: 'flat' is the same" in run.err
    assert "trait few: only 2 samples" in run.err


def test_cases_and_controls_are_counted(mbic, study):
    study.pheno["y"] = 1 + (study.pheno.y.rank() > 150)
    study.save()
    assert "50 cases and 150 controls, coded 1/2" in mbic(SELECT).out


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--pheno-name Y2", "no column 'Y2'"),
        ("--pheno-name ,", "--pheno-name is empty"),
        ("--covar absent.txt", "absent.txt"),
        ("--categorical age", "200 different values"),
        ("--maf 0.7", "maf is 0.7"),
        ("--mac 500", "no variant is left"),
        ("--gamma 1", "--gamma belongs to ebic"),
        ("--c -1", "-1"),
        ("--threads 0", "at least 1"),
    ],
)
def test_a_mistake_is_named_and_leaves_earlier_results(mbic, study, options, cause):
    mbic(SELECT)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert cause in mbic(f"{SELECT} {options}", status=2).err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_dry_run_prints_the_same_account_and_writes_nothing(mbic, study):
    study.doses[:20, 0] = np.nan
    study.covar.iloc[:3] = np.nan
    study.save()
    dry = mbic(f"{SELECT} --geno 0.05 --dry-run").out
    assert not list(Path().glob("out*"))
    assert "3 excluded: missing age" in dry
    assert "1 variants excluded: missing rate above 0.05" in dry
    assert mbic(f"{SELECT} --geno 0.05").out.startswith(dry.rstrip())


@pytest.mark.parametrize("name", ["data.csv", "data.parquet"])
def test_a_table_gives_the_model_of_its_genotypes(mbic, study, name):
    expected = mbic(SELECT).table
    table = pd.DataFrame(study.doses, study.pheno.index).add_prefix("v")
    table = table.join([study.pheno, study.covar])
    (table.to_csv if name.endswith("csv") else table.to_parquet)(name)
    columns = ["TRAIT", "ID", "N", "BETA", "SE"]
    run = mbic(f"select --table {name} --response y --covar-name age")
    assert_frame_equal(run.table[columns], expected[columns])
    assert run.record["traits"]["y"]["n_candidates"] == 30


def test_names_stay_text(mbic, study):
    study.pheno.columns = ["=1+1/../x"]
    study.save(sid=[f"@v{j}" for j in range(30)])
    run = mbic(SELECT)
    assert run.table[["TRAIT", "ID"]].iloc[0].tolist() == ["'=1+1/../x", "'@v3"]
    assert list(run.record["traits"]) == ["=1+1/../x"]


@pytest.mark.parametrize("command", ["select", "scan"])
def test_an_ordinary_run_imports_nothing_dear(tmp_path, study, command):
    code = "import sys, mbic_core.__main__ as m; assert not m.run(); print(*sys.modules)"
    line = [sys.executable, "-c", code, command, *SELECT.split()[1:], "--out", "out"]
    modules = subprocess.check_output(line, cwd=tmp_path, text=True).split()
    assert "pyarrow" in modules
    dear = {"pandas", "scipy.linalg", "scipy.special", "sklearn", "matplotlib", "tqdm"}
    assert not dear & set(modules)


def test_the_demo_finds_its_signals(capsys):
    assert main(["demo"]) == 0
    assert "Found 8 of 8 signals (r2 > 0.5), with 0 false" in capsys.readouterr().out


@pytest.mark.parametrize("nothing", ["", "\n"])
def test_lists_that_match_nothing_are_accounted_for(mbic, study, tmp_path, nothing):
    (tmp_path / "none").write_text(nothing)
    (tmp_path / "some").write_text("v3\nrs7\n")
    line = "select --bfile g --pheno pheno.tsv"
    run = mbic(f"{line} --remove none --condition-list none --exclude none some")
    assert (run.table.ID.tolist(), run.table.N.tolist()) == (["v7"], [200])
    assert "Read some (--exclude): 2 rows, 1 matched" in run.out
    for option in ("--keep", "--extract"):
        mbic(f"{line} {option} none", status=2)


def test_minus_999_is_not_taken_for_a_measurement(mbic, study):
    study.pheno.iloc[5, 0] = -999
    study.save()
    line = "select --bfile g --pheno pheno.tsv"
    assert "line 7, column 'y': -999 looks like a code" in mbic(line, status=2).err
    assert mbic(f"{line} --minus-nine value").record["traits"]["y"]["n_samples"] == 200


def test_a_second_run_leaves_nothing_that_could_pass_for_its_own(mbic, study, tmp_path):
    study.pheno = study.pheno.assign(other=-study.pheno.y, failing=study.pheno.y)
    study.save()
    mbic("select --bfile g --pheno pheno.tsv --pheno-name y --report")
    line = "select --bfile g --pheno pheno.tsv"
    mbic(line)
    assert not (tmp_path / "out.html").exists()
    (tmp_path / "out.html").write_text("someone's page")
    study.pheno["failing"] = 3.0
    study.save()
    mbic(f"{line} --pheno-name y,failing --no-proxies", status=3)
    own = [f"{trait}.{kind}" for trait in ("other", "y") for kind in ("model.json", "weights.tsv")]
    left = {path.name.removeprefix("out.") for path in tmp_path.glob("out.*")}
    assert left == {"html", "json", "selected.tsv", *own}


def test_an_input_is_not_overwritten(mbic, study, tmp_path):
    (listed := tmp_path / "out.proxies.tsv").write_text("v3\nv7\n")
    line = "select --bfile g --pheno pheno.tsv --extract out.proxies.tsv"
    assert "it is an input" in mbic(line, status=2).err
    mbic(f"{line} --no-proxies")
    assert listed.read_text() == "v3\nv7\n"
