"""A model's weights, in one file that serves both `plink2 --score` and `--read-freq`."""

import os
import re
from typing import BinaryIO

from mbic_core.errors import InputError
from mbic_core.results.fit import Fit
from mbic_core.results.inputs import NO_ID, Variant
from mbic_core.writers.atomic import Outputs
from mbic_core.writers.tsv import Column, as_cell, write_tsv

_DIGITS = 12
_ID_TEMPLATE = "@:#:$1:$2"  # the alleles in ASCII order, so that a swap keeps the ID
_STANDARD_CHROMOSOME = re.compile(r"(?:chr)?(\d+|X|Y|XY|MT?)", re.IGNORECASE)
_HAPLOID = ("Y", "MT")  # plink2 scores these from 0 to 1, where a fit counts 0 to 2


def save_weights(fit: Fit, path: str | os.PathLike[str]) -> list[str]:
    """Write the weights, and return the options with which plink2 reproduces `fit.score`."""
    with Outputs(path) as outputs:
        write_weights(outputs.open(""), fit)
    return plink2_options(fit, os.fspath(path))


def write_weights(file: BinaryIO, fit: Fit) -> None:
    variants = _variants(fit)
    columns: dict[str, Column] = {
        "#ID": [v.id for v in variants] if _ids_serve(fit) else list(map(_coordinates, variants)),
        "ALT": [v.a1 for v in variants],
        "BETA": fit.coef * [2 if _plink2_chromosome(v) in _HAPLOID else 1 for v in variants],
        "REF": [v.a2 for v in variants],
        "ALT_FREQS": fit.means / 2,  # from which plink2 fills in missing calls
        "CHROM": [v.chrom for v in variants],
        "POS": [v.pos for v in variants],
    }
    write_tsv(file, columns, digits=_DIGITS)


def plink2_options(fit: Fit, path: str) -> list[str]:
    renaming = [] if _ids_serve(fit) else ["--set-all-var-ids", _ID_TEMPLATE]
    return [*renaming, "--score", path, "header", "cols=+scoresums", "--read-freq", path]


def _variants(fit: Fit) -> list[Variant]:
    if fit.variants is None:
        raise InputError("weights for plink2 need a fit on genotypes, but this one is on a matrix")
    return fit.variants


def _ids_serve(fit: Fit) -> bool:
    """Whether every ID names one variant and can be written as it is.

    If not, all give way to coordinates: plink2 would skip a few unknown IDs, but fails on all.
    """
    unusable = {*NO_ID, *(fit.inputs.repeated_ids if fit.inputs else ())}
    return all(v.id not in unusable and as_cell(v.id) == v.id for v in _variants(fit))


def _coordinates(variant: Variant) -> str:
    """What plink2 makes of `_ID_TEMPLATE`."""
    alleles = sorted([variant.a1, variant.a2])
    return ":".join([_plink2_chromosome(variant), str(variant.pos), *alleles])


def _plink2_chromosome(variant: Variant) -> str:
    standard = _STANDARD_CHROMOSOME.fullmatch(variant.chrom)
    if standard is None:
        return variant.chrom
    return "MT" if standard[1].upper() == "M" else standard[1].upper()
