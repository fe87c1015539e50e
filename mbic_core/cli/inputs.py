"""The options that name a study's files and filters, and the study that they describe."""

import argparse
from dataclasses import fields
from pathlib import Path
from typing import Any

from mbic_core.cli.options import add_run_options
from mbic_core.errors import InputError
from mbic_core.files.genotypes import Genotypes, open_genotypes
from mbic_core.files.tables import Table, read_table
from mbic_core.study.assemble import Plan, Study, assemble


def add_study_options(parser: argparse.ArgumentParser, *, counts: bool = False) -> None:
    files: dict[str, Any] = {"nargs": "+", "action": "extend", "type": Path, "metavar": "FILE"}
    prefixes = {**files, "metavar": "PREFIX"}
    names: dict[str, Any] = {"nargs": "+", "action": "extend", "metavar": "NAME"}

    data = parser.add_argument_group("candidates (several genotype files form one genome)")
    source = data.add_mutually_exclusive_group(required=True)
    source.add_argument("--bfile", **prefixes, help="PLINK 1 .bed, .bim and .fam")
    source.add_argument("--pfile", **prefixes, help="PLINK 2 .pgen, .pvar and .psam")
    source.add_argument("--bgen", **files, help="BGEN")
    source.add_argument("--vcf", **files, help="VCF or BCF")
    source.add_argument("--table", type=Path, metavar="FILE", help="CSV, TSV or Parquet")
    data.add_argument("--sample", type=Path, metavar="FILE", help="the .sample file of --bgen")
    data.add_argument(
        "--dosage",
        action=argparse.BooleanOptionalAction,
        help="require dosages, or use hard calls (default: dosages where a file has them)",
    )

    group = parser.add_argument_group("traits and covariates (names: A,B or A B)")
    group.add_argument("--pheno", type=Path, metavar="FILE", help="default: the .fam or .psam")
    group.add_argument("--pheno-name", "--response", **names, help="default: every column")
    group.add_argument("--covar", type=Path, metavar="FILE", help="always in the model")
    group.add_argument("--covar-name", **names, help="default: every column of --covar")
    group.add_argument("--categorical", **names, help="columns whose numbers are only labels")
    group.add_argument(
        "--family",
        type=str.lower,
        choices=("gaussian", "binomial", "poisson") if counts else ("gaussian", "binomial"),
        help="default: binomial for a trait coded 0/1 or 1/2, otherwise gaussian",
    )
    if counts:
        group.add_argument(
            "--offset-name", metavar="NAME", help="a column with coefficient 1, as log exposure"
        )
    group.add_argument(
        "--rank-normalize", action="store_true", help="replace each trait by its normal scores"
    )
    group.add_argument(
        "--minus-nine", choices=("missing", "value"), help="what -9 means, where that is unclear"
    )
    group.add_argument(
        "--no-ids", action="store_true", help="accept tables with no IDs, in the samples' order"
    )

    group = parser.add_argument_group("filters")
    group.add_argument("--keep", **files, help="use only these samples")
    group.add_argument("--remove", **files, help="leave out these samples")
    group.add_argument("--extract", **files, help="use only these variants")
    group.add_argument("--exclude", **files, help="leave out these variants")
    group.add_argument("--chr", **names, help="use only these chromosomes, such as 1-22,X")
    group.add_argument("--maf", type=float, metavar="X", help="least minor allele frequency")
    group.add_argument(
        "--mac", type=int, metavar="N", help="least minor allele count (default: up to 20)"
    )
    group.add_argument("--geno", type=float, metavar="X", help="most missing calls (default: 0.5)")
    group.add_argument(
        "--condition-list", type=Path, metavar="FILE", help="variants to add to the covariates"
    )

    add_run_options(parser, out_required=False)
    parser.add_argument(
        "--memory", metavar="SIZE", help="such as 8G (default: half of the machine or container)"
    )
    parser.add_argument(
        "--dry-run", action="store_true", help="print the account of the study, and write nothing"
    )


def load_study(arguments: argparse.Namespace) -> Study:
    settings = {field.name: getattr(arguments, field.name, None) for field in fields(Plan)}
    for option in ("pheno_name", "covar_name", "categorical", "chr"):
        words = [name.strip() for word in settings[option] or () for name in word.split(",")]
        if words and not any(words):  # an unset shell variable must not mean "all"
            raise InputError(f"--{option.replace('_', '-')} is empty.")
        settings[option] = list(filter(None, words))
    plan = Plan(**{name: value for name, value in settings.items() if value is not None})
    return assemble(_open(arguments), plan)


def _open(arguments: argparse.Namespace) -> Genotypes | Table:
    if arguments.table:
        for option in ("sample", "dosage", "maf", "mac", "geno", "chr", "condition_list"):
            if getattr(arguments, option) is not None:
                raise InputError(f"--{option.replace('_', '-')} is for genotypes, not --table.")
        return read_table(arguments.table)
    paths = arguments.bgen or arguments.vcf
    if arguments.bfile:
        paths = [_with_suffix(prefix, ".bed") for prefix in arguments.bfile]
    elif arguments.pfile:
        paths = [_with_suffix(prefix, ".pgen") for prefix in arguments.pfile]
    return open_genotypes(
        paths, sample=arguments.sample, dosage=arguments.dosage, threads=arguments.threads
    )


def _with_suffix(prefix: Path, suffix: str) -> Path:
    """A shell pattern such as chr*.bed gives whole names, so these serve as prefixes too."""
    return prefix if prefix.suffix.lower() == suffix else Path(f"{prefix}{suffix}")
