import errno
import os
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from mbic_core import InputError, cli


@pytest.fixture
def run_command(monkeypatch):
    def run_command(run):
        command = SimpleNamespace(add_arguments=lambda parser: None, run=run)
        monkeypatch.setitem(cli.COMMANDS, "trial", "a command for tests")
        monkeypatch.setitem(sys.modules, "mbic_core.cli.trial", command)
        return cli.main(["trial"])

    return run_command


def test_help_imports_nothing_heavy():
    code = "import sys, mbic_core.cli as c; c.main(['--help']); print(*sys.modules)"
    words = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "usage:" in words
    assert not {"numpy", "pyarrow", "scipy", "tqdm"} & set(words)


def test_version_and_usage(capsys):
    assert cli.main(["--version"]) == 0
    assert capsys.readouterr().out.startswith("mbic 0.")
    assert cli.main([]) == cli.main(["selekt"]) == 2


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (InputError("y is constant"), 2, "y is constant"),
        (FileNotFoundError(errno.ENOENT, "No such file", "a.bed"), 2, "a.bed: No such file"),
        (OSError(errno.ENOSPC, "No space left"), 4, "No space left"),
        (MemoryError(), 4, "out of memory"),
        (KeyboardInterrupt(), 130, "interrupted"),
    ],
)
def test_failures_are_one_line_and_a_status(run_command, capsys, error, status, message):
    def fail(arguments):
        raise error

    assert run_command(fail) == status
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_sigterm_unwinds(run_command):
    with pytest.raises(SystemExit) as stop:
        run_command(lambda arguments: signal.raise_signal(signal.SIGTERM))
    assert stop.value.code == 143


def test_a_closed_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    code = "import sys, mbic_core.cli as c; sys.exit(c.main(['--version']))"
    done = subprocess.run([sys.executable, "-c", code], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs" / "command-line.md").read_text()
    examples = [line.split()[1:] for line in manual.splitlines() if line.startswith("mbic ")]
    monkeypatch.chdir(tmp_path)
    assert {cli.main(example) for example in examples} == {0}
