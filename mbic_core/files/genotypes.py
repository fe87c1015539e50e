"""Open genotypes in any supported format, one file or many, as one genome."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from mbic_core.errors import InputError
from mbic_core.files.bed import open_bed
from mbic_core.files.fileset import Fileset
from mbic_core.files.samples import Samples
from mbic_core.files.tables import PathLike
from mbic_core.files.variants import Variants


@dataclass(frozen=True, eq=False)
class _Genome:
    """The calls of several files, loaded on first use and shared by every restriction."""

    filesets: list[Fileset]

    @cached_property
    def parts(self) -> list[np.ndarray]:
        return [part for fileset in self.filesets for part in fileset.load()]


@dataclass(frozen=True, eq=False, repr=False)
class Genotypes:
    """A samples x variants matrix of doses of A1, with the names of its rows and columns."""

    samples: Samples
    variants: Variants
    _genome: _Genome
    included: np.ndarray | None = None  # which variants are candidates; None for all

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.samples), len(self.variants)

    @property
    def paths(self) -> list[Path]:
        return [fileset.path for fileset in self._genome.filesets]

    @property
    def parts(self) -> list[np.ndarray]:
        """C-contiguous arrays with a row per variant, which stack to all the variants in order.

        A uint8 part has hard calls in .bed coding, four to a byte, with arbitrary padding bits.
        A float32 part has a dosage per sample, NaN where missing.
        """
        return self._genome.parts

    @property
    def notes(self) -> dict[str, int]:
        """What the readers skipped or treated specially, counted by reason."""
        return dict(sum((Counter(fileset.notes) for fileset in self._genome.filesets), Counter()))

    def restrict(self, mask: ArrayLike) -> "Genotypes":
        """The same data with fewer candidates. Variants keep their indices."""
        mask = np.array(mask)
        if mask.dtype != bool or mask.shape != self.shape[1:]:
            raise InputError(
                f"The mask is {mask.dtype} of shape {mask.shape}; "
                f"expected one boolean for each of {self.shape[1]:,} variants."
            )
        return replace(self, included=mask if self.included is None else mask & self.included)

    def __repr__(self) -> str:
        return f"<Genotypes: {self.shape[0]:,} samples x {self.shape[1]:,} variants>"


def open_genotypes(
    paths: PathLike | Sequence[PathLike],
    *,
    sample: PathLike | None = None,
    dosage: bool | None = None,
) -> Genotypes:
    """Open a .bed file, or several with the same samples."""
    paths = [paths] if isinstance(paths, str | os.PathLike) else paths
    try:
        filesets = [open_bed(Path(path)) for path in paths]
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from None
    if any(fileset.samples.keys() != filesets[0].samples.keys() for fileset in filesets[1:]):
        raise InputError("The genotype files do not list the same samples.")
    variants = Variants.concatenate(fileset.variants for fileset in filesets)
    return Genotypes(filesets[0].samples, variants, _Genome(filesets))
