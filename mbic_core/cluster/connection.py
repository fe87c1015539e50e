"""A client for the command line."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mbic_core.errors import InputError
from mbic_core.search.passes import available_cores


def _distributed() -> Any:
    try:
        import distributed
    except ImportError as error:
        raise InputError(
            f'A cluster needs Dask ({error}). Install it with: pip install "mbic-core[dask]"'
        ) from None
    return distributed


@contextmanager
def connect(address: str) -> Iterator[Any]:
    try:
        client = _distributed().Client(address)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        yield client


@contextmanager
def local_cluster(n_workers: int, threads: int | None = None) -> Iterator[Any]:
    """Processes that share `threads`. Whoever can reach a Dask port can run code through it, so
    all listen on loopback only."""
    distributed = _distributed()
    with (
        distributed.LocalCluster(
            n_workers=n_workers,
            threads_per_worker=max(1, (threads or available_cores()) // n_workers),
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client
