"""Resuming ``mbic select``: what identifies a run, and a search that skips finished traits."""

import hashlib
import io
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from mbic_core.cli.analysis import Run
from mbic_core.files.genotypes import Genotypes
from mbic_core.writers.journal import Journal
from mbic_core.writers.tsv import write_tsv

# These options change how a run proceeds, but none of its fits.
_INCIDENTAL = ("out", "report", "threads", "memory", "scheduler", "workers")


def resuming(search: Callable[..., dict[str, Any]], run: Run, path: Path) -> Callable[..., Any]:
    """`select_many`, less the traits in the journal at `path`, to which it adds the others."""
    journal = Journal(path, _identity(run))
    if journal.fits:
        print(f"Resuming from {path}: {len(journal.fits):,} of {len(run.traits):,} traits are done")

    def search_rest(X: Any, traits: dict[str, Any], **options: Any) -> dict[str, Any]:
        rest = {name: y for name, y in traits.items() if name not in journal.fits}
        fits = journal.fits | search(X, rest, finished=journal.add, **options)
        return {name: fits[name] for name in traits}

    return search_rest


def _identity(run: Run) -> dict[str, Any]:
    """Tables count by what was read from them, so they may be moved, rewritten or piped in. The
    large files count by size and time of modification."""
    study, arguments = run.study, run.arguments
    options = {
        f"--{name.replace('_', '-')}": value
        for name, value in vars(arguments).items()
        if name not in _INCIDENTAL and not _names_files(value)
    }
    if isinstance(X := study.X, Genotypes):
        table = _Digest(X.included, *map(_stamp, X.paths))
        write_tsv(table, vars(X.variants))  # type: ignore[arg-type]
    else:
        table = _Digest(study.column_names, X)
    kinship = study.kinship and _Digest(study.kinship.positions, _stamp(arguments.kinship))
    data = {
        "candidates": table,
        "traits": _Digest(list(run.traits), *(trait.values for trait in run.traits.values())),
        "covariates": _Digest(study.covariate_names, study.covariates, study.offset),
        "kinship": kinship or _Digest(),
    }
    digests = {f"the {name}": digest.hash.hexdigest() for name, digest in data.items()}
    return {"the version of mbic-core": version("mbic-core"), **options, **digests}


def _names_files(value: Any) -> bool:
    return isinstance(value[0] if value and isinstance(value, list) else value, Path)


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


class _Digest(io.RawIOBase):
    """A hash of some arrays and plain values, and of whatever is then written to it."""

    def __init__(self, *items: Any) -> None:
        self.hash = hashlib.sha256()
        for item in items:
            is_array = isinstance(item, np.ndarray)
            self.write(item.ravel("K").data if is_array else repr(item).encode())

    def write(self, data: Any) -> int:
        self.hash.update(data)
        return len(data)
