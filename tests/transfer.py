"""A small study with missing calls, and copies of its genotypes as another lab might hold them."""

import numpy as np
from bed_reader import to_bed

import mbic_core as mc

SIGNALS = [3, 7, 12]
N_SAMPLES, N_VARIANTS = 300, 20


def doses_and_trait(seed=0):
    random = np.random.default_rng(seed)
    doses = random.binomial(2, 0.3, (N_SAMPLES, N_VARIANTS)).astype(float)
    y = doses[:, SIGNALS] @ [1, -0.8, 0.6] + random.normal(0, 0.5, N_SAMPLES)
    doses[random.random(doses.shape) < 0.05] = np.nan
    return doses, y


def write(path, doses, order=slice(None), swap=(), **properties):
    """Open a .bed of the variants in `order`, where those in `swap` count the other allele."""
    columns = {
        "chromosome": ["1"] * N_VARIANTS,
        "sid": [f"v{j}" for j in range(N_VARIANTS)],
        "bp_position": range(100, 100 * N_VARIANTS + 1, 100),
        "allele_1": ["G"] * N_VARIANTS,
        "allele_2": ["A"] * N_VARIANTS,
    } | properties
    columns = {name: np.array(list(values), object) for name, values in columns.items()}
    doses, swap, a1, a2 = doses.copy(), list(swap), columns["allele_1"], columns["allele_2"]
    doses[:, swap], a1[swap], a2[swap] = 2 - doses[:, swap], a2[swap], a1[swap]
    ids = [f"s{i}" for i in range(len(doses))]
    columns = {name: values[order].tolist() for name, values in columns.items()}
    to_bed(
        path,
        np.ascontiguousarray(doses[:, order]),
        {"fid": ids, "iid": ids, "sex": [1] * len(ids), **columns},
    )
    return mc.open_genotypes(path)


def naive_score(fit, doses):
    values = doses[:, fit.selected]
    return np.where(np.isnan(values), fit.means, values) @ fit.coef
