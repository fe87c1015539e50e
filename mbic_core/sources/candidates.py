"""What users pass as X: its shape, its names, and a source over any of its rows."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from mbic_core import _sweep
from mbic_core.arrays import Indices
from mbic_core.errors import InputError
from mbic_core.sources.base import Source
from mbic_core.sources.budget import budget_of
from mbic_core.sources.dense import DenseSource, Reader
from mbic_core.sources.packed import PackedSource, packed_samples, unpack
from mbic_core.sources.parts import Parts
from mbic_core.sources.sparse import SparseSource

NUMERIC_KINDS = "biuf"


class Candidates:
    """X, told apart by its methods so that neither pandas nor SciPy nor Arrow need be imported."""

    def __init__(self, X: Any, memory: Any = None) -> None:
        self.budget = budget_of(memory)
        self.genotypes = X if hasattr(type(X), "parts") else None
        self.frame = X if hasattr(X, "iloc") else None
        self.labels = getattr(X, "column_names", None) or getattr(X, "columns", None)
        sparse = hasattr(type(X), "tocsc")
        self.chunked: Any = None
        if hasattr(type(X), "chunksize"):  # a Dask array
            from mbic_core.sources import chunked

            self.chunked = X = chunked.checked(X)
        elif self.genotypes is None and self.frame is None and not sparse:
            X = _as_array(X)
        if len(X.shape) != 2 or 0 in X.shape:
            raise InputError(
                f"X has shape {X.shape}; expected a matrix with a row per sample and a column per "
                "candidate. Pass a single candidate as X.reshape(-1, 1)"
            )
        self.shape: tuple[int, int] = X.shape
        self._open: Callable[[Indices, bool], Source]
        if self.genotypes is not None:
            self._open = self._genotype_source
            return
        self._require_numbers(X)
        if sparse:
            matrix = X if X.format in ("csc", "csr") else X.tocsc()
            self._open = lambda rows, centred: SparseSource(matrix, rows, centred)
        elif self.chunked is not None:
            self._open = lambda rows, centred: chunked.ChunkedSource(X, rows, centred)
        else:
            self._open = lambda rows, centred: DenseSource(_reader(X), X.shape[1], rows, centred)

    def source(self, rows: Indices, centred: bool = True) -> Source:
        source = self._open(rows, centred)
        source.budget = self.budget
        return source

    @cached_property
    def parts(self) -> Parts:
        """Of genotypes. All sources share them, and so one allowance of mapped pages."""
        assert self.genotypes is not None
        return Parts(self.genotypes.parts, self.budget.mapped)

    def sample(self, rows: Indices, columns: Indices) -> Source:
        """A centred source of a few columns, whether or not they are candidates."""
        if self.genotypes is not None and _is_packed(parts := self.parts):
            samples = packed_samples(rows, self.shape[0])
            return PackedSource(Parts([parts[columns]]), samples, rows, True)
        whole = self.source(rows)

        def read(band: slice, some: Indices | slice) -> np.ndarray:
            zeros = np.zeros(len(columns[some]))
            return whole.values(columns[some], zeros, zeros + np.nan, band).T

        return DenseSource(read, len(columns), np.arange(len(rows)), True)

    def names(self, indices: Indices) -> list[str]:
        if self.genotypes is not None:
            return self.genotypes.variants.ids(indices)
        if self.labels is not None:
            return [str(self.labels[j]) for j in indices.tolist()]
        return [f"x{j}" for j in indices.tolist()]

    def _require_numbers(self, X: Any) -> None:
        for j, dtype in enumerate([X.dtype] if self.frame is None else X.dtypes):
            if dtype.kind not in NUMERIC_KINDS:
                where = "X" if self.frame is None else f"column {X.columns[j]!r} of X"
                raise InputError(
                    f"{where} holds {dtype}; expected real numbers. Dummy-code categories, or "
                    "leave them out"
                )

    def _genotype_source(self, rows: Indices, centred: bool) -> Source:
        assert self.genotypes is not None
        parts, n_stored = self.parts, self.shape[0]
        source: Source
        if _is_packed(parts):
            source = PackedSource(parts, packed_samples(rows, n_stored), rows, centred)
        else:
            source = DenseSource(_dosage_reader(parts, n_stored), self.shape[1], rows, centred)
        if self.genotypes.included is not None:
            source.spans = [span for span in source.spans if self.genotypes.included[span].any()]
        return source


def _is_packed(parts: Parts) -> bool:
    return all(part.dtype == np.uint8 for part in parts.arrays)


def _as_array(X: Any) -> np.ndarray:
    if isinstance(X, str) or hasattr(X, "__fspath__"):
        raise InputError(f"X is the path {X!s}; expected a matrix. Pass open_genotypes(path)")
    try:
        array = X if hasattr(X, "mask") and hasattr(X, "filled") else np.asarray(X)
        return array.astype(np.float64) if array.dtype == object else array
    except (TypeError, ValueError) as error:
        raise InputError(f"X is not a matrix of numbers: {error}") from None


def _reader(X: Any) -> np.ndarray | Reader:
    if hasattr(X, "iloc"):
        return lambda rows, columns: X.iloc[rows, columns].to_numpy(np.float64, na_value=np.nan)
    if type(X) is not np.ndarray:
        return lambda rows, columns: X[rows, columns].astype(np.float64).filled(np.nan)
    return X if _sweep.is_readable(X) else lambda rows, columns: X[rows, columns]


def _dosage_reader(parts: Parts, n_stored: int) -> Reader:
    def read(rows: slice, columns: Indices | slice) -> np.ndarray:
        def values(piece: np.ndarray) -> np.ndarray:
            if piece.dtype != np.uint8:
                return piece[:, rows]
            return unpack(packed_samples(np.arange(rows.start, rows.stop), n_stored), piece)

        pieces = [values(piece) for piece in parts.pieces(columns)]
        return (pieces[0] if len(pieces) == 1 else np.concatenate(pieces)).T

    return read
