"""The traits that a run has finished, kept so that it can resume after being killed.

The file is JSON Lines: a header that identifies the run, then one line for each trait.
"""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from mbic_core.errors import InputError
from mbic_core.results.fit import Fit
from mbic_core.results.storage import from_content, to_json

FORMAT = "mbic-core journal"
FORMAT_VERSION = 1


class Journal:
    """`identity` names, as JSON values, all that the results depend on."""

    def __init__(self, path: Path, identity: dict[str, Any]) -> None:
        self.path, self._identity = path, identity
        self.fits: dict[str, Fit] = {}  # those of earlier attempts
        self._size = 0  # of the lines that are whole
        if path.exists():
            self._read()

    def add(self, trait: str, fit: Fit) -> None:
        lines = b'{"trait": %s, "fit": %s}\n' % (json.dumps(trait).encode(), to_json(fit).rstrip())
        if not self._size:
            header = {"format": FORMAT, "format_version": FORMAT_VERSION, "run": self._identity}
            lines = json.dumps(header).encode() + b"\n" + lines
        with self.path.open("ab") as file:
            file.truncate(self._size)
            file.write(lines)
        self._size += len(lines)

    def _read(self) -> None:
        """A crash or a full disk can leave an unfinished line, whose trait is searched again."""
        with self.path.open("rb") as file:
            header = file.readline()
            opening = json.dumps({"format": FORMAT}).encode()[:-1]
            if not header.endswith(b"\n") and opening.startswith(header[: len(opening)]):
                return
            self._check(header)
            self._size = len(header)
            with suppress(ValueError, KeyError, TypeError):
                for line in file:
                    if line.endswith(b"\n"):
                        entry = json.loads(line)
                        self.fits[entry["trait"]] = from_content(entry["fit"], self.path)
                        self._size += len(line)

    def _check(self, line: bytes) -> None:
        try:
            header = json.loads(line)
            kind, earlier = (header["format"], header["format_version"]), dict(header["run"])
        except (ValueError, KeyError, TypeError):
            kind, earlier = None, {}
        if kind != (FORMAT, FORMAT_VERSION):
            raise self._refusal(f"it is not a journal of format version {FORMAT_VERSION}")
        now = self._identity
        if changed := [name for name in now | earlier if now.get(name) != earlier.get(name)]:
            raise self._refusal(f"since that run, these have changed: {', '.join(changed)}")

    def _refusal(self, reason: str) -> InputError:
        return InputError(
            f"Cannot resume from {self.path}: {reason}. Delete that file to start afresh, or "
            "choose another --out."
        )
