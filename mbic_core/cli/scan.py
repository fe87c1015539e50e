"""``mbic scan``: single-marker statistics."""

import argparse

from mbic_core.cli import ExitCode
from mbic_core.cli.analysis import Run, run_analysis
from mbic_core.cli.inputs import add_study_options
from mbic_core.scanning import scan_many
from mbic_core.search.passes import available_cores
from mbic_core.writers.atomic import Outputs
from mbic_core.writers.variants import write_scan


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_study_options(parser)


def run(arguments: argparse.Namespace) -> ExitCode:
    return run_analysis(arguments, _scan, ".scan.json")


def _scan(run: Run, outputs: Outputs) -> None:
    table = outputs.open(".scan.tsv")
    for trait, scan in run.results(scan_many):
        write_scan(table, trait, scan, run.study, run.arguments.threads or available_cores())
        if len(scan.tested):
            best = int(scan.neg_log10_p.argmax())
            (name,) = run.study.names(scan.tested[[best]])
            run.findings[trait] = [f"Strongest: {name}, -log10 p = {scan.neg_log10_p[best]:.4g}"]
            if run.traits[trait].family == "binomial":
                run.findings[trait].append("Effects are from a linear model, not log odds.")
