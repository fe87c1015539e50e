"""Runs of candidates, and how a worker opens one."""

import zlib
from dataclasses import dataclass

import numpy as np

from mbic_core.arrays import Indices
from mbic_core.errors import InputError
from mbic_core.sources.base import Source
from mbic_core.sources.packed import PackedSource, packed_samples
from mbic_core.sources.parts import Parts

MAX_SHARD_BYTES = 1 << 30  # what a lost worker's task wastes, and a late one's delays
MAPPED_BYTES = 128 << 20  # for each task


@dataclass(frozen=True)
class BedShard:
    """Some consecutive variants of a .bed."""

    path: str
    offset: int
    shape: tuple[int, int]  # samples by variants
    checksum: int  # of the last variant

    def source(self, rows: Indices, centred: bool) -> Source:
        (n, p), row_bytes = self.shape, (self.shape[0] + 3) // 4
        try:
            calls = Parts(
                [np.memmap(self.path, np.uint8, "r", self.offset, (p, row_bytes))], MAPPED_BYTES
            )
        except OSError as error:
            raise self._unreadable(error.strerror) from None
        except ValueError:
            raise self._unreadable("it is shorter than the client's") from None
        if zlib.crc32(calls[p - 1 : p].data) != self.checksum:
            raise self._unreadable("it differs from the client's")
        return PackedSource(calls, packed_samples(rows, n), rows, centred)

    def _unreadable(self, reason: str | None) -> InputError:
        return InputError(
            f"A worker cannot read {self.path}: {reason}. Every worker needs the same file under "
            "this path."
        )


def require_bed_files(parts: Parts) -> None:
    if not all(file and file.path for file in parts.files):
        raise InputError(
            "A cluster's workers read .bed files that list their samples in the same order, but "
            "these genotypes had to be decoded. Convert them with plink2 --make-bed, or do "
            "without the cluster."
        )


def bed_shards(
    parts: Parts, n_samples: int, spans: list[slice], count: int
) -> list[tuple[slice, BedShard]]:
    """About `count` shards, or more if they would be large, of adjacent blocks within a file."""
    row_bytes = parts.arrays[0].shape[1]
    width = min(sum(s.stop - s.start for s in spans) / count, MAX_SHARD_BYTES / row_bytes)
    runs: list[slice] = []
    for span in spans:
        continues = runs and runs[-1].stop == span.start and span.start not in parts.edges
        if continues and span.start - runs[-1].start < width:
            runs[-1] = slice(runs[-1].start, span.stop)
        else:
            runs.append(span)

    def describe(run: slice) -> BedShard:
        part = parts.part_of(run.start)
        file = parts.files[part]
        assert file is not None
        offset = file.offset + (run.start - parts.edges[part]) * row_bytes
        checksum = zlib.crc32(parts[np.array([run.stop - 1])].data)
        return BedShard(str(file.path), offset, (n_samples, run.stop - run.start), checksum)

    return [(run, describe(run)) for run in runs]
