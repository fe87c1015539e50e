import shutil
import subprocess

import numpy as np
import pgenlib
import pytest
from files.cohort import decode, random_doses, write_bed, write_pgen, write_vcf
from numpy.testing import assert_allclose, assert_array_equal

from mbic_core import InputError, open_genotypes
from mbic_core.files import decoding

needs_plink2 = pytest.mark.skipif(not shutil.which("plink2"), reason="plink2 is not installed")


def plink2(*arguments):
    command = ["plink2", "--threads", "1", "--memory", "640", *arguments]
    subprocess.run(command, check=True, capture_output=True)


@pytest.mark.parametrize("threads", [1, 3])
def test_threads_keep_the_order_of_variants_stored_as_differences(tmp_path, monkeypatch, threads):
    monkeypatch.setattr(decoding, "BLOCK_CALLS", 600)
    doses = np.repeat(random_doses(300, 60), 7, axis=1)
    doses[np.arange(420) % 300, np.arange(420)] = 1
    path = write_pgen(tmp_path / "x", doses)
    assert path.stat().st_size < doses.size / 8
    assert_array_equal(decode(open_genotypes(path, threads=threads)), doses)


def test_pitfall_12_multi_allelic_sites_are_split(tmp_path):
    path = write_pgen(tmp_path / "x", random_doses(4, 2))
    with pgenlib.PgenWriter(bytes(path), 4, 2, False, allele_ct_limit=3) as writer:
        writer.append_alleles(np.array([0, 2, 1, 2, 2, 2, -9, -9], np.int32), allele_ct=3)
        writer.append_alleles(np.array([0, 0, 0, 1, 1, 1, 0, 1], np.int32), allele_ct=2)
    path.with_suffix(".pvar").write_text("#CHROM POS ID REF ALT\n1 5 m A C,GT\n1 6 b A T\n")
    genotypes = open_genotypes(path)
    assert genotypes.variants.a1.to_pylist() == ["C", "GT", "T"]
    assert_array_equal(decode(genotypes).T, [[0, 1, 0, np.nan], [1, 1, 2, np.nan], [0, 1, 2, 1]])
    assert genotypes.notes == {decoding.SPLIT: 1}


def test_a_dosage_beyond_the_first_index_block_is_noticed(tmp_path):
    doses = np.ones((2, 70_000))
    doses[0, -1] = 0.25
    genotypes = open_genotypes(write_pgen(tmp_path / "x", doses))
    assert genotypes.notes == {decoding.DOSAGES: 1}
    assert_array_equal(decode(genotypes), doses)


def test_a_psam_of_another_length_is_refused(tmp_path):
    path = write_pgen(tmp_path / "x", random_doses(3))
    path.with_suffix(".psam").write_text("#IID\na\nb\n")
    with pytest.raises(InputError, match=r"3 samples and 23 variants, but x\.psam lists 2"):
        open_genotypes(path)


def test_a_bed_may_be_named_pgen(tmp_path):
    path = write_bed(tmp_path / "x", random_doses()).rename(tmp_path / "x.pgen")
    assert_array_equal(decode(open_genotypes(path)), random_doses())


@needs_plink2
@pytest.mark.parametrize("options", [["vzs"], ["format=2"]])
def test_hard_calls_written_by_plink2(tmp_path, options):
    write_bed(tmp_path / "x", random_doses())
    plink2("--bfile", tmp_path / "x", "--make-pgen", *options, "--out", tmp_path / "y")
    assert_array_equal(decode(open_genotypes(tmp_path / "y.pgen")), random_doses())


@needs_plink2
def test_dosages_written_by_plink2(tmp_path):
    doses = random_doses() * 0.83
    vcf = write_vcf(tmp_path / "x", doses)
    plink2("--vcf", vcf, "dosage=DS", "--make-pgen", "--out", tmp_path / "y")
    assert_allclose(decode(open_genotypes(tmp_path / "y.pgen")), doses, atol=1e-4)
