"""``mbic tumor``: purity and allele counts from a table of segments."""

import argparse
from contextlib import nullcontext
from typing import Any

from mbic_core import tumor
from mbic_core.cli import ExitCode
from mbic_core.cli.options import positive_integer
from mbic_core.cli.roles import add_column_options, find_columns, located, require_roles
from mbic_core.errors import InputError
from mbic_core.files.tables import Table, read_table
from mbic_core.plots.tumor import plot_tumor
from mbic_core.writers.atomic import Outputs
from mbic_core.writers.record import write_json
from mbic_core.writers.tsv import write_tsv

_ROLES = {
    "baf": ("baf", "mbaf"),
    "lrr": ("lrr", "logr", "log2"),
    "n_snps": ("n_snps", "nsnps", "n_het", "nhet", "n"),
}
_ALIASES_SHOWN = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("table", help="one sample, one row for each segment: mean BAF, mean LRR and SNP count")
    add("--model", choices=tumor.MODELS, default="robust", help="default: robust")
    add("--selector", choices=tumor.SELECTORS, default="staged", help="default: staged")
    add("--max-copy-number", type=positive_integer, default=14, metavar="N", help="default: 14")
    add("--out", metavar="PREFIX", help="also write PREFIX.segments.tsv and PREFIX.tumor.json")
    add(
        "--plot",
        action="store_true",
        help="also draw the segments over the grid in PREFIX.tumor.png",
    )
    add_column_options(parser, _ROLES)


def run(arguments: argparse.Namespace) -> ExitCode:
    if arguments.plot and arguments.out is None:
        raise InputError("--plot needs --out PREFIX, to name the file.")
    out = arguments.out
    with nullcontext() if out is None else Outputs(out, [arguments.table]) as outputs:
        table = read_table(arguments.table)
        columns = find_columns(table, arguments, _ROLES)
        require_roles(table, columns, *_ROLES)
        _require_one_sample(table)
        options = {key: getattr(arguments, key) for key in ("model", "selector", "max_copy_number")}
        with located(table, columns):
            fit = tumor.fit(*(table.numbers(columns[role]) for role in _ROLES), **options)
        if outputs:
            write_tsv(outputs.open(".segments.tsv"), _segments(table, fit))
            record = {"table": table.path, "settings": options, **_record(fit)}
            write_json(outputs.open(".tumor.json"), record)
            if arguments.plot:
                plot_tumor(fit).savefig(outputs.open(".tumor.png"), format="png")
    _print(fit)
    return ExitCode.OK


def _require_one_sample(table: Table) -> None:
    column = table.find("sample", "sample_id", "sampleid", "sample_name")
    if column is not None:
        first, *others = table.text(column)
        for row, name in enumerate(others, 1):
            if name and name != first:
                raise InputError(
                    f"{table.where(row, column)}: {name!r} follows {first!r}, but each sample has "
                    "its own purity. Give one sample in each file."
                )


def _segments(table: Table, fit: tumor.TumorFit) -> dict[str, Any]:
    """The input's columns as they came, then the calls."""
    minor_fractional, major_fractional = fit.fractional_counts.T
    calls = {
        "MINOR": fit.minor,
        "MAJOR": fit.major,
        "POSTERIOR": fit.probability,
        "OUTLIER": fit.outlier,
        "MINOR_FRACTIONAL": minor_fractional,
        "MAJOR_FRACTIONAL": major_fractional,
    }
    columns: dict[str, Any] = {}
    for j, name in enumerate(table.names):
        name = name or "row"
        while name.upper() in calls or name in columns:
            name = f"input_{name}"
        columns[name] = table.strings(j)
    return columns | calls


def _record(fit: tumor.TumorFit) -> dict[str, Any]:
    grid, parameters = fit.chosen.grid, fit.chosen.parameters._asdict()
    summary = ("normal_fraction", "purity", "ploidy", "max_copy_number", "unidentified", "cautions")
    return {
        **{name: getattr(fit, name) for name in summary},
        "aliases": fit.aliases,
        "parameters": parameters | {"normal_fraction": fit.normal_fraction},
        "outlier_weight": fit.chosen.weights[0],
        "states": {**vars(grid), "weight": fit.chosen.weights[1:]},
        "choices": fit.selection.choices,
        "verdicts": {name: str(verdict) for name, verdict in fit.selection.verdicts.items()},
        "path": [
            {
                "max_copy_number": candidate.max_copy_number,
                "dimension": candidate.dimension,
                "loglik": candidate.loglik,
                "normal_fraction": candidate.parameters.normal_fraction,
            }
            for candidate in fit.path
        ],
    }


def _print(fit: tumor.TumorFit) -> None:
    print(f"{len(fit.segments):,} segments, {fit.outlier.sum():,} off the grid")
    if not fit.unidentified:
        print(
            f"Purity {fit.purity:.3f} (normal fraction {fit.normal_fraction:.3f}), "
            f"ploidy {fit.ploidy:.2f}, maximum copy number {fit.max_copy_number}"
        )
    for alias in fit.aliases[:_ALIASES_SHOWN]:
        print(
            f"Fits equally: purity {1 - alias.normal_fraction:.3f}, ploidy {alias.ploidy:.2f}, "
            f"maximum copy number {alias.max_copy_number}"
        )
    if len(fit.aliases) > _ALIASES_SHOWN:
        print(f"The JSON record lists all {len(fit.aliases)} aliases.")
    for caution in fit.cautions:
        print(f"Caution: {caution}")
