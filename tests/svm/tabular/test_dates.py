"""Dates: their spellings, their features, and the model file and ONNX export that carry them."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest

from cliquekit import InputError, svm
from cliquekit.svm.onnx import export_onnx
from cliquekit.svm.tabular.dates import describe_dates, holds_dates, read_times
from cliquekit.svm.tabular.reading.data_files import read_training_data
from cliquekit.svm.tabular.training.run import Training

DAYS = pd.to_datetime(["2024-01-02", "2024-03-31"])


def count_seconds(stamps):
    return ((stamps - pd.Timestamp(0)) / pd.Timedelta(seconds=1)).tolist()


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%y", "%d-%m-%y"),
        *("%d %b %Y", "%d-%b-%y", "%B %d, %Y", "%A, %d %B %Y", "%d%b%Y"),
        *("%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S.000+02:00", "%m/%d/%Y %I:%M %p"),
    ],
)
def test_each_spelling_gives_the_same_days(spelling):
    column = pd.Series([*DAYS.strftime(spelling), "NA"], dtype=object)
    assert holds_dates(column)
    np.testing.assert_array_equal(read_times(column), [*count_seconds(DAYS), np.nan])


@pytest.mark.parametrize("cells", [["May", "June"], ["1.2.3", "1.2.4"], ["1-2", "3-4"], ["2024"]])
def test_other_text_is_no_date(cells):
    assert not holds_dates(pd.Series(cells))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024", "01/03/2024"], "could have the day or the month first"),
        (["13/02/2024", "02/13/2024"], "the day first in '13/02/2024'"),
        (["2024-01-02", "2024-02-30"], "row 1.*is no date"),
        (["2024-01-02", "soon"], "row 1.*is no date"),
    ],
)
def test_a_date_in_doubt_is_refused(cells, message):
    with pytest.raises(InputError, match=message):
        read_times(pd.Series(cells, name="when"))


def test_a_table_that_ends_in_time_stamps_is_no_libsvm_file(tmp_path):
    (path := tmp_path / "t.csv").write_text("y,when\n1,2024-01-02 10:30\n2,2024-01-03 11:30\n")
    assert list(read_training_data(path, "y", [])[0].dates) == ["when"]


def test_a_later_file_follows_training_only_where_it_does_not_show_its_own_order():
    assert read_times(pd.Series(["02/01/2024"]), day_first=True) == count_seconds(DAYS[:1])
    own = read_times(pd.Series(["01/02/2024", "03/31/2024"]), day_first=True)
    assert own.tolist() == count_seconds(DAYS)


@pytest.mark.parametrize(
    ("step", "n_rows", "cycles"),
    [("h", 100, ["day"]), ("D", 100, ["week"]), ("D", 365, ["week", "year"]), ("MS", 30, ["year"])],
)
def test_only_the_cycles_that_the_rows_cover_become_features(step, n_rows, cycles):
    times = read_times(pd.Series(pd.date_range("2020-01-01", periods=n_rows, freq=step)))
    assert describe_dates(times, None)["cycles"] == cycles


def test_a_model_forecasts_the_cycles_also_from_its_file_and_from_onnx(tmp_path):
    hours = pd.date_range("2024-01-01", periods=24 * 60, freq="h")
    visits = 10 * np.sin(hours.hour / 24 * 2 * np.pi) + 5 * (hours.day_of_week > 4)
    table = pd.DataFrame({"when": hours.strftime("%d/%m/%Y %H:%M"), "visits": visits})
    table[: 24 * 50].to_csv(tmp_path / "visits.csv", index=False)
    data, facts = read_training_data(tmp_path / "visits.csv", None, [], task="regress")
    (training := Training(data, facts, svm.CliqueSVR())).run([])
    assert training.latest_measures.n_rows == 24 * 10
    assert training.latest_measures.r_squared > 0.9
    svm.save(training.model, tmp_path / "model.npz")
    model, later = svm.load(tmp_path / "model.npz"), table[24 * 50 :]
    assert model.score(later, later["visits"]) > 0.9
    stamps = pd.DatetimeIndex([*hours[::50], None])
    export_onnx(model, tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    [exported] = session.run(None, {"when": np.array(count_seconds(stamps))[:, None]})
    np.testing.assert_allclose(exported, model.predict(pd.DataFrame({"when": stamps})), atol=1e-3)
