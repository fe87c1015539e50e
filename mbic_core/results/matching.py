"""A model's columns in other data: variants by identity, other columns by name or position."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from mbic_core.arrays import Indices, Mask
from mbic_core.errors import InputError
from mbic_core.results.inputs import NO_ID, Variant, read_variants, with_ids
from mbic_core.sources.candidates import Candidates

if TYPE_CHECKING:
    from mbic_core.files.genotypes import Genotypes
    from mbic_core.results.fit import Fit

NOT_FOUND = -1
_UNSEEN_ALLELES = {"0", "."}  # PLINK's spelling of the allele that a monomorphic variant lacks


@dataclass(frozen=True, eq=False)
class Match:
    """Where each selected column stands in other data."""

    index: Indices  # NOT_FOUND for those in `absent`
    swapped: Mask  # the other data count the model's A2
    absent: list[str]  # a name and the reason, for each column that was not found


def match(fit: "Fit", candidates: Candidates) -> Match:
    if fit.variants is not None and candidates.genotypes is not None:
        return _match_variants(fit, fit.variants, candidates.genotypes)
    unswapped, same_width = np.zeros(len(fit.selected), bool), candidates.shape[1] == fit.n_columns
    if same_width and candidates.names(fit.selected) == fit.names:
        return Match(fit.selected, unswapped, [])
    named = fit.named or fit.variants is not None
    if named and (candidates.labels is not None or candidates.genotypes is not None):
        owners = defaultdict(list)
        for j, name in enumerate(candidates.names(np.arange(candidates.shape[1]))):
            owners[name].append(j)
        index = [owners[name][0] if len(owners[name]) == 1 else NOT_FOUND for name in fit.names]
        absent = [
            f"{name} ({len(owners[name]) or 'no'} columns have that name)"
            for name in fit.names
            if len(owners[name]) != 1
        ]
        return Match(np.array(index, np.intp), unswapped, absent)
    if not same_width:
        raise InputError(
            f"X has {candidates.shape[1]:,} columns; expected the {fit.n_columns:,} of the fit"
        )
    return Match(fit.selected, unswapped, [])


def _match_variants(fit: "Fit", wanted: list[Variant], genotypes: "Genotypes") -> Match:
    assert fit.inputs is not None
    likely = with_ids(genotypes, {v.id for v in wanted}.difference(NO_ID))
    likely |= np.isin(genotypes.variants.positions(), [v.pos for v in wanted if v.pos > 0])
    same_width = len(likely) == fit.n_columns
    if same_width:
        likely[fit.selected] = True
    pool = read_variants(genotypes, np.flatnonzero(likely))
    by_id_or_position: dict[str | int, set[int]] = defaultdict(set)
    for j, variant in pool.items():
        by_id_or_position[variant.id].add(j)
        by_id_or_position[variant.pos].add(j)

    index, swapped, absent = np.full(len(wanted), NOT_FOUND), np.zeros(len(wanted), bool), []
    for i, (column, ours) in enumerate(zip(fit.selected.tolist(), wanted, strict=True)):
        if same_width and pool[column] == ours:  # even if it has no ID and no position
            index[i] = column
            continue
        repeated = ours.id in fit.inputs.repeated_ids
        nearby = sorted(by_id_or_position[ours.id] | by_id_or_position[ours.pos])
        sites = [j for j in nearby if _same_site(ours, pool[j], repeated)]
        ranks = {j: _rank(ours, pool[j]) for j in sites if _is_swapped(ours, pool[j]) is not None}
        best = [j for j, rank in ranks.items() if rank == max(ranks.values())]
        if len(best) == 1:
            index[i], swapped[i] = best[0], _is_swapped(ours, pool[best[0]])
        elif best:
            absent.append(f"{fit.names[i]} ({len(best)} variants match it equally)")
        elif sites:
            theirs = pool[sites[0]]
            alleles = f"alleles {theirs.a1}/{theirs.a2}, not {ours.a1}/{ours.a2}"
            absent.append(f"{fit.names[i]} ({alleles})")
        else:
            absent.append(f"{fit.names[i]} (not in the genotypes)")
    return Match(index, swapped, absent)


def _same_site(ours: Variant, theirs: Variant, repeated: bool) -> bool:
    """A unique ID decides, as it outlives a change of assembly. Without one, the position does."""
    if ours.id == theirs.id and ours.id not in NO_ID:
        return not repeated or _same_place(ours, theirs)
    return _same_place(ours, theirs) and (repeated or _is_unnamed(ours) or _is_unnamed(theirs))


def _same_place(ours: Variant, theirs: Variant) -> bool:
    first, second = (v.chrom.casefold().removeprefix("chr") for v in (ours, theirs))
    return first == second and ours.pos == theirs.pos > 0


def _is_unnamed(variant: Variant) -> bool:
    """Whether it has no ID, or one made of its coordinates, such as 1:1234:A:G."""
    return variant.id in NO_ID or bool(re.search(rf"[:_]{variant.pos}(\D|$)", variant.id))


def _is_swapped(ours: Variant, theirs: Variant) -> bool | None:
    """None if the alleles are not the same pair. The other strand is never tried."""
    a1, a2, b1, b2 = (allele.upper() for allele in (ours.a1, ours.a2, theirs.a1, theirs.a2))
    for swapped, (first, second) in ((False, (a1, a2)), (True, (a2, a1))):
        if b1 in {first, *_UNSEEN_ALLELES} and b2 in {second, *_UNSEEN_ALLELES}:
            return swapped
    return None


def _rank(ours: Variant, theirs: Variant) -> tuple[bool, bool, bool]:
    """The order of alleles breaks the last tie: A/AT and AT/A at one place are two indels."""
    same_place = _same_place(ours, theirs)
    return same_place, ours.id == theirs.id, same_place and not _is_swapped(ours, theirs)
