"""PLINK 2 files, decoded by pgenlib."""

import os
import threading
from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mbic_core import _pack
from mbic_core.errors import InputError
from mbic_core.files import decoding
from mbic_core.files.arrays import to_numpy
from mbic_core.files.bed import MAGIC, open_bed
from mbic_core.files.fileset import Fileset, companion
from mbic_core.files.samples import read_samples
from mbic_core.files.variants import Variants, read_variants

_HEADER = np.dtype(
    [("magic", "S2"), ("mode", "u1"), ("n_sites", "<u4"), ("n_samples", "<u4"), ("control", "u1")]
)
_SITES_PER_INDEX_BLOCK = 1 << 16
_BLOCKS_PER_TASK = 16


def open_pgen(path: Path, dosage: bool | None, threads: int) -> Fileset:
    with path.open("rb") as file:
        if file.read(len(MAGIC)) == MAGIC:  # PLINK 2 accepts a .bed under this name.
            return open_bed(path)
    pgenlib = decoding.import_reader("pgenlib", "pgen", path)
    psam, pvar = companion(path, ".psam", ".fam"), companion(path, ".pvar", ".bim")
    samples, sites = read_samples(psam), read_variants(pvar)
    n_dosage_sites = _check_header(path, {psam: len(samples), pvar: len(sites)})
    variants, n_alts = _split_alleles(sites)
    has_dosages = dosage is not False and n_dosage_sites > 0

    notes = Counter({decoding.SPLIT: int((n_alts > 1).sum())})
    if has_dosages:
        notes[decoding.DOSAGES] = n_dosage_sites

    def load() -> list[np.ndarray]:
        offsets = np.r_[0, np.cumsum(n_alts + 1)].astype(np.uintp) if n_alts.max() > 1 else None
        decoder = _Decoder(
            lambda: pgenlib.PgenReader(os.fsencode(path), allele_idx_offsets=offsets),
            n_alts,
            len(samples),
        )
        try:
            if has_dosages:
                blocks = decoding.pack_while_whole(decoder.dosages())
            else:
                blocks = decoder.hard_calls(threads)
            return decoding.store(blocks, path, len(variants))
        except RuntimeError as error:
            reason = error.args[0].decode() if isinstance(error.args[0], bytes) else str(error)
            raise InputError(f"{path} is truncated or damaged: {reason.strip()}") from None

    return Fileset(path, samples, variants, load, notes)


class _Decoder:
    """Reads variants by row, where a site has one row for each of its ALT alleles."""

    def __init__(self, open_reader: Callable[[], Any], n_alts: np.ndarray, n_samples: int) -> None:
        self.open_reader = open_reader
        self.n_samples = n_samples
        self.step = decoding.block_rows(n_samples)
        self.sites = np.repeat(np.arange(len(n_alts), dtype=np.uint32), n_alts)
        self.first_rows = np.cumsum(n_alts) - n_alts
        self.local = threading.local()  # A reader serves one thread.

    def hard_calls(self, threads: int) -> Iterator[np.ndarray]:
        """Packed blocks in order. Only a few are decoded ahead of the one being written."""
        with ThreadPoolExecutor(threads) as pool:
            pending: deque[Future[np.ndarray]] = deque()
            for start in range(0, len(self.sites), self.step * _BLOCKS_PER_TASK):
                pending.append(pool.submit(self._packed, start))
                if len(pending) > 2 * threads:
                    yield pending.popleft().result()
            yield from (task.result() for task in pending)

    def dosages(self) -> Iterator[np.ndarray]:
        reader = self.open_reader()
        for start in range(0, len(self.sites), self.step):
            doses = np.empty((min(self.step, len(self.sites) - start), self.n_samples), np.float32)
            self._fill(doses, start, reader.read_dosages_list, reader.read_dosages)
            doses[doses < 0] = np.nan
            yield doses

    def _packed(self, start: int) -> np.ndarray:
        if not hasattr(self.local, "reader"):
            self.local.reader = self.open_reader()
        reader = self.local.reader
        n_rows = min(self.step * _BLOCKS_PER_TASK, len(self.sites) - start)
        packed = np.empty((n_rows, (self.n_samples + 3) // 4), np.uint8)
        buffer = np.empty((self.step, self.n_samples), np.int8)
        for row in range(0, n_rows, self.step):
            calls = buffer[: n_rows - row]
            self._fill(calls, start + row, reader.read_list, reader.read)
            _pack.pack_calls(calls, packed[row : row + self.step])
        return packed

    def _fill(self, out: np.ndarray, start: int, read_many: Callable, read_one: Callable) -> None:
        sites = self.sites[start : start + len(out)]
        read_many(sites, out)  # counts each site's first ALT allele
        later_alts = np.arange(start, start + len(out)) - self.first_rows[sites]
        for row in np.flatnonzero(later_alts):
            read_one(sites[row], out[row], 1 + later_alts[row])


def _split_alleles(sites: Variants) -> tuple[Variants, np.ndarray]:
    """One variant for each ALT allele, and the number of them at each site."""
    n_alts = to_numpy(pc.count_substring(sites.a1, ",")) + 1
    if n_alts.max() == 1:
        return sites, n_alts
    variants = sites.take(np.repeat(np.arange(len(sites)), n_alts))
    alts = pc.list_flatten(pc.split_pattern(sites.a1, ","))
    return replace(variants, a1=pa.chunked_array(alts.chunks)), n_alts


def _check_header(path: Path, counts: dict[Path, int]) -> int:
    """Check the numbers of samples and sites, and return how many sites have dosages.

    pgenlib does not tell the latter, so it is read from the record types (PGEN specification,
    "Main header body").
    """
    with path.open("rb") as file:
        start = file.read(_HEADER.itemsize)
    if not start.startswith(MAGIC[:2]):
        raise InputError(f"{path} is not a .pgen file: it does not start with 6c 1b.")
    has_index = start[2:3] in (b"\x20", b"\x21")
    data = np.memmap(f"{path}.pgi" if has_index else path, np.uint8, "r")
    if len(data) < _HEADER.itemsize:
        raise InputError(f"{path} is truncated within its header.")
    _, mode, n_sites, n_samples, control = data[: _HEADER.itemsize].view(_HEADER).item()
    for (listing, count), stored in zip(counts.items(), (n_samples, n_sites), strict=True):
        if count != stored:
            raise InputError(
                f"{path} holds {n_samples:,} samples and {n_sites:,} variants, but "
                f"{listing.name} lists {count:,}. The files do not belong together."
            )
    if mode in (3, 4):  # fixed-width dosages
        return n_sites
    if mode < 0x10 or control & 0x0C != 4:  # Record types of 4 bits have no dosage flag.
        return 0
    block = _SITES_PER_INDEX_BLOCK
    # Type, length and allele count of each site, then perhaps one bit each for provisional REF.
    stride = block * (2 + (control & 3) + (control >> 4 & 3)) + block // 8 * (control >> 6 == 3)
    starts = range(0, n_sites, block)
    body = data[_HEADER.itemsize + 8 * len(starts) :]
    types = (body[k * stride :][: min(block, n_sites - first)] for k, first in enumerate(starts))
    return sum(int(np.count_nonzero(piece & 0x60)) for piece in types)
