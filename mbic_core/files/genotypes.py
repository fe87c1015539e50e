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
from mbic_core.files import decoding
from mbic_core.files.bed import open_bed
from mbic_core.files.bgen import open_bgen
from mbic_core.files.fileset import Fileset
from mbic_core.files.pgen import open_pgen
from mbic_core.files.samples import Samples
from mbic_core.files.tables import PathLike
from mbic_core.files.variants import Variants
from mbic_core.files.vcf import open_vcf

_SUFFIXES = (".bed", ".pgen", ".bgen", ".vcf", ".vcf.gz", ".vcf.bgz", ".bcf")
_REORDERED = "files whose samples were put in the order of the first"
_MAX_THREADS = 4  # More would only wait for the one that writes.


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
    threads: int | None = None,
) -> Genotypes:
    """Open a .bed, .pgen, .bgen, .vcf, .vcf.gz or .bcf file, or a list of them as one genome.

    Args:
        paths: Files of the same samples. The first sets their order; the rest are matched by ID.
        sample: The .sample file of BGEN input, if it does not lie beside it under the same name.
        dosage: By default, dosages are used wherever a file has them. False reads hard calls
            instead. True refuses a .bed, .pgen or VCF that has none.
        threads: For decoding a .pgen. By default, the available cores.
    """
    files = [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    if not files:
        raise InputError("The list of genotype files is empty.")
    files = [_complete(path) for path in files]
    if len({path.resolve() for path in files}) < len(files):
        repeated = Counter(path.resolve() for path in files).most_common(1)[0][0]
        raise InputError(f"{repeated} is listed more than once among the genotype files.")
    if sample is not None and all(_format(path) != ".bgen" for path in files):
        raise InputError(f"A .sample file goes with BGEN input, which {files[0]} is not.")
    filesets: list[Fileset] = []
    for path in files:
        try:
            fileset = _open(path, None if sample is None else Path(sample), dosage, threads)
        except OSError as error:
            raise InputError(f"Cannot read {error.filename or path}: {error.strerror}.") from None
        except UnicodeDecodeError:
            raise InputError(f"{path} has a name or allele that is not UTF-8 text.") from None
        if not len(fileset.variants):
            raise InputError(f"{path} holds no variants.")
        if dosage and _format(path) != ".bgen" and not fileset.notes.get(decoding.DOSAGES):
            raise InputError(f"Dosages were asked for, but {path} holds only hard calls.")
        filesets.append(_in_order(fileset, filesets[0].samples) if filesets else fileset)
    variants = Variants.concatenate(fileset.variants for fileset in filesets)
    return Genotypes(filesets[0].samples, variants, _Genome(filesets))


def _format(path: Path) -> str | None:
    return next((suffix for suffix in _SUFFIXES if path.name.lower().endswith(suffix)), None)


def _complete(path: Path) -> Path:
    """The genotype file that a path or a PLINK-style prefix denotes."""
    if _format(path):
        if not path.is_file():
            raise InputError(f"There is no file {path}.")
        return path
    found = [file for suffix in _SUFFIXES if (file := Path(f"{path}{suffix}")).is_file()]
    if len(found) > 1:
        raise InputError(f"{path} could mean {found[0].name} or {found[1].name}. Name one.")
    if not found:
        raise InputError(
            f"{path} is neither a genotype file nor the prefix of one. "
            f"Expected a name that ends in {', '.join(_SUFFIXES)}."
        )
    return found[0]


def _open(path: Path, sample: Path | None, dosage: bool | None, threads: int | None) -> Fileset:
    match _format(path):
        case ".bed":
            return open_bed(path)
        case ".pgen":
            return open_pgen(path, dosage, min(threads or os.cpu_count() or 1, _MAX_THREADS))
        case ".bgen":
            return open_bgen(path, sample, dosage)
        case _:
            return open_vcf(path, dosage)


def _in_order(fileset: Fileset, samples: Samples) -> Fileset:
    """The same file, with its calls in the order of `samples`."""
    if (fileset.samples.iid, fileset.samples.fid) == (samples.iid, samples.fid):
        return replace(fileset, samples=samples)
    order = samples.rows_in(fileset.samples)
    if (order == np.arange(len(order))).all():
        return replace(fileset, samples=samples)
    fileset.notes[_REORDERED] = 1

    def load() -> list[np.ndarray]:
        blocks = decoding.reorder_samples(fileset.load(), order)
        return decoding.store(blocks, fileset.path, len(fileset.variants))

    return replace(fileset, samples=samples, load=load)
