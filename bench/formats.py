"""Time the readers, each beside another tool on the same file.

    python bench/formats.py FOLDER [tables] [metadata] [genotypes] [select]

FOLDER keeps the generated inputs (3 GB) between runs. Needs plink2 and the `bench` extra.
Each figure is the best of a few fresh processes; all but `select` leave out imports.
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

REPEATS = 3
PLINK2 = ["plink2", "--threads", "2", "--silent"]
MBIC = [sys.executable, "-c", "import sys; from mbic_core.cli import main; sys.exit(main())"]
OPEN = "from mbic_core import open_genotypes"
TIMER = """
import resource, time
{setup}
start = time.perf_counter()
{statement}
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
"""


def run(*command: object) -> bytes:
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE).stdout


def time_statement(setup: str, statement: str) -> tuple[float, float]:
    """Seconds, and the peak megabytes of the process."""
    script = TIMER.format(setup=setup, statement=statement)
    runs = (run(sys.executable, "-c", script).split() for _ in range(REPEATS))
    return min((float(seconds), float(megabytes)) for seconds, megabytes in runs)


def time_command(*command: object) -> float:
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        run(*command)
        times.append(time.perf_counter() - start)
    return min(times)


def report(task: str, seconds: float, peer: str, peer_seconds: float, more: str = "") -> None:
    ratio = seconds / peer_seconds
    print(f"{task:<46}{seconds:7.3f} s  {ratio:5.2f} x {peer} ({peer_seconds:.3f} s){more}")


def tables(folder: Path) -> None:
    for n_rows, n_columns in (500_000, 20), (71, 4_088), (200, 50_000):
        path = folder / f"table_{n_rows}.csv"
        if not path.exists():
            values = np.random.default_rng(0).normal(size=(n_rows, n_columns))
            header = ",".join(f"x{j}" for j in range(n_columns))
            np.savetxt(path, values, "%.5f", ",", header=header, comments="")
        ours, _ = time_statement(
            "from mbic_core.files.tables import read_table",
            f"read_table({str(path)!r}).matrix(range({n_columns}))",
        )
        peer, _ = time_statement("import pandas", f"pandas.read_csv({str(path)!r}).to_numpy()")
        report(f"CSV of {n_rows:,} x {n_columns:,} to a matrix", ours, "pandas", peer)


def metadata(folder: Path) -> None:
    n_variants, path = 10_000_000, folder / "many.bed"
    if not path.exists():
        with path.with_suffix(".bim").open("w") as file:
            for j in range(n_variants):
                file.write(f"{1 + j // 460_000}\trs{10**8 + j}\t0\t{j % 460_000 * 300}\tA\tG\n")
        path.with_suffix(".fam").write_text("a a 0 0 1 -9\n")
        path.write_bytes(b"\x6c\x1b\x01" + bytes(n_variants))
    ours, megabytes = time_statement(OPEN, f"open_genotypes({str(path)!r})")
    peer = time_command(*PLINK2, "--bfile", path.with_suffix(""), "--write-snplist",
                        "--out", folder / "out")  # fmt: skip
    more = f", peak {megabytes:,.0f} MB"
    report(f"Open {n_variants:,} variants", ours, "plink2 --write-snplist", peer, more)


def cohort(folder: Path) -> Path:
    """20,000 x 200,000 as .bed and .pgen, and the first 5,000 variants as BGEN and VCF."""
    prefix = folder / "cohort"
    if not prefix.with_suffix(".vcf.gz").exists():
        sizes = "--samples", 20_000, "--variants", 200_000, "--signals", 50, "--covariates", 10
        run(*MBIC, "simulate", *sizes, "--out", prefix)
        source = *PLINK2, "--bfile", prefix, "--out", prefix
        run(*source, "--make-pgen")
        with prefix.with_suffix(".bim").open() as bim:
            (folder / "first.txt").write_text(
                "".join(next(bim).split()[1] + "\n" for _ in range(5000))
            )
        for export in ["bgen-1.2", "bits=8"], ["vcf", "bgz"]:
            run(*source, "--extract", folder / "first.txt", "--export", *export)
    return prefix


def genotypes(folder: Path) -> None:
    prefix = cohort(folder)
    bed = str(prefix.with_suffix(".bed"))
    ours, _ = time_statement(OPEN, f"open_genotypes({bed!r}).parts")
    peer, _ = time_statement(
        "import bed_reader", f"bed = bed_reader.open_bed({bed!r}); bed.iid, bed.sid"
    )
    report("Open .bed, 20,000 x 200,000", ours, "bed-reader", peer)
    for suffix, n_variants, flags in (
        (".pgen", 200_000, ["--pfile", prefix]),
        (".bgen", 5_000, ["--bgen", f"{prefix}.bgen", "ref-last"]),
        (".vcf.gz", 5_000, ["--vcf", f"{prefix}.vcf.gz"]),
    ):
        ours, megabytes = time_statement(OPEN, f"open_genotypes({f'{prefix}{suffix}'!r}).parts")
        peer = time_command(*PLINK2, *flags, "--make-bed", "--out", folder / "out")
        task = f"Decode {suffix}, 20,000 x {n_variants:,}"
        report(task, ours, "plink2 --make-bed", peer, f", peak {megabytes:,.0f} MB")


def select(folder: Path) -> None:
    prefix = cohort(folder)
    study = "--pheno", f"{prefix}.pheno.tsv", "--covar", f"{prefix}.covar.tsv", "--threads", 2
    pgen, bed = (
        time_command(*MBIC, "select", flag, prefix, *study, "--out", folder / "out")
        for flag in ("--pfile", "--bfile")
    )
    report("mbic select from .pgen, whole process", pgen, "from .bed", bed)


if __name__ == "__main__":
    sections = {section.__name__: section for section in (tables, metadata, genotypes, select)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(sections)}; default: all")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name in arguments.sections or sections:
        sections[name](arguments.folder)
