"""What proxies, subsamples and permutations cost, and whether the last two can be trusted.

    python bench/resampling.py {costs,shortlist,rates} [CASE ...] [--data ../shared/data]

Prints tables of docs/proxies.md.
"""

import argparse
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from bed_reader import open_bed
from harness import COHORTS, THREADS, autoregressive, cohort, interleaved, response

import mbic_core as mc

Search = Callable[..., mc.Fit]
N_PERMUTATIONS = 16
EXTRAS = {
    "plain": {"proxies": False},
    "proxies": {"proxies": True},
    "subsamples": {"resampling": mc.Resampling(subsamples=100)},
    "permutations": {"proxies": False, "resampling": mc.Resampling(permutations=N_PERMUTATIONS)},
}


def on_files(prefix: Path, trait: str, covariates: str, **options: str) -> Search:
    def read(kind: str, columns: str) -> pd.DataFrame:
        return pd.read_csv(f"{prefix}.{kind}.tsv", sep="\t").filter(regex=f"^(IID|{columns})$")

    genotypes, y = mc.open_genotypes(f"{prefix}.bed"), read("pheno", trait)
    return partial(mc.select, genotypes, y, covariates=read("covar", covariates), **options)


def binary(name: str) -> Search:
    prefix = cohort(f"{name}-binary", **COHORTS[name], prevalence=0.3)
    return on_files(prefix, "Y1", "COV.*", family="binomial")


def dense() -> Search:
    X = autoregressive(2_000, 50_000, 0.9)
    return partial(mc.select, X, response(X, 40))


def costs(search: Search) -> str:
    """Search | Proxies | 100 subsamples | Each permutation"""
    calls = {key: partial(search, threads=THREADS, **extra) for key, extra in EXTRAS.items()}
    seconds = interleaved({key: calls.pop(key) for key in ("plain", "proxies")}, 3)
    seconds |= interleaved(calls, 1)
    plain, proxies, subsamples, permutations = seconds.values()
    return (
        f"{plain:.3g} s | {proxies / plain - 1:+.0%} | {subsamples / plain - 1:.1f} | "
        f"{(permutations / plain - 1) / N_PERMUTATIONS:.2f}"
    )


def shortlist(search: Search) -> str:
    """Signals | Same model | Mean excess in stability | Largest difference"""
    resample = partial(search, resampling=mc.Resampling(subsamples=40))
    short = resample().stability
    with patch("mbic_core.models.subsamples.SHORTLISTED", np.inf):
        whole = resample().stability
    same = np.mean(list(map(np.array_equal, short.models, whole.models)))
    excess = short.frequency - whole.frequency
    return f"{len(excess)} | {same:.0%} | {excess.mean():.3f} | {abs(excess).max():.3f}"


def rates(mice: Path, family: str) -> str:
    """Rate in 300 fresh traits | From 300 permutations of the first"""
    doses, rng = open_bed(f"{mice}.bed").read(dtype="float64"), np.random.default_rng(0)
    (n, p), X = doses.shape, (doses - doses.mean(axis=0)) / doses.std(axis=0)
    # Relatives are alike, and a covariate has an effect, but no variant stands out.
    age, background = rng.standard_normal((n, 1)), X @ rng.standard_normal((p, 300)) / np.sqrt(p)
    traits = 0.5 * age + np.sqrt(0.4) * background + np.sqrt(0.6) * rng.standard_normal((n, 300))
    select = partial(
        mc.select_many,
        mc.open_genotypes(f"{mice}.bed"),
        criterion=partial(mc.mbic2, c=100),  # lenient, so that the rate is far from 0
        covariates=age,
        family=family,
        proxies=False,
    )
    traits = 1.0 * (traits > 0.8) if family == "binomial" else traits
    fresh = np.mean([len(fit.selected) > 0 for fit in select(traits).values()])
    [fit] = select(traits[:, :1], resampling=mc.Resampling(permutations=300)).values()
    low, high = fit.permutations.interval
    return f"{fresh:.0%} | {fit.permutations.false_selection_rate:.0%} ({low:.0%} to {high:.0%})"


def main() -> None:
    tables = {"costs": costs, "shortlist": shortlist, "rates": rates}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    parser.add_argument("cases", nargs="*", metavar="CASE")
    parser.add_argument(
        "--data", type=Path, default=os.environ.get("MBIC_TEST_DATA", "../shared/data")
    )
    arguments = parser.parse_args()
    measure, mice = tables[arguments.table], arguments.data / "mice_hs" / "mice_hs"
    searches = {
        "big": lambda: on_files(cohort("big"), "Y1", "COV.*"),
        "medium": lambda: on_files(cohort("medium"), "Y1", "COV.*"),
        "big-binary": lambda: binary("big"),
        "medium-binary": lambda: binary("medium"),
        "dense": dense,
        "mice": lambda: on_files(mice, "Biochem.HDL", "GENDER"),
        "mice-uncorrected": lambda: on_files(mice, "Biochem.HDL", "GENDER", structure="none"),
    }
    print(f"| Case | {measure.__doc__} |")
    for name in arguments.cases or (("gaussian", "binomial") if measure is rates else searches):
        row = rates(mice, name) if measure is rates else measure(searches[name]())
        print(f"| {name} | {row} |", flush=True)


if __name__ == "__main__":
    main()
