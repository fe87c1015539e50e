"""Compare two git revisions on this machine, and fail if the second is slower.

    python bench/compare.py BASE [NEW] [-k WORDS]

Each revision is built into its own folder, and this checkout's suite runs on both in turns. A case
is slower if its best time rose by more than the tolerance. Noise only adds time, so the cases that
look slower get more rounds, in which a false alarm finds its true best and a real one does not.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import PYTHON, run

ROOT = Path(__file__).resolve().parents[1]
TOLERANCE = 1.15
FIRST_ROUNDS, MAX_ROUNDS = 2, 8


def build(revision: str, folder: Path) -> Path:
    """An environment with this one's packages, behind the revision's own build."""
    commit = run("git", "-C", ROOT, "rev-parse", f"{revision}^{{commit}}").strip()
    source, target = folder / f"{commit}.source", folder / commit
    if not target.exists():
        run("git", "clone", "--quiet", "--no-checkout", ROOT, source)
        run("git", "-C", source, "checkout", "--quiet", commit)
        run(*PYTHON, "-m", "venv", "--without-pip", target)
        [packages] = target.glob("lib/*/site-packages")
        run(*PYTHON, "-m", "pip", "install", "--quiet", "--no-deps", "--target", packages, source)
        (packages / "outer.pth").write_text("\n".join(p for p in sys.path if "-packages" in p))
    return target / "bin" / "python"


def time_cases(python: Path, selection: list[str], report: Path) -> dict[str, float]:
    command = [python, "-P", "-m", "pytest", "-q", *selection, f"--benchmark-json={report}"]
    finished = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    if finished.returncode:
        sys.exit(f"the suite failed under {python}:\n{finished.stdout}{finished.stderr}")
    cases = json.loads(report.read_text())["benchmarks"]
    return {case["fullname"]: case["stats"]["min"] for case in cases}


def compare(pythons: list[Path], selection: list[str], report: Path) -> dict[str, float]:
    """The second's best time over the first's, by case."""
    best: list[dict[str, float]] = [{}, {}]
    for done in range(MAX_ROUNDS):
        for side in (0, 1) if done % 2 else (1, 0):
            for case, seconds in time_cases(pythons[side], selection, report).items():
                best[side][case] = min(seconds, best[side].get(case, seconds))
        ratios = {case: best[1][case] / best[0][case] for case in best[0]}
        if done + 1 >= FIRST_ROUNDS:
            selection = [case for case, ratio in ratios.items() if ratio > TOLERANCE]
            if not selection:
                break
    return ratios


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("base")
    parser.add_argument("new", nargs="?", default="HEAD")
    parser.add_argument("-k", default="", help="pytest's expression to choose cases")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        built = [build(revision, Path(name)) for revision in (arguments.base, arguments.new)]
        found = compare(built, ["bench", "-k", arguments.k], Path(name) / "report.json")
    for case, ratio in found.items():
        print(f"{ratio:5.2f}  {'SLOWER' * (ratio > TOLERANCE):<7}{case.partition('[')[2][:-1]}")
    sys.exit(max(found.values()) > TOLERANCE)
