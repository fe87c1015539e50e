"""PLINK 1 files. The .bed is already in the kernels' layout, so it is mapped and never copied."""

from pathlib import Path

import numpy as np

from mbic_core.errors import InputError
from mbic_core.files.fileset import Fileset, companion
from mbic_core.files.samples import read_samples
from mbic_core.files.variants import read_variants

MAGIC = b"\x6c\x1b\x01"


def open_bed(path: Path) -> Fileset:
    _check_magic(path)
    fam, bim = companion(path, ".fam", ".psam"), companion(path, ".bim", ".pvar")
    samples, variants = read_samples(fam), read_variants(bim)
    shape = len(variants), (len(samples) + 3) // 4
    size, expected = path.stat().st_size, len(MAGIC) + shape[0] * shape[1]
    if size != expected:
        raise InputError(
            f"{path} has {size:,} bytes, but the {len(samples):,} samples of {fam.name} and the "
            f"{len(variants):,} variants of {bim.name} need {expected:,}. It is truncated, or the "
            "three files do not belong together."
        )
    packed = np.memmap(path, np.uint8, "r", len(MAGIC), shape)
    return Fileset(path, samples, variants, lambda: [packed])


def _check_magic(path: Path) -> None:
    with path.open("rb") as file:
        magic = file.read(len(MAGIC))
    if magic == b"\x6c\x1b\x00":
        raise InputError(
            f"{path} is in the old sample-major layout. "
            "Rewrite it with: plink2 --bfile PREFIX --make-bed --out NEW"
        )
    if magic != MAGIC:
        raise InputError(
            f"{path} is not a PLINK 1 .bed file: it starts with {magic.hex(' ') or 'nothing'}, "
            f"not {MAGIC.hex(' ')}."
        )
