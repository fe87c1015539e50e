"""``mbic calibrate``: the slope heuristic on a table of models."""

import argparse
from contextlib import nullcontext
from typing import Any

import numpy as np

from mbic_core.calibration.bic import bic_constants, bic_verdict, loglik_bic
from mbic_core.calibration.heuristic import METHODS, Calibration, diagnose_slope
from mbic_core.cli import ExitCode
from mbic_core.cli.roles import add_column_options, find_columns, located, require_roles
from mbic_core.errors import InputError
from mbic_core.files.tables import Table, read_table
from mbic_core.plots.calibration import plot_calibration
from mbic_core.writers.atomic import Outputs
from mbic_core.writers.record import write_json

_ROLES = {
    "model": ("model", "name"),
    "contrast": ("contrast",),
    "loglik": ("loglik", "log_likelihood", "log-likelihood"),
    "shape": ("shape", "pen_shape", "penalty_shape", "pen"),
    "complexity": ("complexity", "dimension"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("table", help="one row for each model: a contrast or a loglik, and a shape or a complexity")
    add("--method", choices=METHODS, default="both", help="default: both, which must agree")
    add("--ratio", type=float, default=2.0, metavar="X", help="optimal over minimal (default: 2)")
    add("--threshold", type=float, metavar="D", help="take the first jump below this complexity")
    add("--plateau", type=float, default=0.15, metavar="X", help="least share (default: 0.15)")
    add("--n", type=float, help="number of observations: also judge BIC (needs a loglik column)")
    add("--n-underlying", type=float, metavar="N", help="values that the observations average")
    add("--out", metavar="PREFIX", help="also write PREFIX.calibration.json")
    add(
        "--plot",
        action="store_true",
        help="also write the diagnostic plots to PREFIX.calibration.png",
    )
    add_column_options(parser, _ROLES)


def run(arguments: argparse.Namespace) -> ExitCode:
    if arguments.plot and arguments.out is None:
        raise InputError("--plot needs --out PREFIX, to name the file.")
    if arguments.n_underlying is not None and arguments.n is None:
        raise InputError("--n-underlying needs --n, the number of observations.")
    with nullcontext() if arguments.out is None else Outputs(arguments.out) as outputs:
        table = read_table(arguments.table)
        columns = _columns(table, arguments)
        names = _names(table, columns)
        contrast = table.numbers(columns["contrast"]) * (-1 if "loglik" in columns else 1)
        shape, complexity = table.numbers(columns["shape"]), table.numbers(columns["complexity"])
        options = {name: getattr(arguments, name) for name in ("ratio", "threshold", "plateau")}
        with located(table, columns):
            calibration = diagnose_slope(contrast, shape, complexity, arguments.method, **options)
        record = _record(calibration, names)
        if arguments.n is not None:
            record["bic"] = _judge_bic(-contrast, complexity, names, arguments)
        _print(record)
        if outputs:
            write_json(
                outputs.open(".calibration.json"), {"table": table.path, **options, **record}
            )
            if arguments.plot:
                plot_calibration(calibration, names).savefig(
                    outputs.open(".calibration.png"), format="png"
                )
    # The plots of an inconclusive table are the ones most needed, so refuse only now.
    if record["model"] is None:
        calibration.confirmed()
    return ExitCode.OK


def _columns(table: Table, arguments: argparse.Namespace) -> dict[str, int]:
    """Positions by role. "loglik" is among them only if the contrast is minus that column."""
    columns = find_columns(table, arguments, _ROLES)
    if arguments.contrast and arguments.loglik:
        raise InputError("Give --contrast or --loglik, not both.")
    if arguments.loglik or ("loglik" in columns and "contrast" not in columns):
        columns["contrast"] = columns["loglik"]
    else:
        columns.pop("loglik", None)
    if arguments.n is not None and not {"loglik", "complexity"} <= columns.keys():
        raise InputError(
            "BIC needs each model's log-likelihood and number of parameters; "
            "name their columns with --loglik and --complexity."
        )
    if "complexity" in columns:
        columns.setdefault("shape", columns["complexity"])
    require_roles(table, columns, "contrast", "shape")
    columns.setdefault("complexity", columns["shape"])
    return columns


def _names(table: Table, columns: dict[str, int]) -> list[str]:
    if "model" in columns:
        return table.text(columns["model"])
    return [f"row {row + 1}" for row in range(len(table))]


def _record(calibration: Calibration, names: list[str]) -> dict[str, Any]:
    refused = calibration.method == "both" and calibration.doubts
    jump, slope = calibration.jump, calibration.slope
    return {
        "method": calibration.method,
        "model": None if refused else names[calibration.index],
        "c_min": None if refused else calibration.c_min,
        "c_opt": None if refused else calibration.c_opt,
        "doubts": calibration.doubts,
        "jump": {"model": names[jump.index], "c_min": jump.c_min},
        "slope": {"model": names[slope.index], "c_min": slope.c_min, "n_tail": slope.n_tail},
    }


def _judge_bic(
    loglik: np.ndarray, dimension: np.ndarray, names: list[str], arguments: argparse.Namespace
) -> dict[str, dict[str, Any]]:
    """BIC's shape is the dimension, whatever the table's, so it is judged by its own slope."""
    method = "jump" if arguments.method == "jump" else "slope"
    calibration = diagnose_slope(
        -loglik, dimension, method=method, threshold=arguments.threshold, plateau=arguments.plateau
    )
    judged = {}
    for name, constant in bic_constants(arguments.n, arguments.n_underlying).items():
        verdict = bic_verdict(constant, calibration.c_min, arguments.ratio)
        judged[name] = {
            "model": names[int(np.argmin(loglik_bic(loglik, dimension, constant)))],
            "constant": constant,
            "accepted": None if calibration.doubts else verdict.accepted,
            "verdict": "not judged: no clear slope" if calibration.doubts else str(verdict),
        }
    return judged


def _print(record: dict[str, Any]) -> None:
    for method in "jump", "slope":
        found = record[method]
        print(f"{method:<10}  {found['model']}  minimal constant {found['c_min']:.6g}")
    for name, found in record.get("bic", {}).items():
        print(f"{name:<10}  {found['model']}  constant {found['constant']:.4g}, {found['verdict']}")
    if record["model"] is not None:
        print(f"Chosen: {record['model']}, under the penalty {record['c_opt']:.6g} x shape")
        for doubt in record["doubts"]:
            print(f"Caution: {doubt}")
