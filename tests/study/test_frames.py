import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from mbic_core import InputError
from mbic_core.study.frames import align

NAN = np.nan


@pytest.mark.parametrize(
    "data",
    [
        pd.Series([3, 1, 9], index=["3", "1", "9"], name="y"),
        pd.Series([3, 1, None], index=pd.Index([3, 1, 2], name="id"), name="y", dtype="Int64"),
        pd.Series(["3", "1"], index=pd.MultiIndex.from_tuples([("F", "3"), ("F", "1")])),
        pd.DataFrame({"FID": "F", "IID": [3, 1], "y": [3.0, 1.0]}),
        pd.DataFrame({"#FID": "F", "IID": [3, 1], "y": [3.0, 1.0]}),
        pd.DataFrame({"#IID": [3, 1], "y": [3.0, 1.0]}),
        pd.DataFrame({"FID": "F", "IID": [3, 1], "y": [3.0, 1.0]}).set_index("IID"),
        pd.DataFrame({"FID": 0, "y": [3.0, 1.0]}, index=["3", "1"]),
    ],
)
def test_rows_follow_the_genotypes(cohort, data):
    matrix, names = align(data, cohort(["F 1", "F 2", "F 3"]), None, "y")
    assert_array_equal(matrix, [[1], [NAN], [3]])
    assert names == ["y"]


def test_row_numbers_are_not_taken_for_ids(cohort):
    with pytest.raises(InputError, match="row numbers"):
        align(pd.Series([5.0, 6, 7]), cohort(["1", "2", "3"]), None, "y")


def test_rows_follow_the_index_of_a_frame():
    y = pd.Series([1.0, 2.0], index=["a", "b"])
    assert_array_equal(align(y, None, pd.Index(["b", "c", "a"]), "y")[0], [[2], [NAN], [1]])
    assert_array_equal(align(y, None, None, "y")[0], [[1], [2]])
    with pytest.raises(InputError, match="No label"):
        align(y, None, pd.RangeIndex(2), "y")


def test_repeated_labels_pair_only_with_the_same_index():
    y = pd.Series([1.0, 2.0], index=["a", "a"])
    assert_array_equal(align(y, None, y.index, "y")[0], [[1], [2]])
    with pytest.raises(InputError, match="repeats 'a'"):
        align(y, None, pd.Index(["a", "b"]), "y")


def test_text_and_categories_are_dummy_coded():
    frame = pd.DataFrame(
        {"sex": ["M", "F", None, "F"], "batch": pd.Categorical([2, 1, 1, 2]), "ok": [True] * 4}
    )
    matrix, names = align(frame, None, None, "covariates")
    assert names == ["sex=M", "batch=2", "ok"]
    assert_array_equal(matrix.T, [[1, 0, NAN, 0], [1, 0, 0, 1], [1, 1, 1, 1]])


@pytest.mark.parametrize("role", ["y", "covariates"])
def test_a_typo_is_named(role):
    with pytest.raises(InputError, match="'age' holds '4O' for 'c'"):
        align(pd.Series(["31", "31", "4O"], index=[*"abc"], name="age"), None, None, role)
