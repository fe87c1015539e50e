"""What the benchmarks share: timing, processes and generated inputs.

Inputs are kept between runs in $MBIC_BENCH_DATA, by default build/bench in the checkout.
"""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

DATA = Path(os.environ.get("MBIC_BENCH_DATA", Path(__file__).parents[1] / "build" / "bench"))
PUBLIC = Path(os.environ.get("MBIC_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
THREADS = 2
PYTHON = [sys.executable, "-P"]  # -P: the installed package, not a checkout in the current folder
MBIC = [*PYTHON, "-m", "mbic_core"]
PLINK2 = ["plink2", "--threads", str(THREADS), "--silent"]

HEADLINE = {"samples": 20_000, "variants": 200_000, "signals": 50, "covariates": 10}
MEDIUM = {"samples": 5_000, "variants": 50_000, "signals": 20, "covariates": 10}
COHORTS = {
    "big": HEADLINE,
    "miss": HEADLINE | {"missing-rate": 0.005},
    "narrow": HEADLINE | {"variants": 5_000},
    "medium": MEDIUM,
}


def interleaved(calls: dict[str, Callable[[], object]], repeats: int = 3) -> dict[str, float]:
    """Each call's best time in seconds. Taking turns spreads the machine's noise evenly."""
    best = dict.fromkeys(calls, np.inf)
    for _ in range(repeats):
        for name, call in calls.items():
            time.sleep(0.15)  # until the last call's BLAS or OpenMP threads stop spinning
            deadline = time.perf_counter() + 0.1  # quick calls are repeated, with warm caches
            while True:
                start = time.perf_counter()
                call()
                best[name] = min(best[name], (now := time.perf_counter()) - start)
                if now > deadline:
                    break
    return best


def run(*command: object) -> str:
    words = list(map(str, command))
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


class Usage(NamedTuple):
    seconds: float
    megabytes: float  # the peak of memory that no file backs


def run_process(*command: object) -> Usage:
    """Run a command while sampling its memory (Linux)."""
    start, peak = time.perf_counter(), 0
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = max(peak, 0, *map(int, re.findall(r"RssAnon:\s+(\d+)", status)))
            time.sleep(0.005)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return Usage(time.perf_counter() - start, peak / 1024)


def cohort(name: str, **settings: float) -> Path:
    """The prefix of a simulated cohort: one of COHORTS, or `mbic simulate` with these settings."""
    prefix = DATA / name
    if not Path(f"{prefix}.truth.tsv").exists():
        DATA.mkdir(parents=True, exist_ok=True)
        options = [
            f"--{key.replace('_', '-')}={value}"
            for key, value in (settings or COHORTS[name]).items()
        ]
        run(*MBIC, "simulate", *options, "--out", prefix)
    return prefix


def study_options(prefix: Path) -> list[object]:
    return ["--bfile", prefix, "--pheno", f"{prefix}.pheno.tsv", "--covar", f"{prefix}.covar.tsv"]


class Export(NamedTuple):
    """The options with which `mbic` and plink2 read a file."""

    ours: list[object]
    theirs: list[object]


def exported(prefix: Path, suffix: str) -> Export:
    """A cohort as .pgen, .bgen or .vcf.gz."""
    path, sample = Path(f"{prefix}{suffix}"), ["--sample", f"{prefix}.sample"]
    command, options = {
        ".pgen": ("--make-pgen", Export(["--pfile", prefix], ["--pfile", prefix])),
        ".bgen": (
            "--export bgen-1.2 bits=8",
            Export(["--bgen", path, *sample], ["--bgen", path, "ref-last", *sample]),
        ),
        ".vcf.gz": ("--export vcf bgz", Export(["--vcf", path], ["--vcf", path, "--id-delim"])),
    }[suffix]
    if not path.exists():
        run(*PLINK2, "--bfile", prefix, *command.split(), "--out", prefix)
    return options


def autoregressive(n: int, p: int, rho: float, seed: int = 0) -> np.ndarray:
    """Standard normal columns, with correlation rho^|i - j|."""
    from scipy.signal import lfilter

    noise = np.random.default_rng(seed).standard_normal((n, p))
    noise[:, 1:] *= np.sqrt(1 - rho**2)
    return lfilter([1], [1, -rho], noise) if rho else noise


def response(X: np.ndarray, k: int, effect: float = 1, seed: int = 1) -> np.ndarray:
    """k signals of either sign and about the size `effect`, and unit noise."""
    rng = np.random.default_rng(seed)
    beta = effect * rng.choice([-1, 1], k) * rng.uniform(0.7, 1.3, k)
    return X[:, rng.choice(X.shape[1], k, replace=False)] @ beta + rng.standard_normal(X.shape[0])
