"""From segment means to a chosen mixture."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mbic_core.calibration.table import MIN_MODELS
from mbic_core.errors import InputError
from mbic_core.tumor.grid import Floats
from mbic_core.tumor.path import GridSearch, Model, fit_path
from mbic_core.tumor.result import TumorFit
from mbic_core.tumor.segments import Segments
from mbic_core.tumor.selection import SELECTORS, SLOPE_SELECTORS, compare_selectors

MODELS = {
    "robust": Model(homozygous=False, outliers=True, offset=True),
    "keribin": Model(homozygous=True, outliers=False, offset=False),
}
MAX_COPY_NUMBER = 30


def fit(
    baf: ArrayLike,
    lrr: ArrayLike,
    n_snps: ArrayLike,
    *,
    model: str = "robust",
    selector: str = "staged",
    max_copy_number: int = 14,
) -> TumorFit:
    """Estimate a tumour's normal fraction and each segment's allele counts.

    Parameters
    ----------
    baf, lrr, n_snps
        Each segment's B-allele frequency and log R ratio, as means over n_snps SNPs that are
        heterozygous in the germline. A BAF below 1/2 is mirrored.
    model
        "robust" has a class for segments off the grid and allows for the bias of mirrored BAF.
        "keribin" has neither, and also takes rows that are means over homozygous SNPs.
    selector
        How the maximum copy number is chosen: one of `SELECTORS`.
    max_copy_number
        The largest candidate.
    """
    _check_settings(model, selector, max_copy_number)
    segments, form = Segments.of(baf, lrr, n_snps), MODELS[model]
    path = fit_path(segments, form, int(max_copy_number))
    selection = compare_selectors(path, segments, form)
    m = selection.choices[selector]
    if m is None:
        doubts = " ".join(selection.calibrations["both"].doubts)
        raise InputError(f"The slope heuristic is inconclusive. {doubts} Choose another selector.")
    chosen = path[m - 2]
    posterior = GridSearch(segments, form, m).posterior(chosen)
    result = TumorFit(chosen, posterior, segments, path, selector, selection)
    if not form.homozygous:
        _refuse_homozygous_rows(result, form)
    return _viable(result, form)


def _check_settings(model: str, selector: str, max_copy_number: int) -> None:
    if model not in MODELS:
        raise InputError(f"model is {model!r}; choose one of {', '.join(MODELS)}.")
    if selector not in SELECTORS:
        raise InputError(f"selector is {selector!r}; choose one of {', '.join(SELECTORS)}.")
    least = MIN_MODELS + 1 if selector in SLOPE_SELECTORS else 2
    if max_copy_number not in range(least, MAX_COPY_NUMBER + 1):
        raise InputError(
            f"max_copy_number is {max_copy_number!r}; with the selector {selector!r} give a whole "
            f"number from {least} to {MAX_COPY_NUMBER}."
        )


def _viable(result: TumorFit, model: Model) -> TumorFit:
    """Prefer the alias with one more copy of each allele if the fit deletes much of the genome.

    Where no segment has lost an allele, the smallest grid reads (1, 1) as (0, 0).
    """
    m = result.max_copy_number + 2
    alias = result.chosen.parameters.relabelled(1, 1)
    lethal = result.deleted_share > (0.05 if result.ploidy < 1.5 else 0.2)
    if not (lethal and alias and m <= result.path[-1].max_copy_number):
        return result
    search = GridSearch(result.segments, model, m)
    chosen = search.best([alias])
    return replace(result, chosen=chosen, posterior=search.posterior(chosen))


def _refuse_homozygous_rows(result: TumorFit, model: Model) -> None:
    """Means over homozygous SNPs would pass for the lost alleles of a pure tumour."""
    segments = result.segments
    near_one = segments.baf > 0.95
    if near_one.mean() < 0.25:
        return
    if _look_paired(segments.lrr, near_one) or _need_own_centres(result, model, near_one):
        raise InputError(
            f"{near_one.sum():,} of {len(segments):,} rows have a BAF near 0 or 1 and look like "
            f"means over homozygous SNPs (the first is row {near_one.argmax() + 1}). Keep the "
            "heterozygous means only, or choose the model 'keribin'."
        )


def _look_paired(lrr: Floats, near_one: NDArray[np.bool_]) -> bool:
    """Whether those rows are half of all, and repeat the LRR of the other half."""
    if abs(near_one.mean() - 0.5) > 0.03:
        return False
    levels = np.linspace(0.05, 0.95, 19)
    gaps = np.quantile(lrr[near_one], levels) - np.quantile(lrr[~near_one], levels)
    shift = np.clip(gaps.mean(), -0.1, 0.1)  # arrays read homozygous SNPs a little lower
    return bool(np.abs(gaps - shift).mean() < 0.25 * lrr.std())


def _need_own_centres(result: TumorFit, model: Model, near_one: NDArray[np.bool_]) -> bool:
    """Whether homozygous centres raise the log-likelihood by more than 1 for each of those rows."""
    path = result.path[:7]
    rival = fit_path(result.segments, replace(model, homozygous=True), path[-1].max_copy_number)
    return bool(rival[-1].loglik - path[-1].loglik > near_one.sum())
