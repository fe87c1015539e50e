"""How often a signal's 95% set holds the causal variant, beside susieR's credible sets.

    python bench/proxies.py [--traits 40] [--data ../shared/data] [SCENARIO ...]

Simulates traits on the mice_hs genotypes, and prints the table of docs/proxies.md. Needs Rscript
with susieR.
"""

import argparse
import os
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from bed_reader import open_bed
from harness import run

import mbic_core as mc

N_LOCI = 5  # each on its own chromosome
REACH = 100  # markers on either side of a locus make its region
BACKGROUND_VARIANTS = 500
SUSIE = """
files <- commandArgs(TRUE)
input <- file(files[1], "rb")
while (length(shape <- readBin(input, "double", 2))) {
  data <- matrix(readBin(input, "double", prod(shape)), shape[1])
  fit <- suppressMessages(susieR::susie(data[, -1], data[, 1], L = 5, intercept = FALSE))
  sets <- vapply(fit$sets$cs, function(set) paste(set - 1, collapse = ","), "")
  cat(sets, "\\n")
}
"""


class Scenario(NamedTuple):
    share: float  # of the variance, for each causal variant
    background: float = 0
    per_locus: int = 1
    binary: bool = False


SCENARIOS = {
    "weak": Scenario(0.015),
    "strong": Scenario(0.05),
    "polygenic": Scenario(0.03, background=0.3),
    "pairs": Scenario(0.03, per_locus=2),
    "binary": Scenario(0.05, binary=True),
    "binary-polygenic": Scenario(0.05, background=0.3, binary=True),
}


class Locus(NamedTuple):
    region: np.ndarray
    causal: np.ndarray


class Panel:
    def __init__(self, prefix: Path) -> None:
        self.genotypes = mc.open_genotypes(f"{prefix}.bed")
        self.chromosomes = self.genotypes.variants.chromosome_codes()[0]
        doses = open_bed(f"{prefix}.bed").read(dtype="float64")
        self.common = np.abs(doses.mean(axis=0) - 1) < 0.9
        self.X = (doses - doses.mean(axis=0)) / doses.std(axis=0)
        self.values, self.vectors = np.linalg.eigh(self.X @ self.X.T / self.X.shape[1])
        self.rotated = self.X.T @ self.vectors

    def whitened(self, y: np.ndarray, columns: np.ndarray, heritability: float) -> np.ndarray:
        """The centred trait and some columns as rows, with the mixed model's covariance removed."""
        rows = np.vstack([(y - y.mean()) @ self.vectors, self.rotated[columns]])
        return rows / np.sqrt(heritability * self.values + 1 - heritability)

    def locus(self, rng: np.random.Generator, chromosome: int, size: int) -> Locus:
        """Further causal variants lie within 25 markers of the first."""
        markers = np.flatnonzero(self.chromosomes == chromosome)
        common = markers[self.common[markers]]
        first = rng.choice(common)
        near = common[(abs(common - first) <= 25) & (common != first)]
        causal = np.append(first, rng.choice(near, size - 1, replace=False))
        return Locus(markers[abs(markers - first) <= REACH], causal)

    def trait(self, rng: np.random.Generator, scenario: Scenario) -> tuple[np.ndarray, list[Locus]]:
        chromosomes = rng.choice(np.unique(self.chromosomes), N_LOCI, replace=False)
        loci = [self.locus(rng, each, scenario.per_locus) for each in chromosomes]
        causal = np.concatenate([locus.causal for locus in loci])
        small = rng.choice(self.X.shape[1], BACKGROUND_VARIANTS, replace=False)
        background = self.X[:, small] @ rng.standard_normal(len(small))
        noise = 1 - len(causal) * scenario.share - scenario.background
        y = self.X[:, causal] @ rng.choice([-1, 1], len(causal)) * np.sqrt(scenario.share)
        y += background / background.std() * np.sqrt(scenario.background)
        y += rng.standard_normal(len(y)) * np.sqrt(noise)
        return (1.0 * (y > np.quantile(y, 0.7)) if scenario.binary else y), loci


def our_sets(fit: mc.Fit, region: np.ndarray) -> list[np.ndarray]:
    proxies, signals = fit.proxies, np.intersect1d(fit.selected, region)
    return [proxies.index[proxies.in_set & (proxies.signal == signal)] for signal in signals]


def susie_sets(
    panel: Panel, problems: list[tuple[np.ndarray, mc.Fit, Locus]]
) -> list[list[np.ndarray]]:
    """susieR sees one region, corrected for relatedness and for what was selected elsewhere."""
    with tempfile.TemporaryDirectory() as folder:
        script, data = Path(folder, "sets.R"), Path(folder, "regions")
        script.write_text(SUSIE)
        with data.open("wb") as file:
            for y, fit, locus in problems:
                columns = np.append(locus.region, np.setdiff1d(fit.selected, locus.region))
                rows = panel.whitened(y, columns, fit.structure.heritability or 0)
                matrix, others = np.split(rows, [1 + len(locus.region)])
                matrix -= np.linalg.lstsq(others.T, matrix.T)[0].T @ others
                np.append(matrix.shape[::-1], matrix).tofile(file)
        lines = run("Rscript", script, data).splitlines()
    return [
        [locus.region[list(map(int, members.split(",")))] for members in line.split()]
        for line, (_, _, locus) in zip(lines, problems, strict=True)
    ]


def describe(sets: list[list[np.ndarray]], loci: list[Locus]) -> str:
    """Every set in a causal variant's region counts, however far from it."""
    pairs = [(each, locus) for some, locus in zip(sets, loci, strict=True) for each in some]
    coverage = np.mean([np.isin(locus.causal, members).any() for members, locus in pairs])
    return f"{len(pairs)} | {coverage:.1%} | {np.median([len(each) for each, _ in pairs]):g}"


def row(panel: Panel, name: str, n_traits: int) -> str:
    scenario, rng = SCENARIOS[name], np.random.default_rng(list(SCENARIOS).index(name))
    traits = [panel.trait(rng, scenario) for _ in range(n_traits)]
    values = np.transpose([y for y, _ in traits])
    fits = mc.select_many(
        panel.genotypes, values, family="binomial" if scenario.binary else "gaussian"
    )
    problems = [
        (y, fit, locus)
        for (y, loci), fit in zip(traits, fits.values(), strict=True)
        for locus in loci
    ]
    loci = [locus for _, _, locus in problems]
    ours = [our_sets(fit, locus.region) for _, fit, locus in problems]
    return f"| {name} | {describe(ours, loci)} | {describe(susie_sets(panel, problems), loci)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO")
    parser.add_argument("--traits", type=int, default=40)
    parser.add_argument(
        "--data", type=Path, default=os.environ.get("MBIC_TEST_DATA", "../shared/data")
    )
    arguments = parser.parse_args()
    panel = Panel(arguments.data / "mice_hs" / "mice_hs")
    print("| Traits | Sets | Hold a causal variant | Median size | susieR: sets | Hold | Size |")
    print("|---|---|---|---|---|---|---|")
    for name in arguments.scenarios or SCENARIOS:
        print(row(panel, name, arguments.traits), flush=True)


if __name__ == "__main__":
    main()
