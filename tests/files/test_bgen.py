import numpy as np
import pytest
from bgen import BgenWriter
from files.cohort import decode, random_doses, write_bgen
from numpy.testing import assert_allclose

from mbic_core import InputError, open_genotypes
from mbic_core.files import decoding


def test_pitfall_12_alleles_ploidy_and_phase(tmp_path):
    path, gap = tmp_path / "x.bgen", np.nan
    with BgenWriter(path, 2, samples=["a", "b"]) as writer:
        three = np.array([[0, 0, 0.2, 0.8, 0, 0], [0, 0, 0, 0, 1, 0]])  # AA AC CC AG CG GG
        writer.add_variant("m", "m", "1", 1, ["A", "C", "G"], three)
        male_x = np.array([[0.2, 0.8, gap], [0, 1, 0]])
        writer.add_variant("x", "x", "X", 2, ["A", "C"], male_x, ploidy=np.array([1, 2], np.uint8))
        phased = np.array([[0.8, 0.2, 0, 1], [gap] * 4])
        writer.add_variant("p", ".", "X", 3, ["A", "C"], phased, phased=True)
    genotypes = open_genotypes(path)
    assert genotypes.variants.ids(range(4)) == ["m", "m", "x", "p"]
    assert genotypes.variants.a1.to_pylist() == ["C", "G", "C", "C"]
    assert_allclose(decode(genotypes).T, [[0.4, 1], [0.8, 1], [1.6, 1], [1.2, gap]], atol=1e-6)
    assert genotypes.notes == {decoding.SPLIT: 1, decoding.NOT_DIPLOID: 1, decoding.DOSAGES: 4}


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("ID_1 ID_2 missing sex\n0 0 0 D\nf 1 0 1\ng 2 0 2\n", [("f", "1"), ("g", "2")]),
        ("ID missing sex\n0 0 D\n0 0 1\n1 0 2\n", [("0",), ("1",)]),
        ("person sex\n0 D\na 1\nb 2\n", [("a",), ("b",)]),
    ],
)
def test_pitfall_03_a_sample_file_replaces_joined_ids(tmp_path, text, keys):
    path = write_bgen(tmp_path / "x", random_doses(2), ["f_1", "g_2"])
    (tmp_path / "other.sample").write_text(text)
    samples = open_genotypes(path, sample=tmp_path / "other.sample").samples
    assert (samples.keys(), samples.sex.tolist()) == (keys, [1, 2])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ID_1 ID_2\n0 0\ng 2\nf 1\n", "in another order"),
        ("ID_1 ID_2\n0 0\nf 1\n", "holds 2 samples, but .* lists 1"),
        ("ID_1 ID_2\nf 1\ng 2\n", "line of column types"),
    ],
)
def test_a_sample_file_that_does_not_fit(tmp_path, text, message):
    path = write_bgen(tmp_path / "x", random_doses(2), ["f_1", "g_2"])
    path.with_suffix(".sample").write_text(text)
    with pytest.raises(InputError, match=message):
        open_genotypes(path)


def test_ids_are_never_invented(tmp_path):
    with BgenWriter(tmp_path / "x.bgen", 1) as writer:
        writer.add_variant("v", "v", "1", 1, ["A", "C"], np.array([[0.0, 1, 0]]))
    with pytest.raises(InputError, match="holds no sample IDs"):
        open_genotypes(tmp_path / "x.bgen")
