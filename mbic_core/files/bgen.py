"""BGEN files, decoded by the bgen package. The first allele of each site plays the part of REF."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import combinations_with_replacement
from pathlib import Path
from typing import Any

import numpy as np

from mbic_core import _pack
from mbic_core.errors import InputError
from mbic_core.files import decoding
from mbic_core.files.fileset import Fileset
from mbic_core.files.samples import Samples, read_oxford_samples
from mbic_core.files.variants import Record, Variants

_CALL_TOLERANCE = 0.1  # PLINK 2's default --hard-call-threshold
_UNCERTAIN = f"dosages over {_CALL_TOLERANCE} from a whole number, set to missing"


def open_bgen(path: Path, sample: Path | None, dosage: bool | None) -> Fileset:
    notes: Counter[str] = Counter()
    with _reading(path) as reader:
        samples = _samples(path, sample, reader)
        variants = Variants.from_records(_records(reader, notes))

    def load() -> list[np.ndarray]:
        found: Counter[str] = Counter()
        with _reading(path) as reader:
            rows = (doses for site in reader for doses in _doses(site, found))
            blocks = decoding.stack(rows, len(samples))
            blocks = (
                _called(blocks, found) if dosage is False else decoding.pack_while_whole(blocks)
            )
            parts = decoding.store(blocks, path, len(variants))
        found[decoding.DOSAGES] = sum(len(part) for part in parts if part.dtype == np.float32)
        notes.update(found)
        return parts

    return Fileset(path, samples, variants, load, notes)


@contextmanager
def _reading(path: Path) -> Iterator[Any]:
    bgen = decoding.import_reader("bgen", "bgen", path)
    try:
        with bgen.BgenReader(str(path), delay_parsing=True) as reader:
            yield reader
    except InputError:
        raise
    except (ValueError, RuntimeError, IndexError, OverflowError) as error:
        raise InputError(
            f"{path} is not a BGEN file, or is truncated or damaged: {error}"
        ) from None


def _samples(path: Path, sample: Path | None, reader: Any) -> Samples:
    embedded = reader.samples if reader.header.has_sample_ids else []
    if sample is None and path.with_suffix(".sample").exists():
        sample = path.with_suffix(".sample")
    if sample is None:
        if not embedded:
            raise InputError(f"{path} holds no sample IDs. Give its .sample file with --sample.")
        return Samples(path, embedded)
    samples = read_oxford_samples(sample)
    if len(samples) != reader.header.nsamples:
        raise InputError(
            f"{path} holds {reader.header.nsamples:,} samples, but {sample} lists {len(samples):,}."
        )
    for listed in (samples.iid, ["_".join(key) for key in samples.keys()]):  # noqa: SIM118
        if listed != embedded and set(listed) == set(embedded):
            raise InputError(
                f"{sample} lists the samples of {path} in another order. "
                "A .sample file must follow the order of the genotypes."
            )
    return samples


def _records(reader: Any, notes: Counter[str]) -> Iterator[Record]:
    for site in reader:
        first, *others = site.alleles
        notes[decoding.SPLIT] += len(others) > 1
        name = site.rsid if site.rsid not in ("", ".") else site.varid or "."
        for allele in others:
            yield site.chrom, site.pos, name, allele, first


def _doses(site: Any, notes: Counter[str]) -> list[np.ndarray] | np.ndarray:
    """For each allele after the first, twice its expected share of each sample's alleles."""
    n_alleles, ploidies = len(site.alleles), site.ploidy
    if n_alleles == 2 and (ploidies == 2).all() and not site.is_phased:
        return [site.alt_dosage]
    probabilities = site.probabilities
    doses = np.full((n_alleles, len(ploidies)), np.nan, np.float32)
    for ploidy in np.unique(ploidies[ploidies > 0]).tolist():
        copies = _copies(n_alleles, ploidy, site.is_phased)
        rows = ploidies == ploidy
        doses[:, rows] = (probabilities[rows, : len(copies)] @ copies).T * (2 / ploidy)
    notes[decoding.NOT_DIPLOID] += int(((ploidies != 2) & ~np.isnan(doses[0])).sum())
    return doses[1:]


@cache
def _copies(n_alleles: int, ploidy: int, phased: bool) -> np.ndarray:
    """The copies of each allele (columns) that each stored probability (rows) stands for."""
    identity = np.eye(n_alleles, dtype=np.float32)
    if phased:
        return np.tile(identity, (ploidy, 1))
    genotypes = combinations_with_replacement(range(n_alleles), ploidy)
    colex = sorted(genotypes, key=lambda genotype: genotype[::-1])
    return identity[np.array(colex)].sum(axis=1)


def _called(blocks: Iterator[np.ndarray], notes: Counter[str]) -> Iterator[np.ndarray]:
    for doses in blocks:
        calls, n_uncertain = _pack.round_doses(doses, _CALL_TOLERANCE)
        notes[_UNCERTAIN] += n_uncertain
        yield decoding.pack(calls)
