import csv
import json
import subprocess
import sys

import pytest

from mbic_core import tumor
from mbic_core.cli import main

SAMPLE = tumor.simulate(4, 0, n_segments=60, normal_fraction=0.3)


@pytest.fixture
def arguments(tmp_path):
    def arguments(sample=SAMPLE, header="Major,BAF,LRR,n_SNPs", last=""):
        columns = zip(sample.baf, sample.lrr, sample.n_snps, strict=True)
        rows = [f"=1+1,{baf},{lrr},{n:.0f}" for baf, lrr, n in columns]
        (tmp_path / "in.csv").write_text("\n".join([header, *rows, last]))
        return ["tumor", str(tmp_path / "in.csv"), "--out", str(tmp_path / "out")]

    return arguments


def test_writes_calls_beside_the_input_columns(arguments, tmp_path):
    assert main([*arguments(), "--plot"]) == 0
    record = json.loads((tmp_path / "out.tumor.json").read_text())
    assert (record["purity"], record["max_copy_number"]) == pytest.approx((0.7, 4), abs=0.002)
    rows = list(
        csv.DictReader((tmp_path / "out.segments.tsv").read_text().splitlines(), delimiter="\t")
    )
    assert [int(row["MAJOR"]) for row in rows] == list(SAMPLE.major)
    assert rows[0]["input_Major"] == "'=1+1"
    assert (tmp_path / "out.tumor.png").read_bytes().startswith(b"\x89PNG")


def test_unidentified_sample_gets_no_purity(arguments, tmp_path, capsys):
    assert main([*arguments(tumor.simulate(2, 0, states=[(1, 1)])), "--plot"]) == 0
    assert json.loads((tmp_path / "out.tumor.json").read_text())["purity"] is None
    assert "not identified" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"last": "x,62,0.1,300"}, "line 62, column 'BAF': the value is 62"),
        ({"header": "id,baf,ratio,n_snps"}, "--lrr"),
        ({"header": "Sample,baf,lrr,n_snps", "last": "b,0.6,0,300"}, "one sample in each file"),
    ],
)
def test_bad_input_names_its_cause(arguments, tmp_path, capsys, change, message):
    assert main(arguments(**change)) == 2
    assert message in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


def test_loads_no_heavy_library(arguments):
    code = f"import sys, mbic_core.cli as c; assert c.main({arguments()}) == 0; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pandas", "scipy", "matplotlib"} & set(loaded)


def test_the_table_of_segments_is_not_overwritten(arguments, tmp_path):
    command, given, *out = arguments()
    path = (tmp_path / given).rename(tmp_path / "out.segments.tsv")
    before = path.read_bytes()
    assert main([command, str(path), *out]) == 2
    assert path.read_bytes() == before
