"""False picks and power on related, stratified and unbalanced samples.

    python bench/structure_study.py [--runs 100] [STUDY ...]

Prints the statistical figures of docs/structure.md and docs/families.md. The studies are maize,
mice, populations, rare and counts; the first two need the public genotypes, in
$MBIC_TEST_DATA.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from statistics import mode
from typing import NamedTuple

import numpy as np
from bed_reader import open_bed, to_bed
from harness import DATA, PUBLIC, cohort

import mbic_core as mc

N_LOCI = 3
LOCUS_SHARES = {"maize_drops": 0.12, "mice_hs": 0.04}  # of the trait's variance, each
BACKGROUND_SHARE = 0.3
BACKGROUND_VARIANTS = 500
FOUND_R2 = 0.5


class Trait(NamedTuple):
    values: np.ndarray
    loci: np.ndarray
    innocent: np.ndarray  # the variants that are certainly false picks


class Panel:
    def __init__(self, prefix: Path) -> None:
        self.genotypes = mc.open_genotypes(f"{prefix}.bed")
        self.chromosomes = self.genotypes.variants.chromosome_codes()[0]
        doses = open_bed(f"{prefix}.bed").read()
        means = np.nanmean(doses, axis=0)
        self.common = np.minimum(means, 2 - means) > 0.2
        self.centred = np.nan_to_num(doses - means)

    def trait(self, rng: np.random.Generator, locus_share: float, background_share: float) -> Trait:
        """Large loci and a polygenic background, all on a random half of the chromosomes."""
        labels = rng.permutation(np.unique(self.chromosomes))
        causal = np.isin(self.chromosomes, labels[: len(labels) // 2])
        loci = np.array(
            [
                rng.choice(np.flatnonzero(self.common & (self.chromosomes == label)))
                for label in labels[:N_LOCI]
            ]
        )
        small = rng.choice(np.flatnonzero(causal), BACKGROUND_VARIANTS, replace=False)
        parts = [
            *(self.centred[:, loci] * rng.choice([-1, 1], N_LOCI)).T,
            self.centred[:, small] @ rng.standard_normal(len(small)),
            rng.standard_normal(len(self.centred)),
        ]
        shares = [locus_share] * N_LOCI + [background_share]
        scales = np.sqrt([*shares, 1 - sum(shares)]) / np.std(parts, axis=1)
        return Trait(scales @ parts, loci, ~causal)

    def n_found(self, trait: Trait, fit: mc.Fit) -> int:
        r = np.corrcoef(self.centred[:, [*trait.loci, *fit.selected]].T)
        return int((r[:N_LOCI, N_LOCI:] ** 2 > FOUND_R2).any(axis=1).sum())


def cut(traits: list[Trait], prevalence: float) -> list[Trait]:
    return [t._replace(values=t.values > np.quantile(t.values, 1 - prevalence)) for t in traits]


def row(label: str, panel: Panel, traits: list[Trait], **settings: str) -> str:
    responses = np.column_stack([trait.values for trait in traits])
    fits = list(mc.select_many(panel.genotypes, responses, proxies=False, **settings).values())
    pairs = list(zip(traits, fits, strict=True))
    false = np.mean([trait.innocent[fit.selected].any() for trait, fit in pairs])
    found = "-"
    if len(traits[0].loci):
        found = f"{np.mean([panel.n_found(*pair) for pair in pairs]) / N_LOCI:.0%}"
    method = settings.get("structure") or f"default: {mode(fit.structure.method for fit in fits)}"
    picks = np.mean([len(fit.selected) for fit in fits])
    return f"| {label} | {method} | {picks:.2f} | {found} | {false:.0%} |"


def compare(name: str, panel: Panel, traits: list[Trait], *others: str) -> Iterator[str]:
    for settings in [{}, *({"structure": other} for other in others)]:
        yield row(name, panel, traits, **settings)
    for prevalence in (0.5, 0.1, 0.02):
        label = f"{name}, {prevalence:.0%} cases"
        cases = cut(traits, prevalence)
        yield row(label, panel, cases, family="binomial")
        if prevalence == 0.5:
            yield row(label, panel, cases, family="binomial", structure="none")


def related(name: str, runs: int) -> Iterator[str]:
    panel, rng = Panel(PUBLIC / name / name), np.random.default_rng(1)
    traits = [panel.trait(rng, LOCUS_SHARES[name], BACKGROUND_SHARE) for _ in range(runs)]
    return compare(name, panel, traits, "none", "pcs")


def populations(runs: int, n: int = 2000, p: int = 10_000) -> Iterator[str]:
    """Balding and Nichols's model, with trait means one standard deviation apart."""
    DATA.mkdir(parents=True, exist_ok=True)
    for fst in (0.02, 0.001):
        rng, second = np.random.default_rng(2), np.arange(n) % 2
        ancestral, closeness = rng.uniform(0.1, 0.9, p), 1 / fst - 1
        frequencies = rng.beta(ancestral * closeness, (1 - ancestral) * closeness, (2, p))
        doses = rng.binomial(2, frequencies[second]).astype(np.int8)
        to_bed(DATA / "populations.bed", doses, {"chromosome": 1 + np.arange(p) * 10 // p})
        panel = Panel(DATA / "populations")
        traits = [panel.trait(rng, 0.03, 0.1) for _ in range(runs)]
        traits = [trait._replace(values=trait.values + second) for trait in traits]
        yield from compare(f"two populations, Fst {fst}", panel, traits, "none")


def without_signal(panel: Panel, responses: np.ndarray) -> list[Trait]:
    everything = np.ones(panel.genotypes.shape[1], bool)
    return [Trait(y, np.empty(0, int), everything) for y in responses]


def rare(runs: int) -> Iterator[str]:
    for n in (500, 2000, 5000):
        panel = Panel(cohort(f"rare{n}", samples=n, variants=10_000, min_maf=0.0005))
        cases = np.random.default_rng(3).random((runs, n)) < 0.02
        label = f"no signal, 2% cases of {n:,}"
        yield row(label, panel, without_signal(panel, cases), family="binomial")


def counts(runs: int, n: int = 2000) -> Iterator[str]:
    panel = Panel(cohort(f"rare{n}", samples=n, variants=10_000, min_maf=0.0005))
    rng, shape = np.random.default_rng(4), (runs, n)
    means = {
        "Poisson": np.full(shape, 3),
        "negative binomial": rng.gamma(0.5, 6, shape),
        "zero-inflated": 5 * (rng.random(shape) < 0.6),
        "log-normal": rng.lognormal(0.5, 1, shape),
        "outlying": np.where(rng.random(shape) < 0.002, 200, 2),
    }
    for name, mean in means.items():
        traits = without_signal(panel, rng.poisson(mean))
        yield row(f"no signal, {name} counts", panel, traits, family="poisson")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", metavar="STUDY")
    parser.add_argument("--runs", type=int, default=100)
    arguments = parser.parse_args()
    studies = {
        "maize": lambda runs: related("maize_drops", runs),
        "mice": lambda runs: related("mice_hs", runs),
        "populations": populations,
        "rare": rare,
        "counts": counts,
    }
    print("| Trait | Structure | Picks | Large loci found | Runs with a false pick |")
    print("|---|---|---|---|---|")
    for name in arguments.studies or studies:
        for line in studies[name](arguments.runs):
            print(line, flush=True)


if __name__ == "__main__":
    main()
