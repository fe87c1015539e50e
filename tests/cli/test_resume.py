import json
import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from mbic_core import selection
from mbic_core.writers.journal import Journal

SELECT = "select --bfile g --pheno pheno.tsv --covar covar.tsv"
JOURNAL = Path("out.resume.jsonl")
KILLED_AFTER_TWO_TRAITS = """
import os, signal, sys
from mbic_core.cli import main
from mbic_core.writers.journal import Journal

def add(journal, trait, fit, add=Journal.add):
    add(journal, trait, fit)
    if trait == "b":
        os.kill(os.getpid(), signal.SIGKILL)

Journal.add = add
main(sys.argv[1:])
"""


@pytest.fixture(autouse=True)
def three_traits(study):
    for name, variant in (("b", 11), ("c", 20)):
        study.pheno[name] = study.doses[:, variant] + study.random.normal(0, 0.5, 200)
    study.save()


@pytest.fixture
def searched(monkeypatch):
    """Counts the traits that are searched."""
    calls, search = [], selection._fit
    monkeypatch.setattr(selection, "_fit", lambda *given: calls.append(1) or search(*given))
    return calls


@pytest.fixture
def interrupt(mbic, monkeypatch):
    def interrupt(line=SELECT):
        def add(journal, trait, fit, add=Journal.add):
            add(journal, trait, fit)
            if trait == "b":
                raise KeyboardInterrupt

        with monkeypatch.context() as patch:
            patch.setattr(Journal, "add", add)
            mbic(line, status=130)

    return interrupt


def results():
    files = {path.name: path.read_text() for path in Path().glob("out*")}
    return {name: json.loads(t) if name.endswith(".json") else t for name, t in files.items()}


def test_a_killed_run_resumes_and_writes_the_same_files(mbic, searched):
    line = f"{SELECT} --stability 3"
    command = [sys.executable, "-c", KILLED_AFTER_TWO_TRAITS, *line.split(), "--out", "out"]
    assert subprocess.run(command, capture_output=True).returncode == -signal.SIGKILL
    assert list(results()) == [JOURNAL.name]

    assert "2 of 3 traits are done" in mbic(line).out
    assert len(searched) == 1
    assert not JOURNAL.exists()
    resumed = results()
    mbic(line)
    assert len(searched) == 4
    assert resumed == results()


def test_threads_memory_and_rewritten_tables_do_not_matter(mbic, study, interrupt):
    interrupt()
    study.pheno[::-1].to_csv("moved.tsv", sep="\t")
    line = SELECT.replace("pheno.tsv", "moved.tsv")
    assert "2 of 3 traits are done" in mbic(f"{line} --threads 1 --memory 64M").out


def replace_in(path, old, new):
    Path(path).write_text(Path(path).read_text().replace(old, new))


@pytest.mark.parametrize(
    ("options", "change", "named"),
    [
        ("--criterion bic", None, "--criterion"),
        ("--maf 0.3", None, "--maf"),
        ("--exclude list.txt", lambda s: Path("list.txt").write_text("v3\n"), "the candidates"),
        ("--remove list.txt", lambda s: Path("list.txt").write_text("s3\n"), "the traits"),
        ("", lambda s: os.utime("g.bed", (0, 0)), "the candidates"),
        ("", lambda s: replace_in("g.bim", "G", "T"), "the candidates"),
        ("", lambda s: (s.pheno + 1).to_csv("pheno.tsv", sep="\t"), "the traits"),
        ("", lambda s: (s.covar**2).to_csv("covar.tsv", sep="\t"), "the covariates"),
    ],
)
def test_a_changed_run_is_refused(mbic, study, interrupt, options, change, named):
    interrupt()
    kept = results()
    if change:
        change(study)
    assert f"have changed: {named}. Delete" in mbic(f"{SELECT} {options}", status=2).err
    assert results() == kept


def test_a_changed_table_of_candidates_is_refused(mbic, study, interrupt):
    table = study.pheno.assign(**{f"v{j}": study.doses[:, j] for j in range(30)})
    table.to_csv("table.csv")
    line = "select --table table.csv --response y,b,c"
    interrupt(line)
    table.assign(v3=np.roll(table.v3, 1)).to_csv("table.csv")
    assert "have changed: the candidates." in mbic(line, status=2).err


@pytest.mark.parametrize(("length", "n_left"), [(-1, 2), (-300, 2), (100, 3), (5, 3), (0, 3)])
def test_an_unfinished_line_is_searched_again(mbic, interrupt, searched, length, n_left):
    interrupt()
    whole = JOURNAL.read_bytes()
    JOURNAL.write_bytes(whole[:length])
    searched.clear()
    mbic(SELECT)
    assert len(searched) == n_left

    JOURNAL.write_bytes(whole[:length])
    interrupt()
    assert JOURNAL.read_bytes() == whole


@pytest.mark.parametrize("content", ["my notes", '{"format": "mbic-core journal"}\n', None])
def test_another_file_or_format_version_is_left_alone(mbic, interrupt, content):
    interrupt()
    header = json.loads(JOURNAL.read_text().splitlines()[0])
    JOURNAL.write_text(content := content or json.dumps(header | {"format_version": 2}) + "\n")
    assert "not a journal of format version 1" in mbic(SELECT, status=2).err
    assert JOURNAL.read_text() == content


def test_a_full_disk_keeps_the_earlier_results_and_the_finished_traits(mbic, interrupt):
    mbic(SELECT)
    earlier = results()
    interrupt()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (JOURNAL.stat().st_size + 100, limits[1]))
    JOURNAL.unlink()
    try:
        assert "out.*: File too large" in mbic(SELECT, status=4).err
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert results() == earlier | {JOURNAL.name: JOURNAL.read_text()}
    assert "2 of 3 traits are done" in mbic(SELECT).out
    assert results() == earlier
