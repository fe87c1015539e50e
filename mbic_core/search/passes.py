"""Passes over the candidates, shared between searches and spread over threads.

A search is a generator. It yields a Pass when it needs the data and resumes once that is done, so
any number of searches can go through each block together, while the block is in cache.
"""

import os
import threading
from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from mbic_core.arrays import Floats, Indices
from mbic_core.errors import InputError
from mbic_core.sources.base import Source

if TYPE_CHECKING:
    from mbic_core.cluster.passes import Cluster

Visit = Callable[[slice], None]


class Pass(NamedTuple):
    spans: list[slice]
    visit: Visit
    # A portable visit can be pickled, surveys its source, and writes to nothing else but ledgers.
    is_portable: bool = False


def survey_pass(source: Source) -> Pass:
    return Pass(source.spans, source.survey, True)


class Ledger:
    """Numbers for each candidate. On a cluster they stay with the workers; or, if `reported`
    picks some of a shard's columns, the client gets those and zeros for the rest. Unless the
    ledger `accumulates` over passes, a visit that finds it blank fills it in again."""

    def __init__(self, n_rows: int, n_columns: int, accumulates: bool = False) -> None:
        self.values, self.accumulates = np.zeros((n_rows, n_columns)), accumulates
        self.reported: Callable[[Floats], Indices] | None = None


T = TypeVar("T")
Job = Generator[Pass, None, T]
Progress = Callable[[str, int, int], None]  # label, done, total


@cache
def available_cores() -> int:
    """The cores that this process may use, within its container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limit = Path("/sys/fs/cgroup/cpu.max")
    quota, period = limit.read_text().split() if limit.exists() else ("max", "")
    return (cores or 1) if quota == "max" else min(cores or 1, -(-int(quota) // int(period)))


class _SerialBlas:
    """Holds BLAS to one thread during searches. Its own threads would spin on the cores of ours,
    and NumPy's against SciPy's. The setting is global, so the last search to finish restores it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._before: list[tuple[Any, int]] = []

    def hold(self) -> None:
        with self._lock:
            if not self._users:
                libraries = blas_libraries().lib_controllers
                self._before = [(blas, blas.num_threads) for blas in libraries]
                for blas in libraries:
                    blas.set_num_threads(1)
            self._users += 1

    def release(self) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                for blas, threads in self._before:
                    blas.set_num_threads(threads)


@cache
def blas_libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


_serial_blas = _SerialBlas()
os.register_at_fork(after_in_child=_serial_blas.__init__)  # type: ignore[misc]


class Workers:
    """Threads that live for one call, and start only if a pass has several blocks."""

    def __init__(
        self,
        threads: int | None = None,
        progress: Progress | None = None,
        cluster: "Cluster | None" = None,
        is_tiny: bool = False,
    ) -> None:
        """`is_tiny` says that BLAS would stay serial anyway, so that it need not be held."""
        if threads is not None and not (hasattr(threads, "__index__") and threads >= 1):
            raise InputError(f"threads is {threads!r}; expected a whole number of at least 1")
        self._threads, self._progress, self._cluster = threads, progress, cluster
        self._holds_blas = not is_tiny
        self._pool: Any = None
        self.n_passes = 0

    @property
    def threads(self) -> int:
        return self._threads or available_cores()

    def __enter__(self) -> "Workers":
        if self._holds_blas:
            _serial_blas.hold()
        return self

    def __exit__(self, *exception: object) -> None:
        if self._holds_blas:
            _serial_blas.release()
        if self._pool is not None:
            self._pool.shutdown()
        if self._cluster is not None:
            self._cluster.close()

    def each(self, visit: Visit, spans: list[slice], label: str = "") -> None:
        """Call `visit` on every span. The calling thread takes its share, and hears Ctrl-C."""
        n_helpers = min(self.threads, len(spans)) - 1
        if n_helpers > 0 and self._pool is None:
            from concurrent.futures import ThreadPoolExecutor

            self._pool = ThreadPoolExecutor(self.threads - 1)
        queue = iter(spans)  # next() on it is atomic

        def work(progress: Progress | None) -> None:
            try:
                for span in queue:
                    if progress:
                        progress(label, span.start, spans[-1].stop)
                    visit(span)
            finally:
                for _ in queue:  # after an error, leave nothing for the others
                    pass

        helpers = [self._pool.submit(work, None) for _ in range(n_helpers)]
        work(self._progress if label else None)
        for helper in helpers:
            helper.result()
        if label and self._progress and spans:
            self._progress(label, spans[-1].stop, spans[-1].stop)

    def threaded_blas(self) -> AbstractContextManager[Any]:
        """Hand all threads to BLAS, for one large call."""
        return blas_libraries().limit(limits=self.threads)

    def in_lapack(self, call: Callable[[], T]) -> T:
        """Make a long call that releases the GIL on all threads, while this one hears Ctrl-C."""
        from concurrent.futures import ThreadPoolExecutor

        with self.threaded_blas():
            caller = ThreadPoolExecutor(1)
            outcome = caller.submit(call)
            caller.shutdown(wait=False)
            return outcome.result()

    def run(self, jobs: Sequence[Job[T]]) -> list[T | InputError]:
        """Run jobs over the same candidates to their ends. One's bad input stops only that one."""
        outcomes: dict[int, T | InputError] = {}
        waiting = dict(enumerate(jobs))
        while waiting:
            passes = []
            for number, job in list(waiting.items()):
                try:
                    passes.append(next(job))
                    continue
                except StopIteration as finished:
                    outcomes[number] = finished.value
                except InputError as error:
                    outcomes[number] = error
                del waiting[number]
            while passes:
                spans = passes[0].spans
                self._share(spans, [each for each in passes if each.spans == spans])
                passes = [each for each in passes if each.spans != spans]
        return [outcomes[number] for number in range(len(jobs))]

    def finish(self, job: Job[T]) -> T:
        [outcome] = self.run([job])
        if isinstance(outcome, InputError):
            raise outcome
        return outcome

    def _share(self, spans: list[slice], passes: list[Pass]) -> None:
        def visit_all(span: slice) -> None:
            for each in passes:
                each.visit(span)

        self.n_passes += 1
        label = f"pass {self.n_passes}"
        if self._cluster is not None and spans == self._cluster.spans:
            if portable := [each.visit for each in passes if each.is_portable]:
                self._cluster.run(portable, label, self._progress)
            if not (passes := [each for each in passes if not each.is_portable]):
                return
        self.each(visit_all, spans, label)
