"""What ``select`` and ``scan`` share: a study, each trait's outcome, and the account of both."""

import argparse
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from mbic_core.cli import ExitCode
from mbic_core.cli.inputs import load_study
from mbic_core.cli.progress import progress_bar
from mbic_core.errors import InputError
from mbic_core.results.fit import Fit
from mbic_core.results.scan import Scan
from mbic_core.scanning import scan_many
from mbic_core.sources.budget import budget_of
from mbic_core.sources.filters import Filters
from mbic_core.study.traits import Trait
from mbic_core.writers import account
from mbic_core.writers.atomic import Outputs
from mbic_core.writers.record import write_json

Result = TypeVar("Result", Fit, Scan)
Outcomes = Mapping[str, Result | InputError] | Iterator[tuple[str, Result | InputError]]
_PATHS_SHOWN = 6


class Run:
    """One command's analysis of every trait in a study."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments
        self.filters = Filters(arguments.maf, arguments.mac, arguments.geno)
        self.memory = budget_of(arguments.memory).total
        self.study = load_study(arguments)
        self.traits = {name: t for name, t in self.study.traits.items() if isinstance(t, Trait)}
        self.records: dict[str, account.Record] = {name: {} for name in self.study.traits}
        # What to print below each trait's account. It waits until the files are in place, so
        # that a closed pipe cannot cost the results.
        self.findings: dict[str, list[str]] = {}
        print(*account.study_lines(self.study), sep="\n", flush=True)

    def results(
        self, analyse_many: Callable[..., Outcomes[Result]]
    ) -> Iterator[tuple[str, Result]]:
        """The traits that could be analysed, each with its result. The others are recorded."""
        study, traits = self.study, self.traits
        errors = {name: t for name, t in study.traits.items() if isinstance(t, InputError)}
        with progress_bar() as progress:
            options = {
                "covariates": study.covariates,
                "filters": self.filters,
                "threads": self.arguments.threads,
                "memory": self.memory,
                "progress": progress,
            }
            values = {name: trait.values for name, trait in traits.items()}
            outcomes = analyse_many(study.X, values, **options) if traits else {}
            for name, result in outcomes.items() if isinstance(outcomes, Mapping) else outcomes:
                if isinstance(result, InputError):
                    errors[name] = result
                else:
                    self.records[name] = account.trait_record(study, traits[name], result)
                    yield name, result
        for name, error in errors.items():
            self.records[name] = {"status": "failed", "error": str(error)}
        if len(errors) == len(study.traits):
            raise InputError("\n".join(self._failures()))

    def record(self) -> dict[str, Any]:
        options = {name: value for name, value in vars(self.arguments).items() if value is not None}
        return {
            "command": options.pop("command"),
            "options": options,
            **account.study_record(self.study),
            "traits": self.records,
        }

    def report(self) -> ExitCode:
        lines = list(account.reader_lines(self.study))
        noun = self.study.account.candidates.noun
        for name, record in self.records.items():
            if record["status"] == "ok":
                lines += [
                    "",
                    *account.trait_lines(name, record, noun),
                    *self.findings.get(name, ()),
                ]
        print(*lines, "", sep="\n", flush=True)
        failures = self._failures()
        for failure in failures:
            print(f"mbic: error: {failure}", file=sys.stderr)
        return ExitCode.SOME_TRAITS_FAILED if failures else ExitCode.OK

    def _failures(self) -> list[str]:
        return [f"trait {name}: {r['error']}" for name, r in self.records.items() if "error" in r]


def run_analysis(
    arguments: argparse.Namespace, analyse: Callable[[Run, Outputs], None], record_suffix: str
) -> ExitCode:
    """Let ``analyse`` write its files, add the JSON record, and print the account."""
    if arguments.dry_run:
        run = Run(arguments)
        for _ in run.results(scan_many):  # allele counts take one pass over the genotypes
            pass
        return run.report()
    if arguments.out is None:
        raise InputError("Name the output files with --out PREFIX, or use --dry-run.")
    given = (v if isinstance(v, list) else [v] for v in vars(arguments).values())
    inputs = [value for values in given for value in values if isinstance(value, Path)]
    with Outputs(arguments.out, inputs) as outputs:
        run = Run(arguments)
        analyse(run, outputs)
        write_json(outputs.open(record_suffix), run.record())
    status = run.report()
    *paths, record = map(str, outputs.paths)
    if len(paths) > _PATHS_SHOWN:
        paths[_PATHS_SHOWN - 1 :] = [f"{len(paths) - _PATHS_SHOWN + 1:,} more"]
    print(f"Wrote {', '.join(paths)} and {record}")
    return status
