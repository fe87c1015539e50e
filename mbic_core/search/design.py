"""The candidates of a least-squares problem: weighted, and with the covariates projected out."""

from functools import cached_property

import numpy as np

from mbic_core import _sweep
from mbic_core._search import Basis
from mbic_core.arrays import Floats
from mbic_core.errors import InputError
from mbic_core.sources.base import ALL, Probe, Source

# The rounding allowed in a basis vector. One int8 digit meets it unless the vector has spikes.
BASIS_TOLERANCE = 0.02
# No vector is taken to be more precise than this, which leaves room for all float64 rounding.
FINEST = 1e-6


class Design:
    """A source and the columns that every model holds, under the row transform T = sqrt(weights).

    With an intercept, which the source's centring signals, it is the first fixed column.
    """

    def __init__(self, source: Source, covariates: Floats, weights: Floats | None = None) -> None:
        self.source = source
        self.n = source.n_samples
        self.weights = weights
        self.is_centred = source.centred and weights is None  # also after the transform
        self._roots = None if weights is None else np.sqrt(weights)
        self.covariate_means = np.zeros(len(covariates))
        fixed = np.ones((source.centred + len(covariates), self.n))
        if len(covariates):
            if source.centred:
                self.covariate_means = covariates.mean(axis=1)
            np.subtract(covariates, self.covariate_means[:, None], out=fixed[source.centred :])

        self.basis = Basis(np.empty((len(fixed) + 1, self.n)))
        # The fixed columns that are not redundant, and each one's coordinates in the basis.
        self.fixed_factor = {
            position: coordinates
            for position, column in enumerate(self.transform(fixed))
            if (coordinates := self.basis.append(column)) is not None
        }
        self.freedom = self.n - self.basis.size
        if self.freedom < 2:
            raise InputError(
                f"{self.n} samples are too few for {self.basis.size} fixed columns (intercept and "
                f"covariates); expected at least {self.basis.size + 2}"
            )

    @property
    def redundant_covariates(self) -> list[int]:
        first = self.source.centred
        return [i for i in range(len(self.covariate_means)) if i + first not in self.fixed_factor]

    def transform(self, vectors: Floats, band: slice = ALL) -> Floats:
        """T applied to each row, or to a band of its entries."""
        return vectors if self._roots is None else vectors * self._roots[band]

    def pull_back(self, vectors: Floats) -> Floats:
        """T' applied to each row, so that (Tx)'v = x'(T'v)."""
        return self.transform(vectors)

    def probe(self, vectors: Floats, tolerance: Floats | float) -> tuple[Probe, Floats]:
        """A probe for products with the transformed columns, and the Gram matrix G of its errors.

        For any unit combination u of the vectors, a column's product is then wrong by at most
        sqrt(u'Gu) times its error scale.
        """
        pulled = self.pull_back(vectors)
        probe = self.source.probe(pulled, tolerance)
        gram = np.diag(2 * FINEST**2 * np.einsum("ij,ij->i", pulled, pulled))
        if probe.errors is not None:
            gram += 1.01 * (probe.errors @ probe.errors.T)
        return probe, gram

    def squares(self, source: Source, span: slice) -> Floats:
        """|Tx|^2 for columns of this design's source, or of a compact part of it."""
        if self.weights is None:
            return source.squares[span]
        return source.weighted_squares(span, self._weight_probe)[0]

    @cached_property
    def _weight_probe(self) -> Probe:
        assert self.weights is not None
        return self.source.probe(self.weights[None])

    @property
    def varying_basis(self) -> Floats:
        """The fixed basis, less the intercept where centring has already removed it."""
        return self.basis.vectors[self.is_centred :]


class NormBounds:
    """For each candidate, a lower bound on its squared norm in a design, and its error scale."""

    def __init__(self, design: Design) -> None:
        self._design = design
        self.norms = np.zeros(design.source.n_columns)
        self.error_scales = np.zeros(design.source.n_columns)
        self._done: set[int] = set()
        self._probe = None
        if len(design.varying_basis):
            self._probe, gram = design.probe(design.varying_basis, BASIS_TOLERANCE)
            self._error = spectral_error(gram)

    def survey(self, span: slice) -> None:
        if span.start in self._done:
            return
        source, n = self._design.source, self._design.n
        source.survey(span)
        # Rounding a vector by e moves a product by at most |x||e|. A float64 product taken before
        # the shift adds up to n eps |x + shift||v|, which is folded in, as |e| >= FINEST |v|.
        scales = np.sqrt(source.squares[span], out=self.error_scales[span])
        scales += np.abs(source.shifts[span]) * (n**1.5 * 2.3e-16 / FINEST)
        self.norms[span] = self._design.squares(source, span)
        if self._probe is not None:
            explained = np.zeros(len(scales))
            _sweep.add_explained(source.cross(span, self._probe), explained)
            self.norms[span] -= (np.sqrt(explained) + self._error * scales) ** 2
        self._done.add(span.start)


def spectral_error(gram: Floats) -> float:
    """The square root of a Gram matrix's largest eigenvalue, bounded by Gershgorin's circles."""
    return float(np.sqrt(np.abs(gram).sum(axis=1).max(initial=0)))
