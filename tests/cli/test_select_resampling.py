from pathlib import Path

import pytest

import mbic_core as mc

SELECT = "select --bfile g --pheno pheno.tsv --covar covar.tsv"


def test_the_table_record_model_and_report_hold_what_python_finds(mbic, study):
    run = mbic(
        f"{SELECT} --criterion bic --report",
        *("--stability", 20, "--fraction", 0.15, "--permutations", 10, "--seed", 5),
    )
    plan = mc.Resampling(subsamples=20, fraction=0.15, permutations=10, seed=5)
    fit = mc.select(
        mc.open_genotypes("g.bed"), study.pheno, "bic", covariates=study.covar, resampling=plan
    )
    record, frequency = run.record["traits"]["y"], fit.stability.frequency.tolist()
    assert run.table.STABILITY.tolist() == record["stability"]["frequency"] == frequency
    assert record["permutations"]["sizes"] == fit.permutations.sizes.tolist()
    assert record["permutations"]["false_selection_rate"] > 0
    page, saved = Path("out.html").read_text(), mc.Fit.load("out.y.model.json").summary()
    for text in (run.out, page, saved):
        assert fit.stability.describe() in text
        assert fit.permutations.describe() in text
    assert "<th>Stability</th>" in page
    assert f"<td>{min(frequency):.0%}</td>" in page


def test_by_default_nothing_is_resampled(mbic, study):
    run = mbic(SELECT)
    assert run.table.STABILITY.isna().all()
    assert not {"stability", "permutations"} & run.record["traits"]["y"].keys()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--stability 5 --no-proxies", "leave out --no-proxies"),
        ("--stability 5 --fraction 80", "fraction is 80"),
        ("--permutations 5 --seed -1", "seed is -1"),
    ],
)
def test_bad_options_are_refused(mbic, study, options, cause):
    assert cause in mbic(f"{SELECT} {options}", status=2).err
