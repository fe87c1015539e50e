"""Genotypes as their files store them, with a bound on the pages that stay mapped."""

import ctypes
import errno
import mmap
import sys
from bisect import bisect_right
from collections.abc import Sequence
from functools import cache
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from mbic_core.arrays import Indices
from mbic_core.errors import InputError
from mbic_core.sources.base import cut

MADV_POPULATE_READ = 22  # Linux 5.14; earlier kernels refuse it, and pages then come on first use
HUGE_PAGE = 2 << 20  # what touching one byte may map
READ_AHEAD = 32 << 20
READ_REQUEST = 128 << 10  # Linux cuts a longer request short at the device's read-ahead size


class Parts:
    """Arrays with a row per variant, indexed as if they were stacked.

    Of those that are mapped files, about `allowance` bytes stay in this process at a time.
    """

    def __init__(self, arrays: Sequence[np.ndarray], allowance: int = sys.maxsize) -> None:
        self.arrays = [np.asarray(array) for array in arrays]
        self.edges = [0, *accumulate(map(len, arrays))]
        self.files = [MappedFile(array) if _is_mapped(array) else None for array in arrays]
        self._allowance, self._touched = allowance, 0
        self._streams = sum(file.size for file in self.files if file) > allowance

    def spans(self, width: int) -> list[slice]:
        return [span for start, stop in pairwise(self.edges) for span in cut(start, stop, width)]

    def part_of(self, row: int) -> int:
        return bisect_right(self.edges, row) - 1

    def pieces(self, indices: Indices | slice) -> list[np.ndarray]:
        """The rows asked for, in order, as one array for each run within a part."""
        if isinstance(indices, slice):
            part = self.part_of(indices.start)
            offset = self.edges[part]
            if indices.stop <= self.edges[part + 1]:
                return [self._view(part, slice(indices.start - offset, indices.stop - offset))]
            indices = np.arange(indices.start, indices.stop)
        parts = np.searchsorted(self.edges, indices, side="right") - 1
        starts = np.flatnonzero(np.diff(parts, prepend=-1))
        return [
            self._gather(part, run - self.edges[part])
            for part, run in zip(parts[starts], np.split(indices, starts[1:]), strict=False)
        ] or [self.arrays[0][:0]]

    def __getitem__(self, indices: Indices | slice) -> np.ndarray:
        pieces = self.pieces(indices)
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)

    def _view(self, part: int, rows: slice) -> np.ndarray:
        block = self.arrays[part][rows]
        if file := self.files[part]:
            file.check_size()
            if not file.has_loaded(rows):
                self._count(block.nbytes)
                file.load(rows, read_ahead=self._streams)
        return block

    def _gather(self, part: int, rows: Indices) -> np.ndarray:
        array, file = self.arrays[part], self.files[part]
        if file:
            file.check_size()
        if not (file and self._streams):
            return array[rows]
        gathered = np.empty((len(rows), array.shape[1]), array.dtype)
        for row in rows.tolist():
            file.request(row * file.row_bytes, (row + 1) * file.row_bytes)
        for at, row in enumerate(rows.tolist()):
            distance = abs(row - int(rows[at - 1])) * file.row_bytes if at else HUGE_PAGE
            self._count(max(file.row_bytes, min(distance, HUGE_PAGE)))
            gathered[at] = array[row]
        return gathered

    def _count(self, n_bytes: int) -> None:
        """Releasing is safe while other threads read: their pages come back from the cache."""
        self._touched += n_bytes
        if self._streams and self._touched > self._allowance:
            self._touched = n_bytes
            for file in filter(None, self.files):
                file.release()


def _is_mapped(array: np.ndarray) -> bool:
    """Only a read-only map is sure to lose nothing when its pages are released."""
    return isinstance(array, np.memmap) and array.mode == "r" and array.flags.c_contiguous


class MappedFile:
    """The pages behind a memory-mapped matrix.

    Touching a page that cannot be read kills the process with SIGBUS, whereas asking the kernel
    to load it first gives an error.
    """

    def __init__(self, array: Any) -> None:
        self.path, self.size = array.filename, array.nbytes
        self.row_bytes, self._address = array.strides[0], array.ctypes.data
        self._map = array
        while not isinstance(self._map, mmap.mmap):
            self._map = self._map.base
        self._start = self._address - np.frombuffer(self._map, np.uint8).ctypes.data
        self.offset = array.offset - array.offset % mmap.ALLOCATIONGRANULARITY + self._start
        self._loaded: dict[int, int] = {}  # each block's first row and its end
        self._requested = 0

    def check_size(self) -> None:
        if (size := self._map.size()) < (needed := self.offset + self.size):
            raise self._unreadable(f"it has shrunk to {size:,} bytes from {needed:,}")

    def has_loaded(self, rows: slice) -> bool:
        return self._loaded.get(rows.start) == rows.stop

    def load(self, rows: slice, read_ahead: bool) -> None:
        start, stop = rows.start * self.row_bytes, rows.stop * self.row_bytes
        if read_ahead and stop - start > HUGE_PAGE // 2:
            goal = min(stop + READ_AHEAD, self.size)
            first = self._requested if start <= self._requested <= goal + READ_AHEAD else start
            self._requested = max(first, goal)
            self.request(first, goal)
        if sys.platform == "linux":
            failure = self._advise(MADV_POPULATE_READ, start, stop)
            if failure in (errno.EFAULT, errno.EIO):
                raise self._unreadable(f"reading failed near byte {self.offset + start:,}")
        self._loaded[rows.start] = rows.stop

    def request(self, start: int, stop: int) -> None:
        """Have the disk start on these bytes."""
        for first in range(start, stop, READ_REQUEST):
            self._advise(mmap.MADV_WILLNEED, first, min(first + READ_REQUEST, stop))

    def release(self) -> None:
        """Hand the pages back to the page cache, which keeps them if it has room."""
        self._loaded = {}
        self._advise(mmap.MADV_DONTNEED, 0, self.size)

    def _advise(self, advice: int, start: int, stop: int) -> int:
        first = (self._address + start) // mmap.PAGESIZE * mmap.PAGESIZE
        return _madvise()(first, self._address + stop - first, advice) and ctypes.get_errno()

    def _unreadable(self, reason: str) -> InputError:
        return InputError(
            f"Cannot read {self.path or 'the decoded genotypes'}: {reason}. Check its disk, and "
            "that nothing rewrites it during the run."
        )


@cache
def _madvise() -> Any:
    """The C function, because `mmap.madvise` would hold the GIL while the disk reads."""
    function = ctypes.CDLL(None, use_errno=True).madvise
    function.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int
    return function
