"""Time and size of the report on a cohort from `mbic simulate`, beside the search.

python bench/report.py PREFIX [PICTURE.png]
"""

import sys
import time
from pathlib import Path

import pandas as pd

import mbic_core as mc


def main(prefix: str, picture: str | None = None) -> None:
    genotypes = mc.open_genotypes(f"{prefix}.bed")
    y = pd.read_csv(f"{prefix}.pheno.tsv", sep="\t", index_col=["FID", "IID"]).Y1
    covariates = pd.read_csv(f"{prefix}.covar.tsv", sep="\t")
    page = Path(f"{prefix}.html")

    start = time.perf_counter()
    fit = mc.select(genotypes, y, covariates=covariates)
    searched = time.perf_counter()
    evidence = mc.Evidence(fit, genotypes, y, covariates)
    mc.save_report({"Y1": evidence}, page)
    search, report = searched - start, time.perf_counter() - searched
    print(
        f"{genotypes!r}, {len(fit.selected)} selected: search {search:.2f} s; report "
        f"{report:.2f} s ({report / search:.1f} searches), {page.stat().st_size / 1e6:.2f} MB"
    )
    if picture:
        mc.plot_manhattan(evidence).savefig(picture, dpi=100)


if __name__ == "__main__":
    main(*sys.argv[1:])
