"""The data of one call, from which each trait gets its observations and its cohort."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mbic_core.errors import InputError
from mbic_core.models.cohort import Cohort
from mbic_core.search.passes import Progress, Workers
from mbic_core.sources.candidates import Candidates
from mbic_core.sources.filters import Filters
from mbic_core.study.observations import Context, Observations, Samples

TINY = 10_000  # values; BLAS starts no threads for so few
MAX_BATCH = 32
TYPICAL_VECTORS = 300  # of n numbers: a model of 100 columns, and two copies to prepare a pass


class Analysis:
    def __init__(
        self,
        X: Any,
        covariates: Any,
        weights: Any,
        intercept: bool,
        filters: Filters,
        offset: Any = None,
        kinship: Any = None,
        memory: Any = None,
    ) -> None:
        if not isinstance(filters, Filters):
            raise InputError(f"filters is {filters!r}; expected Filters(maf=0.01, ...)")
        self.candidates = candidates = Candidates(X, memory)
        samples = Samples(candidates.shape[0], candidates.genotypes, candidates.frame)
        self.context = Context(samples, covariates, weights, offset, kinship)
        self._intercept, self._filters = bool(intercept), filters
        self._cohorts: dict[bytes, Cohort] = {}

    def workers(
        self, threads: int | None, progress: Progress | None = None, client: Any = None
    ) -> Workers:
        if progress is not None and not callable(progress):
            raise InputError(
                f"progress is {progress!r}; expected a function of (label, done, total)"
            )
        if client is None:
            n, p = self.candidates.shape
            return Workers(threads, progress, is_tiny=n * (p + len(self.context.names)) < TINY)
        from mbic_core.cluster.passes import Cluster

        return Workers(threads, progress, Cluster(client, self.candidates))

    def prepare(self, y: Any) -> tuple[Observations, Cohort]:
        observations = self.context.observe(y)
        key = observations.rows.tobytes()
        if key not in self._cohorts:
            self._cohorts[key] = Cohort(
                self.candidates, observations, self._intercept, self._filters
            )
        return observations, self._cohorts[key]

    def batches(self, traits: dict[str, Any]) -> Iterator[dict[str, Any]]:
        """The traits, as many at a time as fit in memory. Only the last cohort is carried over."""
        (n, p), budget = self.candidates.shape, self.candidates.budget
        n_vectors = min(TYPICAL_VECTORS, 3 * p) + 4 * len(self.context.names)
        per_trait = 64 * p + 8 * n * n_vectors + min(2 * budget.columns, 8 * n * p)
        size = max(1, min(MAX_BATCH, budget.traits // per_trait))
        items = list(traits.items())
        for first in range(0, len(items), size):
            self._cohorts = dict(list(self._cohorts.items())[-1:])
            yield dict(items[first : first + size])


def named_traits(traits: Any, candidates: Candidates) -> dict[str, Any]:
    """A mapping's or a frame's traits by name; a matrix's columns as y0, y1, ..."""
    if candidates.genotypes is not None and hasattr(traits, "set_index"):
        from mbic_core.study.frames import indexed_by_id

        traits = indexed_by_id(traits)
    if hasattr(traits, "items") and getattr(traits, "ndim", 2) == 2:
        pairs = [(str(name), y) for name, y in traits.items()]
    elif np.ndim(traits) == 2:
        pairs = [(f"y{i}", y) for i, y in enumerate(np.asanyarray(traits).T)]
    else:
        raise InputError("traits must be a mapping of names to responses, a frame or a matrix")
    if len(dict(pairs)) < len(pairs):
        raise InputError("two traits have the same name; expected a different one for each")
    return dict(pairs)
