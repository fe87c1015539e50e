"""A fit as versioned JSON. The fields' annotations are the schema, and loading runs no code."""

import dataclasses
import json
import math
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np

from mbic_core.arrays import Floats, Indices, Mask
from mbic_core.errors import InputError
from mbic_core.results.fit import Fit

FORMAT = "mbic-core fit"
# Raised when a field changes its meaning or goes away. A new field needs a default instead.
FORMAT_VERSION = 1
_ELEMENT_TYPES = {Floats: float, Indices: int, Mask: bool}
_NOT_FINITE = ("inf", "-inf", "nan")  # as text, since JSON has no such numbers


def to_json(fit: Fit) -> bytes:
    content = {"format": FORMAT, "format_version": FORMAT_VERSION, **_encode(fit)}
    return json.dumps(content, allow_nan=False).encode() + b"\n"


def load(path: Path) -> Fit:
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON ({error}); expected a saved fit") from None
    return from_content(content, path)


def from_content(content: Any, path: Path) -> Fit:
    """From the parsed JSON of a fit, which was read from `path`."""
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError(f"{path} is not a saved fit; expected one from Fit.save, or a .model.json")
    if (version := content.get("format_version")) != FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version!r}, but this mbic-core reads version "
            f"{FORMAT_VERSION}. Upgrade mbic-core to load it"
        )
    try:
        fit = _decode(content, Fit, "fit")
        _check_lengths(fit)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{path} is damaged: {error}. Save the fit again") from None
    return fit


def _encode(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    elif dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    elif hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {key: _encode(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_encode(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _decode(value: Any, hint: Any, where: str) -> Any:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (UnionType, Union):
        (kind,) = set(arguments) - {NoneType}
        return None if value is None else _decode(value, kind, where)
    if element := _ELEMENT_TYPES.get(hint):
        return np.array([_decode(x, element, where) for x in _as(list, value, where)], element)
    if origin in (list, tuple):
        return origin(_decode(item, arguments[0], where) for item in _as(list, value, where))
    if origin is dict:
        key_type, item_type = arguments
        items = _as(dict, value, where).items()
        return {key_type(key): _decode(item, item_type, where) for key, item in items}
    if hint is float and (type(value) is int or value in _NOT_FINITE):
        return float(value)
    if hint in (bool, int, float, str):
        return _as(hint, value, where)
    hints = get_type_hints(hint)
    given = [(name, item) for name, item in _as(dict, value, where).items() if name in hints]
    return hint(**{name: _decode(item, hints[name], name) for name, item in given})


def _as(kind: type, value: Any, where: str) -> Any:
    if type(value) is not kind:
        raise TypeError(f"{where} holds {value!r:.40}, not {kind.__name__}")
    return value


def _check_lengths(fit: Fit) -> None:
    if {len(fit.names), len(fit.coef), len(fit.stderr), len(fit.means)} != {len(fit.selected)}:
        raise ValueError("selected, names, coef, stderr and means differ in length")
    if len(fit.covariate_names) != len(fit.covariate_coef):
        raise ValueError("covariate_names and covariate_coef differ in length")
    variants = fit.inputs.variants if fit.inputs else None
    known = range(fit.n_columns) if variants is None else variants
    if not all(j in known for j in fit.selected.tolist()):
        raise ValueError("selected holds a column that the fit does not describe")
