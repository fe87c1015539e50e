"""What every genotype reader returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from mbic_core.errors import InputError
from mbic_core.files.samples import Samples
from mbic_core.files.variants import Variants


@dataclass(frozen=True, eq=False)
class Fileset:
    """One genotype file with its companions. Only `load` touches the calls."""

    path: Path
    samples: Samples
    variants: Variants
    load: Callable[[], list[np.ndarray]]  # returns parts as `Genotypes.parts` describes them
    notes: dict[str, int] = field(default_factory=dict)


def companion(path: Path, *suffixes: str) -> Path:
    """The file beside `path` that has the first of these suffixes, compressed or not."""
    for suffix in suffixes:
        for ending in (suffix, suffix.upper(), f"{suffix}.zst", f"{suffix}.gz"):
            if (candidate := path.with_name(path.stem + ending)).exists():
                return candidate
    raise InputError(f"{path} needs {path.stem}{suffixes[0]} beside it, and there is none.")
