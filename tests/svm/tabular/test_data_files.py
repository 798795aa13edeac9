import contextlib
import csv
import gzip
import unicodedata

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from cliquekit import InputError
from cliquekit.svm import CliqueOneClassSVM, CliqueSVC, CliqueSVR
from cliquekit.svm.tabular.predictions import write_predictions
from cliquekit.svm.tabular.reading.data_files import read_prediction_data, read_training_data
from cliquekit.svm.tabular.training.run import Training

pytestmark = pytest.mark.filterwarnings("ignore:column 'c")

CLEAN = "size,kind,label\n1.5,a b,x\n-2000.25,NA,NA\n,007,x\n4,7,NA\n"


@pytest.fixture
def write(tmp_path):
    def write(content, name="data.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


def trained(path, target=None, **settings):
    training = Training(*read_training_data(path, target, []), CliqueSVC(**settings))
    training.run(tuned=[])
    return training.model


def predictions(model, path):
    accuracy = write_predictions(
        model, read_prediction_data(model, path), path.with_name("out.csv")
    )
    header, *rows = csv.reader(path.with_name("out.csv").read_text("utf-8").splitlines())
    return [",".join(row[: header.index("row")]) for row in rows], accuracy


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ",").replace("2000", "2.000"),
        CLEAN.replace("-2000.25", '"-2,000.25"'),
        CLEAN.replace("-", "\N{MINUS SIGN}"),
        "Sales by kind\n\n" + CLEAN,
        "Sales,,\n,,\n" + CLEAN + ",,\n\n",
        CLEAN.replace("\n", ",\n"),
        "Exported:,2024-03-01,\n" + CLEAN,
        "# made by foo, v1, 2024\n" + CLEAN,
        "# " + CLEAN,
        CLEAN.replace("\n,007", "\nsize,kind,label\n#DIV/0!,007"),
        CLEAN.replace("1.5", "$1.50"),
        CLEAN.replace("-2000.25", "(2000.25)"),
        CLEAN.replace("-2000.25", "2000.25-"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("\n,007", "\nn/a,007"),
        gzip.compress(CLEAN.encode(), mtime=0),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(content, write):
    (features, labels, *_), facts = read_training_data(write(content), None, [])
    assert (list(features), facts["target"]) == (["size", "kind"], "label")
    assert features["size"].tolist() == pytest.approx([1.5, -2000.25, np.nan, 4], nan_ok=True)
    assert features["kind"].str.strip().tolist() == ["a b", "NA", "007", "7"]
    assert labels.tolist() == ["x", "NA", "x", "NA"]


@pytest.mark.parametrize("content", ["1,2,a\n3,4,b\n5,6,a\n", "1 2 0\n3 4 1\n5 6 0\n"])
def test_a_table_without_a_header_keeps_its_first_row(content, write):
    (features, *_), _ = read_training_data(write(content), None, [])
    assert features.to_numpy().tolist() == [[1, 2], [3, 4], [5, 6]]


@pytest.mark.parametrize(
    ("content", "names", "labels"),
    [
        ("x,y\n1,y\n2,n\n", ["x"], "yn"),
        ("x,genre,c\n0,Action|Drama,a\n1,Crime|Drama,b\n", ["x", "genre"], "ab"),
        ('x,tags,c\n0,"red;big",a\n1,"red;old",b\n', ["x", "tags"], "ab"),
        ("x z c\n0,5 0,25 a\n1,5 0,75 b\n", ["x", "z"], "ab"),
        ("1,,,2\n1,2,3,4\n5,6,7,8\n", ["1", "2", "3"], "248"),
        (",0,1,label\n0,0.5,2,a\n1,0.7,3,b\n", ["Unnamed: 0", "0", "1"], "ab"),
        ("0,1,2\n0.5,2,0\n0.7,3,1\n", ["0", "1"], "01"),
        (f"x,c\n{10**30},a\n2,b\n", ["x"], "ab"),
        ("self,size,c\nred,big,a\nred,small,b\n", ["self", "size"], "ab"),
    ],
)
def test_headers_and_delimiters_that_could_mislead(content, names, labels, write):
    data, _ = read_training_data(write(content), None, [])
    assert (list(data.features), "".join(data.labels)) == (names, labels)
    assert len(predictions(trained(write(content)), write(content))[0]) == len(labels)


def test_a_short_file_to_predict_is_read_like_the_training_file(write):
    model = trained(write("pay;kind;c\n" + "37.472;u;a\n12,5;v;b\n" * 3))
    assert read_prediction_data(model, write("pay;kind\n45.000;u\n")).features["pay"].tolist() == [
        45000
    ]
    assert predictions(model, write("37000;u\n"))[0] == ["a"]


NUMBERS = "x,label\n" + "".join(f"{n * n / 4},{n % 2}\n" for n in range(40))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("a,b\n1,x\n2,y,z\n1,x\n", "row 3 has 3 cells"),
        ('a,b\n1,x\n2,"y\n', "quotation mark"),
        ("a;b\n1,234;x\n2,345;y\n", "row 2, column 'a': '1,234' could have a decimal mark"),
        ("a;b\n850;x\n1.200;y\n", "row 3, column 'a': '1.200' could have a decimal mark"),
        ("a,b,c\n1,2,x\n3,y\n4,5,x\n", "row 3 has 2 cells"),
        ('a,b\n1,"x\n2,y\n3,"x\n4,y\n', "row 2: a quotation mark"),
        (NUMBERS + "12 kg,1\n", "row 42, column 'x': '12 kg' is not a number"),
        (NUMBERS + "inf,1\n", "row 42, column 'x': 'inf' is not a finite"),
        ("a,b\n1,é\n".encode("latin-1"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("1 1:1\n\n# note\n0 2:1 1:x\n1 1:2\n", "line 4: expected index:value"),
        ("1 1:1\n0 2:1 1:3\n1 1:2\n", "line 2: expected index:value"),
        ("1 1:1\n0 1:nan\n1 1:2\n", "line 2: a value is NaN"),
    ],
)
def test_a_broken_file_is_refused_with_place_and_cause(content, message, write):
    with pytest.raises(InputError, match=rf"data\.csv: .*{message}"):
        read_training_data(write(content), None, [])


def test_ids_are_dropped_but_numbers_that_merely_differ_are_not(write):
    rng, n_rows = np.random.default_rng(0), 50
    table = pd.DataFrame(
        {
            "orderId": rng.permutation(10**6)[:n_rows],
            "name": [f"p{n}" for n in range(n_rows)],
            "paid": rng.permutation(10**6)[:n_rows],
            "children": rng.choice(["0", "1", "2", "3+"], n_rows),
            "label": np.arange(n_rows) % 2,
        }
    )
    with pytest.warns(UserWarning, match="like an id") as caught:
        (features, *_), _ = read_training_data(write(table.to_csv()), "LABEL", [])
    assert (list(features), len(caught)) == (["paid", "children"], 4)
    assert "counts as text, not as numbers, because it holds '3+'" in str(caught[3].message)


def test_columns_are_matched_by_name_at_prediction(people, write):
    model = trained(write(people.to_csv(index=False)), C=30)
    expected, accuracy = predictions(model, write(people.to_csv(index=False)))
    assert accuracy.plain == np.mean(expected == people["buys"]) > 0.95
    shuffled = people.iloc[:, ::-1].rename(columns=str.upper).assign(extra="x")
    assert predictions(model, write(shuffled.to_csv(sep=";", decimal=","))) == (expected, accuracy)
    unlabelled = people.drop(columns="buys").to_csv(index=False, header=False)
    assert predictions(model, write(unlabelled)) == (expected, None)
    with pytest.raises(InputError, match="needs the column 'Age'"):
        predictions(model, write(people.drop(columns="Age").to_csv()))
    with pytest.warns(UserWarning, match="no category: 'Oslo'"):
        predictions(model, write(people.replace("007", "Oslo").to_csv()))


def test_a_tables_model_that_is_fitted_again_still_predicts_files(people, write):
    path = write(people.to_csv(index=False))
    model = trained(path).fit(people, people["buys"])
    assert predictions(model, path) == (model.predict(people).tolist(), None)
    with pytest.raises(InputError, match="needs the column 'Age'"):
        predictions(model, write(people.to_csv(index=False, header=False)))


def test_a_model_whose_calibration_was_cut_short_predicts_labels(write):
    model = CliqueSVC().fit([[0], [1]] * 5, ["a", "b"] * 5).set_params(probability=True)
    assert predictions(model, write("a 1:0\nb 1:1\n"))[0] == ["a", "b"]


@pytest.mark.parametrize("with_mean", [True, False])
def test_libsvm_rows_stay_sparse_unless_a_scaler_centres_them(with_mean, write):
    model = make_pipeline(StandardScaler(with_mean=with_mean), CliqueSVC()).fit(np.eye(2), [0, 1])
    path = write("0 1:1\n1 2:1\n")
    assert sparse.issparse(read_prediction_data(model, path).features) != with_mean
    assert predictions(model, path)[0] == ["0", "1"]


def test_a_model_takes_what_pandas_makes_of_the_same_file(write):
    table = pd.DataFrame({"code": ["007", "010", "NA"] * 9, "ok": ["TRUE", "FALSE", "TRUE"] * 9})
    path = write(table.assign(label=[1, 2, 3] * 9).to_csv(index=False))
    raw = pd.read_csv(path)
    assert raw["code"][0] == 7
    assert trained(path).score(raw, raw["label"]) == 1


@pytest.mark.parametrize(
    ("labels", "written"),
    [
        (["+1", "-1"], ["+1", "-1"]),
        (["007", "7"], ["007", "7"]),
        (["1.0", "2.50"], ["1.0", "2.50"]),
        (["TRUE", "FALSE"], ["TRUE", "FALSE"]),
        (["+", "-"], ["+", "-"]),
        (["=1+1", "None"], ["'=1+1", "None"]),
    ],
)
@pytest.mark.parametrize("row", ["{1},{0}\n", "{0} 1:{1}\n"])
def test_a_label_goes_out_as_it_came_in(labels, written, row, write):
    path = write("".join(row.format(label, x) for _ in range(5) for x, label in enumerate(labels)))
    predicted, accuracy = predictions(trained(path), path)
    assert (predicted, accuracy.plain) == (written * 5, 1)


@pytest.mark.parametrize("first", [0, 1])
def test_libsvm_files_keep_the_training_files_numbering(first, write):
    a, b, c = first, first + 1, first + 2
    lines = (
        f"\ufeff# made by hand\n1 {a}:1 {c}:0.1\r\n2 {b}:1 # a comment\n3\n\n"
        + f"3\n1 {a}:1\n2 {b}:1\n"
    )
    model = trained(write(lines), C=100)
    assert model.n_features_in_ == 3
    assert predictions(model, write(f"2 {b}:1\n3\n"))[0] == ["2", "3"]
    assert predictions(model, write(f"{a}:1\n{b}:1\n")) == (["1", "2"], None)
    with pytest.warns(UserWarning, match=f"features after {c} are ignored"):
        assert predictions(model, write(f"1 {a}:1 9:5\n"))[0] == ["1"]


def test_rows_without_a_label_are_left_out_of_training_but_predicted(write):
    path = write(NUMBERS + "3,\n4,NA\n")
    with pytest.warns(UserWarning, match="without a label are left out: 2"):
        predicted, accuracy = predictions(trained(path), path)
    assert (len(predicted), accuracy.n_rows) == (42, 40)


EDITS = st.tuples(st.integers(0, 70), st.integers(0, 9), st.text(' \t\n,;":#-.e019x²', max_size=4))


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from([CLEAN, "Title\na;b\n1,5;x\n2;y\n", "1 1:0.5 3:1 # c\n-1 qid:2 2:1\n1\n"]),
    st.lists(EDITS, min_size=1, max_size=3),
)
def test_damage_gives_data_or_a_clear_error(write, content, edits):
    for place, n_cut, junk in edits:
        content = content[:place] + junk + content[place + n_cut :]
    with contextlib.suppress(InputError):
        (features, labels, *_), _ = read_training_data(write(content), None, [])
        assert features.shape[0] == len(labels) > 0


def test_labels_that_differ_as_text_are_classes(write):
    sizes = ["1", "10", "1,000", "10,000"] * 5
    path = write("x;size\n" + "".join(f"{n % 4}.5;{size}\n" for n, size in enumerate(sizes)))
    assert predictions(trained(path), path)[0] == ["1", "10", "1,000", "10,000"] * 5


def test_spaces_and_tabs_in_one_row(write):
    path = write("".join(f'1{n}.5   4   10{n}.0   {n % 2}\t"make {n % 3} van"\n' for n in range(9)))
    (features, labels, *_), _ = read_training_data(path, "4", [])
    assert (list(features), labels[:2].tolist()) == (["1", "2", "3", "5"], ["0", "1"])


def test_a_nominal_attribute_is_a_category_and_a_question_mark_a_gap(write):
    header = "@relation r\n@attribute a numeric\n@attribute b {1,2}\n@attribute c {no,yes}\n@data\n"
    (features, labels, *_), _ = read_training_data(write(header + "1,2,no\n?,1,yes\n"), None, [])
    assert features["a"].tolist() == pytest.approx([1, np.nan], nan_ok=True)
    assert (features["b"].tolist(), labels.tolist()) == (["2", "1"], ["no", "yes"])


def test_labels_that_training_never_saw_are_named(write):
    model = trained(write("x,y\n" + "1.5,low\n9.5,high\n" * 5))
    with pytest.warns(UserWarning, match=r"the labels 'high\.', 'low\.' are no classes"):
        assert predictions(model, write("x,y\n1.5,low.\n9.5,high.\n"))[1].plain == 0


@pytest.mark.parametrize(("mark", "value"), [(",", 1.125), (".", 1125)])
def test_a_file_to_predict_has_the_training_files_decimal_mark(write, mark, value):
    model = trained(write("x\ty\n" + f"1{mark}5\ta\n9{mark}25\tb\n" * 3))
    assert read_prediction_data(model, write("x\ty\n1,125\ta\n")).features["x"].tolist() == [value]


@pytest.mark.filterwarnings("error")
def test_categories_and_labels_match_in_either_unicode_form(write):
    table = "café,y\n" + "crème,é\nthé,ü\n" * 5
    model = trained(write(table))
    predicted, accuracy = predictions(model, write(unicodedata.normalize("NFD", table)))
    assert (predicted[:2], accuracy.plain) == (["é", "ü"], 1)


@pytest.mark.parametrize(
    "column",
    [
        lambda z: np.where(np.arange(len(z)) % 100, 4000 + z, 7e5),
        lambda z: np.exp(3 * z),
        lambda z: np.where(np.arange(len(z)) % 10 < 7, 0, 5000 + 100 * z),
        lambda z: z > 1.8,
    ],
    ids=["spikes", "a heavy tail", "mostly 0", "a rare flag"],
)
def test_wild_values_do_not_flatten_a_column(write, column):
    z, other = np.random.default_rng(0).normal(size=(2, 1500))
    x = column(z).astype(float)
    rows = pd.DataFrame({"x": x, "other": other, "label": x > np.quantile(x, 0.7)})
    model = trained(write(rows.to_csv(index=False)))
    assert model.score(rows, rows["label"]) > 0.96


def test_a_libsvm_file_serves_every_task(write):
    path = write("".join(f"{1000 + 2.5 * x} 1:{x / 10}\n" for x in range(1, 41)), "rows")
    training = Training(*read_training_data(path, None, [], task="regress"), CliqueSVR(epsilon=0))
    training.run(tuned=[])
    written, errors = predictions(training.model, path)
    assert (float(written[19]), errors.n_rows) == (pytest.approx(1050, abs=1), 40)
    with pytest.raises(InputError, match=r"3.*'high'"):
        read_training_data(write("1 1:2\n# note\nhigh 1:3\n", "bad"), None, [], task="regress")

    path = write("".join(f"1:{x / 10}\n" for x in range(1, 41)), "unlabelled")
    training = Training(*read_training_data(path, None, [], task="outliers"), CliqueOneClassSVM())
    training.run(tuned=[])
    written, flagged = predictions(training.model, path)
    assert (written[0][:3], written[9][:2], flagged.auc) == ("-1,", "1,", None)


def test_words_in_place_of_the_target_do_not_stop_a_regression(write):
    path = write("size,price\n" + "".join(f"{x / 7},{2 * x}\n" for x in range(40)), "rows.csv")
    training = Training(*read_training_data(path, None, [], task="regress"), CliqueSVR(C=10))
    training.run(tuned=[])
    with pytest.warns(UserWarning, match="not measured.*TBD"):
        written, errors = predictions(training.model, write("size,price\n3.0,TBD\n", "new.csv"))
    assert (float(written[0]), errors) == (pytest.approx(42, abs=4), None)


def test_a_regressor_from_python_does_not_guess_which_column_is_spare(write):
    model = CliqueSVR().fit([[0, 1], [1, 2], [2, 4]], [0, 1, 2])
    with pytest.raises(InputError, match="has 3 columns, but the model takes 2"):
        predictions(model, write("id,a,b\n1,0.5,1.5\n2,1.5,3\n", "new.csv"))


def test_a_column_of_words_is_no_quantity(write):
    with pytest.raises(InputError, match=r"'town' has no numbers.*--target"):
        read_training_data(write("size,town\n1,Ely\n2,Rye\n", "rows.csv"), None, [], task="regress")
