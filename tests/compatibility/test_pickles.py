"""What users pickled with a release loads, and works as it did."""

import json
import os
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import cliquekit as ck
from cliquekit import svm, vision

from helpers import python
from scenes import SLOTS, slots

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture(params=sorted(STORED.glob("release-*")), ids=lambda folder: folder.name)
def release(request):
    return request.param


def pickle_of(release, part):
    if part == "vision" and os.name == "nt":
        pytest.skip("it holds a PosixPath")
    return release / f"{part}.pickle"


def unpickled(release, part):
    return pickle.loads(pickle_of(release, part).read_bytes())


@pytest.mark.parametrize("part", ["solvers", "svm", "vision"])
def test_a_program_need_not_import_cliquekit_first(release, part):
    script = "import pickle, sys; print(type(pickle.load(open(sys.argv[1], 'rb'))).__name__)"
    finished = python("-c", script, pickle_of(release, part))
    assert finished.stdout == "dict\n", finished.stderr


def test_graphs_and_results(release):
    stored = unpickled(release, "solvers")
    result = stored["result"]
    assert isinstance(result, ck.Result)
    assert (result.nodes, result.weight, result.optimal) == ([2, 3], 6, True)
    assert stored["interruption"].results == [result]
    assert isinstance(stored["input error"], ck.InputError)
    graphs = (stored[name] for name in ("graph", "complement", "feature graph"))
    assert [ck.solve(graph, max_steps=100).weight for graph in graphs] == pytest.approx(
        [6, 6, 0.995], abs=1e-3
    )


def test_estimators_predict_save_and_fit_again(release, tmp_path):
    stored = unpickled(release, "svm")
    X, y = stored["X"], stored["y"]
    for name, model in stored["estimators"].items():
        assert isinstance(model, svm.CliqueSVC | svm.NuCliqueSVC)
        assert model.decision_function(X) == pytest.approx(stored["scores"][name])
        svm.save(model, tmp_path / "model.npz")
        assert np.array_equal(svm.load(tmp_path / "model.npz").predict(X), model.predict(X))
    assert stored["estimators"]["CliqueSVC"].predict_proba(X).sum(axis=1) == pytest.approx(1)
    assert clone(stored["unfitted"]).get_params() == svm.CliqueSVC(C=3.0).get_params()
    assert stored["unfitted"].fit(X, y).score(X, y) > 0.8


def test_the_steps_of_a_tables_model(release):
    model = svm.load(STORED / "format-1/table-model.npz")
    columns, classifier = unpickled(release, "svm")["table steps"]
    model.set_params(columns=columns, svm=classifier)
    table = pd.DataFrame({"size": [1.0, np.nan, 9.0], "kind": ["a", "007", "b"]})
    expected = json.loads((STORED / "format-1/outputs.json").read_text("utf-8"))
    assert model.predict(table).tolist() == expected["table labels"]


def test_a_discovery_saves_and_exports(release, tmp_path):
    stored = unpickled(release, "vision")
    assert stored["example"] == vision.Example("0.png", SLOTS[0], name="tile")
    found = stored["discovery"]
    assert isinstance(found, vision.Discovery)
    assert (found.names, found.is_edited) == (["tile"], False)
    assert [slots(image) for image in found.images] == [[0], [1], [2], [3]]
    found.root = STORED / "format-1/photos"
    found.save(tmp_path)
    assert vision.load(tmp_path) == found
    assert found.export(tmp_path, "csv") == 4
