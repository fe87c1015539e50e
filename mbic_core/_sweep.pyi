import numpy as np

from mbic_core.arrays import Floats, Indices

KERNELS: tuple[str, ...]
SAMPLE_LIMIT: int
VECTOR_PADDING: int

class Samples:
    def __init__(self, index: Indices, n_stored: int, kernel: str) -> None: ...
    def count(self, calls: np.ndarray) -> np.ndarray: ...
    def unpack(self, calls: np.ndarray, values: Floats) -> Floats: ...

class Digits:
    errors: Floats
    def __init__(self, samples: Samples, vectors: Floats, tolerance: Floats) -> None: ...
    def cross(
        self,
        calls: np.ndarray,
        means: Floats,
        shifts: Floats,
        missing_rate: float,
        doses: bytes = ...,
    ) -> Floats: ...

class Tile:
    def __init__(
        self, array: np.ndarray, rows: Indices | None, columns: Indices | None, kernel: str
    ) -> None: ...
    def read(self, shifts: Floats, fills: Floats) -> Floats: ...
    def add_products(
        self,
        shifts: Floats,
        fills: Floats | None,
        vectors: Floats,
        first_row: int,
        squared: bool,
        out: Floats,
    ) -> None: ...
    def add_moments(self, observed: Indices, means: Floats, squares: Floats) -> bool: ...

def transpose_calls(calls: np.ndarray) -> np.ndarray: ...
def is_readable(array: np.ndarray) -> bool: ...
def aligned_zeros(n_rows: int, n_columns: int, dtype: type) -> np.ndarray: ...
def add_explained(products: Floats, explained: Floats) -> None: ...
def score_claims(
    products: Floats,
    explained: Floats,
    norms: Floats,
    error_scales: Floats,
    basis_error: float,
    anchors: Indices,
    terms: Floats,
    scores: Floats,
) -> None: ...
