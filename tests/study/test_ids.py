import pytest
from hypothesis import given
from hypothesis import strategies as st

from mbic_core import InputError
from mbic_core.study.ids import ABSENT, Ids, locate, match


def ids(words):
    """IDs from words such as "a b", or with families "F:a F:b"."""
    *fid, iid = map(list, zip(*(word.split(":") for word in words.split()), strict=True))
    return Ids("a file", iid, *fid)


@given(st.permutations(range(12)), st.integers(1, 12))
def test_any_order_and_subset_is_matched(order, n_rows):
    listed = order[:n_rows]
    samples = Ids("x", [f"s{i}" for i in range(10)])
    expected = [listed.index(i) if i in listed else ABSENT for i in range(10)]
    assert list(locate(samples, Ids("y", [f"s{i}" for i in listed]))) == expected


@pytest.mark.parametrize(
    ("samples", "rows"),
    [
        ("a b", "b:b a:a"),
        ("F:a G:b", "b a"),
        ("0:a 0:b", "b:b a:a"),
        ("F:a G:b", "b:b a:a"),
        ("F:1 G:1", "G:1 F:1"),
        ("1_1 2_2", "2:2 1:1"),
        ("F:1 G:1", "G_1 F_1"),
    ],
)
def test_pitfall_03_fid_conventions(samples, rows):
    assert list(match(ids(samples), ids(rows))) == [1, 0]


@pytest.mark.parametrize(
    ("samples", "rows", "cause"),
    [
        ("a b", "x y", r"\('x', 'y'\) is a sample of a file \('a', 'b'\)"),
        ("F:1 G:1 G:2", "1 2", "'1' in more than one family"),
        ("1 2", "F:1 G:1 G:2", "'1' in more than one family"),
        ("F:a G:b", "F:a H:b", "differ only in FID"),
        ("a b", "a b a", "'a' more than once"),
        ("007 108", "7 108", "'7' where a file has '007'"),
        ("B73 a", "b73 a", "letter case"),
    ],
)
def test_pitfall_03_doubtful_matches_stop_and_show_the_ids(samples, rows, cause):
    with pytest.raises(InputError, match=cause):
        match(ids(samples), ids(rows))


def test_the_same_iid_in_another_family_is_another_sample():
    assert list(match(ids("F:1 G:1"), ids("F:1 H:1"))) == [0, ABSENT]
