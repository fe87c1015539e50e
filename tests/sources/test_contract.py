"""One contract over every kind of storage, and every kernel that this processor runs."""

import numpy as np
import pandas as pd
import pytest
from oracle import doses, imputed, moves_of, pack, response
from scipy import sparse

import mbic_core as mc
from mbic_core import _sweep
from mbic_core.files.variants import Variants
from mbic_core.sources.candidates import Candidates


class InMemoryGenotypes:
    included = None
    parts = ()

    def __init__(self, G, parts):
        self.shape, self.parts = G.shape, parts
        self.variants = Variants.from_records(
            ("1", j, f"v{j}", "G", "A") for j in range(G.shape[1])
        )


def memory_map(G, folder):
    np.save(folder / "x.npy", G)
    return np.load(folder / "x.npy", mmap_mode="r")


def mixed_frame(G, _):
    return pd.DataFrame(G).astype({0: "float32", 1: "Int8", 2: "Float64"})


STORAGE = {
    "C order": lambda G, _: G,
    "Fortran order": lambda G, _: np.asfortranarray(G),
    "float32": lambda G, _: G.astype(np.float32),
    "big-endian": lambda G, _: G.astype(">f8"),
    "strided": lambda G, _: np.repeat(G[::-1], 2, axis=1)[::-1, ::2],
    "masked int8": lambda G, _: np.ma.array(np.nan_to_num(G).astype(np.int8), mask=np.isnan(G)),
    "memory map": memory_map,
    "frame": mixed_frame,
    "csc": lambda G, _: sparse.csc_array(G),
    "csr": lambda G, _: sparse.csr_matrix(G),
    "coo": lambda G, _: sparse.coo_array(G),
    "Fortran float32": lambda G, _: np.asfortranarray(G, np.float32),
    "packed": lambda G, _: InMemoryGenotypes(G, [pack(G)]),
    "two files": lambda G, _: InMemoryGenotypes(G, [pack(G[:, :9]), pack(G[:, 9:])]),
    "calls and dosages": lambda G, _: InMemoryGenotypes(
        G, [pack(G[:, :9]), np.ascontiguousarray(G[:, 9:].T, np.float32)]
    ),
}
CASES = [(storage, _sweep.KERNELS[0]) for storage in STORAGE] + [
    (storage, kernel)
    for storage in ("C order", "Fortran order", "packed")
    for kernel in _sweep.KERNELS[1:]
]


@pytest.fixture(params=CASES, ids="-".join)
def store(request, tmp_path, monkeypatch):
    storage, kernel = request.param
    monkeypatch.setattr("mbic_core.sources.base.KERNEL", kernel)
    return lambda G: STORAGE[storage](G, tmp_path)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("missing", [0, 0.002, 0.2])
@pytest.mark.parametrize(("subset", "centred"), [(False, True), (True, True), (True, False)])
def test_a_source_answers_as_numpy_does(store, missing, subset, centred):
    rng = np.random.default_rng(0)
    G = doses(rng, 301, 45, missing=missing)
    rows = np.flatnonzero(rng.random(301) < 0.7) if subset else np.arange(301)
    G[np.setdiff1d(np.arange(301), rows)[:1], 7] = np.nan
    X = imputed(G[rows])
    X = X - centred * X.mean(axis=0)
    vectors = rng.standard_normal((6, len(rows)))

    source = Candidates(store(G)).source(rows, centred)
    exact, rough = source.probe(vectors), source.probe(vectors, 0.02)
    rounded = vectors if rough.errors is None else vectors - rough.errors
    for span in source.spans:
        source.survey(span)
        close = {"rtol": 1e-12, "atol": 1e-11}
        np.testing.assert_allclose(source.cross(span, exact), vectors @ X[:, span], **close)
        np.testing.assert_allclose(source.cross(span, rough), rounded @ X[:, span], **close)
        squares = source.weighted_squares(span, exact)
        np.testing.assert_allclose(squares, vectors @ X[:, span] ** 2, **close)
    assert np.linalg.norm(vectors - rounded) <= 0.02 * np.linalg.norm(vectors)
    np.testing.assert_array_equal(source.observed, (~np.isnan(G[rows])).sum(axis=0))
    np.testing.assert_allclose(source.means, np.nanmean(G[rows], axis=0))
    np.testing.assert_allclose(source.squares, (X * X).sum(axis=0))
    some = np.array([44, 3, 10, 4])
    np.testing.assert_allclose(source.read(some), X[:, some].T, atol=1e-14)
    np.testing.assert_array_equal(
        source.values(some, np.zeros(4), np.full(4, np.nan)), G[rows][:, some].T
    )


@pytest.fixture(scope="module")
def hard_problems():
    """Linked and repeated variants, with the searches of a plain array held whole."""
    problems = []
    for seed in (3, 4, 5):
        rng = np.random.default_rng(seed)
        G = doses(rng, 250, 400, rho=0.97, missing=0.01 * (seed % 3))
        G[:, 300:340], G[:, 340:380] = G[:, 20:60], 2 - G[:, 60:100]
        y = response(rng, G[:, :100], 18, effect=1.5)[0]
        y[: 20 * (seed % 3)] = np.nan
        covariates = rng.standard_normal((250, 2))
        problems.append((G, y, covariates, mc.select(G, y, covariates=covariates, threads=1)))
    assert any(step.action == "jump" for *_, fit in problems for step in fit.steps)
    return problems


@pytest.mark.usefixtures("small_blocks")
def test_storage_blocks_and_threads_do_not_change_the_search(store, hard_problems):
    for threads, (G, y, covariates, expected) in enumerate(hard_problems, start=1):
        fit = mc.select(store(G), y, covariates=covariates, structure="none", threads=threads)
        assert moves_of(fit) == moves_of(expected)
        np.testing.assert_allclose(fit.coef, expected.coef, rtol=1e-10)
        np.testing.assert_allclose(fit.score(store(G)), expected.score(G), atol=1e-10)
