import platform
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import pack

from mbic_core import _sweep


@pytest.mark.parametrize("kernel", _sweep.KERNELS)
@given(
    seed=st.integers(0, 1000),
    n=st.integers(1, 70) | st.sampled_from([255, 256, 257, 2049, 33_000]),
    p=st.integers(1, 9),
    width=st.integers(1, 40) | st.just(143),
    missing=st.sampled_from([0.001, 0.6]),
)
def test_products_equal_numpys_at_every_shape(kernel, seed, n, p, width, missing):
    rng = np.random.default_rng(seed)
    G = np.where(rng.random((n, p)) < missing, np.nan, rng.integers(0, 3, (n, p)))
    vectors, fill = rng.standard_normal((width, n)), rng.random(p)
    samples = _sweep.Samples(np.arange(n), n, kernel)
    digits = _sweep.Digits(samples, vectors, np.full(width, 0.02))
    expected = (vectors - digits.errors) @ np.where(np.isnan(G), fill, G)
    for claimed_rate in (1e-9, 1):  # which chooses between the two routes for missing calls
        products = digits.cross(pack(G), fill, np.zeros(p), claimed_rate)
        np.testing.assert_allclose(products, expected, atol=1e-9)
    counts = np.column_stack([np.isnan(G).sum(0), (G == 1).sum(0), (G == 0).sum(0)])
    np.testing.assert_array_equal(samples.count(pack(G)), counts)


@pytest.mark.parametrize("kernel", _sweep.KERNELS)
@pytest.mark.parametrize("level", [1.0, -1.0])
def test_sums_do_not_overflow_at_the_sample_limit(kernel, level):
    n = _sweep.SAMPLE_LIMIT
    samples = _sweep.Samples(np.arange(n), n, kernel)
    calls = np.repeat(np.array([[0x00], [0x55]], np.uint8), n // 4, axis=1)  # all 2, all missing
    digits = _sweep.Digits(samples, np.full((1, n), level), np.zeros(1))
    products = digits.cross(calls, np.array([0, 0.5]), np.zeros(2), 1e-9)
    np.testing.assert_allclose(products, [[2 * n * level, 0.5 * n * level]], rtol=1e-14)


@pytest.mark.parametrize("kernel", _sweep.KERNELS)
@given(
    n=st.integers(1, 70) | st.just(2100),
    p=st.integers(1, 70) | st.just(600),
    width=st.integers(1, 14),
    dtype=st.sampled_from(["f8", "f8", "f8", "f4", "i1", "u1", "?", "i4"]),
    order=st.sampled_from("CF"),
    features=st.sets(st.sampled_from(["rows", "columns", "squared", "gaps"])),
)
@settings(max_examples=150)
def test_dense_tiles_equal_numpys(kernel, n, p, width, dtype, order, features):
    rng = np.random.default_rng(n * p)
    X = np.asarray(rng.integers(-9, 200, (n, p)).astype(dtype), order=order)
    if X.dtype.kind == "f" and "gaps" in features:
        X[1:][rng.random((n - 1, p)) < 0.1] = np.nan
    rows = rng.permutation(n) if "rows" in features else None
    columns = rng.permutation(p) if "columns" in features else None
    tile = _sweep.Tile(X, rows, columns, kernel)
    X = X if rows is None else X[rows]
    X = (X if columns is None else X[:, columns]).astype(float)
    shifts, fills = rng.random((2, p))
    cleaned = np.where(np.isnan(X), fills, X - shifts)
    np.testing.assert_array_equal(tile.read(shifts, fills), cleaned.T)

    vectors, products = rng.random((width, n + _sweep.VECTOR_PADDING)), np.ones((width, p))
    squared = "squared" in features
    tile.add_products(shifts, fills if "gaps" in features else None, vectors, 0, squared, products)
    np.testing.assert_allclose(products, 1 + vectors[:, :n] @ cleaned ** (1 + squared))

    observed, means, squares = np.zeros(p, np.intp), np.zeros(p), np.zeros(p)
    assert tile.add_moments(observed, means, squares)
    np.testing.assert_allclose(means, np.nanmean(X, axis=0), atol=1e-12)
    np.testing.assert_allclose(squares, observed * np.nanvar(X, axis=0), atol=1e-9)


TARGETS = {
    "x86_64": ("x86_64-linux-gnu-gcc", "qemu-x86_64", "avx2", ["-mavx2", "-mfma"]),
    "aarch64": ("aarch64-linux-gnu-gcc", "qemu-aarch64", "neon", []),
}


@pytest.mark.parametrize("machine", TARGETS)
def test_kernels_on_extreme_digits_natively_or_under_emulation(machine, tmp_path):
    compiler, emulator, kernel, flags = TARGETS[machine]
    runner = [] if platform.machine() == machine else [emulator]
    if not all(map(shutil.which, [compiler, *runner])) or not (runner or kernel in _sweep.KERNELS):
        pytest.skip(f"needs {compiler} and {emulator}")
    here, program = Path(__file__).parent, tmp_path / "check"
    kernels = here.parents[1] / "src" / "kernels"
    sources = [here / "check_kernels.c", kernels / f"{kernel}.c"]
    options = ["-O3", "-static", f"-I{kernels}", f"-DCHECKED=kernels_{kernel}", *flags]
    subprocess.run([compiler, *options, *sources, "-o", program], check=True)
    output = subprocess.run([*runner, program], capture_output=True, text=True).stdout
    assert output == f"{kernel}: 0 wrong\n"
