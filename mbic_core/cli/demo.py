"""``mbic demo``: a search on a simulated cohort, beside the truth."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from mbic_core.cli import ExitCode
from mbic_core.files.genotypes import Genotypes, open_genotypes
from mbic_core.results.fit import Fit
from mbic_core.results.tables import aligned
from mbic_core.selection import select
from mbic_core.simulate import Cohort, Truth, simulate
from mbic_core.study.assemble import Plan, assemble
from mbic_core.study.candidates import filled_doses
from mbic_core.study.traits import Trait

_PROXY_R2 = 0.5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="another cohort")


def run(arguments: argparse.Namespace) -> ExitCode:
    cohort = Cohort(samples=2_000, variants=50_000, signals=8, seed=arguments.seed)
    print(
        f"Simulating {cohort.samples:,} samples at {cohort.variants:,} variants in blocks of "
        f"linkage disequilibrium; {cohort.signals} variants affect the trait."
    )
    with TemporaryDirectory(prefix="mbic-demo-") as folder:
        prefix = Path(folder, "demo")
        truth = simulate(prefix, cohort)
        genotypes = open_genotypes(f"{prefix}.bed")
        plan = Plan(pheno=Path(f"{prefix}.pheno.tsv"), covar=Path(f"{prefix}.covar.tsv"))
        study = assemble(genotypes, plan)
        (trait,) = study.traits.values()
        assert isinstance(trait, Trait)
        fit = select(genotypes, trait.values, covariates=study.covariates)
        print(f"{fit.criterion} selects {len(fit.selected)} of {fit.n_candidates:,} candidates.\n")
        print(*_compare(genotypes, truth, fit), sep="\n")
    print("\nNext: 'mbic simulate --out cohort' writes such files; 'mbic select --help' goes on.")
    return ExitCode.OK


def _compare(genotypes: Genotypes, truth: Truth, fit: Fit) -> list[str]:
    """Each signal beside the selected variant most like it, then any other selected variant."""
    signals, everyone = truth.variants[0], np.ones(genotypes.shape[0], bool)
    doses = [filled_doses(genotypes, variant, everyone) for variant in (*signals, *fit.selected)]
    r2 = np.corrcoef(doses)[: len(signals), len(signals) :] ** 2

    rows: list[tuple[object, ...]] = []
    others = set(range(len(fit.selected)))
    names = genotypes.variants.ids(signals)
    for name, effect, likeness in zip(names, truth.effects[0], r2, strict=True):
        if likeness.max(initial=0) > _PROXY_R2:
            pick = int(likeness.argmax())
            others.discard(pick)
            rows.append((name, effect, fit.names[pick], fit.coef[pick], likeness[pick]))
        else:
            rows.append((name, effect, "missed", "", ""))
    n_found = len(fit.selected) - len(others)
    rows += [("none", "", fit.names[pick], fit.coef[pick], "") for pick in sorted(others)]
    header = ("TRUE", "TRUE_BETA", "SELECTED", "BETA", "R2")
    return [
        *aligned(dict(zip(header, zip(*rows, strict=True), strict=True))),
        "",
        f"Found {n_found} of {len(signals)} signals (r2 > {_PROXY_R2}), "
        f"with {len(others)} false selections.",
    ]
