"""A selected model, as a record for OUT.json and as a table for the terminal."""

from typing import Any

import pyarrow as pa

from mbic_core.files.genotypes import Genotypes
from mbic_core.results.fit import Fit
from mbic_core.results.tables import aligned
from mbic_core.study.assemble import Study
from mbic_core.writers.variants import selected_columns


def model_record(fit: Fit, study: Study) -> dict[str, Any]:
    selected = zip(fit.selected, study.names(fit.selected), fit.coef, fit.stderr, strict=True)
    return {
        "criterion": fit.criterion,
        "strategy": fit.strategy,
        "max_size": fit.max_size,
        "stopped": fit.stopped,
        "value": fit.value,
        "rss": fit.rss,
        "intercept": fit.intercept,
        "covariate_effects": dict(zip(study.covariate_names, fit.covariate_coef, strict=True)),
        "selected": [
            dict(zip(("index", "id", "beta", "se"), row, strict=True)) for row in selected
        ],
        "steps": [
            {
                "action": step.action,
                "added": study.names(step.added),
                "dropped": study.names(step.dropped),
                "value": step.value,
            }
            for step in fit.steps
        ],
    }


def model_lines(fit: Fit, study: Study) -> list[str]:
    lines = [
        f"Selected {len(fit.selected)} by {fit.strategy} search: {fit.criterion} = {fit.value:.3f}"
    ]
    if fit.stopped == "max_size":
        lines.append(f"The search stopped at --max-size {fit.max_size}; more may belong.")
    if not len(fit.selected):
        return lines
    columns = selected_columns(fit, study)
    place = ("CHROM", "POS", "A1", "A2", "A1_FREQ") if isinstance(study.X, Genotypes) else ()
    shown = {name: _as_list(columns[name]) for name in ("ID", *place, "BETA", "SE", "NEG_LOG10_P")}
    caution = "SE and p ignore the selection, so they overstate the evidence."
    return [*lines, *aligned(shown), caution]


def _as_list(column: Any) -> list[Any]:
    return column.to_pylist() if isinstance(column, pa.ChunkedArray) else list(column)
