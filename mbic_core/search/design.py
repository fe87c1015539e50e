"""The candidates of a least-squares problem: weighted, and with the covariates projected out."""

from functools import cached_property, partial

import numpy as np

from mbic_core import _sweep
from mbic_core._search import Basis
from mbic_core.arrays import Floats, Indices
from mbic_core.errors import InputError
from mbic_core.search.passes import Ledger
from mbic_core.sources.base import ALL, Probe, Source

# The rounding allowed in a basis vector. One int8 digit meets it unless the vector has spikes.
BASIS_TOLERANCE = 0.02
WEIGHT_TOLERANCE = 0.005
# No vector is taken to be more precise than this, which leaves room for all float64 rounding.
FINEST = 1e-6


class Design:
    """A source and the columns that every model holds, under the row transform T = sqrt(weights).

    With an intercept, which the source's centring signals, it is the first fixed column.
    """

    is_rowwise = True  # T is diagonal

    def __init__(self, source: Source, covariates: Floats, weights: Floats | None = None) -> None:
        self._set_up(source, weights)
        self.covariate_means = np.zeros(len(covariates))
        fixed = np.ones((source.centred + len(covariates), self.n))
        if len(covariates):
            if source.centred:
                self.covariate_means = covariates.mean(axis=1)
            np.subtract(covariates, self.covariate_means[:, None], out=fixed[source.centred :])
        self._span(self.transform(fixed))

    def _set_up(self, source: Source, weights: Floats | None) -> None:
        self.source, self.n, self.weights = source, source.n_samples, weights
        self.is_centred = source.centred and weights is None  # also after the transform
        self._roots = None if weights is None else np.sqrt(weights)

    def _span(self, fixed: Floats) -> None:
        self.basis = Basis(np.empty((len(fixed) + 1, self.n)))
        # The fixed columns that are not redundant, and each one's coordinates in the basis.
        self._factor = {
            position: coordinates
            for position, column in enumerate(fixed)
            if (coordinates := self.basis.append(column)) is not None
        }
        self.freedom = self.n - self.basis.size
        if self.freedom < 2:
            raise InputError(
                f"{self.n} samples are too few for {self.basis.size} fixed columns (intercept and "
                f"covariates); expected at least {self.basis.size + 2}"
            )

    def fixed_coefficients(self, coordinates: Floats, level: float) -> Floats:
        """From the basis back to the intercept, raised by `level`, and the centred covariates."""
        left = coordinates.copy()
        coefficients = np.zeros(self.source.centred + len(self.covariate_means))
        for position, column in reversed(self._factor.items()):
            coefficients[position] = left[len(column) - 1] / column[-1]
            left[: len(column)] -= coefficients[position] * column
        coefficients[: self.source.centred] += level
        return coefficients

    @property
    def untransformed_basis(self) -> Floats:
        return self.basis.vectors if self._roots is None else self.basis.vectors / self._roots

    @property
    def redundant_covariates(self) -> list[int]:
        first = self.source.centred
        return [i for i in range(len(self.covariate_means)) if i + first not in self._factor]

    def transform(self, vectors: Floats, band: slice = ALL) -> Floats:
        """T applied to each row, or to a band of its entries."""
        return vectors if self._roots is None else vectors * self._roots[band]

    def read(self, labels: Indices) -> Floats:
        """The transformed columns with these ascending labels, as rows."""
        everything = len(labels) == self.source.n_columns
        return self.transform(self.source.read(slice(0, len(labels)) if everything else labels))

    def prepare_screen(self) -> None:
        """Do what `squares` needs for all candidates."""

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
        """|Tx|^2 for columns of the source or a compact part; a lower bound unless `is_rowwise`."""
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


def _rounded_squares(weights: Probe, excess: float, source: Source, span: slice) -> Floats:
    """A lower bound of |Tx|^2, from weights that were rounded up by at most `excess`."""
    return source.weighted_squares(span, weights)[0] - excess * source.squares[span]


def _plain_squares(source: Source, span: slice) -> Floats:
    return source.squares[span]


class NormBounds:
    """For each candidate, a lower bound on its squared norm in a design, and its error scale.

    Those of a rowwise design keep no reference to it, and so are portable.
    """

    def __init__(self, design: Design) -> None:
        design.prepare_screen()
        self._source = design.source
        self._squares = _plain_squares if design.is_rowwise else design.squares
        if design.is_rowwise and design.weights is not None:
            weights = design.source.probe(design.weights[None], WEIGHT_TOLERANCE)
            excess = 0 if weights.errors is None else -float(weights.errors.min())
            self._squares = partial(_rounded_squares, weights, excess)
        self._ledger = Ledger(3, design.source.n_columns)
        self._probe = None
        self.is_pending = bool(len(design.varying_basis))  # if so, a pass may bring its products
        if self.is_pending:
            self._probe, gram = design.probe(design.varying_basis, BASIS_TOLERANCE)
            self._error = spectral_error(gram)

    def of(self, span: slice, products: Floats) -> tuple[Floats, Floats]:
        """The bounds and the error scales of a surveyed block. `products` are those with the
        design's varying basis at BASIS_TOLERANCE, or empty if the caller has none."""
        source, n = self._source, self._source.n_samples
        norms, scales, is_done = self._ledger.values[:, span]
        if is_done[0]:
            return norms, scales
        # Rounding a vector by e moves a product by at most |x||e|. A float64 product taken before
        # the shift adds up to n eps |x + shift||v|, which is folded in, as |e| >= FINEST |v|.
        np.sqrt(source.squares[span], out=scales)
        scales += np.abs(source.shifts[span]) * (n**1.5 * 2.3e-16 / FINEST)
        norms[:] = self._squares(source, span)
        if self._probe is not None:
            explained = np.zeros(len(scales))
            products = products if len(products) else source.cross(span, self._probe)
            _sweep.add_explained(products, explained)
            norms -= (np.sqrt(explained) + self._error * scales) ** 2
        is_done[0] = True
        return norms, scales


def spectral_error(gram: Floats) -> float:
    """The square root of a Gram matrix's largest eigenvalue, bounded by Gershgorin's circles."""
    return float(np.sqrt(np.abs(gram).sum(axis=1).max(initial=0)))
