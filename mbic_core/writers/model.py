"""A selected model, as a record for OUT.json and as a table for the terminal."""

from typing import Any

import pyarrow as pa

from mbic_core.files.genotypes import Genotypes
from mbic_core.results.fit import Fit
from mbic_core.results.summary import describe_model, describe_resampling
from mbic_core.results.tables import aligned, set_columns
from mbic_core.study.assemble import Study
from mbic_core.writers.variants import selected_columns


def model_record(fit: Fit, study: Study) -> dict[str, Any]:
    selected = zip(fit.selected, fit.names, fit.coef, fit.stderr, strict=True)
    misses = fit.near_misses
    moved = [j for step in fit.steps for j in (*step.added, *step.dropped)]
    names = dict(zip(moved, study.names(moved), strict=True))
    return {
        "criterion": fit.criterion,
        "strategy": fit.strategy,
        "max_size": fit.max_size,
        "stopped": fit.stopped,
        "value": fit.value,
        "deviance": fit.deviance,
        "rss": fit.rss,
        "structure": fit.structure,
        "firth": fit.firth,
        "dispersion": fit.dispersion,
        "intercept": fit.intercept,
        "covariate_effects": dict(zip(fit.covariate_names, fit.covariate_coef, strict=True)),
        "selected": [
            dict(zip(("index", "id", "beta", "se"), row, strict=True)) for row in selected
        ],
        "near_misses": [
            {"id": name, "change": change}
            for name, change in (zip(misses.names, misses.change, strict=True) if misses else ())
        ],
        **_resampling_record(fit),
        "steps": [
            {
                "action": step.action,
                "added": [names[j] for j in step.added],
                "dropped": [names[j] for j in step.dropped],
                "value": step.value,
            }
            for step in fit.steps
        ],
    }


def _resampling_record(fit: Fit) -> dict[str, Any]:
    record: dict[str, Any] = {}
    if stability := fit.stability:
        record["stability"] = {
            "subsamples": len(stability.models),
            "subsample_size": stability.subsample_size,
            "frequency": stability.frequency,
            "own_frequency": stability.own_frequency,
            "n_others": stability.n_others,
        }
    if permutations := fit.permutations:
        record["permutations"] = {
            "false_selection_rate": permutations.false_selection_rate,
            "interval": permutations.interval,
            "sizes": permutations.sizes,
        }
    return record


def search_lines(fit: Fit) -> list[str]:
    models = {"binomial": " of logistic models", "poisson": " of log-linear models"}
    lines = [
        *describe_model(fit),
        f"Selected {len(fit.selected)} by {fit.strategy} search{models.get(fit.family, '')}: "
        f"{fit.criterion} = {fit.value:.3f}",
    ]
    if fit.stopped == "max_size":
        lines.append(f"The search stopped at --max-size {fit.max_size}; more may belong.")
    return lines + describe_resampling(fit)


def model_lines(fit: Fit, study: Study) -> list[str]:
    if not len(fit.selected):
        return []
    columns = selected_columns(fit, study)
    place = ("CHROM", "POS", "A1", "A2", "A1_FREQ") if isinstance(study.X, Genotypes) else ()
    effect = ("BETA", "SE", "OR") if fit.family == "binomial" else ("BETA", "SE")
    shown = {name: _as_list(columns[name]) for name in ("ID", *place, *effect, "NEG_LOG10_P")}
    if fit.proxies is not None:
        shown["SET_SIZE"] = set_columns(fit)["set_size"]
    if fit.stability is not None:
        shown["STABILITY"] = _as_list(columns["STABILITY"])
    return [*aligned(shown), "SE and p ignore the selection, so they overstate the evidence."]


def _as_list(column: Any) -> list[Any]:
    return column.to_pylist() if isinstance(column, pa.ChunkedArray) else list(column)
