"""``mbic simulate``: a cohort with known signals."""

import argparse

from mbic_core.cli import ExitCode
from mbic_core.cli.options import add_run_options
from mbic_core.cli.progress import progress_bar
from mbic_core.simulate import Cohort, simulate

_SETTINGS = {
    "samples": (int, "number of unrelated samples"),
    "variants": (int, "number of variants"),
    "chromosomes": (int, "number of chromosomes"),
    "block_size": (int, "variants in each block of linkage disequilibrium"),
    "min_maf": (float, "lowest allele frequency in the population"),
    "missing_rate": (float, "share of calls to hide"),
    "covariates": (int, "number of covariates, which affect every trait"),
    "traits": (int, "number of traits, each with its own signals"),
    "signals": (int, "causal variants for each trait"),
    "heritability": (float, "the signals' share of the variance that the covariates leave"),
    "prevalence": (float, "make the traits binary, with this share of cases"),
    "seed": (int, "the same settings and seed give the same files"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for name, (kind, meaning) in _SETTINGS.items():
        default = getattr(Cohort, name)
        parser.add_argument(
            "--" + name.replace("_", "-"),
            type=kind,
            default=default,
            metavar="N" if kind is int else "X",
            help=meaning if default is None else f"{meaning} (default: {default})",
        )
    add_run_options(parser)


def run(arguments: argparse.Namespace) -> ExitCode:
    cohort = Cohort(**{name: getattr(arguments, name) for name in _SETTINGS})
    with progress_bar() as progress:
        simulate(arguments.out, cohort, threads=arguments.threads, progress=progress)
    tables = ".pheno.tsv, .covar.tsv" if cohort.covariates else ".pheno.tsv"
    print(
        f"Wrote {cohort.samples:,} samples and {cohort.variants:,} variants to "
        f"{arguments.out}.bed, .bim, .fam, {tables} and .truth.tsv"
    )
    return ExitCode.OK
