import math
import pickle
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mbic_core as mc
from mbic_core.criteria import penalty_table

log = math.log


@given(
    rss=st.floats(1e-6, 1e9),
    n=st.integers(2, 10**6),
    k=st.integers(0, 300),
    p=st.integers(300, 10**8),
)
def test_formulas_against_exact_integer_arithmetic(rss, n, k, p):
    bic = n * log(rss) + k * log(n)
    close = partial(pytest.approx, rel=1e-13, abs=1e-9)
    assert mc.aic(rss, n, k) == close(n * log(rss) + 2 * k)
    assert mc.bic(rss, n, k, p) == close(bic)
    assert mc.mbic(rss, n, k, p) == close(bic + 2 * k * log(p / 4))
    assert mc.mbic2(rss, n, k, p) == close(bic + 2 * k * log(p) - 2 * log(math.factorial(k)))
    assert mc.mbic2(rss, n, k, p, c=4) == close(mc.mbic2(rss, n, k, p) - 2 * k * log(4))
    assert mc.ebic(rss, n, k, p, gamma=0.5) == close(bic + log(math.comb(p, k)))


@pytest.mark.parametrize("k", [0, 1, 2, 50, 10**8 - 1, 10**8])
def test_ebic_keeps_its_digits_at_a_hundred_million_candidates(k):
    assert mc.ebic(1.0, 1, k, 10**8) == pytest.approx(2 * log(math.comb(10**8, k)), rel=1e-14)


@pytest.mark.parametrize("criterion", [mc.aic, mc.bic, mc.mbic, mc.mbic2, mc.ebic])
def test_arguments_broadcast(criterion):
    table = criterion([[1.5], [2.5]], 100, np.arange(3), np.int32(40))
    assert table.tolist() == [[criterion(rss, 100, k, 40) for k in range(3)] for rss in (1.5, 2.5)]
    assert isinstance(criterion(np.float32(2), np.int64(9), 1, 40), float)
    assert pickle.loads(pickle.dumps(criterion)) is criterion


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mc.mbic(1, 10, 1, 3), "c is 4 but p is 3"),
        (lambda: mc.mbic2(1, 10, 1, 30, c=0), "c is 0"),
        (lambda: mc.ebic(1, 10, [1, 31], 30), "k is 31 but p is 30"),
        (lambda: mc.ebic(1, 10, 1, 30, gamma=-1), "gamma is -1"),
        (lambda: mc.bic(0, 10, 1), "rss is 0"),
        (lambda: mc.bic([1, math.nan], 10, 1), "rss is nan"),
        (lambda: mc.aic(1, 0, 1), "n is 0"),
        (lambda: mc.aic(1, 10, -1), "k is -1"),
        (lambda: mc.aic([1, 2], 10, [1, 2, 3]), "broadcast"),
        (lambda: mc.aic("many", 10, 1), "expected numbers"),
    ],
)
def test_values_outside_the_domain_are_named(call, message):
    with pytest.raises(mc.InputError, match=message):
        call()


def test_a_users_criterion_may_take_scalars_only():
    def hannan_quinn(rss, n, k, p):
        return n * log(rss) + 2 * k * log(log(n))

    assert penalty_table(hannan_quinn, 50, 9, 2) == pytest.approx(2 * log(log(50)) * np.arange(3))


def test_a_criterion_of_another_form_is_refused():
    with pytest.raises(mc.InputError, match="n ln RSS plus a penalty"):
        penalty_table(lambda rss, n, k, p: rss + 2 * k, 50, 9, 2)
