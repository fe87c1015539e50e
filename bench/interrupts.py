"""How long each kind of run takes to end after Ctrl-C, at the worst of several moments.

python bench/interrupts.py
"""

import signal
import subprocess
import time

from cases import varied_cohort
from harness import DATA, MBIC, cohort, exported, study_options


def delay(options: list[object], after: float) -> float:
    """In seconds; 0 if the run was over by then."""
    with subprocess.Popen(
        [*MBIC, *map(str, options), "--out", DATA / "interrupted"],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        time.sleep(after)
        start = time.perf_counter()
        process.send_signal(signal.SIGINT)
        status = process.wait()
    assert status in (0, 130), status
    return time.perf_counter() - start if status else 0


if __name__ == "__main__":
    big, medium, narrow = (study_options(cohort(name)) for name in ("big", "medium", "narrow"))
    many = study_options(varied_cohort(signals=300, heritability=0.8))
    vcf = exported(cohort("narrow"), ".vcf.gz").ours
    runs = {
        "select": (["select", *big], [0.4, 0.7]),
        "300 signals": (["select", *many], [0.6, 1.5, 2.5]),
        "mixed model": (["select", *medium, "--structure=mixed"], [1, 3, 6]),
        "components": (["select", *big, "--structure=pcs"], [0.6, 1]),
        "resampling": (["select", *big, "--stability=100", "--permutations=50"], [2, 4, 7]),
        "report": (["select", *big, "--report"], [1.5, 2.2]),
        "cluster": (["select", *big, "--workers=2"], [1, 2, 3]),
        "VCF": (["select", *vcf, *narrow[2:]], [1, 3]),
        "simulate": (["simulate", "--samples=50000", "--variants=200000"], [1, 2]),
    }
    for name, (options, moments) in runs.items():
        print(f"{name:<12}{max(delay(options, after) for after in moments):.2f} s", flush=True)
