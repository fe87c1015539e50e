"""How a pass reaches a shard, and what comes back.

The visits of a pass are pickled with their sources and ledgers left out, and unpickled with the
shard's own in their place. So a worker runs the very code that one process would.
"""

import io
import pickle
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np

from mbic_core.arrays import Floats, Indices
from mbic_core.cluster.shards import BedShard
from mbic_core.errors import InputError
from mbic_core.search.passes import Ledger, Visit
from mbic_core.sources.base import Source
from mbic_core.sources.candidates import Candidates

State = dict[int, Floats]  # a shard's part of each survey and ledger, by key
Report = dict[int, tuple[Indices | slice, Floats]]  # columns of those, for the client


class SourceStub(NamedTuple):
    key: int
    rows: Indices
    centred: bool
    is_reported: bool


class LedgerStub(NamedTuple):
    key: int
    n_rows: int
    reported: Callable[[Floats], Indices] | None


@cache
def _release() -> bytes:
    return f"{version('mbic-core')}\n".encode()


class Packer(pickle.Pickler):
    def __init__(self, key_of: Callable[[Source | Ledger], int]) -> None:
        self._file, self._key_of = io.BytesIO(), key_of
        super().__init__(self._file, pickle.HIGHEST_PROTOCOL)

    def pack(self, visits: list[Visit]) -> bytes:
        self._file.write(_release())
        self.dump(visits)
        return self._file.getvalue()

    def persistent_id(self, item: Any) -> SourceStub | LedgerStub | None:
        if isinstance(item, Source):
            return SourceStub(self._key_of(item), item.rows, item.centred, not item.is_surveyed)
        if isinstance(item, Ledger):
            return LedgerStub(self._key_of(item), len(item.values), item.reported)
        return None


class _Unpacker(pickle.Unpickler):
    def __init__(
        self, packed: bytes, shard: BedShard | Candidates, first_column: int, state: State
    ) -> None:
        file = io.BytesIO(packed)
        if (theirs := file.readline()) != (ours := _release()):
            raise InputError(
                f"A worker has mbic-core {ours.decode().strip()}, but the client has "
                f"{theirs.decode().strip()}. Install the same version everywhere."
            )
        super().__init__(file)
        self._shard, self._first_column, self._state = shard, first_column, state
        self.sources: dict[int, tuple[SourceStub, Source]] = {}
        self.ledgers: dict[int, Ledger] = {}

    def persistent_load(self, stub: SourceStub | LedgerStub) -> Source | Ledger:
        known = self._state.get(stub.key)
        if isinstance(stub, SourceStub):
            if stub.key not in self.sources:
                source = self._shard.source(stub.rows, stub.centred)
                source.first_column = self._first_column
                if known is not None:
                    source.adopt_survey(slice(0, source.n_columns), known)
                self.sources[stub.key] = stub, source
            return self.sources[stub.key][1]
        if stub.key not in self.ledgers:
            self.ledgers[stub.key] = Ledger(stub.n_rows, self._shard.shape[1])
            self.ledgers[stub.key].reported = stub.reported
            if known is not None:
                self.ledgers[stub.key].values[:] = known
        return self.ledgers[stub.key]


def visit_shard(
    shard: BedShard | np.ndarray,
    first_column: int,
    packed: bytes,
    before: tuple[State, Report] | None,
    live: frozenset[int],
) -> tuple[State, Report]:
    """A worker's task. It changes no argument, so Dask can repeat it, and the shard's earlier
    passes too if their state went down with a worker."""
    state = {key: values for key, values in before[0].items() if key in live} if before else {}
    opened = shard if isinstance(shard, BedShard) else Candidates(shard)
    unpacker = _Unpacker(packed, opened, first_column, state)
    visits = unpacker.load()
    _, first = next(iter(unpacker.sources.values()))
    for span in first.spans:
        for visit in visits:
            visit(span)

    report: Report = {}
    for key, (stub, source) in unpacker.sources.items():
        state[key] = np.array([source.observed, source.means, source.squares])
        if stub.is_reported:
            report[key] = slice(None), state[key]
    for key, ledger in unpacker.ledgers.items():
        if ledger.reported is None:
            state[key] = ledger.values
        else:
            columns = ledger.reported(ledger.values)
            report[key] = columns, ledger.values[:, columns]
    return state, report
