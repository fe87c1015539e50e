"""The client's side of a pass: a task for each shard, whose state stays on the workers."""

from concurrent.futures import CancelledError
from itertools import count
from operator import itemgetter
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from mbic_core.cluster.shards import BedShard, bed_shards, require_bed_files
from mbic_core.cluster.transport import Packer, Report, visit_shard
from mbic_core.errors import InputError
from mbic_core.search.passes import Ledger, Progress, Visit
from mbic_core.sources.base import Source
from mbic_core.sources.candidates import Candidates

SHARDS_PER_THREAD = 4


class Cluster:
    """The passes of one call. `client` is a `dask.distributed.Client`, which the caller owns."""

    def __init__(self, client: Any, candidates: Candidates) -> None:
        if not hasattr(client, "nthreads"):
            raise InputError(f"client is {client!r}; expected a dask.distributed.Client")
        if candidates.genotypes is not None:
            require_bed_files(candidates.parts)
        elif candidates.chunked is None:
            raise InputError(
                "with a client, X must be genotypes or a Dask array, which workers can read for "
                "themselves; leave the client out for a matrix in memory"
            )
        self._client, self._candidates = client, candidates
        self.spans = candidates.source(np.arange(candidates.shape[0])).spans
        self._shards: list[tuple[slice, BedShard | None]] = []
        self._states: dict[int, Any] = {}  # each shard's latest task, by its first candidate
        self._keys: WeakKeyDictionary[Source | Ledger, int] = WeakKeyDictionary()
        self._new_keys = count()

    def run(self, visits: list[Visit], label: str, progress: Progress | None) -> None:
        from distributed import KilledWorker, as_completed

        total = sum(span.stop - span.start for span in self.spans)
        progress = progress or (lambda *_: None)
        progress(label, done := 0, total)
        # Between batches of traits, so that a lost worker never repeats the passes of all of them.
        if not any(isinstance(item, Ledger) and item.accumulates for item in self._keys):
            self.close()
        shard_of = self._submit(Packer(self._key_of).pack(visits))
        try:
            for future in as_completed(shard_of, loop=self._client.loop):
                shard = shard_of.pop(future)
                self._adopt(shard, future.result())
                progress(label, done := done + shard.stop - shard.start, total)
        except KilledWorker as error:
            raise OSError(
                f"{error.allowed_failures + 1} workers died on the same shard. Their logs say "
                "why; too little memory is the usual cause"
            ) from None
        except CancelledError as error:
            raise OSError(f"The cluster gave up a pass: {error}") from None
        finally:
            if shard_of:
                self.close()
                self._client.cancel(list(shard_of))

    def close(self) -> None:
        """Let the workers forget the passes so far."""
        self._states.clear()

    def _key_of(self, item: Source | Ledger) -> int:
        return self._keys.setdefault(item, next(self._new_keys))

    def _submit(self, packed: bytes) -> dict[Any, slice]:
        """The future of each shard's report."""
        import dask

        client, candidates = self._client, self._candidates
        client.wait_for_workers(1)
        threads = client.nthreads()
        self._shards = self._shards or self._cut(sum(threads.values()))
        # The result of a task can be made again after a loss, which scattered data cannot.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": 1 << 62}):
            shared = client.submit(bytes, packed, pure=False)
        live, workers, shard_of = frozenset(self._keys.values()), sorted(threads), {}
        for number, (span, bed) in enumerate(self._shards):
            # A shard returns to the worker whose page cache has it, unless another is idle.
            home = workers[number * len(workers) // len(self._shards) :][:1]
            self._states[span.start] = task = client.submit(
                visit_shard,
                bed or client.compute(candidates.chunked[:, span]),
                span.start,
                shared,
                self._states.get(span.start),
                live,
                pure=False,
                workers=home if bed and home else None,
                allow_other_workers=bool(bed and home),
            )
            shard_of[client.submit(itemgetter(1), task, pure=False)] = span
        return shard_of

    def _cut(self, n_threads: int) -> list[tuple[slice, BedShard | None]]:
        candidates = self._candidates
        if candidates.genotypes is None:
            return [(span, None) for span in self.spans]
        n_shards = SHARDS_PER_THREAD * max(n_threads, 1)
        return [*bed_shards(candidates.parts, candidates.shape[0], self.spans, n_shards)]

    def _adopt(self, shard: slice, report: Report) -> None:
        for item, key in self._keys.items():
            if key in report:
                columns, values = report[key]
                if isinstance(item, Source):
                    item.adopt_survey(shard, values)
                else:
                    item.values[:, shard] = 0
                    item.values[:, shard][:, columns] = values
