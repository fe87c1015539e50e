"""The .bed with its .fam and .bim."""

import gzip

import numpy as np
import pytest
from files.cohort import random_doses, write_bed

from mbic_core import InputError, open_genotypes
from mbic_core.files import delimited
from mbic_core.files.samples import read_samples
from mbic_core.files.variants import read_variants


@pytest.fixture
def bed(tmp_path):
    return write_bed(tmp_path / "x", random_doses())


def written(path, text):
    path.write_bytes(text.encode())
    return path


def test_the_file_is_mapped_not_copied(bed):
    (part,) = open_genotypes(bed).parts
    assert isinstance(part, np.memmap)
    assert (part.filename, part.flags.writeable) == (bed, False)


@pytest.mark.parametrize(("start", "message"), [(b"l\x1b\0", "sample-major"), (b"chr", "63 68 72")])
def test_other_layouts_are_refused(bed, start, message):
    bed.write_bytes(start + bed.read_bytes()[3:])
    with pytest.raises(InputError, match=message):
        open_genotypes(bed)


@pytest.mark.parametrize("suffix", [".fam", ".bim"])
def test_companions_must_exist_and_fit(bed, suffix):
    path = bed.with_suffix(suffix)
    path.write_text("".join(path.read_text().splitlines(keepends=True)[1:]))
    with pytest.raises(InputError, match="do not belong together"):
        open_genotypes(bed)
    path.unlink()
    with pytest.raises(InputError, match=rf"needs x\{suffix}"):
        open_genotypes(bed)


def test_a_compressed_bim_is_found(bed):
    bim = bed.with_suffix(".bim")
    bed.with_suffix(".bim.gz").write_bytes(gzip.compress(bim.read_bytes()))
    bim.unlink()
    assert open_genotypes(bed).variants.ids([22]) == ["v22"]


def test_pitfall_15_fam_with_mixed_blanks_crlf_and_no_final_newline(tmp_path):
    text = " f1 a\t0 0  1\t-9 3\r\n\r\nf2 a\t0 0 F\t1.5 4 \r\nf3 c\t0 0 NA\tNA 5"
    samples = read_samples(written(tmp_path / "x.fam", text))
    assert samples.keys() == [("f1", "a"), ("f2", "a"), ("f3", "c")]
    assert samples.sex.tolist() == [1, 2, 0]
    assert samples.phenotype_names == ["PHENO1", "PHENO2"]
    np.testing.assert_array_equal(samples.table.numbers("PHENO1"), [-9, 1.5, np.nan])


def test_pitfall_03_psam_without_fid(tmp_path):
    text = "##made by hand\n#IID\tSEX\tsite\na\t2\tNew York\nb\t1\tOslo\n"
    samples = read_samples(written(tmp_path / "x.psam", text))
    assert (samples.fid, samples.iid, samples.phenotype_names) == (None, ["a", "b"], ["site"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("f a 0 0 1 1\nf a 0 0 2 1\n", "'f a' 2 times"),
        ("f a 0\n", "3 columns and no header"),
        ("f a 0 0 1 1\nf b 0 0 1\nf c 0 0 1 1\n", "line 2: expected 6 fields and found 5"),
        ("#IID\n", "no samples"),
    ],
)
def test_bad_samples(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_samples(written(tmp_path / "x.fam", text))


@pytest.mark.parametrize(
    "text",
    [
        "01\trs1\t0.5\t100000\tT\tC\n",
        "01 rs1 1e+05 T C\n",
        '##INFO=<ID=N,Description="a, b">\n#CHROM\tPOS\tID\tREF\tALT\tINFO\n'
        "01\t100000\trs1\tC\tT\tN=two words\n",
    ],
)
def test_variant_file_layouts(tmp_path, text):
    variants = read_variants(written(tmp_path / "x.bim", text))
    assert variants.records([0]) == [("01", 100000, "rs1", "T", "C")]


@pytest.mark.parametrize("position", ["12.5", "NA", "twelve"])
def test_a_bad_position_is_located_in_a_later_block(tmp_path, monkeypatch, position):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 256)
    text = "1 a 0 5 A C\n" * 200 + f"\n1 b 0 {position} A C\n"
    with pytest.raises(InputError, match=f"line 202, column 'POS': '{position}'"):
        read_variants(written(tmp_path / "x.bim", text))


def test_pitfall_10_repeated_ids_matter_only_when_asked_for(tmp_path):
    text = "1 . 0 5 A C\n1 . 0 6 G T\n2 rs1 0 7 A G\n2 rs1 0 7 C G\n2 rs2 0 8 A G\n"
    variants = read_variants(written(tmp_path / "x.bim", text))
    assert variants.ids([4, 1]) == ["rs2", "1:6:T:G"]
    assert variants.ids([]) == []
    assert variants.mask(["rs1", "1:5:C:A", "absent"]).tolist() == [1, 0, 1, 1, 0]
    assert variants.locate(["rs2", "2:7:G:C"]).tolist() == [4, 3]
    with pytest.raises(InputError, match=r"2 variants are named 'rs1'.* 2:7:G:A or 2:7:G:C"):
        variants.locate(["rs1"])
    with pytest.raises(InputError, match="No variant is named 'rs3'"):
        variants.locate(["rs3"])


def test_pitfall_11_chromosome_labels_are_kept(tmp_path):
    labels = ["24", "Y", "chr1", "01", "1", "scaffold_7"]
    text = "".join(f"{label} v 0 -9 1 2\n" for label in [*labels, "Y"])
    codes, found = read_variants(written(tmp_path / "x.bim", text)).chromosome_codes()
    assert (codes.tolist(), found) == ([0, 1, 2, 3, 4, 5, 1], labels)
