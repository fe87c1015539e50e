"""VCF and BCF files, decoded by cyvcf2.

Sites and calls are interleaved, so one pass reads both when the file is opened.
"""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from mbic_core import _pack
from mbic_core.errors import InputError
from mbic_core.files import decoding
from mbic_core.files.fileset import Fileset
from mbic_core.files.samples import Samples
from mbic_core.files.variants import Record, Variants

_PARTIAL = "partly missing calls such as 0/., set to missing"
_NO_ALT = "sites without an alternative allele, skipped"
_NO_CALLS = "sites without genotypes, skipped"
_HTSLIB_ERRORS_ONLY = 1
_BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
_SITES_PER_PIECE = 1 << 16


def open_vcf(path: Path, dosage: bool | None) -> Fileset:
    cyvcf2 = decoding.import_reader("cyvcf2", "vcf", path)
    _check_complete(path)
    cyvcf2.cyvcf2.set_htslib_log_level(_HTSLIB_ERRORS_ONLY)
    try:
        reader = cyvcf2.VCF(str(path))
    except Exception as error:  # cyvcf2 raises the base class.
        raise InputError(f"{path} is not a VCF or BCF file with a valid header: {error}") from None
    notes: Counter[str] = Counter()
    pieces: list[Variants] = []

    def rows() -> Iterator[np.ndarray]:
        records: list[Record] = []
        for site in _sites(path, reader):
            for alt, doses in zip(site.ALT, _doses(path, site, dosage, notes), strict=False):
                records.append((site.CHROM, site.POS, site.ID or ".", alt, site.REF))
                yield doses
            if len(records) >= _SITES_PER_PIECE:
                pieces.append(Variants.from_records(records))
                records.clear()
        pieces.append(Variants.from_records(records))

    try:
        samples = Samples(path, reader.samples)
        blocks = decoding.pack_while_whole(decoding.stack(rows(), len(samples)))
        parts = decoding.store(blocks, path)
    finally:
        reader.close()
    if not parts and notes[_NO_CALLS]:
        raise InputError(f"{path} has no {'GT' if dosage is False else 'GT or DS'} field.")
    return Fileset(path, samples, Variants.concatenate(pieces), lambda: parts, notes)


def _check_complete(path: Path) -> None:
    """htslib only warns when a BGZF file stops between blocks, and the lost sites go unnoticed."""
    with path.open("rb") as file:
        start = file.read(16)
        if start[:4] == _BGZF_END[:4] and start[12:] == _BGZF_END[12:16]:
            file.seek(max(0, path.stat().st_size - len(_BGZF_END)))
            if file.read() != _BGZF_END:
                raise InputError(f"{path} is truncated: it lacks bgzip's end-of-file marker.")


def _sites(path: Path, reader: Any) -> Iterator[Any]:
    site = None
    try:
        for site in reader:
            yield site
    except Exception:
        place = "at its first site" if site is None else f"after {site.CHROM}:{site.POS}"
        raise InputError(f"{path} is truncated or malformed {place}.") from None


def _doses(path: Path, site: Any, dosage: bool | None, notes: Counter[str]) -> list[np.ndarray]:
    """The doses of each ALT allele: from DS if it is there and wanted, or else from GT."""
    n_alts, fields = len(site.ALT), site.FORMAT
    has_dosages = dosage is not False and "DS" in fields
    if not n_alts or not (has_dosages or "GT" in fields):
        notes[_NO_CALLS if n_alts else _NO_ALT] += 1
        return []
    notes[decoding.SPLIT] += n_alts > 1
    rows = []
    scale: float | np.ndarray = 1.0
    if "GT" in fields:
        genotypes = site.genotype.array()
        for allele in range(1, n_alts + 1):
            doses, n_not_diploid, n_partial, highest = _pack.allele_doses(genotypes, allele)
            rows.append(doses)
        if highest > n_alts:
            raise InputError(f"{_where(path, site)}: GT names allele {highest}, which ALT lacks.")
        notes[decoding.NOT_DIPLOID] += n_not_diploid
        if not has_dosages:
            notes[_PARTIAL] += n_partial
            return rows
        if n_not_diploid:  # DS runs from 0 to the ploidy.
            scale = 2 / np.where(np.isnan(rows[0]), 2, (genotypes[:, :-1] >= 0).sum(axis=1))
    notes[decoding.DOSAGES] += n_alts
    return list(_dosages(path, site, scale))


def _dosages(path: Path, site: Any, scale: float | np.ndarray) -> np.ndarray:
    values = site.format("DS")
    if values is None or values.dtype != np.float32:
        raise InputError(f"{path}: the header must declare FORMAT field DS with Type=Float.")
    with np.errstate(invalid="ignore"):  # htslib marks missing values with signalling NaNs.
        doses = values.T * scale
    if len(doses) != len(site.ALT):
        if not np.isnan(doses).all():
            raise InputError(f"{_where(path, site)}: DS needs one value for each ALT allele.")
        return np.full((len(site.ALT), len(values)), np.nan)
    if (outside := np.abs(doses - 1) > 1.01).any():
        raise InputError(
            f"{_where(path, site)}: DS is {values.T[outside][0]:g}, "
            "outside the range from 0 to the ploidy."
        )
    return doses


def _where(path: Path, site: Any) -> str:
    return f"{path}, site {site.CHROM}:{site.POS}"
