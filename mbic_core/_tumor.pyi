import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]

class Mixture:
    def __init__(
        self,
        d: _Floats,
        lrr: _Floats,
        n_snps: _Floats,
        copies: NDArray[np.intp],
        excess: NDArray[np.intp],
        outlier_density: float,
        max_offset: float,
        floors: tuple[float, float],
    ) -> None: ...
    def improve(
        self, theta: _Floats, weights: _Floats, steps: int, tolerance: float
    ) -> _Floats: ...
    def posterior(self, theta: _Floats, weights: _Floats) -> _Floats: ...
