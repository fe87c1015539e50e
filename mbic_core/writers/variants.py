"""The tables of variants: a selected model, its proxies, and a single-marker scan."""

from typing import BinaryIO

import numpy as np

from mbic_core.files.genotypes import Genotypes
from mbic_core.results.fit import Fit
from mbic_core.results.scan import Scan
from mbic_core.results.tables import model_columns, proxy_columns
from mbic_core.study.assemble import Study
from mbic_core.writers.tsv import MISSING, Column, p_value_text, write_tsv

_ROWS_AT_ONCE = 1 << 19
_PROXY_COLUMNS = (
    "chrom", "pos", "a1", "a2", "r2", "change", "weight", "tied", "in_set",
    "set_size", "set_start", "set_end", "set_elsewhere",
)  # fmt: skip


def selected_columns(fit: Fit, study: Study) -> dict[str, Column]:
    """A row for each selected variant, with its effect in the joint model."""
    return {
        **_describe(study, fit.selected, fit.means),
        "ID": fit.names,
        "N": fit.n_samples,
        "BETA": fit.coef,
        "SE": fit.stderr,
        "NEG_LOG10_P": fit.neg_log10_p,
        "OBS_CT": fit.n_observed,
        "VAR_EXPLAINED": fit.variance_explained,
        "FAMILY": fit.family,
        "OR": model_columns(fit).get("odds_ratio", MISSING),
        "FIRTH": MISSING if fit.family == "gaussian" else "NY"[fit.firth],
        "STABILITY": MISSING if fit.stability is None else fit.stability.frequency,
    }


def write_selected(file: BinaryIO, trait: str, fit: Fit, study: Study) -> None:
    """Append one trait's model."""
    write_tsv(file, {"TRAIT": trait, **selected_columns(fit, study)}, header=file.tell() == 0)


def write_proxies(file: BinaryIO, trait: str, fit: Fit) -> None:
    """Append a row for each of one trait's signals and each variant that could replace it."""
    proxies = proxy_columns(fit)
    for flag in ("tied", "in_set"):
        proxies[flag] = np.where(proxies[flag], "Y", "N")
    columns = {"TRAIT": trait, "SIGNAL": proxies["signal"], "ID": proxies["name"]}
    columns |= {name.upper(): proxies.get(name, MISSING) for name in _PROXY_COLUMNS}
    write_tsv(file, columns, header=file.tell() == 0)


def write_scan(file: BinaryIO, trait: str, scan: Scan, study: Study, threads: int) -> None:
    """Append a row for each variant tested for one trait, under PLINK 2's column names."""
    statistic = scan.statistic
    for start in range(0, max(len(scan.tested), 1), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        described = _describe(study, scan.tested[rows], scan.means[rows])
        columns: dict[str, Column] = {
            "#CHROM": described["CHROM"],
            "POS": described["POS"],
            "ID": described["ID"],
            "REF": described["A2"],
            "ALT": described["A1"],
            "A1": described["A1"],
            "A1_FREQ": described["A1_FREQ"],
            "OBS_CT": scan.n_observed[rows],
            "BETA": scan.coef[rows],
            "SE": scan.stderr[rows],
            "T_STAT": statistic[rows],
            "P": p_value_text(scan.neg_log10_p[rows]),
            "NEG_LOG10_P": scan.neg_log10_p[rows],
            "TRAIT": trait,
        }
        write_tsv(file, columns, header=file.tell() == 0, threads=threads)


def _describe(study: Study, indices: np.ndarray, means: np.ndarray) -> dict[str, Column]:
    names = ("CHROM", "POS", "ID", "A1", "A2", "A1_FREQ")
    if not isinstance(study.X, Genotypes):
        return {**dict.fromkeys(names, MISSING), "ID": study.names(indices)}
    variants = study.X.variants.take(indices)
    columns = variants.chrom, variants.pos, variants.id, variants.a1, variants.a2, means / 2
    return dict(zip(names, columns, strict=True))
