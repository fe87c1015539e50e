"""The JSON record of a run."""

import dataclasses
import json
import math
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any, BinaryIO

import numpy as np

# Raised when a field changes its meaning or goes away; new fields leave it alone.
FORMAT_VERSION = 1


def write_json(file: BinaryIO, record: Mapping[str, Any]) -> None:
    """Write strict JSON: arrays become lists, dataclasses objects, NaN and infinities null."""
    content = _plain({"format_version": FORMAT_VERSION, **record})
    file.write(json.dumps(content, indent=2, allow_nan=False).encode() + b"\n")


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    elif dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, PurePath) else value
