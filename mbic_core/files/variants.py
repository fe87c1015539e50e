"""The variants of a genotype file, in columns compact enough for tens of millions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from mbic_core.errors import InputError
from mbic_core.files.arrays import (
    factorize,
    from_numpy,
    from_strings,
    is_in,
    scalar,
    take,
    to_numpy,
)
from mbic_core.files.tables import Table, read_plink_blocks

Record = tuple[str, int, str, str, str]
_TYPES = pa.string(), pa.int64(), pa.string(), pa.string(), pa.string()


@dataclass(frozen=True, eq=False, repr=False)
class Variants:
    """Arrow columns with a row per variant. Doses count `a1`: .bim column 5, or ALT."""

    chrom: pa.ChunkedArray
    pos: pa.ChunkedArray
    id: pa.ChunkedArray
    a1: pa.ChunkedArray
    a2: pa.ChunkedArray

    @classmethod
    def from_records(cls, records: Iterable[Record]) -> "Variants":
        """Build from (chrom, pos, id, a1, a2) tuples, holding few of them at a time."""
        records = iter(records)
        columns: list[list[pa.Array]] = [[] for _ in _TYPES]
        while batch := list(islice(records, 1 << 16)):
            for chunks, values in zip(columns, zip(*batch, strict=True), strict=True):
                is_text = isinstance(values[0], str)
                chunks.append(from_strings(values) if is_text else from_numpy(np.array(values)))
        return cls(*map(pa.chunked_array, columns, _TYPES))

    @classmethod
    def concatenate(cls, pieces: Iterable["Variants"]) -> "Variants":
        return cls(*pa.concat_tables(piece._table() for piece in pieces).columns)

    def __len__(self) -> int:
        return len(self.pos)

    def take(self, indices: ArrayLike) -> "Variants":
        """Piece by piece, as Arrow would first join all the pieces of each column."""
        indices, whole = np.asarray(indices, np.intp), self._table()
        pieces = whole.to_batches()
        starts = np.cumsum([0, *map(len, pieces[:-1])])
        homes = starts.searchsorted(indices, "right") - 1
        used = np.flatnonzero(np.bincount(homes))
        taken = [take(pieces[i], indices[homes == i] - starts[i]) for i in used]
        table = pa.Table.from_batches(taken, whole.schema)
        return Variants(*take(table, homes.argsort(kind="stable").argsort()).columns)

    def records(self, indices: ArrayLike) -> list[Record]:
        """(chrom, pos, id, a1, a2) of some variants, as the file spells them."""
        columns = self.take(indices)._table().columns
        return list(zip(*(column.to_pylist() for column in columns), strict=True))

    def ids(self, indices: ArrayLike) -> list[str]:
        """The IDs of some variants, with chrom:pos:a2:a1 for those that have none."""
        return self.take(indices)._names().to_pylist()

    def positions(self) -> np.ndarray:
        return to_numpy(self.pos)

    def chromosome_codes(self) -> tuple[np.ndarray, list[str]]:
        """Each variant's index into the chromosome labels, and those labels in file order."""
        return factorize(self.chrom)

    def mask(self, names: Iterable[str]) -> np.ndarray:
        """Which variants have one of these names: an ID, or chrom:pos:a2:a1."""
        names = list(names)
        found = to_numpy(is_in(self.id, names))
        if coordinates := [name for name in names if name.count(":") >= 3]:
            found |= to_numpy(is_in(self._coordinates(), coordinates))
        return found

    def locate(self, names: Sequence[str]) -> np.ndarray:
        """The index of the one variant that each name denotes."""
        indices = np.flatnonzero(self.mask(names))
        found = self.take(indices)
        coordinates = found._coordinates().to_pylist()
        owners: dict[str, list[int]] = {}
        for k, spellings in enumerate(zip(found.id.to_pylist(), coordinates, strict=True)):
            for name in set(spellings):
                owners.setdefault(name, []).append(k)
        for name in names:
            if name not in owners:
                raise InputError(f"No variant is named {name!r} in the genotypes.")
            if len(owners[name]) > 1:
                examples = " or ".join(coordinates[k] for k in owners[name][:2])
                raise InputError(
                    f"{len(owners[name])} variants are named {name!r}. "
                    f"Name one by its coordinates, such as {examples}."
                )
        return indices[[owners[name][0] for name in names]]

    def _table(self) -> pa.Table:
        return pa.table({field.name: getattr(self, field.name) for field in fields(self)})

    def _coordinates(self) -> pa.ChunkedArray:
        pos = self.pos.cast(pa.string())
        return pc.binary_join_element_wise(self.chrom, pos, self.a2, self.a1, scalar(":"))

    def _names(self) -> pa.ChunkedArray:
        return pc.if_else(is_in(self.id, (".", "")), self._coordinates(), self.id)


def read_variants(path: Path) -> Variants:
    """Read a .bim or .pvar."""
    variants = Variants.concatenate(map(_from_table, read_plink_blocks(path)))
    if not len(variants):
        raise InputError(f"{path} lists no variants.")
    return variants


def _from_table(table: Table) -> Variants:
    if not table.has_header:
        if len(table.names) not in (5, 6):
            raise InputError(
                f"{table.path} has {len(table.names)} columns and no #CHROM header. "
                "Expected chromosome, ID, centimorgans (optional), position, A1 and A2."
            )
        names = ["CHROM", "ID", *["CM"] * (len(table.names) - 5), "POS", "ALT", "REF"]
        table = replace(table, names=names, has_header=True)
    chrom, id_, a1, a2 = (table.columns[table.index(n)] for n in ("CHROM", "ID", "ALT", "REF"))
    return Variants(chrom, _positions(table), id_, a1, a2)


def _positions(table: Table) -> pa.ChunkedArray:
    try:
        return table.columns[table.index("POS")].cast(pa.int64())
    except pa.ArrowInvalid:
        values = table.numbers("POS")  # R writes 100000 as 1e+05.
    if (wrong := (values != np.round(values)) | (np.abs(values) > 2**53)).any():
        row = int(wrong.argmax())
        raise InputError(
            f"{table.where(row, 'POS')}: {table.text('POS')[row]!r} is not a base-pair position."
        )
    return pa.chunked_array([from_numpy(values.astype(np.int64))])
