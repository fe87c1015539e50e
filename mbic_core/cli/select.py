"""``mbic select``: the multi-locus model of each trait."""

import argparse
from functools import partial
from typing import Any

from mbic_core.cli import ExitCode
from mbic_core.cli.analysis import Run, run_analysis
from mbic_core.cli.inputs import add_study_options
from mbic_core.cli.options import positive_integer
from mbic_core.criteria import CRITERIA, Criterion
from mbic_core.errors import InputError
from mbic_core.search.settings import STRATEGIES
from mbic_core.selection import select_many
from mbic_core.writers.atomic import Outputs
from mbic_core.writers.model import model_lines, model_record
from mbic_core.writers.variants import write_selected

_CRITERIA_OF_CONSTANT = {"c": ("mbic", "mbic2"), "gamma": ("ebic",)}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_study_options(parser)
    group = parser.add_argument_group("search")
    group.add_argument(
        "--criterion", type=str.lower, choices=CRITERIA, default="mbic2", help="default: mbic2"
    )
    group.add_argument("--c", type=float, metavar="X", help="the constant of mbic (4) or mbic2 (1)")
    group.add_argument("--gamma", type=float, metavar="X", help="the constant of ebic (1)")
    group.add_argument(
        "--strategy",
        type=str.lower,
        choices=STRATEGIES,
        default="thorough",
        help="default: thorough",
    )
    group.add_argument("--max-size", type=positive_integer, metavar="N", help="most to select")
    group.add_argument(
        "--n-candidates",
        type=positive_integer,
        metavar="N",
        help="the penalty's p, if the candidates were screened on the same trait beforehand",
    )


def run(arguments: argparse.Namespace) -> ExitCode:
    settings = {
        "criterion": _criterion(arguments),
        "strategy": arguments.strategy,
        "max_size": arguments.max_size,
        "n_candidates": arguments.n_candidates,
    }
    return run_analysis(arguments, partial(_select, settings))


def _criterion(arguments: argparse.Namespace) -> Criterion:
    criterion = CRITERIA[arguments.criterion]
    for constant, owners in _CRITERIA_OF_CONSTANT.items():
        if (value := getattr(arguments, constant)) is not None:
            if arguments.criterion not in owners:
                raise InputError(
                    f"--{constant} belongs to {' and '.join(owners)}, not {arguments.criterion}."
                )
            criterion = partial(criterion, **{constant: value})
    return criterion


def _select(settings: dict[str, Any], run: Run, outputs: Outputs) -> None:
    table = outputs.open(".selected.tsv")
    for trait, fit in run.results(partial(select_many, **settings)):
        write_selected(table, trait, fit, run.study)
        run.records[trait] |= model_record(fit, run.study)
        run.findings[trait] = model_lines(fit, run.study)
