"""A progress bar for long runs in a terminal."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_QUIET_SECONDS = 1.0


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None] | None]:
    """A ``progress(label, done, total)`` callback, or None where nobody is watching."""
    if not sys.stderr.isatty():
        yield None
        return
    shown_from = time.monotonic() + _QUIET_SECONDS
    bar: Any = None

    def progress(label: str, done: int, total: int) -> None:
        nonlocal bar
        if time.monotonic() < shown_from:
            return
        if bar is not None and (label != bar.desc or total != bar.total or done < bar.n):
            bar.close()
            bar = None
        if bar is None:
            from tqdm import tqdm  # a short run should not pay for the import

            bar = tqdm(
                desc=label,
                initial=done,
                total=total,
                unit=" variants",
                unit_scale=True,
                leave=False,
            )
        bar.update(done - bar.n)
        if done >= total:  # leave the line free for whatever is printed next
            bar.close()
            bar = None

    try:
        yield progress
    finally:
        if bar is not None:
            bar.close()
