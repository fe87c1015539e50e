"""Sizes past 32-bit integers, and calls without end."""

import gc
import sys
import tracemalloc

import numpy as np
import pytest
from oracle import pack, problem

import mbic_core as mc


def write_sparse_bed(prefix, n, p, columns):
    """A .bed whose other variants are holes in the file, which read as two copies of A1."""
    prefix.with_suffix(".fam").write_text("".join(f"0 s{i} 0 0 0 -9\n" for i in range(n)))
    prefix.with_suffix(".bim").write_text("".join(f"1 v{j} 0 {j} A G\n" for j in range(p)))
    with prefix.with_suffix(".bed").open("wb") as file:
        file.write(b"\x6c\x1b\x01")
        file.truncate(3 + p * n // 4)
        for j, doses in columns.items():
            file.seek(3 + j * n // 4)
            file.write(pack(doses[:, None]).tobytes())
    return mc.open_genotypes(prefix)


def test_a_million_samples_and_offsets_past_two_to_the_31(tmp_path):
    n, p = 1_000_000, 8600
    assert p * n // 4 > 2**31  # bytes, so more than 2^33 genotypes
    rng = np.random.default_rng(0)
    columns = {j: rng.binomial(2, 0.9, n).astype(float) for j in (0, 2200, 4400, p - 1)}
    y = 0.02 * columns[2200] - 0.03 * columns[p - 1] + rng.standard_normal(n)
    fit = mc.select(write_sparse_bed(tmp_path / "g", n, p, columns), y, structure="none")
    assert fit.names == ["v2200", f"v{p - 1}"]
    design = np.column_stack([np.ones(n), columns[2200], columns[p - 1]])
    assert fit.coef == pytest.approx(np.linalg.lstsq(design, y)[0][1:], rel=1e-9)


@pytest.mark.parametrize("order", "CF")
def test_a_matrix_of_more_than_two_to_the_31_entries(order, tmp_path):
    n, p = 2048, 2**20 + 1
    X = np.memmap(tmp_path / "x", np.int8, "w+", shape=(n, p), order=order)
    rng = np.random.default_rng(0)
    X[:, -1] = rng.integers(-100, 100, n)
    fit = mc.select(X, X[:, -1] + rng.standard_normal(n))
    assert fit.selected.tolist() == [p - 1]
    assert fit.coef == pytest.approx([1], abs=0.002)


def test_ten_thousand_fits_leak_nothing():
    X, y, _ = problem(0, 40, 12, 2)
    strategies = ["thorough", "stepwise", "backward", "exhaustive"]

    def memory_after(n_fits):
        for i in range(n_fits):
            mc.select(X, y, strategy=strategies[i % 4], proxies=i % 3 == 0)
        gc.collect()
        sys._clear_type_cache()  # holds up to 4,096 names of attributes
        return tracemalloc.get_traced_memory()[0]

    memory_after(100)
    tracemalloc.start()
    try:
        before = memory_after(100)
        assert memory_after(10_000) - before < 10_000  # under a byte for each fit
    finally:
        tracemalloc.stop()
