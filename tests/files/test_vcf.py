import gzip

import cyvcf2
import numpy as np
import pytest
from files.cohort import decode, random_doses, write_vcf, write_vcf_sites
from numpy.testing import assert_allclose, assert_array_equal

from mbic_core import InputError, open_genotypes
from mbic_core.files import decoding

GAP = np.nan


def opened(tmp_path, *sites, **options):
    sites = [(alt, fields, cells.split()) for alt, fields, cells in sites]
    return open_genotypes(write_vcf_sites(tmp_path / "x.vcf", list("abcd"), sites), **options)


def test_pitfall_12_an_allele_index_is_never_a_dose(tmp_path):
    genotypes = opened(tmp_path, ("C,G", "GT", "0/2 1|2 2/2 ./."), (".", "GT", "0/0 0/0 0/0 0/0"))
    assert genotypes.variants.a1.to_pylist() == ["C", "G"]
    assert_array_equal(decode(genotypes).T, [[0, 1, 0, GAP], [1, 1, 2, GAP]])
    assert genotypes.notes == {decoding.SPLIT: 1, "sites without an alternative allele, skipped": 1}


def test_pitfall_11_haploid_calls_count_twice(tmp_path):
    genotypes = opened(tmp_path, ("C", "GT", "1 0 0/1 ."), ("C", "GT", "0/0/0/1 1/. 1/1/1/1 0/0"))
    assert_array_equal(decode(genotypes).T, [[2, 0, 1, GAP], [0.5, GAP, 2, 0]])
    assert genotypes.notes == {
        decoding.NOT_DIPLOID: 4,
        "partly missing calls such as 0/., set to missing": 1,
    }


def test_ds_is_preferred_to_gt_unless_declined(tmp_path):
    sites = [
        ("C", "GT:DS", "0/1:0.9 1:0.8 .:1.2 0/0"),
        ("C,G", "GT:DS", "0/1:0.9,0.1 2/2:0,1.8 ./.:. 0/0:0,0"),
        ("C", "GT", "0/0 0/1 1/1 0/0"),
    ]
    dosages = [[0.9, 1.6, 1.2, GAP], [0.9, 0, GAP, 0], [0.1, 1.8, GAP, 0], [0, 1, 2, 0]]
    assert_allclose(decode(opened(tmp_path, *sites)).T, dosages, atol=1e-6)
    calls = [[1, 2, GAP, 0], [1, 0, GAP, 0], [0, 2, GAP, 0], [0, 1, 2, 0]]
    assert_array_equal(decode(opened(tmp_path, *sites, dosage=False)).T, calls)


def test_a_site_whose_ds_is_all_absent_is_missing(tmp_path):
    genotypes = opened(tmp_path, ("C,G", "GT:DS", "./. ./. ./. ./."), ("C", "DS", ". . . ."))
    assert_array_equal(decode(genotypes), np.full((4, 3), GAP))


@pytest.mark.parametrize(
    ("site", "message"),
    [
        (("C", "GT", "0/0 0/2 0/0 0/0"), "site 1:1: GT names allele 2"),
        (("C", "DS", "0 -9 1 2"), "site 1:1: DS is -9"),
        (("C,G", "DS", "0 1 1 2"), "one value for each ALT"),
        (("C", "GT", "0/0 0/1"), "malformed at its first site"),
        (("C", "GP", "1,0,0 1,0,0 1,0,0 1,0,0"), "no GT or DS field"),
        ((".", "GT", "0/0 0/0 0/0 0/0"), "holds no variants"),
    ],
)
def test_bad_sites(tmp_path, site, message):
    with pytest.raises(InputError, match=message):
        opened(tmp_path, site)


def test_plain_gzip_and_crlf(tmp_path):
    text = write_vcf(tmp_path / "x", random_doses()).read_bytes().replace(b"\n", b"\r\n")
    (tmp_path / "y.VCF.gz").write_bytes(gzip.compress(text))
    genotypes = open_genotypes(tmp_path / "y.VCF.gz")
    assert genotypes.samples.iid[-1] == "s36"
    assert_array_equal(decode(genotypes), random_doses())


@pytest.mark.parametrize(("name", "mode"), [("y.vcf.gz", "wz"), ("y.bcf", "wb")])
def test_a_file_cut_between_compressed_blocks_is_refused(tmp_path, name, mode):
    reader = cyvcf2.VCF(str(write_vcf(tmp_path / "x", random_doses(200, 400))))
    writer = cyvcf2.Writer(str(tmp_path / name), reader, mode=mode)
    for site in reader:
        writer.write_record(site)
    writer.close()
    assert open_genotypes(tmp_path / name).shape == (200, 400)
    data = (tmp_path / name).read_bytes()
    last_data_block = data.rindex(data[:14], 0, -28)
    (tmp_path / name).write_bytes(data[:last_data_block])
    with pytest.raises(InputError, match="truncated"):
        open_genotypes(tmp_path / name)


def test_alleles_in_another_encoding_are_refused(tmp_path):
    path = write_vcf(tmp_path / "x", random_doses(2), ["a", "b"])
    path.write_bytes(path.read_bytes().replace(b"\tA\tG\t", b"\t\xe9\t\xe9\t"))
    with pytest.raises(InputError, match="not UTF-8"):
        open_genotypes(path)
