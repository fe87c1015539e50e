"""The slope heuristic: estimate the minimal penalty from the data, then double it."""

import warnings
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from mbic_core.calibration.jump import DimensionJump, dimension_jump
from mbic_core.calibration.slope import SlopeEstimate, estimate_slope
from mbic_core.calibration.table import ModelTable
from mbic_core.errors import InputError

METHODS = ("both", "jump", "slope")


@dataclass(frozen=True, repr=False)
class Calibration:
    """The model that minimises contrast + c_opt * shape, and how c_opt was found."""

    index: int  # the chosen row, counted from 0
    c_min: float
    ratio: float
    method: str
    doubts: tuple[str, ...]  # reasons not to trust the choice
    jump: DimensionJump
    slope: SlopeEstimate
    table: ModelTable

    @property
    def c_opt(self) -> float:
        return self.ratio * self.c_min

    def __repr__(self) -> str:
        return (
            f"Calibration(index={self.index}, c_min={self.c_min:.6g}, c_opt={self.c_opt:.6g}, "
            f"method={self.method!r}, doubts={self.doubts})"
        )

    def confirmed(self) -> "Calibration":
        """Act on the doubts: refuse under "both", warn where one method was asked for."""
        if self.doubts and self.method == "both":
            raise InputError(
                f"The slope heuristic is inconclusive. {' '.join(self.doubts)} Add larger models, "
                "or look at the diagnostic plots and choose the method 'jump' or 'slope'."
            )
        for doubt in self.doubts:
            warnings.warn(doubt, stacklevel=3)
        return self


def slope_heuristic(
    contrast: ArrayLike,
    shape: ArrayLike,
    complexity: ArrayLike | None = None,
    method: str = "both",
    **options: Any,
) -> Calibration:
    """Choose a model under a penalty that is known up to a constant.

    Parameters
    ----------
    contrast
        Each model's minimised loss, such as -log-likelihood or n ln RSS.
    shape
        Each model's penalty, up to the constant.
    complexity
        Each model's size, in which jumps are measured. By default the shape.
    method
        "jump" or "slope" returns that method's choice, and warns if there is reason to doubt it.
        "both" raises InputError unless the tail is linear and the two choose the same model.
    **options
        ratio, threshold, plateau and robust, as in `diagnose_slope`.
    """
    return diagnose_slope(contrast, shape, complexity, method, **options).confirmed()


def diagnose_slope(
    contrast: ArrayLike,
    shape: ArrayLike,
    complexity: ArrayLike | None = None,
    method: str = "both",
    *,
    ratio: float = 2.0,
    threshold: float | None = None,
    plateau: float = 0.15,
    robust: bool = True,
) -> Calibration:
    """`slope_heuristic` that only records its doubts, so that any table can be inspected.

    Parameters
    ----------
    ratio
        The optimal constant over the minimal one.
    threshold
        Use the first jump that ends below this complexity instead of the largest.
    plateau
        The share of successive tail slopes that must select the same model.
    robust
        Fit the tails with bisquare weights rather than by least squares.
    """
    if method not in METHODS:
        raise InputError(f"method is {method!r}; choose one of {', '.join(METHODS)}.")
    if not 1 <= ratio < float("inf"):
        raise InputError(f"ratio is {ratio}; it must be finite and at least 1. The usual is 2.")
    if not 0 < plateau <= 1:
        raise InputError(f"plateau is {plateau}; give a share above 0 and up to 1, such as 0.15.")
    table = ModelTable.of(contrast, shape, complexity)
    jump = dimension_jump(table, ratio, threshold)
    slope = estimate_slope(table, ratio, plateau, robust)

    decider = jump if method == "jump" else slope
    doubts = slope.doubts if method == "slope" else slope.doubts + jump.doubts
    if method == "both" and jump.index != slope.index:
        doubts += (
            f"The methods disagree: the jump chooses row {jump.index + 1} (minimal constant "
            f"{jump.c_min:.4g}) and the slope row {slope.index + 1} ({slope.c_min:.4g}).",
        )
    return Calibration(decider.index, decider.c_min, ratio, method, doubts, jump, slope, table)
