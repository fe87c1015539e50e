from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mbic_core.tumor.grid import Grid, Parameters, relabellings

STATES = st.lists(
    st.tuples(st.integers(0, 3), st.integers(0, 3)).map(sorted), min_size=1, max_size=4
)


def centres(counts, parameters):
    return Grid(*counts.T, np.zeros(len(counts), dtype=bool)).centres(parameters)


def test_number_of_centres():
    assert [len(Grid.up_to(m)) for m in range(1, 7)] == [2, 4, 6, 9, 12, 16]
    assert [len(Grid.up_to(m, homozygous=True)) for m in range(1, 7)] == [4, 7, 10, 14, 18, 23]


def test_centres_of_a_half_normal_sample():
    baf, lrr = centres(np.array([[0, 0], [0, 2], [1, 5]]), Parameters(0.5, 0.5, -0.5, 1, 1, 0))
    assert list(baf) == [0.5, 0.75, 0.75]
    assert list(lrr) == [-0.5, 0, 0.5]


@given(STATES, st.floats(0.05, 0.95))
def test_aliases_keep_every_centre(states, p):
    counts, parameters = np.array(states), Parameters(p, 0.55, -0.3, 1, 1, 0.01)
    for scale, shift in relabellings(counts, 12):
        if alias := parameters.relabelled(scale, shift):
            moved = centres(np.rint(scale * counts + shift), alias)
            np.testing.assert_allclose(moved, centres(counts, parameters), atol=1e-6)


@given(STATES.filter(lambda states: np.ptp(states) > 0))
def test_relabellings_are_those_of_a_direct_search(states):
    counts, direct = np.array(states), set()
    for scale, shift in product(range(1, 37), range(-108, 19)):  # in sixths
        moved = scale * counts + shift
        if moved.min() >= 0 and moved.sum(axis=1).max() <= 36 and not (moved % 6).any():
            direct.add((scale, shift))
    found = [(round(6 * scale), round(6 * shift)) for scale, shift in relabellings(counts, 6)]
    assert sorted(found) == sorted(direct - {(6, 0)})


def test_doubling_raises_the_normal_fraction():
    assert Parameters(0.25, 1, 0, 1, 1, 0).relabelled(2, 0).normal_fraction == pytest.approx(0.4)
