import csv
import io
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mbic_core.writers.tsv import as_cell, p_value_text, write_tsv


def written(columns, **options):
    file = io.BytesIO()
    write_tsv(file, columns, **options)
    return list(csv.reader(io.StringIO(file.getvalue().decode(), newline=""), delimiter="\t"))


def test_every_kind_of_column():
    columns = {
        "TRAIT": "height",
        "ID": pa.chunked_array([["rs1"], [None]]),
        "CHROM": pa.array(["X", "X"]).dictionary_encode(),
        "POS": np.array([123456789, -9]),
        "BETA": [-0.123456789, float("nan")],
        "NOTE": ["007", None],
        "N": 12,
    }
    assert written(columns) == [
        list(columns),
        ["height", "rs1", "X", "123456789", "-0.123457", "007", "12"],
        ["height", "NA", "X", "-9", "NA", "NA", "12"],
    ]


def test_no_rows_leave_the_header_and_single_values_make_one_row():
    assert written({"TRAIT": "y", "ID": []}) == [["TRAIT", "ID"]]
    assert written({"TRAIT": "y", "N": 3}, header=False) == [["y", "3"]]


def test_columns_of_different_lengths_are_refused():
    with pytest.raises(ValueError, match="differ in length"):
        written({"a": [1], "b": [1, 2]})


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", '=A1&"x"'])
def test_formulas_stay_text(text):
    safe = "'" + text
    assert written({text: pa.array([None, "a", text])}) == [[safe], ["NA"], ["a"], [safe]]


@pytest.mark.parametrize(
    "text", [".", "-", "--", "+", "-9", "-1.5e-8", "HLA-A", "1:5_A=G", "<DEL>"]
)
def test_ordinary_text_is_unchanged(text):
    assert as_cell(text) == text
    assert written({"ID": [text]})[1] == [text]


@given(st.lists(st.text('a1é=+-@"\t\n\r ,'), max_size=6))
def test_any_text_comes_back_as_one_cell(texts):
    rows = written({"ID": texts, "N": 1}, header=False)
    assert [row[0].removeprefix("'") for row in rows] == texts
    assert not any(row[0].lstrip().startswith(("=", "@")) for row in rows)


@given(st.lists(st.floats(allow_nan=False), min_size=1))
def test_floats_keep_six_digits(values):
    cells = [row[0] for row in written({"x": values}, header=False)]
    assert [float(cell) for cell in cells] == pytest.approx(values, rel=5.0001e-6, abs=0)
    assert all(len(Decimal(cell).normalize().as_tuple().digits) <= 6 for cell in cells)


def test_rows_cross_batches_in_order():
    numbers = np.arange(70_000)
    rows = written({"a": numbers, "b": pa.array(numbers.astype(str))}, header=False, threads=3)
    assert rows == [[str(number)] * 2 for number in numbers]


def test_p_values_do_not_underflow():
    neg_log10_p = np.array([0, 2, 7.0000000001, 412 - np.log10(2.5), np.inf, np.nan])
    assert p_value_text(neg_log10_p).to_pylist() == ["1", "0.01", "1e-7", "2.5e-412", "0", None]
