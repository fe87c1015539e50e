"""Hard genotype calls, which stay packed at two bits."""

from typing import Any

import numpy as np

from mbic_core import _sweep
from mbic_core.arrays import Floats, Indices
from mbic_core.errors import InputError
from mbic_core.sources import base
from mbic_core.sources.base import ALL, Source
from mbic_core.sources.parts import Parts

BLOCK_BYTES = 1 << 22
MAX_BLOCK_VARIANTS = 4096  # bounds a block's products when there are few samples
MIN_COMPACT_SAMPLES = 512  # below this, BLAS on unpacked columns is quicker

DOSE_OF_CODE = np.array([2, np.nan, 1, 0])
SQUARE_LESS_DOSE = b"\2\0\0\0"


def unpack(samples: _sweep.Samples, calls: np.ndarray) -> Floats:
    return samples.unpack(calls, np.tile(DOSE_OF_CODE, (len(calls), 1)))


def packed_samples(rows: Indices, n_stored: int) -> _sweep.Samples:
    if n_stored > _sweep.SAMPLE_LIMIT:
        raise InputError(
            f"the genotypes have {n_stored:,} samples; the limit is {_sweep.SAMPLE_LIMIT:,}"
        )
    return _sweep.Samples(rows, n_stored, base.KERNEL)


class PackedSource(Source):
    """`calls` has a row of bytes in .bed coding for each variant."""

    reads_bands = False

    def __init__(self, calls: Parts, samples: _sweep.Samples, rows: Indices, centred: bool) -> None:
        self.calls, self._samples = calls, samples
        width = min(MAX_BLOCK_VARIANTS, max(16, BLOCK_BYTES // calls.arrays[0].shape[1]))
        super().__init__(rows, calls.edges[-1], centred, calls.spans(width))

    def _measure(self, span: slice) -> None:
        missing, ones, zeros = self._samples.count(self.calls[span]).T
        self.observed[span] = observed = self.n_samples - missing
        twos = observed - ones - zeros
        self.means[span] = means = (ones + 2 * twos) / np.maximum(observed, 1)
        self.squares[span] = zeros * means**2 + ones * (1 - means) ** 2 + twos * (2 - means) ** 2

    def probe(self, vectors: Floats, tolerance: Floats | float = 0) -> _sweep.Digits:
        tolerances = np.full(len(vectors), tolerance, np.float64)
        return _sweep.Digits(self._samples, np.ascontiguousarray(vectors), tolerances)

    def _missing_rate(self, span: slice) -> float:
        observed = self.observed[span]
        return 1 - int(observed.sum()) / (self.n_samples * len(observed))

    def cross(self, span: slice, probe: Any) -> Floats:
        calls, rate = self.calls[span], self._missing_rate(span)
        return probe.cross(calls, self.means[span], self.shifts[span], rate)

    def weighted_squares(self, span: slice, probe: Any) -> Floats:
        # (x - c)^2 = (x^2 - x - c^2 + c) + (1 - 2c)(x - c), and x^2 - x fits the kernel's doses.
        calls, means, shifts = self.calls[span], self.means[span], self.shifts[span]
        excess = probe.cross(
            calls, means**2 - means, shifts**2 - shifts, self._missing_rate(span), SQUARE_LESS_DOSE
        )
        return excess + (1 - 2 * shifts) * self.cross(span, probe)

    def values(
        self, indices: Indices | slice, shifts: Floats, fills: Floats, band: slice = ALL
    ) -> Floats:
        by_code = DOSE_OF_CODE - shifts[:, None]
        by_code[:, 1] = fills
        return self._samples.unpack(self.calls[indices], by_code)[:, band]

    def compact(self, indices: Indices) -> Source | None:
        if self.n_samples < MIN_COMPACT_SAMPLES or not len(indices):
            return None
        part = PackedSource(Parts([self.calls[indices]]), self._samples, self.rows, self.centred)
        part.observed[:], part.means[:] = self.observed[indices], self.means[indices]
        part.squares[:] = self.squares[indices]
        return part

    def columns_within(self, n_values: int) -> int:
        return super().columns_within(
            n_values * (32 if self.n_samples >= MIN_COMPACT_SAMPLES else 1)
        )
