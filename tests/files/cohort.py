"""Small genotype files written without the code under test, and a naive decoder of `parts`."""

import numpy as np


def random_doses(n_samples=37, n_variants=23, seed=0):
    """Samples x variants, a tenth missing."""
    rng = np.random.default_rng(seed)
    doses = rng.integers(0, 3, (n_samples, n_variants)).astype(float)
    doses[rng.random(doses.shape) < 0.1] = np.nan
    return doses


def decode(genotypes):
    n_samples = genotypes.shape[0]
    rows = []
    for part in genotypes.parts:
        assert part.flags.c_contiguous
        if part.dtype == np.uint8:
            assert part.shape[1] == (n_samples + 3) // 4
            samples = np.arange(n_samples)
            part = np.array([2, np.nan, 1, 0])[part[:, samples // 4] >> 2 * (samples % 4) & 3]
        else:
            assert part.dtype == np.float32
        rows.append(part)
    return np.vstack(rows).T


def _ids(doses, ids):
    return ids or [f"s{i}" for i in range(len(doses))]


def write_bed(prefix, doses, ids=None, chrom="1"):
    from bed_reader import to_bed

    n_variants = doses.shape[1]
    properties = {
        "fid": _ids(doses, ids),
        "iid": _ids(doses, ids),
        "chromosome": [chrom] * n_variants,
        "sid": [f"v{j}" for j in range(n_variants)],
        "bp_position": list(range(1, n_variants + 1)),
        "allele_1": ["G"] * n_variants,
        "allele_2": ["A"] * n_variants,
    }
    to_bed(prefix.with_suffix(".bed"), np.ascontiguousarray(doses), properties)
    return prefix.with_suffix(".bed")


def write_pgen(prefix, doses, ids=None, chrom="1"):
    import pgenlib

    stored = np.ascontiguousarray(np.nan_to_num(doses.T, nan=-9))
    has_dosages = bool((stored % 1).any())
    path = prefix.with_suffix(".pgen")
    with pgenlib.PgenWriter(bytes(path), *doses.shape, False, dosage_present=has_dosages) as writer:
        if has_dosages:
            writer.append_dosages_batch(stored)
        else:
            writer.append_biallelic_batch(stored.astype(np.int8))
    prefix.with_suffix(".psam").write_text("\n".join(["#IID", *_ids(doses, ids), ""]))
    sites = [f"{chrom}\t{j + 1}\tv{j}\tA\tG\n" for j in range(len(stored))]
    prefix.with_suffix(".pvar").write_text("#CHROM\tPOS\tID\tREF\tALT\n" + "".join(sites))
    return path


def write_bgen(prefix, doses, ids=None, chrom="1"):
    from bgen import BgenWriter

    path = prefix.with_suffix(".bgen")
    with BgenWriter(path, len(doses), samples=_ids(doses, ids)) as writer:
        for j, column in enumerate(doses.T):
            probabilities = np.maximum(0, 1 - np.abs(column[:, None] - np.arange(3)))
            writer.add_variant(
                f"v{j}", f"v{j}", chrom, j + 1, ["A", "G"], probabilities, bit_depth=16
            )
    return path


def write_vcf_sites(path, ids, sites, chrom="1"):
    """Each site is (ALT, FORMAT, the samples' cells)."""
    lines = [
        "##fileformat=VCFv4.2",
        f"##contig=<ID={chrom}>",
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">',
        '##FORMAT=<ID=DS,Number=A,Type=Float,Description="Dosage">',
        "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT ".replace(" ", "\t") + "\t".join(ids),
    ]
    for j, (alt, fields, cells) in enumerate(sites):
        lines.append("\t".join([chrom, str(j + 1), f"v{j}", "A", alt, *"...", fields, *cells]))
    path.write_text("\n".join(lines) + "\n")
    return path


def write_vcf(prefix, doses, ids=None, chrom="1"):
    if (np.nan_to_num(doses) % 1).any():
        sites = [("G", "DS", ["." if np.isnan(d) else str(d) for d in v]) for v in doses.T]
    else:
        calls = {0: "0/0", 1: "1|0", 2: "1/1"}
        sites = [("G", "GT", [calls.get(d, "./.") for d in v]) for v in doses.T]
    return write_vcf_sites(prefix.with_suffix(".vcf"), _ids(doses, ids), sites, chrom)


def write_bcf(prefix, doses, ids=None, chrom="1"):
    import cyvcf2

    reader = cyvcf2.VCF(str(write_vcf(prefix, doses, ids, chrom)))
    writer = cyvcf2.Writer(str(prefix.with_suffix(".bcf")), reader, mode="wb")
    for site in reader:
        writer.write_record(site)
    writer.close()
    return prefix.with_suffix(".bcf")
