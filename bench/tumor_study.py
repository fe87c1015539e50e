"""How often each selector finds a simulated tumour's maximum copy number.

    python bench/tumor_study.py [SCENARIO ...] [--runs 40]
    python bench/tumor_study.py --dilution segments.csv

Each scenario has `runs` samples for each true maximum copy number from 3 to 7.
"""

import argparse
from time import perf_counter

import numpy as np

from mbic_core import tumor
from mbic_core.files.tables import read_table

NOISE = (0.005, 0.02)  # between segments, in BAF and LRR
SCENARIOS = {  # the model fitted, and the simulator's settings
    "specified": ("robust", {}),
    "subclonal": ("robust", {"subclonal": 0.3, "segment_sd": NOISE}),
    "noisy": ("robust", {"segment_sd": (0.015, 0.05)}),
    "subclonal-2000": ("robust", {"subclonal": 0.3, "segment_sd": NOISE, "n_segments": 2000}),
    "rare": ("robust", {"top_share": 0.025}),
    "rare-subclonal": ("robust", {"top_share": 0.025, "subclonal": 0.3, "segment_sd": NOISE}),
    "keribin-specified": ("keribin", {"homozygous": True}),
    "keribin-subclonal": ("keribin", {"homozygous": True, "subclonal": 0.1, "segment_sd": NOISE}),
}
ASCAT_PURITY = {0.3: 0.27, 0.34: 0.31, 0.5: 0.41, 0.79: 0.78, 1.0: 0.98}  # version 3.2.0


def study(name: str, runs: int) -> None:
    model, settings = SCENARIOS[name]
    excess, errors, seconds, rejected = [], [], [], []
    for truth in range(3, 8):
        for run in range(runs):
            sample = tumor.simulate(truth, seed=1000 * truth + run, **settings)
            start = perf_counter()
            fit = tumor.fit(sample.baf, sample.lrr, sample.n_snps, model=model)
            seconds.append(perf_counter() - start)
            choices = fit.selection.choices | {"staged": fit.max_copy_number}
            excess.append([(choices[key] or np.nan) - truth for key in tumor.SELECTORS])
            errors.append(abs(fit.normal_fraction - sample.normal_fraction))
            if fit.selection.verdicts:
                rejected.append(not fit.selection.verdicts["bic"].accepted)
    close = np.mean(np.less(errors, 0.02))
    print(f"{name}: {len(errors)} samples, median {np.median(seconds):.2f} s each")
    print(f"  normal fraction: median error {np.median(errors):.5f}, within 0.02 in {close:.1%}")
    print(f"  the verdict rejects BIC in {sum(rejected)} of {len(rejected)} with a linear tail")
    for selector, column in zip(tumor.SELECTORS, np.transpose(excess), strict=True):
        right, over, under = (np.mean(np.sign(column) == sign) for sign in (0, 1, -1))
        print(f"  {selector:<10} right {right:6.1%}  over {over:6.1%}  under {under:6.1%}")


def dilution(path: str) -> None:
    """The GSE11976 dilution series, whose true maximum copy number is 4."""
    table = read_table(path)
    for nominal, ascat in ASCAT_PURITY.items():
        rows = table.numbers("cellularity") == nominal
        print(f"nominal {nominal:.2f}  ASCAT {ascat:.2f}", end="")
        for baf in "baf_het_unfolded", "baf_het_mirrored":
            fit = tumor.fit(*table.matrix([baf, "lrr_het", "n_het"])[rows].T)
            print(f"  {baf[8:]} {fit.purity:.3f} (m = {fit.max_copy_number})", end="")
        both = [["baf_het_mirrored", "lrr_het", "n_het"], ["baf_hom", "lrr_hom", "n_hom"]]
        fit = tumor.fit(*np.vstack([table.matrix(each)[rows] for each in both]).T, model="keribin")
        choices = [
            f"{key} {fit.selection.choices[key]}" for key in ("bic", "averaged", "underlying")
        ]
        print("  keribin:", ", ".join(choices))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scenarios", nargs="*", help=f"default: all of {', '.join(SCENARIOS)}")
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--dilution", metavar="CSV")
    arguments = parser.parse_args()
    if arguments.dilution:
        dilution(arguments.dilution)
    else:
        for scenario in arguments.scenarios or SCENARIOS:
            study(scenario, arguments.runs)
