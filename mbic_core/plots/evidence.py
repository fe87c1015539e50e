"""The single-marker scans around a fit, from which its figures are drawn."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mbic_core.arrays import Floats, Indices, Mask
from mbic_core.errors import InputError
from mbic_core.plots.layout import Layout
from mbic_core.results.fit import Fit
from mbic_core.results.prediction import covariate_matrix, selected_values
from mbic_core.results.scan import Scan
from mbic_core.scanning import scan
from mbic_core.sources.candidates import Candidates
from mbic_core.sources.filters import NO_FILTERS, Filters
from mbic_core.study.observations import Samples

FLANK = 250_000  # base pairs shown on each side of a signal, within the limits below
MIN_NEIGHBOURS, MAX_NEIGHBOURS = 80, 5_000


@dataclass(frozen=True, eq=False)
class Locus:
    """The neighbours of one signal, tested given the model's other signals."""

    scan: Scan
    r2: Floats  # with the signal, aligned with scan.tested


class Evidence:
    """A fit with the data that it came from. Pass what `select` was given.

    Each scan is one pass over X, made when a figure first needs it.
    """

    def __init__(
        self,
        fit: Fit,
        X: Any,
        y: Any,
        covariates: Any = None,
        *,
        weights: Any = None,
        offset: Any = None,
        filters: Filters = NO_FILTERS,
        threads: int | None = None,
    ) -> None:
        candidates = Candidates(X)
        if not np.array_equal(fit.match(X).index, fit.selected):
            raise InputError("X has other columns than the fit; pass the X that select was given")
        samples = Samples(candidates.shape[0], candidates.genotypes, candidates.frame)
        self.fit, self.genotypes = fit, candidates.genotypes
        self._X, self._y = X, samples.vector(y, "y")
        self._covariates = np.empty((samples.count, 0))
        if covariates is not None or fit.covariate_names:
            self._covariates = covariate_matrix(fit, samples, covariates)
        if offset is not None and fit.family == "gaussian":
            self._y = self._y - samples.vector(offset, "offset")
        elif offset is not None:  # it is on the link's scale, and the scans are not
            self._covariates = np.column_stack([self._covariates, samples.vector(offset, "offset")])
        blocks = [values.T for _, values in selected_values(fit, candidates)]
        self._signals = np.hstack([np.empty((samples.count, 0)), *blocks])
        self._options: dict[str, Any] = {"weights": weights, "filters": filters, "threads": threads}

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.genotypes, self.fit.n_columns)

    @cached_property
    def before(self) -> Scan:
        """Each candidate alone, with the covariates."""
        return self._scan(self._X, self._covariates)

    @cached_property
    def after(self) -> Scan:
        """Each candidate given the selected ones, too."""
        if not len(self.fit.selected):
            return self.before
        given = np.hstack([self._covariates, self._signals])
        return self._scan(self._X, given)

    @property
    def caveat(self) -> str:
        """How the scans differ from the fit's own model, if they do."""
        fit = self.fit
        model = {"binomial": "is logistic", "poisson": "is log-linear"}.get(fit.family)
        correction = {"pcs": "has principal components", "mixed": "has a kinship term"}
        traits = " and ".join(filter(None, [model, correction.get(fit.structure.method)]))
        return traits and f"Linear scans with no correction for structure; the model {traits}."

    def locus(self, signal: int) -> Locus:
        """The surroundings of `fit.selected[signal]`."""
        if self.genotypes is None:
            raise InputError("a locus view needs genotypes, but X is a matrix")
        window = self.genotypes.restrict(self._window(int(self.fit.selected[signal])))
        given = np.hstack([self._covariates, np.delete(self._signals, signal, axis=1)])
        local = self._scan(window, given)
        left_out = np.isnan(self._y) | np.isnan(self._covariates).any(axis=1)
        likeness = scan(
            window, np.where(left_out, np.nan, self._signals[:, signal]), **self._options
        )
        t2 = likeness.statistic[np.searchsorted(likeness.tested, local.tested)] ** 2
        return Locus(local, t2 / (t2 + likeness.freedom))

    def _scan(self, X: Any, given: Floats) -> Scan:
        result = scan(X, self._y, given, **self._options)
        if result.n_samples != self.fit.n_samples:
            raise InputError(
                f"these data have {result.n_samples:,} usable samples but the fit had "
                f"{self.fit.n_samples:,}; make y NaN for those that it left out"
            )
        return result

    def _window(self, column: int) -> Mask:
        """The nearest variants on the chromosome, reaching as far as the signal's 95% set."""
        layout, proxies = self.layout, self.fit.proxies
        same: Indices = np.flatnonzero(layout.chromosome == layout.chromosome[column])
        offsets = layout.position[same] - layout.position[column]
        distance, reach = np.abs(offsets), 0.0
        if proxies is not None:
            members = proxies.index[proxies.in_set & (proxies.signal == column)]
            reach = 1.2 * distance[np.isin(same, members)].max(initial=0)
        inside = np.count_nonzero(distance <= max(FLANK, reach))
        count = min(max(int(inside), MIN_NEIGHBOURS), MAX_NEIGHBOURS, len(same))
        window = np.zeros(len(layout.position), bool)
        window[same[np.argpartition(distance, count - 1)[:count]]] = window[column] = True
        return window


def fit_of(evidence: Evidence) -> Fit:
    if not isinstance(evidence, Evidence):
        raise InputError(
            f"this needs the data too, but got a {type(evidence).__name__}; "
            "expected Evidence(fit, X, y, covariates)"
        )
    return evidence.fit
