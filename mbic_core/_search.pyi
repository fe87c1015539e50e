from collections.abc import Sequence
from enum import IntEnum

from mbic_core.arrays import Floats, Indices
from mbic_core.search.columns import Columns

DEPENDENCE_TOLERANCE: float

class Moves(IntEnum):
    ADDS = 1
    DROPS = 2
    SWAPS = 4

class Basis:
    n: int
    size: int
    vectors: Floats
    def __init__(self, storage: Floats, size: int = 0) -> None: ...
    def copy(self) -> Basis: ...
    def split(self, vector: Floats) -> Floats: ...
    def append(self, vector: Floats) -> Floats | None: ...

class Matrix:
    rows: Floats
    def __init__(self, rows: Floats, means: Floats | None = None) -> None: ...
    def take(self, positions: Indices) -> Floats: ...

class WorkingSet:
    columns: Columns
    basis: Basis
    n_fixed: int
    size: int
    total: float
    column_coordinates: Floats
    response_coordinates: Floats
    response_tail: Floats
    def __init__(self, fixed: Basis, response: Floats, columns: Columns) -> None: ...
    def extend(self, columns: Columns) -> None: ...
    def subset(self, positions: Indices) -> WorkingSet: ...
    def all_coordinates(self) -> Floats: ...

class UpdatedQR:
    working: WorkingSet
    k: int
    rss: float
    positions: Indices
    labels: list[int]
    inverse_factor: Floats
    def __init__(self, working: WorkingSet) -> None: ...
    def add(self, j: int) -> bool: ...
    def drop(self, j: int) -> None: ...
    def estimates(self) -> Floats: ...
    def fitted(self) -> Floats: ...
    def prices(self) -> tuple[Floats, Floats]: ...

class Rules:
    n: float
    freedom: int
    max_size: int
    p: float
    floor: float
    def __init__(self, penalty: Floats, n: float, freedom: int, p: float, floor: float) -> None: ...
    def value(self, rss: float, k: int) -> float: ...

class Search:
    qr: UpdatedQR
    value: float
    steps: list[tuple[int, int, float]]
    claims: list[tuple[Floats, float, float, float]]
    def __init__(self, working: WorkingSet, rules: Rules, start: Sequence[int] = ()) -> None: ...
    def descend(self, allowed: int, with_claims: bool) -> None: ...
    def claim_gain(self, gain: float) -> None: ...
    def claim_share(self, share: float) -> None: ...
    def neighbours(
        self,
        n_entrants: int,
        least_gain: float,
        n_rivals: int,
        least_share: float,
        with_proxies: bool,
    ) -> Indices: ...

class LookAhead(Search):
    signal_left: bool
    likeness: float
    def run(self) -> bool: ...

class BranchAndBound:
    best: list[int]
    def __init__(
        self,
        factor: Floats,
        norms: Floats,
        labels: Indices,
        rules: Rules,
        incumbent: Search,
        budget: float,
    ) -> None: ...
    def run(self) -> bool: ...
