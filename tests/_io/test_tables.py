"""The rules that hold for every table, tried through graphs and through classifiers."""

import io
import logging

import openpyxl
import pandas as pd
import pytest

import cliquekit as ck
from cliquekit._io.source import ReadOptions
from cliquekit.svm.tabular.reading.data_files import read_training_data

from helpers import edges_of

pytestmark = pytest.mark.filterwarnings("error")

FRAME = pd.DataFrame(
    {"source": ["007", "Zoë", "007"], "target": ["Zoë", "NA", "NA"], "weight": [1.5, 2000, -3]}
)
EDGES = {("007", "Zoë"): 1.5, ("Zoë", "NA"): 2000, ("007", "NA"): -3}
ARFF = """% a comment
@RELATION 'who knows whom'
@attribute source {007,Zoë}
@attribute 'target' string
@attribute weight REAL

@data
007,'Zoë',1.5
% another
Zoë, NA, 2000
007,NA,-3
"""


def workbook(*sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(stream := io.BytesIO())
    return stream.getvalue()


ROWS = [list(FRAME), *FRAME.to_numpy().tolist()]
TYPED = {
    "parquet": FRAME.to_parquet(),
    "parquet with an index": FRAME.set_index("source").to_parquet(),
    "excel": workbook(ROWS),
    "excel with a title, after an empty sheet": workbook([], [["Friends"], [], *ROWS, []]),
    "arff": ARFF.encode(),
    "arff from windows": ("\ufeff" + ARFF.replace("\n", "\r\n")).encode(),
}


@pytest.fixture
def write(tmp_path):
    def write(content):
        (tmp_path / "t").write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / "t"

    return write


def assert_both_read_the_frame(path, **options):
    assert edges_of(ck.read_graph(path, **options)) == EDGES
    (features, labels, *_), _ = read_training_data(path, "2", [], ReadOptions(**options))
    assert features.to_numpy().tolist() == FRAME[["source", "weight"]].to_numpy().tolist()
    assert labels.tolist() == FRAME["target"].tolist()


@pytest.mark.parametrize("kind", TYPED)
def test_typed_files_are_known_by_their_content(write, kind):
    assert_both_read_the_frame(write(TYPED[kind]))


@pytest.mark.parametrize("kind", ["parquet", "excel"])
def test_a_typed_file_that_is_cut_short(write, kind):
    with pytest.raises(ck.InputError, match="cut short"):
        ck.read_graph(write(TYPED[kind][:-30]))


def test_only_the_first_sheet_is_read(write):
    with pytest.warns(UserWarning, match="only the first sheet"):
        assert_both_read_the_frame(write(workbook(ROWS, [["notes"]])))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\xd0\xcf\x11\xe0" + bytes(600), "old Excel"),
        (ARFF.split("007,'")[0] + "{0 007, 2 1}\n", "sparse ARFF"),
        (ARFF + "007,NA\n", "attributes|no number"),
    ],
)
def test_typed_files_that_cannot_be_read(write, content, message):
    with pytest.raises(ck.InputError, match=message):
        ck.read_graph(write(content))


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (FRAME.to_csv(sep=":", index=False), {"separator": ":"}),
        (FRAME.to_csv(sep="\t", index=False), {"separator": "tab"}),
        (FRAME.to_csv(index=False).encode("cp1252"), {"encoding": "cp1252"}),
        (FRAME.to_csv(index=False, sep="\t").encode("utf-16"), {"encoding": "utf-16"}),
        (FRAME.to_csv(index=False, header=False), {"header": False}),
        (FRAME.to_csv(index=False, header=["7", "8", "9"]), {"header": True}),
        ("a;b;c\n007;Zoë;1,500\nZoë;NA;2.000\n007;NA;-3\n", {"decimal": ","}),
        ("a;b;c\n007;Zoë;1.500\nZoë;NA;2,000\n007;NA;-3\n", {"decimal": "."}),
    ],
)
def test_an_option_overrules_the_guess(write, content, options):
    assert_both_read_the_frame(write(content), **options)


@pytest.mark.parametrize(
    "option",
    [
        {"separator": ",;"},
        {"separator": '"'},
        {"decimal": ";"},
        {"encoding": "nonsense"},
        {"header": "yes"},
        {"columns": ["source"]},
    ],
)
def test_a_faulty_option_is_named(write, option):
    with pytest.raises(ck.InputError, match=f"{next(iter(option))} must"):
        ck.read_graph(write("a,b\n"), **option)


def test_a_refusal_names_the_option_that_settles_it(write):
    for content, option in [
        ("é,b\n".encode("cp1252"), "--encoding"),
        ("a\tb\t1,125\nb\tc\t2\n", "--decimal"),
        ("a:b\nb:c\n", "--separator"),
        ("a,b,1,2\nb,c,3,4\n", "--columns"),
    ]:
        with pytest.raises(ck.InputError, match=option):
            ck.read_graph(write(content))


def test_the_whole_file_has_a_say_in_the_decimal_mark(write):
    rows = "".join(f"{n}\t{n + 1}\t1\n" for n in range(2, 3000))
    path = write(f"0\t1\t1,125\n{rows}1\t2\t0,5\n")
    assert edges_of(ck.read_graph(path))[0, 1] == 1.125
    (features, *_), _ = read_training_data(path, "1", ["2"])
    assert features.iloc[0, 0] == 1.125


@pytest.mark.parametrize("name", ["Room # 1", "% fat", "#1", "a, b", "{x}"])
@pytest.mark.parametrize("separator", [",", "\t", " "])
def test_nothing_in_quotes_is_a_comment_or_a_separator(write, name, separator):
    rows = [("source", "target"), (f'"{name}"', "b"), ("c", f'"{name}"'), ("b", "c")]
    path = write("".join(separator.join(row) + "\n" for row in rows))
    assert list(ck.read_graph(path).labels) == [name, "b", "c"]
    (features, labels, *_), _ = read_training_data(path, None, [])
    assert (features["source"].iloc[0], labels[1]) == (name, name)


@pytest.mark.parametrize("name", ["# of items", "% fat", "Room # 1"])
@pytest.mark.parametrize("header", ["{},x,kind", "x,{},kind"])
def test_a_header_keeps_its_comment_signs(write, name, header):
    (features, *_), _ = read_training_data(
        write(f"{header.format(name)}\n1,2,a\n3,4,b\n"), None, []
    )
    assert sorted(features) == [name, "x"]


@pytest.mark.parametrize("units", ["-,-,kg", ",,[m/s]", ",,-"])
def test_a_row_of_units_is_no_data(write, units):
    path = write(f"source,target,weight\n{units}\n007,Zoë,1.5\nZoë,NA,2000\n007,NA,-3\n")
    with pytest.warns(UserWarning, match="row 2 is skipped as a row of units"):
        assert_both_read_the_frame(path)


def test_a_total_is_no_data_if_it_adds_up(write):
    with pytest.warns(UserWarning, match="row 5, 'Total', adds up"):
        assert_both_read_the_frame(write(FRAME.to_csv(index=False) + "Total,,1998.5\n"))
    with pytest.warns(UserWarning, match="is read as data"):
        labels = read_training_data(write("x,firm\n1,BP\n2,Eni\n7,Total\n"), None, [])[0].labels
    assert labels.tolist() == ["BP", "Eni", "Total"]


def test_the_use_of_each_column_is_told(write, caplog):
    caplog.set_level(logging.INFO, "cliquekit")
    assert_both_read_the_frame(write(FRAME.to_csv(index=False, sep=";")))
    for phrase in [
        "a header, cells between semicolons, and data from row 2",
        "nodes are in columns 'source', 'target'",
        "weights are in column 'weight'",
        "labels are in column 'target'",
        "Numbers: 'weight'",
        "Categories: 'source'",
    ]:
        assert phrase in caplog.text
