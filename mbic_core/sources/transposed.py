"""A surveyed, centred source read by samples: the products that sum over its columns."""

import numpy as np

from mbic_core import _sweep
from mbic_core.arrays import Floats
from mbic_core.sources.base import Source, cut
from mbic_core.sources.packed import DOSE_OF_CODE, PackedSource, packed_samples

BAND_VALUES = 1 << 21
IS_MISSING = b"\0\1\0\0"


class Transposed:
    def __init__(self, source: Source) -> None:
        self._source = source

    def rows(self, band: slice) -> Floats:
        """X[band]"""
        return self._source.read(slice(0, self._source.n_columns), band).T

    def combine(self, weights: Floats, band: slice, tolerance: float) -> Floats:
        """weights @ X[band].T"""
        parts = cut(band.start, band.stop, max(1, BAND_VALUES // self._source.n_columns))
        return np.hstack([weights @ self.rows(part).T for part in parts])


class PackedTransposed(Transposed):
    """The calls repacked with a row per sample, so that the same kernels sum over variants."""

    def __init__(self, source: PackedSource) -> None:
        super().__init__(source)
        m = source.n_columns
        self._calls = _sweep.transpose_calls(source.calls[slice(0, m)])[source.rows]
        self._variants = packed_samples(np.arange(m), m)
        self._any_missing = source.observed.min() < source.n_samples

    def rows(self, band: slice) -> Floats:
        calls = self._calls[band]
        doses = self._variants.unpack(calls, np.tile(DOSE_OF_CODE, (len(calls), 1)))
        doses -= self._source.means
        return np.nan_to_num(doses, copy=False) if self._any_missing else doses

    def combine(self, weights: Floats, band: slice, tolerance: float) -> Floats:
        calls, means = self._calls[band], self._source.means
        zeros, tolerances = np.zeros(len(calls)), np.full(len(weights), tolerance)
        digits = _sweep.Digits(self._variants, weights, tolerances)
        products = digits.cross(calls, zeros, zeros, 0)
        products -= (weights @ means - digits.errors @ means)[:, None]
        if self._any_missing:
            fills = _sweep.Digits(self._variants, weights * means, tolerances)
            products += fills.cross(calls, zeros, zeros, 0, IS_MISSING)
        return products


def transpose(source: Source) -> Transposed:
    return PackedTransposed(source) if isinstance(source, PackedSource) else Transposed(source)
