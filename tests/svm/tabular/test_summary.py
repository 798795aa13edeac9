import numpy as np
import pandas as pd
import pytest

from cliquekit.svm.tabular.reading.data_files import Data, read_training_data
from cliquekit.svm.tabular.tails import TailCompressor
from cliquekit.svm.tabular.training.options import TrainingOptions
from cliquekit.svm.tabular.training.run import Training
from cliquekit.svm.tabular.training.summary import summarise_training


def train(table, path, task):
    table.to_csv(path, index=False)
    data, facts = read_training_data(path, None, [], task=task)
    training = Training(data, facts, TrainingOptions(task, {}).build_estimator(data))
    training.run(tuned=[])
    return training


def test_the_columns_that_matter_are_named(people, tmp_path):
    training = train(people.drop(columns="customer_id"), tmp_path / "people.csv", "classify")
    assert set(training.important_columns) == {"Age", "home city"}
    lines, commonest = summarise_training(training), people["buys"].value_counts().max() / 240
    assert lines["baseline"].startswith(f"{commonest:.2%} (50.00% balanced) by always")
    assert "points of balanced accuracy" in lines["important columns"]


def test_pure_noise_is_not_reported_as_learnt(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 16))).add_prefix("x")
    training = train(table, tmp_path / "noise.csv", "regress")
    assert -0.1 < training.measures.r_squared < 0.02
    assert summarise_training(training)["important columns"] == "none stands out from chance"


def test_copies_of_rows_do_not_flatter_the_measure(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(150, 5))).add_prefix("x")
    training = train(pd.concat([table] * 4), tmp_path / "copies.csv", "regress")
    assert training.measures.r_squared < 0.05


def test_a_target_of_mostly_zeros_is_not_overpredicted(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"risk": rng.random(2000)})
    table["claim"] = 100.0 * (rng.random(2000) < table["risk"] / 20)
    training = train(table, tmp_path / "claims.csv", "regress")
    assert training.model.predict(table).mean() == pytest.approx(table["claim"].mean(), rel=0.1)


NARROW = pd.DataFrame({"x": [0.5, 1.5]})
WIDE = pd.DataFrame({"shop": [f"shop {number}" for number in range(2049)]})
MATRIX = np.eye(2)


@pytest.mark.parametrize(
    ("settings", "features", "gamma", "tuned"),
    [
        ({}, NARROW, "learn", []),
        ({}, MATRIX, "scale", ["C", "gamma"]),
        ({"gamma": "learn"}, MATRIX, "learn", []),
        ({}, WIDE, "scale", ["C", "gamma"]),
        ({"gamma": 0.5}, NARROW, 0.5, ["C"]),
        ({"kernel": "poly", "C": 2}, NARROW, "scale", ["gamma"]),
    ],
)
def test_tuning_is_the_thorough_search_where_the_kernel_is_learnt(settings, features, gamma, tuned):
    options = TrainingOptions("classify", settings, tune=True)
    estimator = options.build_estimator(Data(features, np.zeros(len(features))))
    assert (estimator.gamma, options.list_settings_to_tune(estimator)) == (gamma, tuned)
    assert (estimator.search == "thorough") == (gamma == "learn")


def test_only_a_long_upper_tail_is_made_logarithmic():
    normal = np.random.default_rng(0).normal(size=2000)
    spiky = np.concatenate([[-1e6, 1e7], normal[2:]])
    columns = np.column_stack([normal, spiky, np.exp(normal)])
    compressor = TailCompressor(removes_skew=True).fit(columns)
    assert compressor.centre_[:2] == pytest.approx(np.median(columns[:, :2], axis=0))
    assert np.corrcoef(compressor.transform(columns)[:, 2], normal)[0, 1] > 0.98
