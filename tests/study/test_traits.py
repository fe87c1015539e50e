import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from mbic_core.study.assemble import Plan, assemble
from mbic_core.study.traits import rank_inverse_normal

NAN = np.nan


@pytest.fixture
def trait(cohort, text):
    def trait(cells, **options):
        ids = [f"s{i}" for i in range(len(cells.split()))]
        rows = "|".join(map(" ".join, zip(ids, cells.split(), strict=True)))
        return assemble(cohort(ids), Plan(pheno=text(f"IID y|{rows}"), **options)).traits["y"]

    return trait


@pytest.mark.parametrize(
    ("cells", "family", "coding"),
    [
        ("0 1 0 NA", None, "0/1"),
        ("1 2 1 -9", None, "1/2"),
        ("1 2 1 0", "binomial", "1/2"),
        ("Control Case control NA", None, "control/case"),
        ("FALSE TRUE FALSE NA", None, "false/true"),
    ],
)
def test_pitfall_05_every_case_coding_keeps_its_controls(trait, cells, family, coding):
    status = trait(cells, family=family)
    assert_array_equal(status.values, [0, 1, 0, NAN])
    assert (status.family, status.coding) == ("binomial", coding)
    assert (status.cases_and_controls, status.n_missing) == ((1, 2), 1)


def test_pitfall_05_a_score_of_0_1_2_needs_a_declared_family(trait):
    assert "--family" in str(trait("0 1 2"))
    assert_array_equal(trait("0 1 2", family="gaussian").values, [0, 1, 2])
    assert trait("0 1 2 3").family == "gaussian"
    assert "holds 3" in str(trait("0 1 3", family="binomial"))


@pytest.mark.parametrize(
    ("cells", "cause"), [("NA NA", "no value"), ("4 4 NA", "the same"), ("red blue", "is text")]
)
def test_an_unusable_trait_is_kept_as_its_reason(trait, cells, cause):
    assert cause in str(trait(cells))


def test_pitfall_04_minus_nine_is_missing_only_where_that_is_plain(trait):
    assert_array_equal(trait("1.5 -2.1 -9").values, [1.5, -2.1, NAN])
    assert "line 4, column 'y': -9 may be" in str(trait("1.5 -7 -9"))
    assert_array_equal(trait("1.5 -7 -9", minus_nine="missing").values, [1.5, -7, NAN])
    assert_array_equal(trait("1.5 3 -9", minus_nine="value").values, [1.5, 3, -9])


@given(st.lists(st.integers(-5, 5), min_size=1))
def test_rank_inverse_normal_agrees_with_scipy(values):
    expected = stats.norm.ppf((stats.rankdata(values) - 0.5) / len(values))
    assert_allclose(rank_inverse_normal(np.array(values)), expected, atol=1e-12)


def test_ranks_are_taken_among_the_samples_analysed(trait, text):
    options = {"remove": [text("s0", "remove.txt")], "rank_normalize": True}
    expected = [NAN, stats.norm.ppf(0.75), NAN, stats.norm.ppf(0.25)]
    assert_allclose(trait("5 100 NA 3", **options).values, expected)
    assert_array_equal(trait("1 1 2 1", **options).values, [NAN, 0, 1, 0])
