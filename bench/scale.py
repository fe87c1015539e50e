"""The figures of docs/scale.md. Needs Linux, plink2, Dask and 18 GB of disk.

python bench/scale.py [plink growth bounded signals cluster projection]
"""

import json
import os
import pickle
import re
import subprocess
import sys
import time
from collections import defaultdict
from functools import cache, partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from harness import DATA, MBIC, PLINK2, THREADS, Usage, cohort, run, run_process, study_options

import mbic_core as mc
from mbic_core.cluster.connection import local_cluster
from mbic_core.cluster.passes import Cluster
from mbic_core.cluster.transport import visit_shard
from mbic_core.study.candidates import filled_doses

OUT = DATA / "scale"
BLOCK = 20  # variants in linkage, in a simulated cohort
BIOBANK = {"samples": 100_000, "variants": 500_000, "signals": 100, "covariates": 10}
VARIATIONS = {
    "biobank": {},
    # With fewer samples, only stronger signals give a model of the same size.
    "biobank-samples": {"samples": 10_000, "heritability": 0.8},
    "biobank-variants": {"variants": 50_000},
    "biobank-tall": {"samples": 500_000, "variants": 20_000},
}
TARGET_VARIANTS, TARGET_CORES = 10_000_000, 32 * 16


def cached(name: str = "biobank") -> Path:
    prefix = cohort(name, **BIOBANK | VARIATIONS[name])
    read_through(prefix)
    return prefix


def read_through(prefix: Path) -> float:
    start, buffer = time.perf_counter(), bytearray(1 << 22)
    with open(f"{prefix}.bed", "rb", buffering=0) as file:
        while file.readinto(buffer):
            pass
    return time.perf_counter() - start


def select(*options: object) -> list[object]:
    return [*MBIC, "select", *options, "--threads", THREADS, "--out", OUT]


def selected() -> list[int]:
    [trait] = json.loads(OUT.with_suffix(".json").read_text())["traits"].values()
    return [variant["index"] for variant in trait["selected"]]


@cache
def searched(name: str) -> Usage:
    command = select(*study_options(cached(name)))
    usage = min(run_process(*command) for _ in range(2))
    print(f"{name}: {usage.seconds:.1f} s, {usage.megabytes:.0f} MB, {len(selected())} selected")
    return usage


def plink() -> None:
    ours, prefix = searched("biobank"), cached()
    inputs = ["--bfile", prefix, "--pheno", f"{prefix}.pheno.tsv"]
    scan = [*PLINK2, *inputs, "--glm", "allow-no-covars", "--out", OUT]
    theirs = min(run_process(*scan) for _ in range(2))
    print(f"plink2 --glm: {theirs.seconds:.1f} s")
    print(f"ratio: {ours.seconds / theirs.seconds:.2f}")


def growth() -> None:
    for size in ("samples", "variants"):
        ratio = searched("biobank").seconds / searched(f"biobank-{size}").seconds
        print(f"ten times the {size}: {ratio:.1f} times the time")


def bounded() -> None:
    """A machine too small for the file: its pages are evicted again and again during the run."""
    prefix = cohort("biobank", **BIOBANK)
    command = select(*study_options(prefix), "--memory", "1G")
    with open(f"{prefix}.bed", "rb") as file:
        evict = partial(os.posix_fadvise, file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        evict()
        start, peak = time.perf_counter(), 0
        with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                status = Path(f"/proc/{process.pid}/status").read_text()
                own = sum(map(int, re.findall(r"RssAnon:\s+(\d+)", status))) << 10
                peak = max(peak, own + int(run("fincore", "-bno", "RES", file.name)))
                evict()
                time.sleep(0.2)
        seconds = time.perf_counter() - start
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        evict()
    print(f"{seconds:.1f} s, {peak / 2**20:.0f} MB with the page cache, {len(selected())} selected")
    print(f"reading the file once from disk: {read_through(prefix):.1f} s")


def signals(count: int = 500) -> None:
    """A trait on the same genotypes, half of whose variance `count` variants share equally."""
    prefix, random = cached(), np.random.default_rng(count)
    genotypes = mc.open_genotypes(prefix)
    n, p = genotypes.shape
    blocks = random.choice(p // BLOCK, count, replace=False)
    y = random.standard_normal(n)
    for variant in blocks * BLOCK + random.integers(BLOCK, size=count):
        doses = filled_doses(genotypes, variant, np.ones(n, bool))
        y += random.choice([-1, 1]) * (doses - doses.mean()) / (doses.std() * count**0.5)
    rows = (f"{name}\t{value}\n" for name, value in zip(genotypes.samples.iid, y, strict=True))
    (pheno := OUT.with_suffix(".pheno.tsv")).write_text("IID\tY\n" + "".join(rows))
    inputs = ["--bfile", prefix, "--pheno", pheno, "--covar", f"{prefix}.covar.tsv"]
    usage = run_process(*select(*inputs))
    found = np.isin(blocks, np.array(selected()) // BLOCK).sum()
    print(f"{usage.seconds:.0f} s, {usage.megabytes:.0f} MB", end=", ")
    print(f"{len(selected())} selected, in {found} of the {count} signals' blocks")


def on_cluster(prefix: Path, n_workers: int) -> tuple[float, float, list[int]]:
    """The seconds of a search by one-thread workers, those spent in passes, and its model."""
    y = np.loadtxt(f"{prefix}.pheno.tsv", skiprows=1, usecols=2)
    covariates = np.loadtxt(f"{prefix}.covar.tsv", skiprows=1, usecols=range(2, 12))
    sent, returned, times = [], [], defaultdict(list)

    def submit(cluster, packed, submit=Cluster._submit):
        sent.append(len(packed))
        returned.append(0)
        return submit(cluster, packed)

    def adopt(cluster, shard, report, adopt=Cluster._adopt):
        returned[-1] += len(pickle.dumps(report))
        adopt(cluster, shard, report)

    def progress(label, *_):
        times[label].append(time.perf_counter())

    with (
        local_cluster(n_workers, n_workers) as client,
        patch.multiple(Cluster, _submit=submit, _adopt=adopt),
    ):
        client.run(lambda visit: None, visit_shard)  # imports belong to the workers' start
        start = time.perf_counter()
        options = {"covariates": covariates, "threads": 1, "client": client, "progress": progress}
        fit = mc.select(mc.open_genotypes(prefix), y, **options)
        seconds = time.perf_counter() - start
    passes = [each[-1] - each[0] for each in times.values()]
    print(f"{n_workers} workers: {seconds:.1f} s, {len(fit.selected)} selected")
    for spent, out, back in zip(passes, sent, returned, strict=True):
        print(f"  pass: {spent:.1f} s, {out:,} bytes to each worker, {back:,} back from all")
    return seconds, sum(passes), fit.selected.tolist()


def cluster() -> None:
    (one, _, model), (two, _, other) = (on_cluster(cached(), n_workers) for n_workers in (1, 2))
    print(f"speed-up: {one / two:.2f}; the same model: {model == other}")


def projection() -> None:
    """Passes grow with the variants and divide among the cores; the client's share is kept."""
    seconds, in_passes, _ = on_cluster(cached("biobank-tall"), THREADS)
    core_seconds = THREADS * in_passes * TARGET_VARIANTS / VARIATIONS["biobank-tall"]["variants"]
    print(f"projected for {TARGET_VARIANTS:,} variants: {core_seconds:,.0f} core-seconds of passes")
    print(f"{core_seconds / TARGET_CORES:.0f} s on {TARGET_CORES} cores", end=", ")
    print(f"and {seconds - in_passes:.0f} s on the client")


PARTS = {each.__name__: each for each in (plink, growth, bounded, signals, cluster, projection)}

if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(PARTS):
        sys.exit(__doc__)
    for part in sys.argv[1:] or PARTS:
        print(f"== {part}", flush=True)
        PARTS[part]()
