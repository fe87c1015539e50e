"""The ``mbic`` command.

A subcommand is the module of its name in this package, with ``add_arguments(parser)`` and
``run(arguments)``, which returns an `ExitCode`. Only the one that was asked for is imported.
"""

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from enum import IntEnum
from importlib import import_module
from typing import Any, NoReturn

from mbic_core.errors import InputError

COMMANDS = {
    "select": "find the variants, or the columns of a table, that explain each trait",
    "scan": "test each variant on its own",
    "calibrate": "choose among fitted models by the slope heuristic, and judge BIC by it",
    "tumor": "estimate a tumour's purity and allele counts from segment means",
    "simulate": "write a simulated cohort as PLINK files, with its true signals",
    "demo": "simulate a small cohort, search it, and show the model beside the truth",
}


class ExitCode(IntEnum):
    """Statuses that pipelines can rely on. Python itself uses 1, for a fault in the program."""

    OK = 0
    BAD_INPUT = 2
    SOME_TRAITS_FAILED = 3
    SYSTEM = 4
    INTERRUPTED = 130
    BROKEN_PIPE = 141
    TERMINATED = 143


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    # Schedulers end a job with SIGTERM: unwinding removes the unfinished output files.
    previous_handler = signal.signal(signal.SIGTERM, _terminate)
    try:
        status = _run(words)
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        # Python flushes standard output once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return ExitCode.BROKEN_PIPE
    except InputError as error:
        return _fail(str(error), ExitCode.BAD_INPUT)
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError) as error:
        return _fail(_describe(error), ExitCode.BAD_INPUT)
    except OSError as error:
        return _fail(_describe(error), ExitCode.SYSTEM)
    except MemoryError as error:
        return _fail(f"out of memory. {error}", ExitCode.SYSTEM)
    except KeyboardInterrupt:
        return _fail("interrupted", ExitCode.INTERRUPTED)
    finally:
        signal.signal(signal.SIGTERM, previous_handler)


def _run(words: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="mbic",
        description="Find the few variables that matter among up to millions.",
        epilog="'mbic COMMAND --help' lists a command's options.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action=_PrintVersion, nargs=0, help="show the version")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        subparser = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if words[:1] == [name]:
            command = import_module(f"{__name__}.{name}")
            command.add_arguments(subparser)
    try:
        arguments = parser.parse_args(words)
    except SystemExit as stop:  # after --help, --version or a message about usage
        return ExitCode.BAD_INPUT if stop.code else ExitCode.OK
    return command.run(arguments)


class _PrintVersion(argparse.Action):
    """Like argparse's own action, but the package's metadata is read only on request."""

    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> NoReturn:
        from importlib.metadata import version

        print(f"mbic {version('mbic-core')}")
        parser.exit()


def _terminate(*_: object) -> NoReturn:
    raise SystemExit(ExitCode.TERMINATED)


def _describe(error: OSError) -> str:
    cause = error.strerror or str(error)
    return f"{error.filename}: {cause}" if error.filename else cause


def _fail(message: str, status: ExitCode) -> ExitCode:
    print(f"mbic: error: {message}", file=sys.stderr)
    return status
