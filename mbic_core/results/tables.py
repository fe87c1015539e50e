"""A fit's tables, by column, and their forms as text and as HTML."""

from collections.abc import Mapping
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from mbic_core.arrays import Indices
from mbic_core.errors import InputError
from mbic_core.results.proxies import Proxies

if TYPE_CHECKING:
    from mbic_core.results.fit import Fit

Columns = dict[str, Any]
RATIO_OF_FAMILY = {"binomial": "odds_ratio", "poisson": "rate_ratio"}


def model_columns(fit: "Fit") -> Columns:
    """A row for each selected column."""
    columns = {"index": fit.selected, "name": fit.names, **_places(fit, fit.selected)}
    columns |= {"coef": fit.coef, "stderr": fit.stderr}
    if ratio := RATIO_OF_FAMILY.get(fit.family):
        with np.errstate(over="ignore"):  # a column on a tiny scale
            columns[ratio] = np.exp(fit.coef)
    columns |= {
        "statistic": fit.statistic,
        "neg_log10_p": fit.neg_log10_p,
        "variance_explained": fit.variance_explained,
    }
    if fit.stability is not None:
        columns["stability"] = fit.stability.frequency
    return columns


def proxy_columns(fit: "Fit") -> Columns:
    """A row for each signal and proxy. What describes the signal's set is repeated in its rows."""
    proxies = _proxies(fit)
    signals = np.searchsorted(fit.selected, proxies.signal).tolist()
    of_set = {name: [column[i] for i in signals] for name, column in set_columns(fit).items()}
    return {
        "signal": of_set.pop("signal"),
        "index": proxies.index,
        "name": proxies.names,
        **_places(fit, proxies.index),
        **{name: getattr(proxies, name) for name in ("r2", "change", "weight", "tied", "in_set")},
        **of_set,
    }


def set_columns(fit: "Fit") -> Columns:
    """A row for each signal: the size of its 95% set and, for variants, the set's interval.

    The interval spans the members on the signal's own chromosome; `set_elsewhere` counts the rest.
    """
    proxies = _proxies(fit)
    sets = [proxies.index[proxies.in_set & (proxies.signal == j)].tolist() for j in fit.selected]
    columns: Columns = {"signal": fit.names, "set_size": list(map(len, sets))}
    if fit.inputs is None or (variants := fit.inputs.variants) is None:
        return columns
    starts, ends, elsewhere = [], [], []
    for signal, members in zip(fit.selected.tolist(), sets, strict=True):
        near = [variants[j].pos for j in members if variants[j].chrom == variants[signal].chrom]
        starts.append(min(near, default=variants[signal].pos))
        ends.append(max(near, default=variants[signal].pos))
        elsewhere.append(len(members) - len(near))
    return columns | {"set_start": starts, "set_end": ends, "set_elsewhere": elsewhere}


def aligned(columns: Mapping[str, Any]) -> list[str]:
    """A header and rows, with the first column flush left and the others flush right."""
    padded: list[list[str]] = []
    for name, values in columns.items():
        cells = [name, *map(_cell, values)]
        width, justify = max(map(len, cells)), str.rjust if padded else str.ljust
        padded.append([justify(cell, width) for cell in cells])
    return ["  " + "  ".join(row) for row in zip(*padded, strict=True)]


def html_table(columns: Mapping[str, Any]) -> str:
    head = "".join(f"<th>{escape(name)}</th>" for name in columns)
    body = "\n".join(
        "<tr>" + "".join(f"<td>{escape(_cell(value))}</td>" for value in row) + "</tr>"
        for row in zip(*columns.values(), strict=True)
    )
    return f"<table><thead><tr>{head}</tr></thead><tbody>\n{body}\n</tbody></table>"


def _cell(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _places(fit: "Fit", columns: Indices) -> Columns:
    if fit.inputs is None or fit.inputs.variants is None:
        return {}
    variants = [fit.inputs.variants[j] for j in columns.tolist()]
    return {name: [getattr(v, name) for v in variants] for name in ("chrom", "pos", "a1", "a2")}


def _proxies(fit: "Fit") -> Proxies:
    if fit.proxies is None:
        raise InputError("this fit has no proxies; pass proxies=True to select")
    return fit.proxies
