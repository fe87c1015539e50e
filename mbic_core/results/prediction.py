"""A fit applied to new rows."""

from typing import Any

import numpy as np

from mbic_core.arrays import Floats, Indices
from mbic_core.errors import InputError
from mbic_core.results.fit import Fit
from mbic_core.sources.base import cut
from mbic_core.sources.candidates import Candidates
from mbic_core.study.observations import Samples

COLUMNS_AT_ONCE = 16


def score(fit: Fit, X: Any) -> Floats:
    return _score(fit, Candidates(X))


def predict(fit: Fit, X: Any, covariates: Any, offset: Any) -> Floats:
    candidates = Candidates(X)
    linear = fit.intercept + _score(fit, candidates)
    samples = Samples(candidates.shape[0], candidates.genotypes, candidates.frame)
    if covariates is not None or fit.covariate_names:
        linear += _covariate_matrix(fit, samples, covariates) @ fit.covariate_coef
    if offset is not None:
        linear += samples.vector(offset, "offset")
    if fit.family == "binomial":
        return np.exp(-np.logaddexp(0, -linear))
    return np.exp(linear) if fit.family == "poisson" else linear


def _score(fit: Fit, candidates: Candidates) -> Floats:
    indices = _locate(fit, candidates)
    source = candidates.source(np.arange(candidates.shape[0]))
    total = np.zeros(source.n_samples)
    for some in cut(0, len(indices), COLUMNS_AT_ONCE):
        means = fit.means[some]
        total += fit.coef[some] @ source.values(indices[some], 0 * means, means)
    return total


def _locate(fit: Fit, candidates: Candidates) -> Indices:
    """The model's columns in new data: by name where both sides have names, else by position."""
    same_width = candidates.shape[1] == fit.n_columns
    if fit.named and candidates.labels is not None:
        if same_width and candidates.names(fit.selected) == fit.names:
            return fit.selected
        labels = [str(label) for label in candidates.labels]
        if unclear := [name for name in fit.names if labels.count(name) != 1]:
            raise InputError(f"X must have exactly one column named each of: {', '.join(unclear)}")
        return np.array([labels.index(name) for name in fit.names], np.intp)
    if not same_width:
        raise InputError(
            f"X has {candidates.shape[1]:,} columns; expected the {fit.n_columns:,} of the fit"
        )
    return fit.selected


def _covariate_matrix(fit: Fit, samples: Samples, covariates: Any) -> Floats:
    if covariates is None:
        raise InputError(
            f"the model has {len(fit.covariate_names)} covariates but none were given; pass "
            "covariates=, or call score(X) for the selected variables' part alone"
        )
    matrix, names = samples.table(covariates, "covariates")
    if names and sorted(names) == sorted(fit.covariate_names):
        return matrix[:, [names.index(name) for name in fit.covariate_names]]
    if matrix.shape[1] != len(fit.covariate_names):
        raise InputError(
            f"covariates has {matrix.shape[1]} columns; expected the model's "
            f"{len(fit.covariate_names)}: {', '.join(fit.covariate_names)}"
        )
    return matrix
