"""A run's output files, which appear together and complete, or not at all."""

import errno
import os
import re
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from types import TracebackType
from typing import BinaryIO, Self

from mbic_core.errors import InputError

_LABEL_LENGTH = 80
_NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG  # a failed write does not name its file


class Outputs:
    """The files ``PREFIX + suffix``, written under hidden names and renamed once all are whole.

    Make it before the work starts, so that a wrong prefix is refused early::

        with Outputs("results/height") as outputs:
            write_json(outputs.open(".json"), record)
    """

    def __init__(self, prefix: str | os.PathLike[str], inputs: Iterable[str | Path] = ()) -> None:
        self.prefix = os.fspath(prefix)
        self._inputs = set(map(os.path.realpath, inputs))
        folder, stem = os.path.split(self.prefix)
        if stem in ("", ".", ".."):
            raise InputError(
                f"the output prefix {self.prefix!r} has no file name; "
                f"give one such as {os.path.join(self.prefix, 'results')!r}"
            )
        self._folder = Path(folder)
        if not self._folder.is_dir():
            raise InputError(f"the output folder {folder!r} does not exist; create it first")
        if not os.access(self._folder, os.W_OK | os.X_OK):
            raise PermissionError(errno.EACCES, "cannot write to this folder", str(self._folder))
        self._files: dict[Path, BinaryIO] = {}
        self._scratch: list[Path] = []

    @property
    def paths(self) -> list[Path]:
        """The final names of the files opened so far."""
        return list(self._files)

    def open(self, suffix: str) -> BinaryIO:
        """The stream that will become ``PREFIX + suffix``. It is closed on leaving the block."""
        path = Path(self.prefix + suffix)
        if path.is_dir():
            raise InputError(f"cannot write {path}: it is a folder; choose another output prefix")
        if os.path.realpath(path) in self._inputs:
            raise InputError(f"cannot write {path}: it is an input; choose another output prefix")
        if path not in self._files:
            draft = self._folder / f".mbic-{os.urandom(6).hex()}.part"
            self._files[path] = draft.open("xb")
        return self._files[path]

    def scratch(self, suffix: str) -> Path:
        """The name of a file that outlives a failed run, and is removed after a complete one
        unless that one wrote it anew or took it as an input."""
        self._scratch.append(Path(self.prefix + suffix))
        return self._scratch[-1]

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        with ExitStack() as cleanup:
            for file in self._files.values():
                cleanup.callback(_discard, file)
            try:
                if error is None:
                    self._publish()
            except OSError as failure:
                error = failure
                raise
            finally:
                if isinstance(error, OSError) and error.errno in _NO_ROOM and not error.filename:
                    error.filename = f"{self.prefix}.*"

    def _publish(self) -> None:
        # A full disk may show only on closing, so close all before replacing any.
        for file in self._files.values():
            file.close()
        for path, file in self._files.items():
            os.replace(file.name, path)
        for path in self._scratch:
            if path not in self._files and os.path.realpath(path) not in self._inputs:
                path.unlink(missing_ok=True)


def file_labels(names: Iterable[str]) -> dict[str, str]:
    """Each name as a safe part of a file name, distinct even where letter case is ignored."""
    labels: dict[str, str] = {}
    taken = set()
    for name in names:
        label = stem = re.sub(r"[^\w.-]", "_", name, flags=re.ASCII)[:_LABEL_LENGTH]
        number = 1
        while label.lower() in taken:
            number += 1
            label = f"{stem}-{number}"
        taken.add(label.lower())
        labels[name] = label
    return labels


def _discard(draft: BinaryIO) -> None:
    with suppress(OSError):  # the error that ended the run is the one to report
        draft.close()
    Path(draft.name).unlink(missing_ok=True)
