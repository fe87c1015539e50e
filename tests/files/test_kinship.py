import gzip
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from oracle import doses, write_bed

from mbic_core.errors import InputError
from mbic_core.files.kinship import read_kinship

N = 52  # PLINK 2 wants 50, and zeros in the padding bits
IDS = [f"s{i}" for i in range(N)]
ORDER = np.array([49, 0, 3, 37, 1])
G = doses(np.random.default_rng(0), N, 200, least_frequency=0.3)
K = np.corrcoef(G)


def relationship():
    frequencies = G.mean(axis=0) / 2
    Z = (G - 2 * frequencies) / np.sqrt(2 * frequencies * (1 - frequencies))
    return Z @ Z.T / G.shape[1]


def king():
    heterozygous = (G == 1).sum(axis=1)
    distances = ((G[:, None] - G) ** 2).sum(axis=2)
    return 0.5 - distances / (4 * np.minimum.outer(heterozygous, heterozygous))


def assert_holds(path, expected, ids=IDS):
    kinship = read_kinship(path)
    assert kinship.samples.iid == ids
    np.testing.assert_allclose(kinship.matrix.among(ORDER), expected[ORDER][:, ORDER], atol=1e-5)


@pytest.fixture
def plink2(tmp_path):
    if not shutil.which("plink2"):
        pytest.skip("needs plink2")
    prefix = tmp_path / "x"
    write_bed(prefix, G)
    command = ["plink2", "--bfile", prefix, "--out", prefix, "--memory", "640"]
    return lambda *options: subprocess.run([*command, *options], check=True, capture_output=True)


@pytest.mark.parametrize("kind", ["rel", "king"])
@pytest.mark.parametrize("shape", ["square", "square0", "triangle"])
@pytest.mark.parametrize(
    ("coding", "suffix"), [((), ""), (["zs"], ".zst"), (["bin"], ".bin"), (["bin4"], ".bin")]
)
def test_plink2_matrices(plink2, tmp_path, kind, shape, coding, suffix):
    plink2(f"--make-{kind}", shape, *coding)
    assert_holds(tmp_path / f"x.{kind}{suffix}", king() if kind == "king" else relationship())


@pytest.mark.parametrize("ids", [(), ["id-header"], ["iid-only"]])
def test_gcta_matrices(plink2, tmp_path, ids):
    fam = tmp_path / "x.fam"
    if "iid-only" in ids:
        fam.write_text("".join(f"0 {name} 0 0 0 -9\n" for name in IDS))
    plink2("--make-grm-bin", *ids)
    plink2("--make-grm-list", *ids)
    (tmp_path / "x.grm.gz").write_bytes(gzip.compress((tmp_path / "x.grm").read_bytes()))
    for name in ("x.grm.bin", "x.grm", "x.grm.gz"):
        assert_holds(tmp_path / name, relationship())


@pytest.mark.parametrize("ids", [IDS, [str(100 - i) for i in range(N)]])
@pytest.mark.parametrize(
    "options", [{}, {"sep": "\t", "index_label": "id"}, {"sep": ";", "decimal": ","}]
)
def test_tables_whose_columns_have_another_order(tmp_path, ids, options):
    pd.DataFrame(K, ids, ids).iloc[:, ::-1].to_csv(tmp_path / "k.csv", **options)
    assert_holds(tmp_path / "k.csv", K, ids)


@pytest.mark.parametrize("index", [IDS, [["family"] * N, IDS]])
def test_tables_without_a_header(tmp_path, index):
    pd.DataFrame(K, index).to_csv(tmp_path / "k.txt", sep=" ", header=False)
    assert_holds(tmp_path / "k.txt", K)


def test_a_table_without_ids_is_refused(tmp_path):
    np.savetxt(tmp_path / "k.txt", K)
    with pytest.raises(InputError, match="its ID, then"):
        read_kinship(tmp_path / "k.txt")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("x.rel", b"1\n0 1\n", "ends after 2"),
        ("x.rel", b"1\n0 1\n0 0 1\n0 0 0 1\n", "too many rows"),
        ("x.rel", b"1 0 0\n0 1\n0 0 1\n", "sample 2 has 2 values, not 3"),
        ("x.rel", b"1\n0 one\n0 0 1\n", "one"),
        ("x.rel.bin", bytes(40), "40 bytes"),
        ("x.grm", b"1 1 9 1\n2 1 9 0\n", "expected 6 pairs"),
        ("x.grm.gz", b"not compressed", "Cannot read"),
        ("y.rel", b"1\n", r"y\.rel\.id"),
    ],
)
def test_damaged_files(tmp_path, name, content, message):
    for kind in ("rel", "grm"):
        (tmp_path / f"x.{kind}.id").write_text("f a\nf b\nf c\n")
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_kinship(tmp_path / name)


def test_a_prefix_is_not_a_matrix(tmp_path):
    with pytest.raises(InputError, match="Name the matrix itself"):
        read_kinship(tmp_path / "x")
