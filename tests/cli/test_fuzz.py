"""Damaged input files give a result or a message, never a traceback.

`pytest tests/cli/test_fuzz.py --hypothesis-profile=long` tries many more.
"""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import mbic_core as mc
from mbic_core.cli import main
from mbic_core.tumor.simulation import simulate

STUDY = "select --bfile g --pheno pheno.tsv --covar covar.tsv --structure none"
COMMAND_OF_FILE = {
    "g.bed": STUDY,
    "g.bim": STUDY,
    "g.fam": STUDY,
    "pheno.tsv": STUDY,
    "covar.tsv": STUDY,
    "keep.txt": f"{STUDY} --keep keep.txt",
    "extract.txt": f"{STUDY} --extract extract.txt",
    "table.csv": "select --table table.csv --response y",
    "k.rel": "select --bfile g --pheno pheno.tsv --kinship k.rel",
    "k.rel.id": "select --bfile g --pheno pheno.tsv --kinship k.rel",
    "models.csv": "calibrate models.csv",
    "segments.csv": "tumor segments.csv --max-copy-number 3",
}
TOKENS = [
    *b"\t|,|;| |\n|\r|\r\n|\"|'|#|.|-|-9|0|NA|nan|inf|1e999|1e300|9999999999999999999999".split(
        b"|"
    ),
    *b"\0|\xff|\xef\xbb\xbf|\xc2\xa0|IID|FID|y|=1+1|{|}|[|]|:|null|true".split(b"|"),
]
# An edit replaces some bytes, most often near the start where the layout is decided.
EDITS = st.lists(
    st.tuples(
        st.integers(0, 60) | st.integers(0, 10**5),
        st.integers(0, 8) | st.integers(0, 10**4),
        st.lists(st.sampled_from(TOKENS), max_size=3).map(b"".join) | st.binary(max_size=4),
    ),
    min_size=1,
    max_size=4,
)
with_fixtures = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def damaged(text, edits):
    for position, length, replacement in edits:
        start = position % (len(text) + 1)
        text = text[:start] + replacement + text[start + length :]
    return text


@pytest.fixture
def files(study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ids = study.pheno.index[:40]
    Path("keep.txt").write_text("".join(f"{id_} {id_}\n" for id_ in ids))
    Path("extract.txt").write_text("v3\nv7\nv9\n")
    study.pheno.join(study.covar).assign(site=["a", "b"] * 100).to_csv("table.csv")
    np.savetxt("k.rel", np.corrcoef(study.doses[:40]) + np.eye(40), "%.3f", "\t")
    Path("k.rel.id").write_text("#IID\n" + "\n".join(ids))
    rows = (f"{k},{500 * 0.6**k - k + np.sin(k) / 9:.3f}\n" for k in range(1, 40))
    Path("models.csv").write_text("shape,contrast\n" + "".join(rows))
    sample = simulate(3, seed=0, n_segments=30)
    columns = np.column_stack([sample.baf, sample.lrr, sample.n_snps])
    np.savetxt("segments.csv", columns, "%.4g", ",", header="baf,lrr,n_snps", comments="")
    return {name: Path(name).read_bytes() for name in COMMAND_OF_FILE}


@pytest.mark.parametrize("name", COMMAND_OF_FILE)
@with_fixtures
@given(edits=EDITS)
def test_a_command_survives(name, files, edits, capsys):
    Path(name).write_bytes(damaged(files[name], edits))
    status = main([*COMMAND_OF_FILE[name].split(), "--out", "out"])
    message = capsys.readouterr().err
    assert status == 0 or (status in (2, 3) and "mbic: error: " in message)


def test_the_files_are_valid_before_the_damage(files):
    for command in set(COMMAND_OF_FILE.values()):
        assert main([*command.split(), "--out", "out"]) == 0


@with_fixtures
@given(edits=EDITS)
def test_a_saved_fit_loads_or_is_refused(edits, tmp_path):
    stored = Path(__file__).parents[1] / "results" / "version-1.model.json"
    (path := tmp_path / "model.json").write_bytes(damaged(stored.read_bytes(), edits))
    try:
        outcome = mc.Fit.load(path).summary()
    except mc.InputError as error:
        outcome = str(error)
    assert outcome
