"""`scan` and `scan_many`: every candidate on its own, in one pass."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mbic_core._search import DEPENDENCE_TOLERANCE
from mbic_core.errors import InputError
from mbic_core.models.analysis import Analysis, named_traits
from mbic_core.models.gaussian import exact_fit_floor
from mbic_core.results.account import account_of
from mbic_core.results.scan import Scan
from mbic_core.search.passes import Job, Pass, Progress
from mbic_core.sources.filters import NO_FILTERS, Filters

TOLERANCE = 1e-9  # of the vectors in the pass; four int8 digits
# Where a subtraction leaves less than this share, the column is projected in full precision.
CANCELLED = 1e-3


def scan(
    X: Any,
    y: Any,
    covariates: Any = None,
    *,
    weights: Any = None,
    filters: Filters = NO_FILTERS,
    threads: int | None = None,
    memory: int | str | None = None,
    progress: Progress | None = None,
) -> Scan:
    """Regress y on each column of X, with an intercept and the covariates. See `select`."""
    analysis = Analysis(X, covariates, weights, True, filters, memory=memory)
    with analysis.workers(threads, progress) as workers:
        return workers.finish(_scan(analysis, y))


def scan_many(
    X: Any,
    traits: Mapping[str, Any] | Any,
    covariates: Any = None,
    *,
    weights: Any = None,
    filters: Filters = NO_FILTERS,
    threads: int | None = None,
    memory: int | str | None = None,
    progress: Progress | None = None,
) -> Iterator[tuple[str, Scan | InputError]]:
    """`scan` for each trait, sharing passes. Results are yielded, as each is as long as X."""
    analysis = Analysis(X, covariates, weights, True, filters, memory=memory)
    for batch in analysis.batches(named_traits(traits, analysis.candidates)):
        with analysis.workers(threads, progress) as workers:
            scans = workers.run([_scan(analysis, y) for y in batch.values()])
        yield from zip(batch, scans, strict=True)


def _scan(analysis: Analysis, y: Any) -> Job[Scan]:
    observations, cohort = analysis.prepare(y)
    design, source, y = cohort.design, cohort.source, observations.y
    residual, raw = design.transform(y - y.mean()), design.transform(y)
    floor = exact_fit_floor(residual, raw)
    total = design.basis.split(residual)[-1] ** 2
    probe = source.probe(design.pull_back(np.vstack([residual, design.varying_basis])), TOLERANCE)
    products, remainders, rss = np.zeros((3, source.n_columns))

    def visit(span: slice) -> None:
        source.survey(span)
        crossed, norms = source.cross(span, probe), design.squares(source, span)
        s, d = crossed[0], norms - np.einsum("ij,ij->j", crossed[1:], crossed[1:])
        left = total - s * s / np.where(d > 0, d, np.inf)
        for j in np.flatnonzero((d < CANCELLED * norms) | (left < CANCELLED * total)):
            column = design.transform(source.read(np.array([span.start + j])))[0]
            for _ in range(2):
                column = column - (design.basis.vectors @ column) @ design.basis.vectors
            s[j], d[j] = column @ residual, column @ column
            if d[j] <= DEPENDENCE_TOLERANCE * norms[j]:
                d[j] = 0
            else:
                left[j] = np.sum((residual - s[j] / d[j] * column) ** 2)
        products[span], remainders[span], rss[span] = s, d, left

    yield Pass(source.spans, visit)
    eligibility = cohort.eligibility
    mask = eligibility.mask & (remainders > 0)
    if repeated := int(np.count_nonzero(eligibility.mask) - np.count_nonzero(mask)):
        excluded = eligibility.excluded | {"explained by the covariates": repeated}
        eligibility = replace(eligibility, mask=mask, excluded=excluded)
    tested, freedom = mask.nonzero()[0], design.freedom - 1
    return Scan(
        tested,
        products[tested] / remainders[tested],
        np.sqrt(np.maximum(rss[tested], floor) / (freedom * remainders[tested])),
        source.means[tested],
        source.observed[tested],
        source.n_samples,
        freedom,
        account_of(observations, source, eligibility, design.redundant_covariates),
    )
