"""Where each column of X lies along a figure's horizontal axis."""

import re
from typing import TYPE_CHECKING

import numpy as np

from mbic_core.arrays import Floats, Indices

if TYPE_CHECKING:
    from mbic_core.files.genotypes import Genotypes

_GAPS = 0.08  # between all chromosomes together, as a share of their length


class Layout:
    """Chromosomes end to end on [0, 1]. A matrix is one chromosome, with indices for positions."""

    def __init__(self, genotypes: "Genotypes | None", n_columns: int) -> None:
        self.chromosome, self.labels = np.zeros(n_columns, np.int32), [""]
        self.placed = False  # whether positions are base pairs, not indices
        self.position = np.arange(n_columns)
        if genotypes is not None:
            self.chromosome, self.labels = genotypes.variants.chromosome_codes()
            if (positions := genotypes.variants.positions()).any():
                self.placed, self.position = True, positions
        count = len(self.labels)
        self._first, last = np.full(count, self.position.max()), np.full(count, self.position.min())
        np.minimum.at(self._first, self.chromosome, self.position)
        np.maximum.at(last, self.chromosome, self.position)
        lengths = last - self._first + 1.0
        slots = lengths + _GAPS * lengths.mean()
        order = sorted(range(count), key=lambda code: _natural_key(self.labels[code]))
        self.rank = np.argsort(order)
        self._scale = 1 / slots.sum()
        self.widths = slots * self._scale
        self.centres = np.cumsum(self.widths[order])[self.rank] - self.widths / 2
        self._starts = self.centres - lengths * self._scale / 2

    def x(self, columns: Indices) -> Floats:
        codes = self.chromosome[columns]
        offsets = self.position[columns] - self._first[codes] + 0.5
        return self._starts[codes] + offsets * self._scale


def _natural_key(label: str) -> float:
    """Numbered chromosomes in order, then the others as the files have them."""
    number = re.fullmatch(r"(?:chr)?(\d{1,9})", label, re.IGNORECASE)
    return int(number[1]) if number else np.inf
