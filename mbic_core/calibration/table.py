"""A checked table of models, ordered by penalty shape."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mbic_core.columns import numeric_columns, require
from mbic_core.errors import InputError

MIN_MODELS = 10
MAX_MODELS = 5_000  # slope estimation fits one line for each model: quadratic time


@dataclass(frozen=True)
class ModelTable:
    """The best model of each penalty shape, shapes strictly ascending."""

    rows: NDArray[np.intp]  # where each model stood in the caller's table
    contrast: NDArray[np.float64]
    shape: NDArray[np.float64]
    complexity: NDArray[np.float64]

    @classmethod
    def of(
        cls, contrast: ArrayLike, shape: ArrayLike, complexity: ArrayLike | None = None
    ) -> "ModelTable":
        contrast, shape, complexity = numeric_columns(
            contrast=contrast, shape=shape, complexity=shape if complexity is None else complexity
        )
        require(complexity >= 0, complexity, "complexity", "a model's size cannot be negative")
        order = np.lexsort((complexity, contrast, shape))
        rows = order[np.diff(shape[order], prepend=-np.inf) > 0]
        table = cls(rows, contrast[rows], shape[rows], complexity[rows])
        table._check()
        return table

    def __len__(self) -> int:
        return len(self.rows)

    def choose(self, constants: ArrayLike) -> NDArray[np.intp]:
        """Minimise contrast + constant * shape for each constant. Ties go to the smaller model."""
        values = self.contrast + np.multiply.outer(constants, self.shape)
        return np.argmax(values <= values.min(axis=-1, keepdims=True) + self.rounding, axis=-1)

    @property
    def rounding(self) -> float:
        """Contrasts closer than this are equal."""
        return 1e-14 * float(np.abs(self.contrast).max())

    def _check(self) -> None:
        if len(self) < MIN_MODELS:
            raise InputError(
                f"The table has {len(self)} models with distinct penalty shapes; the slope "
                f"heuristic needs at least {MIN_MODELS}. Add models, above all larger ones."
            )
        if len(self) > MAX_MODELS:
            raise InputError(
                f"The table has {len(self):,} distinct penalty shapes; the limit is "
                f"{MAX_MODELS:,}. Keep the best model of each size, or every tenth size."
            )
        falls = np.flatnonzero(np.diff(self.complexity) < 0)
        if falls.size:
            smaller, larger = self.rows[falls[0] : falls[0] + 2] + 1
            raise InputError(
                f"Row {larger} has a larger penalty shape than row {smaller} but a smaller "
                "complexity; the shape must grow with complexity. Check those two columns."
            )
        if self.contrast[1:].min() > self.contrast[0]:
            raise InputError(
                f"The smallest model (row {self.rows[0] + 1}) has the lowest contrast, which "
                "should fall as models grow. If these are log-likelihoods, negate them."
            )
