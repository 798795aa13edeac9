import re

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file, load_iris

from cliquekit import svm

from helpers import assert_clear_error, cliquekit, python

pytestmark = pytest.mark.slow


@pytest.fixture
def table(tmp_path):
    """Stripes, for which the usual kernel is too wide."""
    x = np.random.default_rng(0).uniform(0, 12, 400)
    stripes = pd.DataFrame({"id": range(400), "side": np.where(x % 2 < 1, "left", "right"), "x": x})
    stripes.assign(note="?").to_csv(tmp_path / "table.csv", index=False)
    return tmp_path / "table.csv"


def accuracy_in(finished):
    assert finished.returncode == 0, finished.stderr
    assert "balanced accuracy" in finished.stdout
    return float(re.search(r"^accuracy +([\d.]+)%", finished.stdout, re.MULTILINE)[1])


def test_train_with_tuning_then_predict_and_export(table, tmp_path):
    model, output = tmp_path / "new" / "model.npz", tmp_path / "predictions.csv"
    options = ["svm", "train", table, "-o", model, "--target", "Side", "--ignore", "note"]
    assert accuracy_in(cliquekit(*options)) > 90
    tuned = cliquekit(*options, "--tune", "--budget", "24", "--probability", "--C", "16")
    assert accuracy_in(tuned) > 90
    assert "warning: column 'id' is left out" in tuned.stderr
    assert "C 16," in tuned.stdout

    assert accuracy_in(cliquekit("svm", "predict", model, table, "-o", output)) > 90
    written, rows = pd.read_csv(output), pd.read_csv(table)
    assert list(written) == ["prediction", "p_left", "p_right", "row", "id", "note"]
    assert written["prediction"].tolist() == svm.load(model).predict(rows).tolist()

    assert cliquekit("svm", "export", model, "-o", tmp_path / "model.onnx").returncode == 0
    session = pytest.importorskip("onnxruntime").InferenceSession(tmp_path / "model.onnx")
    [labels] = session.run(["label"], {"x": rows[["x"]].to_numpy(np.float32)})
    assert labels.tolist() == written["prediction"].tolist()


def test_a_model_from_python_predicts_files_of_both_kinds(tmp_path):
    X, y = load_iris(return_X_y=True)
    model = svm.CliqueSVC().fit(X, y)
    svm.save(model, tmp_path / "model.npz")
    dump_svmlight_file(X, y, str(tmp_path / "rows"), zero_based=False)
    np.savetxt(tmp_path / "rows.csv", X, delimiter=",")
    for name in ("rows", "rows.csv"):
        finished = cliquekit("svm", "predict", "model.npz", name, "-o", "out.csv", cwd=tmp_path)
        assert finished.returncode == 0, finished.stderr
        assert pd.read_csv(tmp_path / "out.csv")["prediction"].tolist() == model.predict(X).tolist()


@pytest.mark.parametrize(
    ("arguments", "phrases"),
    [
        ("train table.csv -o m --target colour", ["no column 'colour'", "id, side, x, note"]),
        ("train table.csv -o m --target note", ["column 'note'", "one class"]),
        ("train table.csv -o m --target x", ["400 different values", "--task regress"]),
        ("train table.csv -o m --ignore note", ["'note' is the target", "--target"]),
        ("train table.csv -o m --budget 0", ["--budget must be a whole number above 0"]),
        ("train table.csv -o m --task regress --target side", ["'side'", "has no numbers"]),
        ("train table.csv -o m --task regress --probability", ["is for --task classify"]),
        ("train table.csv -o m --task outliers --tune", ["--tune is for --task classify or"]),
        ("train table.csv -o m --task outliers --nu 2", ["nu must be above 0 and at most 1"]),
        ("train table.csv -o table.csv", ["would be lost"]),
        ("predict table.csv table.csv -o m", ["table.csv", "damaged"]),
    ],
)
def test_errors_are_clear_and_write_nothing(arguments, phrases, table):
    before = table.read_bytes()
    assert_clear_error(cliquekit("svm", *arguments.split(), cwd=table.parent), *phrases)
    assert (list(table.parent.iterdir()), table.read_bytes()) == ([table], before)


def test_ctrl_c_saves_the_model_so_far(table):
    script = """
import signal
from cliquekit import cli
from cliquekit.svm.learnt import centres
centres.fit_final_coefficients = lambda *_: signal.raise_signal(signal.SIGINT)
cli.main()
"""
    arguments = "svm train table.csv -o model.npz --target side --probability"
    finished = python("-c", script, *arguments.split(), cwd=table.parent)
    assert (finished.returncode, "holds the model so far" in finished.stderr) == (130, True)
    assert set(svm.load(table.with_name("model.npz")).predict(pd.read_csv(table))) == {
        "left",
        "right",
    }


def test_regression_in_the_targets_own_units(tmp_path):
    rng = np.random.default_rng(0)
    area, kind = rng.uniform(30, 200, 600), rng.choice(["flat", "house"], 600)
    price = 3000 * area + 50_000 * (kind == "house") + rng.normal(0, 10_000, 600)
    rows = pd.DataFrame({"price": price.round(2), "area": area, "kind": kind})
    rows.loc[3, "price"] = np.nan
    rows.to_csv(tmp_path / "homes.csv", index=False, sep=";", decimal=",")
    words = "svm train homes.csv -o m --task regress --target price --tune --jobs 2"
    trained = cliquekit(*words.split(), cwd=tmp_path)
    assert "rows without a label are left out: 1" in trained.stderr
    predicted = cliquekit("svm", "predict", "m", "homes.csv", "-o", "out.csv", cwd=tmp_path)
    for finished in (trained, predicted):
        assert float(re.search(r"R² +([\d.]+)", finished.stdout)[1]) > 0.99
        assert 6000 < float(re.search(r"mean error +([\d.]+)", finished.stdout)[1]) < 11_000
    written = pd.read_csv(tmp_path / "out.csv")["prediction"]
    assert written.tolist() == pytest.approx(svm.load(tmp_path / "m").predict(rows))


@pytest.mark.parametrize("has_labels", [False, True])
def test_outliers_need_no_labels_but_are_measured_against_any(tmp_path, has_labels):
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 3)), columns=list("xyz"))
    rows.loc[:5, "z"] = [8, -9, 10, -11, 12, 1e6]
    labels = {"kind": np.where(rows.index < 6, "fault", "fine")} if has_labels else {}
    rows.assign(**labels).to_csv(tmp_path / "rows.csv", index=False)
    words = "svm train rows.csv -o m --task outliers --nu 0.05" + " --target kind" * has_labels
    trained = cliquekit(*words.split(), cwd=tmp_path)
    assert ("3 features" in trained.stdout, "ROC AUC" in trained.stdout) == (True, has_labels)
    predicted = cliquekit("svm", "predict", "m", "rows.csv", "-o", "out.csv", cwd=tmp_path)
    assert bool(re.search(r"ROC AUC +(0\.99|1)", predicted.stdout)) == has_labels
    written = pd.read_csv(tmp_path / "out.csv")
    assert list(written) == ["prediction", "score", "row"]
    assert written["prediction"].tolist() == np.where(written["score"] < 0, -1, 1).tolist()
    assert written["prediction"][:6].tolist() == [-1] * 6
    assert (written["prediction"] == -1).sum() == pytest.approx(30, abs=1)
