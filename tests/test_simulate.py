from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from bed_reader import open_bed

from mbic_core import InputError
from mbic_core.cli import main
from mbic_core.simulate import Cohort, simulate

COHORT = Cohort(samples=4001, variants=990, chromosomes=3, traits=2, signals=4, seed=1)


def table(prefix, name):
    return pd.read_csv(f"{prefix}.{name}.tsv", sep="\t")


def doses(prefix):
    return open_bed(f"{prefix}.bed").read(dtype="float64")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("simulated") / "cohort"
    simulate(prefix, COHORT)
    return prefix


def test_genotypes_have_blocks_and_a_spread_of_frequencies(prefix):
    X = doses(prefix)
    assert X.shape == (4001, 990)
    frequencies = X.mean(axis=0) / 2
    assert 0.005 < frequencies.min() < 0.015
    assert 0.04 < np.median(frequencies) < 0.12
    assert 0.45 < frequencies.max() < 0.53
    heterozygosity = (X == 1).mean(axis=0)
    np.testing.assert_allclose(heterozygosity, 2 * frequencies * (1 - frequencies), atol=0.03)

    r2 = np.corrcoef(X.T) ** 2 - np.eye(990)
    blocks = np.arange(990) // 20
    assert r2[blocks[:, None] != blocks].max() < 0.02
    assert 0.7 < np.median(r2.max(axis=0)) < 0.97


def test_chromosomes_are_sorted_runs_of_whole_blocks(prefix):
    bed = open_bed(f"{prefix}.bed")
    labels, firsts = np.unique(bed.chromosome, return_index=True)
    assert (list(labels), list(firsts)) == (["1", "2", "3"], [0, 320, 660])
    assert list(np.flatnonzero(np.diff(bed.bp_position) <= 0) + 1) == [320, 660]


@pytest.mark.parametrize("trait", ["Y1", "Y2"])
def test_regression_recovers_the_truth(prefix, trait):
    truth = table(prefix, "truth").query("TRAIT == @trait")
    signals = doses(prefix)[:, np.isin(open_bed(f"{prefix}.bed").sid, truth.ID)]
    design = np.column_stack([signals, table(prefix, "covar")[["COV1", "COV2"]], np.ones(4001)])
    coef, (rss,), *_ = np.linalg.lstsq(design, table(prefix, "pheno")[trait])
    np.testing.assert_allclose(coef[:4], truth.BETA, rtol=0.2)
    np.testing.assert_allclose(signals.mean(axis=0) / 2, truth.A1_FREQ, atol=0.02)
    assert rss / 4001 == pytest.approx(1 - COHORT.heritability, rel=0.08)


def test_missing_calls_only_hide_genotypes(prefix, tmp_path):
    simulate(tmp_path / "gaps", replace(COHORT, missing_rate=0.1))
    gapped = doses(tmp_path / "gaps")
    seen = ~np.isnan(gapped)
    assert seen.mean() == pytest.approx(0.9, abs=0.001)
    np.testing.assert_array_equal(gapped[seen], doses(prefix)[seen])
    assert table(tmp_path / "gaps", "pheno").equals(table(prefix, "pheno"))


def test_the_seed_decides_the_files_and_the_threads_do_not(prefix, tmp_path):
    simulate(tmp_path / "same", COHORT, threads=1)
    simulate(tmp_path / "other", replace(COHORT, seed=2))
    bed = prefix.with_suffix(".bed").read_bytes()
    assert (tmp_path / "same.bed").read_bytes() == bed != (tmp_path / "other.bed").read_bytes()


def test_binary_traits_without_signals_from_the_command_line(tmp_path):
    settings = "--samples 5000 --variants 3 --signals 0 --covariates 0 --prevalence 0.1"
    assert main(["simulate", *settings.split(), "--out", str(tmp_path / "cc")]) == 0
    status = table(tmp_path / "cc", "pheno").Y1
    assert set(status) == {1, 2}
    assert (status == 2).mean() == pytest.approx(0.1, abs=0.015)
    assert table(tmp_path / "cc", "truth").empty


def test_only_simulated_files_are_replaced(tmp_path):
    (tmp_path / "real.bed").write_bytes(b"calls")
    small = Cohort(samples=4, variants=100)
    with pytest.raises(InputError, match="not from a simulation"):
        simulate(tmp_path / "real", small)
    assert (tmp_path / "real.bed").read_bytes() == b"calls"
    simulate(tmp_path / "again", small)
    simulate(tmp_path / "again", replace(small, samples=8))
    assert doses(tmp_path / "again").shape == (8, 100)


@pytest.mark.parametrize(
    "setting", [{"samples": 0}, {"signals": 501}, {"heritability": np.nan}, {"prevalence": 1}]
)
def test_impossible_settings_are_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        Cohort(**setting)
