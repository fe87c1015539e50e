import sys

from mbic_core.cli import progress
from mbic_core.cli.progress import progress_bar


def test_no_bar_outside_a_terminal(capsys):
    with progress_bar() as report:
        assert report is None


def test_a_terminal_shows_a_bar_only_on_a_long_run(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with progress_bar() as report:
        report("screening", 5, 10)
    assert capsys.readouterr().err == ""

    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    with progress_bar() as report:
        report("screening", 5, 10)
        report("checking", 2, 10)
    shown = capsys.readouterr().err
    assert "screening:  50%" in shown
    assert "checking:  20%" in shown
