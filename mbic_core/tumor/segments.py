"""Checked segment means."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mbic_core.columns import numeric_columns, require
from mbic_core.errors import InputError
from mbic_core.tumor.grid import Floats

MIN_SEGMENTS = 10
MAX_SEGMENTS = 20_000


@dataclass(frozen=True)
class Segments:
    baf: Floats  # mirrored, so at least 1/2
    lrr: Floats
    n_snps: Floats

    @classmethod
    def of(cls, baf: ArrayLike, lrr: ArrayLike, n_snps: ArrayLike) -> "Segments":
        if np.ndim(n_snps) == 0:
            n_snps = np.repeat(n_snps, np.size(baf))
        baf, lrr, n_snps = numeric_columns(baf=baf, lrr=lrr, n_snps=n_snps)
        # Normalised arrays put homozygous SNPs slightly outside [0, 1].
        require(abs(baf - 0.5) <= 0.6, baf, "baf", "give a fraction from 0 to 1, not a percentage")
        require(abs(lrr) <= 20, lrr, "lrr", "give a log2 ratio, from -20 to 20")
        require(
            (n_snps >= 1) & (n_snps <= 1e9),
            n_snps,
            "n_snps",
            "give the number of SNPs averaged (1 to 1e9), and leave out segments that have none",
        )
        if len(baf) < MIN_SEGMENTS:
            raise InputError(
                f"There are {len(baf)} segments; the mixture needs at least {MIN_SEGMENTS}. "
                "Give the whole genome, unaltered segments included."
            )
        if len(baf) > MAX_SEGMENTS:
            raise InputError(
                f"There are {len(baf):,} segments; the limit is {MAX_SEGMENTS:,}. If the rows are "
                "single SNPs, segment them first and give each segment's means."
            )
        return cls(np.maximum(baf, 1 - baf), lrr, n_snps)

    def __len__(self) -> int:
        return len(self.baf)

    def __getitem__(self, rows: ArrayLike) -> "Segments":
        rows = np.asarray(rows)
        return Segments(self.baf[rows], self.lrr[rows], self.n_snps[rows])
