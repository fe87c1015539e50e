"""The account of a run, as a record for OUT.json and as the same facts in lines of text."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from mbic_core.files.genotypes import Genotypes
from mbic_core.results.fit import Fit
from mbic_core.results.scan import Scan
from mbic_core.study.account import Tally
from mbic_core.study.assemble import Study
from mbic_core.study.traits import Trait

Record = dict[str, Any]
_NAMES_SHOWN = 8


def study_record(study: Study) -> Record:
    account = study.account
    return {
        "files": account.files,
        "samples": _tally(account.samples),
        "candidates": _tally(account.candidates),
        "reader_notes": study.X.notes if isinstance(study.X, Genotypes) else {},
        "text_columns": account.text_columns,
        "covariates": study.covariate_names,
    }


def study_lines(study: Study) -> Iterator[str]:
    account = study.account
    for file in account.files:
        yield f"Read {file.path} ({file.role}): {file.rows:,} rows, {file.matched:,} matched"
        for column, count in file.minus_nine_as_missing.items():
            yield _counted(count, f"values of -9 in {column} read as missing")
    if account.text_columns:
        yield f"Text, so not analysed as traits: {_some(account.text_columns)}"
    for tally in (account.samples, account.candidates):
        yield f"{tally.noun.capitalize()}: {tally.n_read:,} read, {tally.n_kept:,} kept"
        yield from _reasons(tally.excluded, "excluded")
    if study.covariate_names:
        yield f"Covariates ({len(study.covariate_names):,}): {_some(study.covariate_names)}"


def reader_lines(study: Study) -> Iterator[str]:
    """Complete only once the calls have been read."""
    if notes := study_record(study)["reader_notes"]:
        yield "In the genotypes:"
        yield from (_counted(count, note) for note, count in notes.items())


def trait_record(study: Study, trait: Trait, result: Fit | Scan) -> Record:
    account = result.account
    cases, controls = trait.cases_and_controls or (None, None)
    return {
        "status": "ok",
        "family": trait.family,
        "coding": trait.coding,
        "cases": cases,
        "controls": controls,
        "rank_normalized": trait.rank_normalized,
        "n_samples": result.n_samples,
        "n_missing": trait.n_missing,
        "n_candidates": result.n_candidates if isinstance(result, Fit) else len(result.tested),
        "candidates_excluded": account.candidates_excluded,
        "imputed_values": account.imputed_values,
        "redundant_covariates": [study.covariate_names[j] for j in account.redundant_covariates],
    }


def trait_lines(name: str, record: Record, noun: str) -> Iterator[str]:
    yield f"Trait {name}: {record['n_samples']:,} samples, {record['n_candidates']:,} candidates"
    if record["cases"] is not None:
        cases = f"cases and {record['controls']:,} controls, coded {record['coding']}"
        yield _counted(record["cases"], cases)
    yield from _reasons({"no value": record["n_missing"]}, "samples excluded")
    yield from _reasons(record["candidates_excluded"], f"{noun} excluded")
    if imputed := record["imputed_values"]:
        yield _counted(imputed, "missing calls or values replaced by the mean")
    if redundant := record["redundant_covariates"]:
        yield _counted(len(redundant), f"redundant covariates dropped: {_some(redundant)}")
    if record["rank_normalized"]:
        yield _counted(record["n_samples"], "values replaced by their normal scores")


def _tally(tally: Tally) -> Record:
    excluded = {reason: count for reason, count in tally.excluded.items() if count}
    return {"read": tally.n_read, "excluded": excluded, "kept": tally.n_kept}


def _reasons(counts: Mapping[str, int], what: str) -> Iterator[str]:
    return (_counted(count, f"{what}: {reason}") for reason, count in counts.items() if count)


def _counted(count: int, what: str) -> str:
    return f"{count:>11,} {what}"


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:_NAMES_SHOWN]) + (", ..." if len(names) > _NAMES_SHOWN else "")
