"""Each prediction can be traced to its row."""

import pandas as pd
import pytest

from cliquekit import InputError, svm
from cliquekit.svm.tabular.predictions import write_predictions
from cliquekit.svm.tabular.reading.data_files import read_prediction_data, read_training_data
from cliquekit.svm.tabular.training.run import Training


@pytest.fixture
def predict(tmp_path):
    def predict(header, new_text, ignored=()):
        rows = (f"c{n},{n % 2},{n % 2 + n / 100},{'ab'[n % 2]}\n" for n in range(40))
        (path := tmp_path / "table.csv").write_text(f"{header}\n{''.join(rows)}")
        training = Training(*read_training_data(path, None, ignored), svm.CliqueSVC())
        training.run([])
        path.write_text(new_text)
        write_predictions(
            training.model, read_prediction_data(training.model, path), tmp_path / "out.csv"
        )
        return pd.read_csv(tmp_path / "out.csv", dtype=str).fillna("").to_dict("list")

    return predict


def test_an_empty_row_keeps_its_place_and_ids_stay_text(predict):
    text = "x,row,y\n,,\n0,007,0\n\n,,\n1,=A1,1\n"
    with pytest.warns(UserWarning, match="the first is row 2"):
        written = predict("row,x,y,kind", text, ignored=["row"])
    assert written == {
        "prediction": ["", "a", "", "b"],
        "row": ["2", "3", "5", "6"],
        "row_in": ["", "007", "", "'=A1"],
    }


def test_two_columns_of_one_name_are_both_used(predict):
    with pytest.warns(UserWarning, match="column 3 is called 'len.1'"):
        written = predict("id,len,len,kind", "id,len,len\nq,1,1\n", ignored=["id"])
    assert written == {"prediction": ["b"], "row": ["2"], "id": ["q"]}


def test_columns_that_differ_in_case_alone_are_never_taken_for_each_other(predict):
    assert predict("id,a,A,kind", "A,a\n1,1\n", ignored=["id"])["prediction"] == ["b"]
    with pytest.raises(InputError, match="needs the column 'A'"):
        predict("id,a,A,kind", "a,b\n1,1\n", ignored=["id"])
