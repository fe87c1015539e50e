"""A fit applied to new rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mbic_core.arrays import Floats
from mbic_core.errors import InputError
from mbic_core.results.fit import Fit
from mbic_core.results.matching import NOT_FOUND, match
from mbic_core.search.settings import choice
from mbic_core.sources.base import cut
from mbic_core.sources.candidates import Candidates
from mbic_core.study.observations import Samples, default_covariate_names

COLUMNS_AT_ONCE = 16


def score(fit: Fit, candidates: Candidates, absent: str) -> Floats:
    total = np.zeros(candidates.shape[0])
    for some, values in selected_values(fit, candidates, absent):
        total += fit.coef[some] @ values
    return total


def predict(fit: Fit, candidates: Candidates, covariates: Any, offset: Any, absent: str) -> Floats:
    linear = fit.intercept + score(fit, candidates, absent)
    samples = Samples(candidates.shape[0], candidates.genotypes, candidates.frame)
    if covariates is not None or fit.covariate_names:
        linear += covariate_matrix(fit, samples, covariates) @ fit.covariate_coef
    if offset is not None:
        linear += samples.vector(offset, "offset")
    if fit.family == "binomial":
        return np.exp(-np.logaddexp(0, -linear))
    return np.exp(linear) if fit.family == "poisson" else linear


def selected_values(
    fit: Fit, candidates: Candidates, absent: str = "error"
) -> Iterator[tuple[slice, Floats]]:
    """The model's columns as rows, a few at a time, with its alleles and its means for missing."""
    found = match(fit, candidates)
    if choice("absent", absent, ("error", "mean")) == "error" and found.absent:
        raise InputError(
            f"X lacks {len(found.absent)} of the model's {len(fit.selected)} columns: "
            f"{'; '.join(found.absent)}. Supply them, or pass absent='mean' to do without"
        )
    source = candidates.source(np.arange(candidates.shape[0]))
    for some in cut(0, len(found.index), COLUMNS_AT_ONCE):
        index, swapped, means = found.index[some], found.swapped[some], fit.means[some]
        values = source.values(index.clip(0), 0 * means, np.where(swapped, 2 - means, means))
        values[swapped] = 2 - values[swapped]
        values[index == NOT_FOUND] = means[index == NOT_FOUND, None]
        yield some, values


def covariate_matrix(fit: Fit, samples: Samples, covariates: Any) -> Floats:
    """A frame's columns are found by name and coded by the fit's levels; an array's, by order."""
    wanted = fit.covariate_names
    if covariates is None:
        raise InputError(
            f"the model has {len(wanted)} covariates but none were given; pass "
            "covariates=, or call score(X) for the selected variables' part alone"
        )
    factors = dict(fit.inputs.factors) if fit.inputs else {}
    if hasattr(covariates, "iloc") and covariates.ndim == 1 and len(factors) == 1:
        covariates = covariates.rename(*factors)  # or it would be coded by its own levels
    is_frame = hasattr(covariates, "iloc") and covariates.ndim == 2
    by_name = is_frame and wanted != default_covariate_names(len(wanted))
    if by_name:
        from mbic_core.study.frames import is_id_column

        needed = {*wanted, *factors}
        kept = [str(name) in needed or is_id_column(name) for name in covariates.columns]
        covariates = covariates.loc[:, kept]
    matrix, names = samples.table(covariates, "covariates", factors)
    if by_name and names != wanted:
        if unclear := [name for name in wanted if names.count(name) != 1]:
            raise InputError(f"covariates must have one column for each of: {', '.join(unclear)}")
        return matrix[:, [names.index(name) for name in wanted]]
    if matrix.shape[1] != len(wanted):
        raise InputError(
            f"covariates has {matrix.shape[1]} columns; expected the model's "
            f"{len(wanted)}: {', '.join(wanted)}"
        )
    return matrix
