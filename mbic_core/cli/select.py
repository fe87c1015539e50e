"""``mbic select``: the multi-locus model of each trait."""

import argparse
import json
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from mbic_core.cli import ExitCode
from mbic_core.cli.analysis import Run, run_analysis
from mbic_core.cli.inputs import add_study_options
from mbic_core.cli.options import positive_integer
from mbic_core.criteria import CRITERIA, Criterion
from mbic_core.errors import InputError
from mbic_core.plots import new_figure
from mbic_core.resampling import Resampling
from mbic_core.results.fit import Fit
from mbic_core.results.storage import to_json
from mbic_core.search.settings import STRATEGIES
from mbic_core.selection import select_many
from mbic_core.study.assemble import Study
from mbic_core.writers import account
from mbic_core.writers.atomic import Outputs, file_labels
from mbic_core.writers.model import model_lines, model_record, search_lines
from mbic_core.writers.variants import write_proxies, write_selected
from mbic_core.writers.weights import plink2_options, write_weights

_CRITERIA_OF_CONSTANT = {"c": ("mbic", "mbic2"), "gamma": ("ebic",)}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_study_options(parser, counts=True)
    group = parser.add_argument_group("search")
    group.add_argument(
        "--criterion",
        type=str.lower,
        choices=[*CRITERIA, "slope"],
        default="mbic2",
        help="default: mbic2; slope calibrates the penalty on the data",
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

    group = parser.add_argument_group("population structure and relatedness")
    group.add_argument(
        "--structure",
        type=str.lower,
        choices=("auto", "none", "pcs", "mixed"),
        help="the correction (default: auto for genotypes, none for --table)",
    )
    group.add_argument(
        "--kinship",
        type=Path,
        metavar="FILE",
        help="a .rel, .king, .grm or square table (default: from the genotypes)",
    )

    group = parser.add_argument_group("stability and false selections")
    group.add_argument(
        "--stability",
        type=positive_integer,
        metavar="N",
        help="count how often N subsamples select each signal or a proxy of it",
    )
    group.add_argument(
        "--fraction",
        type=float,
        default=Resampling.fraction,
        metavar="X",
        help="the share of the samples in each subsample (default: %(default)s)",
    )
    group.add_argument(
        "--permutations",
        type=positive_integer,
        metavar="N",
        help="count how often anything is selected for N permuted traits",
    )
    group.add_argument(
        "--seed", type=int, default=Resampling.seed, metavar="N", help="default: %(default)s"
    )

    cluster = parser.add_argument_group("passes on a Dask cluster").add_mutually_exclusive_group()
    cluster.add_argument("--scheduler", metavar="ADDRESS", help="of a running cluster")
    cluster.add_argument(
        "--workers", type=positive_integer, metavar="N", help="start N processes on this machine"
    )

    group = parser.add_argument_group("results")
    group.add_argument("--report", action="store_true", help="also write OUT.html, with plots")
    group.add_argument("--no-proxies", action="store_true", help="do without OUT.proxies.tsv")


def run(arguments: argparse.Namespace) -> ExitCode:
    if arguments.offset_name is not None and arguments.family is None:
        raise InputError("--offset-name applies to every trait, so name their --family too.")
    if arguments.stability and arguments.no_proxies:
        raise InputError("--stability counts a signal's proxies, so leave out --no-proxies.")
    if arguments.table and (arguments.scheduler is not None or arguments.workers):
        raise InputError("--scheduler and --workers are for genotypes, not --table.")
    if arguments.report:
        new_figure(1, 1)  # without matplotlib, stop before the search
    settings = {
        "criterion": _criterion(arguments),
        "strategy": arguments.strategy,
        "max_size": arguments.max_size,
        "n_candidates": arguments.n_candidates,
        "structure": arguments.structure,
        "proxies": not arguments.no_proxies,
        "resampling": Resampling(
            subsamples=arguments.stability or 0,
            fraction=arguments.fraction,
            permutations=arguments.permutations or 0,
            seed=arguments.seed,
        ),
    }
    return run_analysis(arguments, partial(_select, settings), ".json")


def _criterion(arguments: argparse.Namespace) -> Criterion | str:
    name = arguments.criterion
    constants = {c: v for c in _CRITERIA_OF_CONSTANT if (v := getattr(arguments, c)) is not None}
    for constant in constants:
        if name not in (owners := _CRITERIA_OF_CONSTANT[constant]):
            raise InputError(f"--{constant} belongs to {' and '.join(owners)}, not {name}.")
    return partial(CRITERIA[name], **constants) if constants else name


def _select(settings: dict[str, Any], run: Run, outputs: Outputs) -> None:
    study, labels = run.study, file_labels(run.study.traits)
    families = {name: trait.family for name, trait in run.traits.items()}
    settings = settings | {"family": families, "offset": study.offset, "kinship": study.kinship}
    search: Callable[..., Any] = partial(select_many, **settings)
    if len(study.traits) > 1:
        from mbic_core.cli.resume import resuming

        search = resuming(search, run, outputs.scratch(".resume.jsonl"))
    with _client(run.arguments) as client:
        results = run.results(partial(search, client=client))
        fits = {trait: _with_names(fit, study) for trait, fit in results}
    for trait, fit in fits.items():
        write_selected(outputs.open(".selected.tsv"), trait, fit, study)
        if fit.proxies is not None:
            write_proxies(outputs.open(".proxies.tsv"), trait, fit)
        run.records[trait] |= model_record(fit, study)
        run.findings[trait] = [*search_lines(fit), *model_lines(fit, study)]
    if run.arguments.report:
        _write_report(run, fits, outputs)
    for trait, fit in fits.items():
        run.records[trait] |= _hand_over(fit, labels[trait], outputs)
    _retire_earlier(labels.values(), outputs)


def _retire_earlier(labels: Iterable[str], outputs: Outputs) -> None:
    """An earlier run's files must not pass for this one's. Those of other traits cannot."""
    outputs.scratch(".proxies.tsv")
    for label in labels:
        outputs.scratch(f".{label}.model.json")
        outputs.scratch(f".{label}.weights.tsv")
    with suppress(OSError, ValueError, LookupError, TypeError):  # else the page is not ours
        if json.loads(Path(outputs.prefix + ".json").read_bytes())["options"]["report"]:
            outputs.scratch(".html")


def _client(arguments: argparse.Namespace) -> AbstractContextManager[Any]:
    if arguments.scheduler is None and arguments.workers is None:
        return nullcontext()
    from mbic_core.cluster.connection import connect, local_cluster

    if arguments.workers:
        return local_cluster(arguments.workers, arguments.threads)
    return connect(arguments.scheduler)


def _with_names(fit: Fit, study: Study) -> Fit:
    """The search saw bare arrays, but a saved model must know its columns and covariates."""
    assert fit.inputs is not None
    inputs = replace(fit.inputs, factors=study.factors)
    fit = replace(fit, covariate_names=study.covariate_names, inputs=inputs)
    return fit.with_names(study.column_names) if study.column_names else fit


def _hand_over(fit: Fit, label: str, outputs: Outputs) -> account.Record:
    """Write one trait's own files. Each is closed at once, as there may be thousands."""
    model, weights = f".{label}.model.json", f".{label}.weights.tsv"
    with outputs.open(model) as file:
        file.write(to_json(fit))
    record: account.Record = {"model_file": outputs.prefix + model}
    if fit.variants is not None:
        with outputs.open(weights) as file:
            write_weights(file, fit)
        record["weights_file"] = outputs.prefix + weights
        record["plink2_options"] = plink2_options(fit, outputs.prefix + weights)
    return record


def _write_report(run: Run, fits: dict[str, Fit], outputs: Outputs) -> None:
    from mbic_core.plots.evidence import Evidence
    from mbic_core.writers.report import Report

    study = run.study
    options = {"offset": study.offset, "filters": run.filters, "threads": run.arguments.threads}
    lines = [*account.study_lines(study), *account.reader_lines(study)]
    report = Report(f"mbic select: {Path(outputs.prefix).name}", lines)
    for trait, record in run.records.items():
        if (fit := fits.get(trait)) is None:
            report.add_failure(trait, record["error"])
            continue
        evidence = Evidence(fit, study.X, run.traits[trait].values, study.covariates, **options)
        counts = account.trait_lines(trait, record, study.account.candidates.noun)
        report.add(trait, evidence, [*counts, *search_lines(fit)])
    report.write(outputs.open(".html"))
