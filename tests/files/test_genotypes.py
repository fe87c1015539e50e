"""What holds for every format, and for lists of files."""

import errno
import io
import shutil
import subprocess
import sys
import tempfile
from types import SimpleNamespace

import numpy as np
import pytest
from files.cohort import (
    decode,
    random_doses,
    write_bcf,
    write_bed,
    write_bgen,
    write_pgen,
    write_vcf,
)
from numpy.testing import assert_allclose, assert_array_equal

from mbic_core import InputError, open_genotypes
from mbic_core.files import decoding

WRITERS = [write_bed, write_pgen, write_bgen, write_vcf, write_bcf]


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK_CALLS", 80)


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize("n_samples", [1, 6, 36, 37, 131])
def test_pitfall_13_every_format_packs_copies_of_a1(tmp_path, write, n_samples):
    doses = random_doses(n_samples, 70)
    genotypes = open_genotypes(write(tmp_path / "x", doses))
    assert genotypes.shape == doses.shape
    assert genotypes.samples.iid[-1] == f"s{n_samples - 1}"
    assert genotypes.variants.records([69]) == [("1", 70, "v69", "G", "A")]
    assert [part.dtype for part in genotypes.parts] == [np.uint8]
    assert_array_equal(decode(genotypes), doses)
    assert genotypes.notes == {}


@pytest.mark.parametrize("write", WRITERS[1:])
def test_dosages_follow_hard_calls_without_rounding(tmp_path, write):
    doses = random_doses()
    doses[:, 10:20] *= 0.9
    genotypes = open_genotypes(write(tmp_path / "x", doses), dosage=True)
    assert [part.dtype for part in genotypes.parts] == [np.uint8, np.float32]
    assert_allclose(decode(genotypes), doses, atol=1e-4)
    assert genotypes.notes[decoding.DOSAGES] >= 10


@pytest.mark.parametrize("write", [write_pgen, write_bgen])
def test_hard_calls_from_dosages(tmp_path, write):
    path = write(tmp_path / "x", np.array([[0.05, 0.5, 1.08, 1.85, 1.95, np.nan]]).T)
    called = decode(open_genotypes(path, dosage=False))
    assert_array_equal(called.ravel(), [0, np.nan, 1, np.nan, 2, np.nan])


@pytest.mark.parametrize("write", [write_bed, write_pgen, write_vcf])
def test_dosages_cannot_be_had_from_hard_calls(tmp_path, write):
    with pytest.raises(InputError, match="only hard calls"):
        open_genotypes(write(tmp_path / "x", random_doses()), dosage=True)


@pytest.mark.parametrize("write", WRITERS)
def test_pitfall_02_sample_ids_stay_text(tmp_path, write):
    ids = ["007", "7", "NA", "10E1", "#12"]
    assert open_genotypes(write(tmp_path / "x", random_doses(5), ids)).samples.iid == ids


@pytest.mark.parametrize("write", WRITERS)
def test_pitfall_01_later_files_are_matched_by_id(tmp_path, write):
    doses = random_doses(n_variants=40)
    if write is not write_bed:
        doses[:, 30:] *= 0.5
    order = np.random.default_rng(1).permutation(len(doses))
    first = write_bed(tmp_path / "a", doses[:, :15])
    second = write(tmp_path / "b", doses[order, 15:], [f"s{i}" for i in order], chrom="chrX")
    genotypes = open_genotypes([first, second])
    assert_allclose(decode(genotypes), doses, atol=1e-4)
    codes, labels = genotypes.variants.chromosome_codes()
    assert (codes.tolist(), labels) == ([0] * 15 + [1] * 25, ["1", "chrX"])
    assert genotypes.notes["files whose samples were put in the order of the first"] == 1


def test_lists_that_are_not_one_genome(tmp_path):
    first = write_bed(tmp_path / "a", random_doses(4))
    second = write_bed(tmp_path / "b", random_doses(5))
    with pytest.raises(InputError, match="only one lists 's4 s4'"):
        open_genotypes([first, second])
    with pytest.raises(InputError, match="more than once"):
        open_genotypes([first, tmp_path / "a"])
    with pytest.raises(InputError, match="is empty"):
        open_genotypes([])


def test_a_prefix_may_have_dots_but_must_mean_one_file(tmp_path):
    write_bed(tmp_path / "chr1.qc.x", random_doses())
    assert open_genotypes(str(tmp_path / "chr1.qc")).shape == (37, 23)
    write_pgen(tmp_path / "chr1.qc.x", random_doses())
    with pytest.raises(InputError, match=r"could mean chr1\.qc\.bed or chr1\.qc\.pgen"):
        open_genotypes(tmp_path / "chr1.qc")
    with pytest.raises(InputError, match="neither a genotype file"):
        open_genotypes(tmp_path / "chr2")


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize("kept", [0, 0.01, 0.3, 0.6, 0.97])
def test_a_truncated_file_is_refused(tmp_path, write, kept):
    path = write(tmp_path / "x", random_doses(200))
    data = path.read_bytes()
    path.write_bytes(data[: int(kept * len(data))])
    with pytest.raises(InputError, match=rf"x\{path.suffix}"):
        decode(open_genotypes(path))


def test_restriction_narrows_and_shares_one_lazy_decoding(tmp_path, monkeypatch):
    stored = []
    monkeypatch.setattr(decoding, "store", lambda *_: stored.append(1) or [np.empty((4, 1))])
    genotypes = open_genotypes(write_pgen(tmp_path / "x", random_doses(3, 4)))
    narrow = genotypes.restrict([True, True, False, True]).restrict([False, True, True, True])
    assert (genotypes.included, stored) == (None, [])
    assert narrow.included.tolist() == [False, True, False, True]
    assert narrow.parts is genotypes.parts
    assert stored == [1]
    with pytest.raises(InputError, match="one boolean for each of 4"):
        genotypes.restrict([0, 1, 2, 3])


@pytest.mark.parametrize(
    ("write", "module", "extra"),
    [(write_pgen, "pgenlib", "pgen"), (write_bgen, "bgen", "bgen"), (write_vcf, "cyvcf2", "vcf")],
)
def test_a_missing_extra_names_its_install_command(tmp_path, monkeypatch, write, module, extra):
    path = write(tmp_path / "x", random_doses())
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=rf'pip install "mbic-core\[{extra}\]"'):
        open_genotypes(path)


def test_a_full_disk_is_explained(tmp_path, monkeypatch):
    class FullFile(io.BytesIO):
        def write(self, data):
            raise OSError(errno.ENOSPC, "No space left on device")

    path = write_pgen(tmp_path / "x", random_doses())
    monkeypatch.setattr(tempfile, "TemporaryFile", FullFile)
    with pytest.raises(InputError, match=r"No space left on device\. Set TMPDIR"):
        decode(open_genotypes(path))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10))
    with pytest.raises(InputError, match=r"GB are free\. Set TMPDIR"):
        decode(open_genotypes(path))


def test_reading_never_imports_pandas(tmp_path):
    paths = [write(tmp_path / write.__name__, random_doses()) for write in WRITERS]
    table = tmp_path / "table.csv"
    table.write_text("id;y;sex\na;1,5;f\n\nb;NA;m\n")
    script = """
import sys, mbic_core
from mbic_core.files.tables import read_table
table = read_table(sys.argv[1])
table.numbers("y"), table.categories("sex"), table.is_numeric("id")
data = mbic_core.open_genotypes(sys.argv[2:])
data.parts, data.samples.sex, data.variants.ids([0]), data.variants.mask(["1:1:A:G"])
data.variants.chromosome_codes(), data.variants.positions()
sys.exit("pandas" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, table, *paths], check=True)
