"""Files written by other tools, read in each format and compared."""

import numpy as np
import pytest
from bed_reader import open_bed
from files.cohort import decode
from numpy.testing import assert_allclose, assert_array_equal

from mbic_core import open_genotypes
from mbic_core.files import decoding
from mbic_core.files.tables import read_table


@pytest.fixture
def samples(real_data):
    return real_data / "format_samples"


def assert_same_doses(first, second, atol=0.0):
    assert first.shape == second.shape
    ours, theirs = (g.variants.records(range(g.shape[1])) for g in (first, second))
    assert [{*record[3:]} for record in ours] == [{*record[3:]} for record in theirs]
    flipped = np.array([a[3] != b[3] for a, b in zip(ours, theirs, strict=True)])
    doses = decode(second)
    assert_allclose(decode(first), np.where(flipped, 2 - doses, doses), atol=atol)


@pytest.mark.parametrize("name", ["mice_hyper", "human_asthma", "maize_mdp"])
def test_bed_equals_bed_reader(real_data, name):
    path = real_data / name / f"{name}.bed"
    genotypes = open_genotypes(path)
    with open_bed(path) as reference:
        assert_array_equal(decode(genotypes), reference.read())
        assert genotypes.samples.iid == reference.iid.tolist()
        assert genotypes.variants.a1.to_pylist() == reference.allele_1.tolist()
        assert_array_equal(genotypes.variants.positions(), reference.bp_position)


@pytest.mark.parametrize(
    ("first", "second", "atol"),
    [
        ("regenie/example.bed", "regenie/example.pgen", 0),
        ("regenie/example.bed", "regenie/example.bgen", 0),
        ("regenie/example_3chr.bed", "regenie/example_3chr.bgen", 0),
        ("gaston_LCT/LCT.bed", "gaston_LCT/LCT.vcf.gz", 0),
        ("bgen/complex.vcf", "bgen/complex.bgen", 1e-6),
        ("bgen/example.16bits.zstd.bgen", "bgen/example.8bits.bgen", 0.01),
    ],
)
def test_pitfall_13_formats_agree_once_alleles_are_aligned(samples, first, second, atol):
    assert_same_doses(open_genotypes(samples / first), open_genotypes(samples / second), atol)


def test_bgen_layout_1(samples):
    old = open_genotypes(samples / "bgen/example.v11.bgen", sample=samples / "bgen/example.sample")
    assert_same_doses(old, open_genotypes(samples / "bgen/example.16bits.zstd.bgen"), 1e-3)


@pytest.mark.parametrize(("name", "n_split"), [("all_ploidy", 2), ("chr21_phase3_start", 3)])
def test_pitfall_12_split_sites_equal_counts_of_allele_codes(samples, name, n_split):
    import pgenlib

    path = samples / "plink2" / f"{name}.pgen"
    pvar = pgenlib.PvarReader(bytes(path.with_suffix(".pvar.zst")))
    reader = pgenlib.PgenReader(bytes(path), pvar=pvar)
    codes, expected = np.empty(2 * 2504, np.int32), []
    for site in range(pvar.get_variant_ct()):
        reader.read_alleles(site, codes)
        for allele in range(1, pvar.get_allele_ct(site)):
            copies = (codes == allele).reshape(-1, 2).sum(axis=1)
            expected.append(np.where(codes[::2] < 0, np.nan, copies))
    genotypes = open_genotypes(path)
    assert_array_equal(decode(genotypes).T, expected)
    assert genotypes.notes == {decoding.SPLIT: n_split}


def test_pitfall_15_maize_traits_as_published(real_data):
    original = read_table(real_data / "maize_mdp/original/mdp_traits.txt")
    clean = read_table(real_data / "maize_mdp/maize_mdp.pheno.tsv")
    assert original.names == ["Taxa", "EarHT", "dpoll", "EarDia"]
    assert original.text("taxa") == clean.text("IID")
    assert_array_equal(original.matrix([1, 2, 3]), clean.matrix([2, 3, 4]))


def test_pitfall_06_cages_are_categories(real_data):
    table = read_table(real_data / "mice_hs/mice_hs.covar.tsv")
    assert not table.is_numeric("cage")
    assert table.categories("gender")[1] == ["F", "M"]
