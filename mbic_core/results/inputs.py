"""What identifies a model's inputs in other data: its variants, and its factors' levels."""

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mbic_core.arrays import Indices, Mask
from mbic_core.results.proxies import Proxies

if TYPE_CHECKING:
    from mbic_core.files.genotypes import Genotypes

NO_ID = (".", "")


class Variant(NamedTuple):
    """A variant as its file spells it. Doses count `a1`."""

    chrom: str
    pos: int
    id: str
    a1: str
    a2: str


@dataclass(frozen=True)
class Inputs:
    variants: dict[int, Variant] | None  # selected or proxies, by column; None for a matrix
    repeated_ids: list[str]  # of selected variants, where the file has another of that ID
    factors: dict[str, list[str]]  # each categorical covariate's levels, the reference first


def inputs_of(
    genotypes: "Genotypes | None",
    factors: dict[str, list[str]],
    selected: Indices,
    proxies: Proxies | None,
) -> Inputs:
    if genotypes is None:
        return Inputs(None, [], factors)
    columns = selected if proxies is None else np.union1d(selected, proxies.index)
    variants = read_variants(genotypes, columns)
    ids = {variants[j].id for j in selected.tolist()}.difference(NO_ID)
    namesakes = read_variants(genotypes, np.flatnonzero(with_ids(genotypes, ids)))
    counts = Counter(variant.id for variant in namesakes.values())
    return Inputs(variants, sorted(id_ for id_ in ids if counts[id_] > 1), factors)


def with_ids(genotypes: "Genotypes", ids: set[str]) -> Mask:
    from mbic_core.files.arrays import is_in, to_numpy  # a search on a matrix never loads Arrow

    return to_numpy(is_in(genotypes.variants.id, ids))


def read_variants(genotypes: "Genotypes", columns: Indices) -> dict[int, Variant]:
    records = map(Variant._make, genotypes.variants.records(columns))
    return dict(zip(columns.tolist(), records, strict=True))
