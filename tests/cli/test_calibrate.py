import json
import sys

import pytest

from mbic_core.cli import main

# The contrast falls by 3.76 for each parameter beyond the fifth, as in Keribin's sample.
CONTRAST = {size: 100 * max(5 - size, 0) - 3.76 * size for size in range(1, 21)}


@pytest.fixture
def run(tmp_path):
    def run(header, rows, *options):
        (tmp_path / "in.csv").write_text("\n".join([header, *rows]) + "\n")
        out = tmp_path / "out"
        status = main(["calibrate", str(tmp_path / "in.csv"), "--out", str(out), *options])
        record = out.with_suffix(".calibration.json")
        return status, json.loads(record.read_text()) if record.exists() else None

    return run


def test_chooses_a_model_and_plots_its_name_as_text(run, tmp_path):
    rows = [rf"$\x{size}$,{size},{value}" for size, value in CONTRAST.items()]
    status, record = run("Model,Pen_Shape,Contrast", rows, "--plot")
    assert (status, record["model"]) == (0, r"$\x5$")
    assert record["c_opt"] == pytest.approx(7.52)
    assert (tmp_path / "out.calibration.png").read_bytes().startswith(b"\x89PNG")


def test_judges_bic_from_log_likelihoods(run):
    rows = [f"m{size},{size},{-value}" for size, value in CONTRAST.items()]
    _, record = run("model,df,logLik", rows, "--complexity=df", "--n=400", "--n-underlying=524000")
    judged = [(each["model"], each["accepted"]) for each in record["bic"].values()]
    assert judged == [("m20", False), ("m5", True), ("m5", True)]


def test_inconclusive_table_fails_but_keeps_its_diagnostics(run, tmp_path, capsys):
    rows = [f"{size},{1 / size}" for size in CONTRAST]
    status, record = run("shape,contrast", rows, "--plot")
    assert (status, record["model"]) == (2, None)
    assert "no linear tail" in capsys.readouterr().err
    assert (tmp_path / "out.calibration.png").exists()
    assert run("shape,contrast", rows, "--method=slope")[0] == 0
    assert "Caution: The contrast has no linear tail" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("header", "last", "options", "message"),
    [
        ("shape,contrast", "21,NA", [], "line 22, column 'contrast': the value is missing"),
        ("dimension,loglik", "21,", [], "line 22, column 'loglik': the value is missing"),
        ("shape,rss", "21,-79", [], "no column 'contrast'; it has shape, rss"),
        ("shape,contrast", "21,-79", ["--n=9"], "--loglik"),
        ("shape,contrast", "21,-79", ["--n-underlying=9"], "needs --n"),
    ],
)
def test_bad_input_names_its_cause(run, capsys, header, last, options, message):
    rows = [f"{size},{value}" for size, value in CONTRAST.items()]
    assert run(header, [*rows, last], *options) == (2, None)
    assert message in capsys.readouterr().err


def test_plot_without_matplotlib_names_the_extra(run, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    rows = [f"{size},{value}" for size, value in CONTRAST.items()]
    assert run("shape,contrast", rows, "--plot") == (2, None)
    assert "mbic-core[plot]" in capsys.readouterr().err
