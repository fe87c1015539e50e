"""Simulated cohorts with known signals, as PLINK files.

In each block of variants every haplotype has a random place on a circle, and a variant's A1
allele is carried by the haplotypes on one arc. The arc's length is the allele frequency, and
arcs that overlap are in linkage disequilibrium. A block's arcs are perturbed copies of a few
ancestral ones, which gives groups of close proxies. Blocks are independent of each other.
"""

import math
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from mbic_core.errors import InputError
from mbic_core.writers.atomic import Outputs
from mbic_core.writers.tsv import write_tsv

_BED_MAGIC = b"\x6c\x1b\x01"
_CIRCLE = 1 << 16  # places are uint16, so differences wrap around by themselves
_VARIANTS_PER_ANCESTOR = 5
_COMMON = 0.05  # signals are at least this frequent wherever the block allows
_COVARIATE_VARIANCE = 0.25  # beside 1 for signals and noise together
_ALLELES_PER_CHUNK = 1 << 20
_CHUNKS_IN_FLIGHT = 32
_BASES_PER_VARIANT = 100
_LOW_BITS = np.uint8(0x55)
# Each purpose has its own random stream, so that one setting does not disturb the others.
_ARCS, _PLACES, _MISSING, _SIGNALS, _NOISE, _COVARIATES = range(6)


@dataclass(frozen=True)
class Cohort:
    """What to simulate. ``prevalence`` cuts each trait into cases (2) and controls (1)."""

    samples: int = 2_000
    variants: int = 10_000
    chromosomes: int = 10
    block_size: int = 20
    min_maf: float = 0.01
    missing_rate: float = 0.0
    covariates: int = 2
    traits: int = 1
    signals: int = 5
    heritability: float = 0.3
    prevalence: float | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        self._require("samples", 2, 10_000_000)
        self._require("variants", 1, 100_000_000)
        self._require("chromosomes", 1, 10_000)
        self._require("block_size", 1, 200)
        self._require("min_maf", 0.0001, 0.5)
        self._require("missing_rate", 0, 0.5)
        self._require("covariates", 0, 1_000)
        self._require("traits", 1, 10_000)
        self._require("signals", 0, self.blocks, " (at most one in each block)")
        self._require("heritability", 0, 1)
        self._require("seed", 0, math.inf)
        if self.prevalence is not None:
            self._require("prevalence", 0.0001, 0.9999)

    def _require(self, name: str, low: float, high: float, reason: str = "") -> None:
        if not low <= (value := getattr(self, name)) <= high:
            raise InputError(f"{name} is {value}; choose a value from {low} to {high:,}{reason}")

    @property
    def blocks(self) -> int:
        return math.ceil(self.variants / self.block_size)

    @property
    def trait_names(self) -> list[str]:
        return [f"Y{number}" for number in range(1, self.traits + 1)]

    def random(self, *purpose: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=purpose))


@dataclass(frozen=True)
class Truth:
    """The signals, one row a trait: variant indices, and the effect of one copy of A1."""

    variants: NDArray[np.int64]
    effects: NDArray[np.float64]


def simulate(
    prefix: str | os.PathLike[str],
    cohort: Cohort,
    *,
    threads: int | None = None,
    progress: Callable[[str, int, int], None] | None = None,
) -> Truth:
    """Write PREFIX.bed, .bim, .fam, .pheno.tsv, .truth.tsv and, with covariates, .covar.tsv.

    The genotypes stream to disk. The files depend on ``cohort`` alone, and ``missing_rate``
    only hides calls: the underlying genotypes and the traits stay the same.
    """
    _spare_real_data(prefix)
    with Outputs(prefix) as outputs:
        starts, lengths = _draw_arcs(cohort)
        frequencies = lengths.ravel()[: cohort.variants] / _CIRCLE
        truth = _draw_signals(cohort, frequencies)

        genetic = np.zeros((cohort.traits, cohort.samples))
        bed = outputs.open(".bed")
        bed.write(_BED_MAGIC)
        for first, complete, observed in _genotype_chunks(cohort, starts, lengths, threads):
            bed.write(observed.data)
            stop = first + len(complete)
            for signal in np.argwhere((first <= truth.variants) & (truth.variants < stop)):
                variant, effect = truth.variants[*signal], truth.effects[*signal]
                doses = _doses(complete[variant - first], cohort.samples)
                genetic[signal[0]] += effect * (doses - 2 * frequencies[variant])
            if progress:
                progress("simulating", stop, cohort.variants)

        _write_bim(outputs.open(".bim"), cohort)
        _write_samples(outputs, cohort, genetic)
        signals = truth.variants.ravel()
        columns = {
            "TRAIT": np.repeat(cohort.trait_names, cohort.signals),
            **_describe(cohort, signals),
            "A1_FREQ": frequencies[signals],
            "BETA": truth.effects.ravel(),
        }
        write_tsv(outputs.open(".truth.tsv"), columns)
    return truth


def _spare_real_data(prefix: str | os.PathLike[str]) -> None:
    if os.path.exists(f"{prefix}.truth.tsv"):
        return
    for suffix in (".bed", ".bim", ".fam", ".pheno.tsv", ".covar.tsv"):
        if os.path.exists(path := f"{prefix}{suffix}"):
            raise InputError(f"{path} exists and is not from a simulation; choose another prefix")


def _draw_arcs(cohort: Cohort) -> tuple[NDArray[np.uint16], NDArray[np.uint16]]:
    """Starts and lengths, blocks by variants. Frequencies have density 1/f, as under drift."""
    random = cohort.random(_ARCS)
    n_ancestors = math.ceil(cohort.block_size / _VARIANTS_PER_ANCESTOR)
    shape = (cohort.blocks, cohort.block_size)
    ancestors = random.integers(n_ancestors, size=shape, dtype=np.uint8)

    def inherited_uniform() -> NDArray[np.float32]:
        values = random.random((cohort.blocks, n_ancestors), np.float32)
        return np.take_along_axis(values, ancestors, axis=1)

    def jitter() -> NDArray[np.float32]:
        return 0.15 * random.standard_normal(shape, np.float32)

    lengths = 0.5 * (2 * cohort.min_maf) ** inherited_uniform() * np.exp(jitter())
    lengths = np.clip(lengths, cohort.min_maf, 0.5)
    starts = inherited_uniform() + lengths * jitter()
    return (
        (starts * _CIRCLE).astype(np.int32).astype(np.uint16),
        np.ceil(lengths * _CIRCLE).astype(np.uint16),
    )


def _draw_signals(cohort: Cohort, frequencies: NDArray[np.float64]) -> Truth:
    """Signals in different blocks, each explaining an equal share of the heritability."""
    variants = np.empty((cohort.traits, cohort.signals), np.int64)
    signs = np.empty(variants.shape)
    for trait in range(cohort.traits):
        random = cohort.random(_SIGNALS, trait)
        blocks = np.sort(random.choice(cohort.blocks, cohort.signals, replace=False))
        for signal, first in enumerate(blocks * cohort.block_size):
            block = frequencies[first : first + cohort.block_size]
            common = np.flatnonzero(block >= min(_COMMON, block.max()))
            variants[trait, signal] = first + random.choice(common)
        signs[trait] = random.choice([-1, 1], cohort.signals)
    dose_variances = 2 * frequencies[variants] * (1 - frequencies[variants])
    return Truth(variants, signs * np.sqrt(cohort.heritability / (cohort.signals * dose_variances)))


def _genotype_chunks(
    cohort: Cohort, starts: NDArray[np.uint16], lengths: NDArray[np.uint16], threads: int | None
) -> Iterator[tuple[int, NDArray[np.uint8], NDArray[np.uint8]]]:
    """Each chunk's first variant, and its .bed rows without and with the missing calls."""
    haplotypes = 2 * cohort.samples
    blocks_per_chunk = max(1, _ALLELES_PER_CHUNK // (haplotypes * cohort.block_size))

    def draw(first_block: int) -> tuple[int, NDArray[np.uint8], NDArray[np.uint8]]:
        blocks = slice(first_block, first_block + blocks_per_chunk)
        shape = (len(starts[blocks]), haplotypes)
        places = cohort.random(_PLACES, first_block).integers(_CIRCLE, size=shape, dtype=np.uint16)
        is_a2 = places[:, None] - starts[blocks, :, None] >= lengths[blocks, :, None]
        first = first_block * cohort.block_size
        bits = np.packbits(is_a2.reshape(-1, haplotypes), axis=1, bitorder="little")
        bits = bits[: cohort.variants - first]
        # A sample's two bits are already its .bed code, except that 01 must become 10.
        turned = bits & ~(bits >> 1) & _LOW_BITS
        complete = bits + turned
        if not cohort.missing_rate:
            return first, complete, complete
        return first, complete, _hide_calls(complete, cohort, cohort.random(_MISSING, first_block))

    first_blocks = range(0, cohort.blocks, blocks_per_chunk)
    with ThreadPoolExecutor(threads or min(os.cpu_count() or 1, 4)) as pool:
        for batch in range(0, len(first_blocks), _CHUNKS_IN_FLIGHT):
            yield from pool.map(draw, first_blocks[batch : batch + _CHUNKS_IN_FLIGHT])


def _hide_calls(
    rows: NDArray[np.uint8], cohort: Cohort, random: np.random.Generator
) -> NDArray[np.uint8]:
    # Under a Poisson number of hits, each call escapes with probability 1 - missing_rate.
    hits = random.poisson(-math.log1p(-cohort.missing_rate) * len(rows) * cohort.samples)
    variants = random.integers(len(rows), size=hits)
    samples = random.integers(cohort.samples, size=hits)
    hidden = np.zeros(rows.size, np.uint8)
    low_bits = (1 << 2 * (samples & 3)).astype(np.uint8)
    np.bitwise_or.at(hidden, variants * rows.shape[1] + (samples >> 2), low_bits)
    mask = hidden.reshape(rows.shape)
    return rows & ~(mask + mask) | mask


def _doses(row: NDArray[np.uint8], n_samples: int) -> NDArray[np.float64]:
    """Copies of A1 in a .bed row with no missing call: 00, 10 and 11 are 2, 1 and 0."""
    bits = np.unpackbits(row, count=2 * n_samples, bitorder="little")
    return 2.0 - bits[::2] - bits[1::2]


def _describe(cohort: Cohort, variants: NDArray[np.int64]) -> dict[str, Any]:
    blocks_per_chromosome = cohort.blocks / min(cohort.chromosomes, cohort.blocks)
    first_blocks = np.arange(0, cohort.blocks - 0.5, blocks_per_chromosome).astype(np.int64)
    first_variants = first_blocks * cohort.block_size
    chromosomes = np.searchsorted(first_variants, variants, side="right")
    return {
        "CHROM": chromosomes,
        "POS": (variants - first_variants[chromosomes - 1] + 1) * _BASES_PER_VARIANT,
        "ID": [f"snp{number}" for number in (variants + 1).tolist()],
        "A1": "A",
        "A2": "G",
    }


def _write_bim(file: BinaryIO, cohort: Cohort, rows_at_once: int = 1 << 18) -> None:
    for first in range(0, cohort.variants, rows_at_once):
        variants = np.arange(first, min(first + rows_at_once, cohort.variants))
        columns = {"CM": 0, **_describe(cohort, variants)}
        order = ("CHROM", "ID", "CM", "POS", "A1", "A2")
        write_tsv(file, {name: columns[name] for name in order}, header=False)


def _write_samples(outputs: Outputs, cohort: Cohort, genetic: NDArray[np.float64]) -> None:
    names = [f"sample{number}" for number in range(1, cohort.samples + 1)]
    ids = {"FID": names, "IID": names}
    unknown = {"PAT": 0, "MAT": 0, "SEX": 0, "PHENOTYPE": -9}
    write_tsv(outputs.open(".fam"), {**ids, **unknown}, header=False)

    noise_variance = 1 - cohort.heritability if cohort.signals else 1
    variance = 1.0
    traits: NDArray[Any] = cohort.random(_NOISE).normal(genetic, math.sqrt(noise_variance))
    if cohort.covariates:
        covariates = cohort.random(_COVARIATES).standard_normal((cohort.covariates, cohort.samples))
        traits += covariates.sum(axis=0) * math.sqrt(_COVARIATE_VARIANCE / cohort.covariates)
        variance += _COVARIATE_VARIANCE
        named = {f"COV{number}": values for number, values in enumerate(covariates, start=1)}
        write_tsv(outputs.open(".covar.tsv"), {**ids, **named})
    if cohort.prevalence is not None:
        traits = 1 + (traits > NormalDist(0, math.sqrt(variance)).inv_cdf(1 - cohort.prevalence))
    named = dict(zip(cohort.trait_names, traits, strict=True))
    write_tsv(outputs.open(".pheno.tsv"), {**ids, **named})
