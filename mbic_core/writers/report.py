"""One self-contained page about a run. It has no script, and fetches nothing."""

import os
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping
from html import escape
from importlib.resources import files
from io import BytesIO
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from mbic_core.plots.evidence import Evidence, fit_of
from mbic_core.plots.model import DEFAULT_LOCI, plot_loci, plot_search
from mbic_core.plots.scans import plot_manhattan, plot_qq
from mbic_core.results.fit import Fit
from mbic_core.results.inputs import read_variants
from mbic_core.results.summary import CAUTION, EMPTY, describe
from mbic_core.results.tables import (
    Columns,
    html_table,
    model_columns,
    proxy_columns,
    set_columns,
)
from mbic_core.writers.atomic import Outputs

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PROXIES_SHOWN = 10  # for each signal
_FORMATS = {
    "pos": ",", "coef": "#.3g", "stderr": "#.3g", "odds_ratio": ".4g", "rate_ratio": ".4g",
    "neg_log10_p": ".1f", "variance_explained": ".1%", "r2": ".3f", "change": ".2f",
    "weight": ".3f", "stability": ".0%",
}  # fmt: skip
_ROWS_UNFOLDED = 15
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_HEADINGS = {
    "name": "Name", "chrom": "Chr", "pos": "Position", "a1": "A1", "a2": "A2", "coef": "Effect",
    "stderr": "SE", "odds_ratio": "Odds ratio", "rate_ratio": "Rate ratio",
    "neg_log10_p": "\N{MINUS SIGN}log₁₀ p", "variance_explained": "Explained", "signal": "Signal",
    "set_size": "95% set", "interval": "Interval of the set", "r2": "r²",
    "change": "Change in criterion", "weight": "Weight", "stability": "Stability",
}  # fmt: skip


class Report:
    """Traits are drawn as they are added, so that their scans need not be kept."""

    def __init__(self, title: str, account: Iterable[str] = ()) -> None:
        self._title, self._account = title, list(account)
        self._sections: dict[str, tuple[str, str]] = {}  # by trait: the outcome, and the HTML

    def add(self, trait: str, evidence: Evidence, account: Iterable[str]) -> None:
        fit = evidence.fit
        outcome = f"{len(fit.selected):,} selected on {fit.n_samples:,} samples"
        self._sections[trait] = outcome, "\n".join([_lines(account), *_findings(evidence)])

    def add_failure(self, trait: str, reason: str) -> None:
        self._sections[trait] = "not analysed", f"<p>Not analysed: {escape(reason)}</p>"

    def write(self, file: BinaryIO) -> None:
        style = files(__package__).joinpath("report.css").read_text()
        numbered = list(enumerate(self._sections.items(), start=1))
        contents = "".join(
            f'<li><a href="#trait-{i}">{escape(trait)}</a>: {outcome}</li>'
            for i, (trait, (outcome, _)) in numbered
        )
        parts = [
            '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">',
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f"<title>{escape(self._title)}</title><style>\n{style}</style></head><body>",
            f"<h1>{escape(self._title)}</h1>",
            _lines(self._account),
            f"<ul>{contents}</ul>" if len(numbered) > 1 else "",
            *(f'<h2 id="trait-{i}">{escape(t)}</h2>\n{html}' for i, (t, (_, html)) in numbered),
            "</body></html>\n",
        ]
        file.write("\n".join(parts).encode(errors="replace"))


def save_report(
    traits: Mapping[str, Evidence], path: str | os.PathLike[str], title: str = "Selected models"
) -> None:
    """Write a page with each trait's model, proxies and figures."""
    with Outputs(path) as outputs:
        report = Report(title)
        for name, evidence in traits.items():
            report.add(str(name), evidence, describe(fit_of(evidence)))
        report.write(outputs.open(""))


def _findings(evidence: Evidence) -> Iterator[str]:
    fit = evidence.fit
    yield "<h3>The model</h3>"
    yield from _model(fit) if len(fit.selected) else [f"<p>{EMPTY}</p>"]
    yield "<h3>Before and after the model</h3>"
    yield _image(plot_manhattan(evidence), "Manhattan plots before and after conditioning")
    yield _note(
        "The panels have separate scales. A peak that is gone below was explained by the model. "
        + (
            "One that remains may be structure, which these scans do not correct for."
            if fit.structure.method != "none"
            else "One that remains did not earn its penalty."
        )
    )
    pair = [_image(plot_qq(evidence), "QQ plot")]
    if len(fit.steps) > 1:
        pair.append(_image(plot_search(fit), "The criterion by move"))
    yield f'<div class="pair">{"".join(pair)}</div>'
    if len(fit.selected) and evidence.genotypes is not None:
        few = len(fit.selected) <= DEFAULT_LOCI
        yield f"<h3>Around {'each signal' if few else f'the {DEFAULT_LOCI} strongest signals'}</h3>"
        yield _image(plot_loci(evidence), "The variants around each signal")
        rings = " Rings mark its 95% set." if fit.proxies is not None else ""
        yield _note(f"The diamond is the selected variant.{rings}")
    if fit.near_misses is not None and len(fit.near_misses.index):
        yield "<h3>Nearest misses</h3>"
        yield _note("By how much the criterion would rise if one of these were added.")
        misses: Columns = {"name": fit.near_misses.names}
        if evidence.genotypes is not None:
            variants = read_variants(evidence.genotypes, fit.near_misses.index).values()
            misses |= {"chrom": [v.chrom for v in variants], "pos": [v.pos for v in variants]}
        yield _table(misses | {"change": fit.near_misses.change})


def _model(fit: Fit) -> Iterator[str]:
    columns = model_columns(fit)
    unit = "one unit" if fit.variants is None else "one copy of A1"
    if fit.proxies is not None:
        sets = set_columns(fit)
        columns["set_size"] = sets["set_size"]
        if "set_start" in sets and any(sets["set_end"]):
            ends = sets["set_start"], sets["set_end"], sets["set_elsewhere"]
            columns["interval"] = list(map(_interval, *ends))
    yield _table(columns)
    yield _note(f"Effects are of {unit}, with the rest of the model held fixed. {CAUTION}")
    if fit.stability is not None:
        yield _note("Stability is the share of subsamples that select the signal or a proxy of it.")
    if fit.proxies is None:
        return
    proxies = proxy_columns(fit)
    rank = np.arange(len(fit.proxies.signal)) - fit.proxies.signal.searchsorted(fit.proxies.signal)
    rows = np.flatnonzero(fit.proxies.in_set & (rank < PROXIES_SHOWN)).tolist()
    shown = "signal", "name", "chrom", "pos", "r2", "change", "weight"
    table: Columns = {n: [proxies[n][row] for row in rows] for n in shown if n in proxies}
    yield _note("A signal's 95% set is the fewest variants that hold 95% of its proxies' weight.")
    state = " open" if len(rows) <= _ROWS_UNFOLDED else ""
    yield f"<details{state}><summary>The members of each set (up to {PROXIES_SHOWN})</summary>"
    yield f"{_table(table)}</details>"


def _interval(start: int, end: int, elsewhere: int) -> str:
    span = f"{start:,}" if start == end else f"{start:,} \N{EN DASH} {end:,}"
    return f"{span} (+{elsewhere} elsewhere)" if elsewhere else span


def _table(columns: Columns) -> str:
    shown = {
        _HEADINGS[name]: [_cell(value, _FORMATS.get(name)) for value in values]
        for name, values in columns.items()
        if name in _HEADINGS
    }
    return f'<div class="table">{html_table(shown)}</div>'


def _cell(value: object, spec: str | None) -> str:
    return str(value) if spec is None else format(value, spec).removesuffix(".")


def _lines(lines: Iterable[str]) -> str:
    text = "\n".join(lines)
    return text and f"<pre>{escape(text)}</pre>"


def _note(text: str) -> str:
    return f'<p class="note">{escape(text)}</p>'


def _image(figure: "Figure", description: str) -> str:
    png = BytesIO()
    figure.savefig(png, format="png")
    source = f"data:image/png;base64,{b64encode(png.getvalue()).decode()}"
    return f'<img width="{104 * figure.get_figwidth():.0f}" alt="{description}" src="{source}">'
