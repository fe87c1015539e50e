"""Time the readers, each beside another tool on the same file.

    python bench/formats.py [tables] [metadata] [genotypes]

Needs plink2 and the `bench` extra. Our figures are the best of a few fresh processes, without
their imports.
"""

import sys
from functools import partial

import numpy as np
from harness import DATA, PLINK2, PYTHON, cohort, exported, interleaved, run

OPEN = "from mbic_core import open_genotypes"
TIMER = """
import resource, time
{setup}
start = time.perf_counter()
{statement}
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
"""


def time_statement(setup: str, statement: str) -> tuple[float, float]:
    """Seconds, and the peak megabytes of the process."""
    script = TIMER.format(setup=setup, statement=statement)
    runs = (run(*PYTHON, "-c", script).split() for _ in range(3))
    return min((float(seconds), float(megabytes)) for seconds, megabytes in runs)


def time_plink(*options: object) -> float:
    return interleaved({"": partial(run, *PLINK2, *options, "--out", DATA / "out")})[""]


def report(task: str, ours: tuple[float, float], peer: str, peer_seconds: float) -> None:
    seconds, megabytes = ours
    print(f"{task:<36}{seconds:7.3f} s {megabytes:6,.0f} MB {seconds / peer_seconds:6.2f} x {peer}")


def tables() -> None:
    for n_rows, n_columns in (500_000, 20), (71, 4_088), (200, 50_000):
        path = DATA / f"table_{n_rows}.csv"
        if not path.exists():
            values = np.random.default_rng(0).normal(size=(n_rows, n_columns))
            header = ",".join(f"x{j}" for j in range(n_columns))
            np.savetxt(path, values, "%.5f", ",", header=header, comments="")
        ours = time_statement(
            "from mbic_core.files.tables import read_table",
            f"read_table({str(path)!r}).matrix(range({n_columns}))",
        )
        peer, _ = time_statement("import pandas", f"pandas.read_csv({str(path)!r}).to_numpy()")
        report(f"CSV of {n_rows:,} x {n_columns:,}", ours, "pandas", peer)


def metadata() -> None:
    n_variants, path = 10_000_000, DATA / "many.bed"
    if not path.exists():
        with path.with_suffix(".bim").open("w") as file:
            for j in range(n_variants):
                file.write(f"{1 + j // 460_000}\trs{10**8 + j}\t0\t{j % 460_000 * 300}\tA\tG\n")
        path.with_suffix(".fam").write_text("a a 0 0 1 -9\n")
        path.write_bytes(b"\x6c\x1b\x01" + bytes(n_variants))
    ours = time_statement(OPEN, f"open_genotypes({str(path)!r})")
    peer = time_plink("--bfile", path.with_suffix(""), "--write-snplist")
    report(f"Open {n_variants:,} variants", ours, "plink2 --write-snplist", peer)


def genotypes() -> None:
    bed = f"{cohort('big')}.bed"
    ours = time_statement(OPEN, f"open_genotypes({bed!r}).parts")
    peer, _ = time_statement("import bed_reader", f"b = bed_reader.open_bed({bed!r}); b.iid, b.sid")
    report("Open .bed, 20,000 x 200,000", ours, "bed-reader", peer)
    for suffix, name in (".pgen", "big"), (".bgen", "narrow"), (".vcf.gz", "narrow"):
        prefix = cohort(name)
        peer = time_plink(*exported(prefix, suffix).theirs, "--make-bed")
        ours = time_statement(OPEN, f"open_genotypes('{prefix}{suffix}').parts")
        report(f"Decode {name}{suffix}", ours, "plink2 --make-bed", peer)


if __name__ == "__main__":
    DATA.mkdir(parents=True, exist_ok=True)
    sections = {section.__name__: section for section in (tables, metadata, genotypes)}
    for name in sys.argv[1:] or sections:
        sections[name]()
