"""The memory that a search takes beyond its input.

python bench/memory.py
"""

import tracemalloc

import numpy as np
from harness import (
    DATA,
    MBIC,
    THREADS,
    autoregressive,
    cohort,
    response,
    run_process,
    study_options,
)

import mbic_core as mc

if __name__ == "__main__":
    X = autoregressive(2000, 50_000, 0.5)
    y = response(X, 40)
    mc.select(X[:, :9], y)  # imports
    for order in "CF":
        X = np.asarray(X, order=order)
        tracemalloc.start()
        mc.select(X, y, threads=THREADS)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"2,000 x 50,000, order {order}: {peak / 2**20:.0f} MB, {peak / X.nbytes:.1%} of X")
    for name in "big", "miss":
        options = *study_options(cohort(name)), "--threads", THREADS, "--out", DATA / "out"
        usage = run_process(*MBIC, "select", *options)
        print(f"mbic select on {name}.bed: {usage.megabytes:.0f} MB beyond the mapped file")
