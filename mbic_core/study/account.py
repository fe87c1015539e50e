"""The account of a study: what was read, and why any of it was left out."""

from dataclasses import dataclass, field

import numpy as np

from mbic_core.errors import InputError


class Tally:
    """Samples or candidates passing through filters. Each is counted under its first reason."""

    def __init__(self, noun: str, n_read: int) -> None:
        self.noun = noun
        self.kept = np.ones(n_read, bool)
        self.excluded: dict[str, int] = {}

    @property
    def n_read(self) -> int:
        return len(self.kept)

    @property
    def n_kept(self) -> int:
        return int(np.count_nonzero(self.kept))

    def exclude(self, mask: np.ndarray, reason: str) -> None:
        count = int(np.count_nonzero(mask & self.kept))
        self.excluded[reason] = self.excluded.get(reason, 0) + count
        self.kept &= ~mask
        if not self.kept.any():
            reasons = "; ".join(f"{count:,} {why}" for why, count in self.excluded.items() if count)
            raise InputError(f"None of the {self.n_read:,} {self.noun} is left: {reasons}.")


@dataclass(frozen=True)
class Joined:
    """A file whose rows were matched to the samples, or to the variants."""

    role: str
    path: str
    rows: int
    matched: int
    minus_nine_as_missing: dict[str, int] = field(default_factory=dict)  # by column


@dataclass(frozen=True)
class Account:
    """What holds for all traits. Each trait and its search leave out more."""

    samples: Tally
    candidates: Tally
    files: list[Joined]
    text_columns: list[str]  # of the phenotype file, and so not traits
