"""What the families and the corrections for structure cost.

    python bench/families.py [CASE ...]

Prints the timings of docs/families.md and docs/structure.md, and fails if one misses its limit.
The cases on mice need the public genotypes, in $MBIC_TEST_DATA.
"""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import cases
import numpy as np
import pandas as pd
from bed_reader import open_bed, to_bed
from harness import DATA, PUBLIC, THREADS, cohort, interleaved

import mbic_core as mc

Call = Callable[[], object]
MICE = PUBLIC / "mice_hs" / "mice_hs"


class Comparison(NamedTuple):
    ours: str
    theirs: str
    prepare: Callable[[], tuple[Call, Call]]
    limit: float = np.inf  # of our time over theirs


def table(prefix: Path, kind: str) -> pd.DataFrame:
    return pd.read_csv(f"{prefix}.{kind}.tsv", sep="\t").drop(columns=["FID", "IID"])


def selection(prefix: Path, y: Any, **options: Any) -> Call:
    genotypes = mc.open_genotypes(f"{prefix}.bed")
    return partial(mc.select, genotypes, np.asarray(y), threads=THREADS, **options)


def against_abess(family: str) -> tuple[Call, Call]:
    job = cases.family(family)
    return job.ours, job.peers["abess"]


def simulated(name: str, family: str = "gaussian", share: float = 0.3, **options: Any) -> Call:
    """The cohort's trait itself, its top `share` as cases, or counts that follow it."""
    prefix = cohort(name)
    y = table(prefix, "pheno")["Y1"].to_numpy()
    y = (y - y.mean()) / y.std()
    if family == "binomial":
        y = y > np.quantile(y, 1 - share)
    if family == "poisson":
        y = np.random.default_rng(0).poisson(np.exp(1 + y / 2))
    covariates = table(prefix, "covar").to_numpy()
    return selection(prefix, y, family=family, covariates=covariates, **options)


def against_plain(name: str, **options: Any) -> tuple[Call, Call]:
    return simulated(name, **options), simulated(name)


def against_uncorrected(name: str, **options: Any) -> tuple[Call, Call]:
    return simulated(name, **options), simulated(name, structure="none")


def against_numpy(trait: str, **options: Any) -> tuple[Call, Call]:
    """NumPy gets the genotypes of the samples with a phenotype, unpacked and standardised."""
    y = table(MICE, "pheno")[trait].to_numpy()
    Z = open_bed(f"{MICE}.bed").read(dtype="float64")[~np.isnan(y)]
    Z = (Z - Z.mean(axis=0)) / Z.std(axis=0)
    return selection(MICE, y, **options), lambda: np.linalg.eigh(Z @ Z.T).eigenvectors.T @ Z


def relatives(family: str, n: int = 4000, p: int = 100_000) -> tuple[Call, Call]:
    """Pairs who share half of their blocks of 100 variants, and a trait with a background."""
    founders = cohort("founders", samples=n, variants=p, signals=0)
    prefix, rng = DATA / "relatives", np.random.default_rng(6)
    with open_bed(f"{founders}.bed") as bed:
        doses, chromosomes = bed.read(dtype="int8"), bed.chromosome
    shared = np.repeat(rng.random((n // 2, p // 100)) < 0.5, 100, axis=1)
    np.copyto(doses[1::2], doses[::2], where=shared)
    to_bed(f"{prefix}.bed", doses, {"chromosome": chromosomes})
    large, small = (doses[:, rng.choice(p, k)] @ rng.standard_normal(k) for k in (10, 2000))
    y = 0.7 * large / large.std() + small / small.std() + rng.standard_normal(n)
    y = y > np.quantile(y, 0.7) if family == "binomial" else y
    return selection(prefix, y, family=family), selection(
        prefix, y, family=family, structure="none"
    )


BIG, PLAIN, NUMPY = "20,000 x 200,000", "the quantitative trait", "NumPy's kinship and rotation"
COMPARISONS = {
    "logistic": Comparison(
        "Logistic, 2,000 x 10,000", "abess", partial(against_abess, "binomial"), 0.1
    ),
    "poisson": Comparison("Poisson, 2,000 x 10,000", "abess", partial(against_abess, "poisson")),
    "binary": Comparison(
        f"30% cases, {BIG}", PLAIN, partial(against_plain, "big", family="binomial"), 4
    ),
    "unbalanced": Comparison(
        f"3% cases, {BIG}, 0.5% missing calls",
        PLAIN,
        partial(against_plain, "miss", family="binomial", share=0.03),
        4,
    ),
    "counts": Comparison(
        f"Overdispersed counts, {BIG}", PLAIN, partial(against_plain, "big", family="poisson")
    ),
    "auto": Comparison(f"`auto`, {BIG}", "`none`", partial(against_uncorrected, "big"), 1.1),
    "auto-medium": Comparison(
        "`auto`, 5,000 x 50,000", "`none`", partial(against_uncorrected, "medium")
    ),
    "pcs": Comparison(
        f"`pcs`, {BIG}", "`none`", partial(against_uncorrected, "big", structure="pcs")
    ),
    "relatives": Comparison(
        "30% cases among relatives, 4,000 x 100,000", "`none`", partial(relatives, "binomial")
    ),
    "mixed": Comparison("Mice, HDL", NUMPY, partial(against_numpy, "Biochem.HDL"), 2),
    "mixed-binary": Comparison(
        "Mice, albino", NUMPY, partial(against_numpy, "albino", family="binomial"), 2
    ),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(COMPARISONS))
    print("| Job | Seconds | Against | Seconds | Ratio | Limit |\n|---|---|---|---|---|---|")
    missed = False
    for name in parser.parse_args().cases or COMPARISONS:
        ours, theirs, prepare, limit = COMPARISONS[name]
        times = interleaved(dict(zip((ours, theirs), prepare(), strict=True)))
        ratio = times[ours] / times[theirs]
        missed |= ratio > limit
        shown = f"{limit:g}" if limit < np.inf else ""
        cells = [ours, f"{times[ours]:.3g}", theirs, f"{times[theirs]:.3g}", f"{ratio:.3g}", shown]
        print("|", " | ".join(cells), "|", flush=True)
    return missed


if __name__ == "__main__":
    sys.exit(main())
