import csv
import gzip
import io
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from mbic_core import InputError
from mbic_core.files import delimited
from mbic_core.files.samples import read_oxford_samples, read_samples
from mbic_core.files.tables import read_list, read_table
from mbic_core.files.variants import read_variants

CLEAN = "IID\tage\ty\n007\t30\t1.5\nNA\t41\tNA\n10E1\t52\t-0.25\n"
CSV = CLEAN.replace("\t", ",")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")

    def save(content, name="t.txt"):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder / name

    return save


def column(saved, cells):
    return read_table(saved("id;y\n" + "".join(f"s{i};{c}\n" for i, c in enumerate(cells))))


def assert_is_clean(table, id_name="iid"):
    assert table.text(id_name) == ["007", "NA", "10E1"]
    assert_array_equal(table.matrix(["age", "y"]), [[30, 1.5], [41, np.nan], [52, -0.25]])


FORMS = {
    "tabs": CLEAN,
    "commas": CSV,
    "commas and spaces": CSV.replace(",", ", "),
    "semicolons and decimal commas": CLEAN.replace("\t", ";").replace(".", ","),
    "spaces and decimal commas": CLEAN.replace("\t", " ").replace(".", ","),
    "quoted decimal commas": CSV.replace("1.5", '"1,5"').replace("-0.25", '"-0,25"'),
    "aligned": "  " + CLEAN.replace("\t", "   ").replace("\n", " \n  "),
    "header typed with spaces": CLEAN.replace("\t", " ", 2),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN[:-1],
    "byte order mark": "\ufeff" + CSV,
    "empty rows": "\n" + CSV.replace("\n", "\n\n,,\n  \n"),
    "rule under the header": CSV.replace("\n", "\n---,-,-\n", 1),
    "title": "Trial of 2020\n\n" + CLEAN,
    "padded title": "Trial,,\nExported,2020-01-01,\n,,\n" + CSV,
    "comments": "# made in R\n" + CSV.replace("\nNA", "\n# checked twice\nNA"),
    "commented header": "# " + CSV,
    "separator line": "sep=,\n" + CSV,
    "trailing separators": CSV.replace("\n", ",\n"),
    "trailing separators on rows": CSV.replace("\n", ",\n").replace(",\n", "\n", 1),
    "trailing separator on the header": CSV.replace("\n", ",\n", 1),
    "empty cell": CLEAN.replace("\tNA\n", "\t\n"),
    "minus sign": CLEAN.replace("-", "\u2212"),
    "other case": CLEAN.replace("IID\tage\ty", " iid \tAGE\tY"),
    "write.table": '"IID" "age" "y"\n"1" "007" 30 1.5\n"2" "NA" 41 NA\n"5" "10E1" 52 -0.25\n',
    "sorted in R": '"IID" "age" "y"\n"9" "007" 30 1.5\n"8" "NA" 41 NA\n"5" "10E1" 52 -0.25\n',
    "to_csv": ",IID,age,y\n0,007,30,1.5\n1,NA,41,\n2,10E1,52,-0.25\n",
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("id_name", ["IID", "Taxa"])
def test_pitfall_15_a_file_as_people_save_it_reads_like_a_clean_one(saved, form, id_name):
    text = FORMS[form].replace("IID", id_name).replace("iid", id_name)
    assert_is_clean(read_table(saved(text)), id_name)


def test_an_id_column_tells_the_header_from_a_title_as_wide(saved):
    assert_is_clean(read_table(saved("Trial,plot B,draft\n" + CSV)))


def test_pitfall_15_a_missing_header_loses_no_sample(saved):
    table = read_table(saved("f a NA sick\nf b 2 NA\nf c 3 NA\n"))
    assert (table.has_header, table.text(1)) == (False, ["a", "b", "c"])
    with pytest.raises(InputError, match="has no header"):
        table.numbers("y")


def test_compressed_files(saved):
    halves = gzip.compress(CSV[:20].encode()) + gzip.compress(CSV[20:].encode())
    assert_is_clean(read_table(saved(halves, "t.csv.GZ")))
    assert_is_clean(read_table(saved(pa.compress(CSV.encode(), "zstd", asbytes=True), "t.zst")))
    with pytest.raises(InputError, match=r"Cannot read .*t\.gz"):
        read_table(saved(halves[:-12], "t.gz"))


def test_parquet(tmp_path):
    columns = {
        "IID": ["007", "NA", "10E1"],
        "age": [30, 41, 52],
        "y": pa.array([1.5, None, -0.25], pa.float32()),
        "site": pa.array(["b", None, "a"]).dictionary_encode(),
        "visits": [[1], [], [2]],
        "z": [0, np.inf, 1],
    }
    pa.parquet.write_table(pa.table(columns), tmp_path / "t.parquet")
    table = read_table(tmp_path / "t.parquet")
    assert_is_clean(table)
    assert not table.is_numeric("site")
    assert table.categories("site")[0].tolist() == [1, -1, 0]
    with pytest.raises(InputError, match="column 'visits': holds list"):
        table.numbers("visits")
    with pytest.raises(InputError, match="row 2, column 'z': 'inf' is infinite"):
        table.numbers("z")


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "", ".", "n/a", "NaN", "#N/A", "-"], [1] + [np.nan] * 6),
        (["+1", " .5 ", "1E-3", "2."], [1, 0.5, 0.001, 2]),
        (["1,234", "0,5", "7"], [1.234, 0.5, 7]),
        (["1,234,567.5", "12.5"], [1234567.5, 12.5]),
        (["1.234,5", "12,5", "1\u00a0000"], [1234.5, 12.5, 1000]),
        (["1.234", "5.678"], [1.234, 5.678]),
    ],
)
def test_spellings_of_numbers(saved, cells, values):
    table = column(saved, cells)
    assert table.is_numeric("y")
    assert_array_equal(table.numbers("y"), values)


def test_pitfall_04_minus_nine_is_left_to_the_caller(saved):
    assert column(saved, ["-9", "2"]).numbers("y").tolist() == [-9, 2]


@pytest.mark.parametrize("cells", [["950", "1,234"], ["0,5", "1.234"], ["0.5", "1,234"]])
def test_a_mark_that_could_be_either_is_refused(saved, cells):
    with pytest.raises(InputError, match=r"line 3, column 'y': '1.234' may have a decimal mark"):
        column(saved, cells).numbers("y")


def test_other_columns_settle_the_decimal_mark(saved):
    assert read_table(saved("a;b\n0,5;1,234\n")).numbers("b").tolist() == [1.234]
    listed = read_table(saved("visits\tb\n1,2\t1.234\n3\t1.5\n"))
    assert listed.numbers("b").tolist() == [1.234, 1.5]


@pytest.mark.parametrize("typo", ["1.2.3", "l2", "<0.1", "12 kg", "#DIV/0!", "1_000"])
def test_pitfall_06_one_typo_does_not_make_a_factor(saved, typo):
    table = read_table(saved(f'Title\n\nid,y\n"a\nb",1.5\n\nc,{typo}\nd,2\n'))
    assert table.is_numeric("y")
    with pytest.raises(InputError) as error:
        table.numbers("y")
    assert f"t.txt, line 7, column 'y': {typo!r} is not a number" in str(error.value)


@pytest.mark.parametrize(
    ("cells", "codes", "levels"),
    [
        (["male", "Female", "NA", "MALE.", "female "], [1, 0, -1, 1, 0], ["Female", "MALE."]),
        (["none", "NONE", "-", "+"], [2, -1, 1, 0], ["+", "-", "none"]),
        (["caf\u00e9", "cafe\u0301"], [0, 0], ["cafe\u0301"]),
        (["19F", "13C", "19F"], [1, 0, 1], ["13C", "19F"]),
    ],
)
def test_categories(saved, cells, codes, levels):
    table = column(saved, cells)
    found_codes, found_levels = table.categories("y")
    assert (table.is_numeric("y"), found_codes.tolist(), found_levels) == (False, codes, levels)


def test_genotype_labels_are_not_merged(saved):
    with pytest.raises(InputError, match="'Aa' is nearly the same as 'AA'"):
        column(saved, ["AA", "Aa", "aa"]).categories("y")


def test_column_lookup(saved):
    table = read_table(saved("#FID,x,X,body mass,z,z\n1,2,3,4,5,6\n"))
    assert [table.index(name) for name in ("fid", "x", "X", "Body_Mass")] == [0, 1, 2, 3]
    assert table.find("IID") is None
    with pytest.raises(InputError, match="columns 5 and 6 are both named 'z'"):
        table.index("z")
    with pytest.raises(InputError, match="Did you mean 'body mass'"):
        table.index("bodymas")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (" \n", "is empty"),
        ("id,y\n", "no rows"),
        (CSV + "b,1\n", "line 5: expected 3 fields and found 2"),
        (CSV + "b,1,2,3\n", "line 5: expected 3 fields and found 4"),
        ("id,y\na,1,5\nb,2,5\nc,3,5\n", "line 2: expected 2 fields and found 3"),
        ("line,x,y\na,7,1,5\nb,8,2,5\nc,9,3,5\n", "line 2: expected 3 fields and found 4"),
        (CSV + 'b,1,"2\nc,3,4\n', "line 5: a quote"),
        (CSV + "Total,123,1.25\n", "line 5: 'Total' is a summary"),
        (CSV.encode("utf-16"), "not UTF-8"),
        ((CSV + "a,1,2\n" * 99 + "\u00e9,1,2\n").encode("latin-1"), "not UTF-8"),
    ],
)
def test_refusals_name_the_cause(saved, content, message):
    with pytest.raises(InputError, match=message):
        read_table(saved(content))


def test_unreadable_paths(tmp_path):
    for path in tmp_path, tmp_path / "absent.csv", tmp_path / "absent.parquet":
        with pytest.raises(InputError, match="Cannot read"):
            read_table(path)


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("rs1\n2\n3\n", [["rs1", "2", "3"]]),
        ("#IID\n007\n", [["007"]]),
        ("FID IID\nf  a\n\nf\tb", [["f", "f"], ["a", "b"]]),
        ("f,a\r\nf,b\r\n", [["f", "f"], ["a", "b"]]),
        ("rs1;rs2\nrs3\nB 73\n", [["rs1;rs2", "rs3", "B 73"]]),
    ],
)
def test_lists(saved, text, columns):
    table = read_list(saved(text))
    assert [table.text(j) for j in range(len(table.names))] == columns


@settings(max_examples=150)
@given(
    rows=st.lists(
        st.tuples(
            st.text('ab01 ,;\t"\n\u00e9', max_size=6).map(lambda text: f"s{text}e"),
            st.floats(allow_infinity=False),
        ),
        min_size=1,
        max_size=12,
    ),
    repeats=st.sampled_from([1, 30]),
    separator=st.sampled_from("\t,; "),
    line_end=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_NONNUMERIC, csv.QUOTE_ALL]),
    block_bytes=st.sampled_from([97, 1 << 20]),
)
def test_what_the_csv_module_writes_is_read_back(
    saved, rows, repeats, separator, line_end, quoting, block_bytes
):
    rows, text = rows * repeats, io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=line_end, quoting=quoting)
    writer.writerows([("name", "y"), *rows])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK_BYTES", block_bytes)
        table = read_table(saved(text.getvalue()))
    assert table.text("name") == [name for name, _ in rows]
    assert_array_equal(table.numbers("y"), [value for _, value in rows])


PIECES = [*'\t,; "#\n\n\n\r\0', "FID", "IID", "#CHROM", "ID_1", "a", "0", "1", "1,5", "1.234", "NA"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_any_text_is_read_consistently_or_refused(saved, text):
    path = saved(text)
    for read in read_samples, read_oxford_samples, read_variants:
        with suppress(InputError):
            assert len(read(path)) > 0
    for read in read_table, read_list:
        with suppress(InputError):
            table = read(path)
            assert (np.diff(table.lines) > 0).all()
            for j in range(len(table.names)):
                values = table.numbers(j) if table.is_numeric(j) else table.categories(j)[0]
                assert len(values) == len(table.lines)


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ('"y"\n"a" 1.5\n"b" 2\n"c" 3\n', ["1.5", "2", "3"]),
        ("y\na 1.5\nb 2\nc 3\n", ["1.5", "2", "3"]),
        ("y\na\t1.5\nb\t2\nc\t3\n", ["1.5", "2", "3"]),
        ('"y"\n"a" "far east"\n"b" "north"\n"c" "north"\n', ["far east", "north", "north"]),
        ('"y" "z"\n"a" "u" "v"\n"b" "v" "v"\n"c" "u" "v"\n', ["u", "v", "u"]),
    ],
)
def test_row_names_as_r_writes_them(saved, content, values):
    table = read_table(saved(content))
    assert (table.text(0), table.text("y")) == (["a", "b", "c"], values)


def test_letter_case_does_not_choose_the_reference_level(saved):
    assert column(saved, ["Red", "blue", "red"]).categories("y")[1] == ["blue", "Red"]
