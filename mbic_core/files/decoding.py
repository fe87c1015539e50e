"""Decode a format once, into unlinked temporary files that are then mapped like a .bed."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from importlib import import_module
from itertools import groupby, islice
from pathlib import Path
from types import ModuleType

import numpy as np

from mbic_core import _pack
from mbic_core.errors import InputError

BLOCK_CALLS = 1 << 19  # A block of this many calls stays in a core's cache.
_ROUNDING_ERROR = 1e-6  # above float32's, and below the step of a 16-bit probability

# Keys of `Genotypes.notes`.
SPLIT = "multi-allelic sites split into one variant per alternative allele"
NOT_DIPLOID = "calls that are not diploid, scaled to doses from 0 to 2"
DOSAGES = "variants read as dosages"


def import_reader(module: str, extra: str, path: Path) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"Reading {path} needs {module} ({error}). "
            f'Install it with: pip install "mbic-core[{extra}]"'
        ) from None


def block_rows(n_samples: int) -> int:
    return max(1, BLOCK_CALLS // n_samples)


def pack(calls: np.ndarray) -> np.ndarray:
    packed = np.empty((len(calls), (calls.shape[1] + 3) // 4), np.uint8)
    _pack.pack_calls(calls, packed)
    return packed


def stack(rows: Iterator[np.ndarray], n_samples: int) -> Iterator[np.ndarray]:
    """Gather single variants' doses into blocks."""
    while block := list(islice(rows, block_rows(n_samples))):
        yield np.array(block, np.float32)


def pack_while_whole(blocks: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
    """Pack blocks of doses up to the first that has a fraction, so hard calls get the fast path."""
    for doses in blocks:
        calls, n_fractions = _pack.round_doses(doses, _ROUNDING_ERROR)
        if n_fractions:
            yield doses
            yield from blocks
        else:
            yield pack(calls)


def store(blocks: Iterable[np.ndarray], source: Path, n_variants: int = 0) -> list[np.ndarray]:
    """One memory map for each run of blocks of one type.

    Given `n_variants`, a disk without room for them all is reported before it fills.
    """
    parts: list[np.ndarray] = []
    try:
        for (dtype, width), run in groupby(blocks, lambda block: (block.dtype, block.shape[1])):
            needed = (n_variants - sum(map(len, parts))) * width * dtype.itemsize
            if needed > (free := shutil.disk_usage(tempfile.gettempdir()).free):
                raise OSError(f"it takes {needed / 1e9:,.1f} GB and {free / 1e9:,.1f} GB are free")
            with tempfile.TemporaryFile() as file:
                for block in run:
                    file.write(block.data)
                file.flush()
                parts.append(np.memmap(file, dtype, "r").reshape(-1, width))
    except OSError as error:
        raise InputError(
            f"Cannot decode {source} into the temporary folder: {error.strerror or error}. "
            "Set TMPDIR to a folder with more room, or convert the file to .bed."
        ) from None
    return parts


def reorder_samples(parts: list[np.ndarray], order: np.ndarray) -> Iterator[np.ndarray]:
    """Blocks of the same variants, in which sample i is what was sample order[i]."""
    codes = (np.arange(256)[:, None] >> np.arange(0, 8, 2)) & 3
    four_calls = np.array([2, 3, 1, 0], np.int8)[codes].view(np.uint32).ravel()
    step = block_rows(len(order))
    for part in parts:
        for start in range(0, len(part), step):
            block = part[start : start + step]
            if block.dtype == np.uint8:
                yield pack(four_calls.take(block).view(np.int8).take(order, axis=1))
            else:
                yield block.take(order, axis=1)
