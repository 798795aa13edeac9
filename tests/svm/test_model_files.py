import io
import pickle

import numpy as np
import onnx
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import is_regressor
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    MaxAbsScaler,
    MinMaxScaler,
    Normalizer,
    RobustScaler,
    StandardScaler,
)

from cliquekit import InputError, svm
from cliquekit._io.archive import read_archive, write_archive
from cliquekit.svm import CliqueOneClassSVM, CliqueSVC, CliqueSVR, NuCliqueSVC
from cliquekit.svm.onnx import export_onnx
from cliquekit.svm.tabular.reading.data_files import read_training_data
from cliquekit.svm.tabular.training.run import Training

from helpers import python

X, Y = load_iris(return_X_y=True)
X = X.astype(np.float32).astype(float)
NAMES = np.array(["ä", "=b", "NA"])[Y]
CASES = [
    (CliqueSVC(probability=True, class_weight={0: 2, 2: 0.5}), X, Y),
    (CliqueSVC(probability=True), X, Y == 1),
    (CliqueSVC(gamma="learn", probability=True), X, NAMES),
    (CliqueSVR(gamma="learn"), sparse.csr_array(X * [1, 0, 1, 1]), Y),
    (CliqueSVC(kernel="poly", degree=2, coef0=1), X, NAMES),
    (CliqueSVC(kernel="linear"), sparse.csr_array(X * [1, 0, 1, 1]), Y * 1.0),
    (CliqueSVC(), sparse.csr_array(X * [1, 0, 1, 1]), NAMES.astype(object)),
    (CliqueSVC(kernel="laplacian"), pd.DataFrame(X, columns=list("wxyz")), Y),
    (make_pipeline(StandardScaler(), CliqueSVC(budget=np.int64(9))), X, Y),
    (make_pipeline(StandardScaler(with_std=False), CliqueSVC()), X, np.arange(150) // 25),
    (make_pipeline(MinMaxScaler((-1, 2), clip=True), CliqueSVR(epsilon=0)), X, 9e3 * X[:, 0]),
    (make_pipeline(MaxAbsScaler(), CliqueSVR(kernel="linear")), sparse.csr_array(X), Y),
    (make_pipeline(RobustScaler(quantile_range=(5, 95)), CliqueOneClassSVM(nu=0.21)), X, None),
    (make_pipeline(RobustScaler(with_centering=False), CliqueSVC(move_centres=False)), X, Y),
    *((make_pipeline(Normalizer(norm), CliqueSVC()), X, Y) for norm in ("l1", "l2", "max")),
    (NuCliqueSVC(C=np.inf, gamma=3), X, Y == 0),
    (NuCliqueSVC(distance="reciprocal"), X, Y),
    (NuCliqueSVC(distance="ratio", v=2), X, Y),
    (NuCliqueSVC(distance="ratio", metric="chebyshev"), X, Y),
]


def run_onnx(model, path, inputs):
    export_onnx(model, path)
    onnx.checker.check_model(path, full_check=True)
    session = pytest.importorskip("onnxruntime").InferenceSession(path)
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, inputs), strict=True))


def assert_same_outputs(outputs, model, rows):
    if is_regressor(model):
        assert outputs.pop("prediction") == pytest.approx(model.predict(rows), rel=1e-6, abs=1e-5)
    else:
        assert outputs.pop("label").tolist() == model.predict(rows).tolist()
        assert outputs.pop("scores") == pytest.approx(model.decision_function(rows), abs=1e-5)
    if hasattr(model, "predict_proba"):
        assert outputs.pop("probabilities") == pytest.approx(model.predict_proba(rows), abs=1e-5)
    assert not outputs


@pytest.mark.parametrize(("model", "rows", "labels"), CASES)
def test_a_loaded_model_and_its_onnx_export_predict_the_same(model, rows, labels, tmp_path):
    svm.save(model.fit(rows, labels), tmp_path / "model")
    loaded = svm.load(str(tmp_path / "model"))
    assert repr(loaded) == repr(model).replace("np.int64(9)", "9")
    method = "predict" if is_regressor(model) else "decision_function"
    assert np.array_equal(getattr(loaded, method)(rows), getattr(model, method)(rows))
    assert loaded.predict(rows).dtype == model.predict(rows).dtype
    numbers = np.asarray(rows.toarray() if sparse.issparse(rows) else rows, np.float32)
    assert_same_outputs(run_onnx(loaded, tmp_path / "m.onnx", {"X": numbers}), model, rows)


@pytest.mark.filterwarnings("ignore:column")
@pytest.mark.parametrize("ignored", [[], ["home city"], ["Age", "income", "constant"]])
def test_a_tables_model_keeps_its_preprocessing(people, ignored, tmp_path):
    people.to_csv(tmp_path / "people.csv", index=False)
    data, facts = read_training_data(tmp_path / "people.csv", None, ignored)
    training = Training(data, facts, CliqueSVC(probability=True))
    training.run(tuned=[])
    svm.save(training.model, tmp_path / "first.npz")
    svm.save(svm.load(tmp_path / "first.npz"), tmp_path / "second.npz")
    loaded = svm.load(tmp_path / "second.npz")
    people.loc[0, "home city"] = "Oslo"
    assert np.array_equal(loaded.predict_proba(people), training.model.predict_proba(people))
    inputs = {
        name: people[[name]].to_numpy(object if name == "home city" else np.float32)
        for name in data.features
    }
    assert_same_outputs(run_onnx(loaded, tmp_path / "m.onnx", inputs), loaded, people)


def test_what_a_file_cannot_hold_is_refused(tmp_path):
    path = tmp_path / "model.npz"
    with pytest.raises(InputError, match="kernel is a function"):
        svm.save(CliqueSVC(kernel=lambda a, b: a @ b.T).fit(X, Y), path)
    with pytest.raises(InputError, match="starts with PCA"):
        svm.save(make_pipeline(PCA(), CliqueSVC()).fit(X, Y), path)
    with pytest.raises(NotFittedError):
        svm.save(CliqueSVC(), path)
    with pytest.raises(InputError, match="not cosine"):
        export_onnx(NuCliqueSVC(distance="ratio", metric="cosine").fit(X, Y), path)
    assert not list(tmp_path.iterdir())


def test_damaged_files_are_refused(tmp_path):
    path = tmp_path / "model.npz"
    svm.save(CliqueSVC().fit(sparse.csr_array(X), Y), path)
    whole, (header, arrays) = path.read_bytes(), read_archive(path, "classifier model", 3)
    pickled = io.BytesIO()
    np.savez(pickled, **{"header.json": np.array([object()])})
    flipped = whole.replace(arrays["classifier.intercept_"].tobytes(), bytes(24))
    for content in (b"", whole[:-50], flipped, pickle.dumps(CliqueSVC()), pickled.getvalue()):
        path.write_bytes(content)
        with pytest.raises(InputError, match=r"model\.npz: .*damaged"):
            svm.load(path)
    indices = "classifier.support_vectors_.indices"
    for change in ({"classifier.intercept_": np.zeros(2)}, {indices: arrays[indices] + 99}):
        write_archive(path, "classifier model", 3, header, arrays | change)
        with pytest.raises(InputError, match="damaged"):
            svm.load(path)
    write_archive(path, "classifier model", 4, {}, {})
    with pytest.raises(InputError, match="newer"):
        svm.load(path)


def test_predicting_does_not_wait_for_numba(tmp_path):
    svm.save(NuCliqueSVC().fit(X, Y), tmp_path / "model.npz")
    script = """
import sys
from cliquekit import svm
print(svm.load("model.npz").predict([[5, 3.5, 1.4, 0.2]]), "numba" in sys.modules)
"""
    assert python("-c", script, cwd=tmp_path).stdout == "[0] False\n"
