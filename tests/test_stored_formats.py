"""Files as each format version wrote them. They stay as they are: a new version adds a folder."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from cliquekit import svm, vision
from cliquekit.vision.models.embedding import load_embedding

from scenes import photo, slots

STORED = Path(__file__).parent / "stored" / "format-1"
EXPECTED = json.loads((STORED / "outputs.json").read_text("utf-8"))


def test_a_result_opens_whole_and_can_be_saved_and_exported(tmp_path):
    found = vision.load(STORED / "result-cb83b63.json")
    assert (found.names, found.is_edited) == (["tile"], False)
    assert [slots(image) for image in found.images] == [[0], [1], [2]]
    assert [entry.path for entry in found.skipped] == ["empty.png"]
    found.save(tmp_path)
    assert vision.load(tmp_path) == found
    assert found.export(tmp_path, "csv") == 3


@pytest.mark.parametrize("name", ["format-1/result-84bee0d.json", "format-2/result.json"])
def test_an_edited_result_opens_whole(tmp_path, name):
    result = vision.load(STORED.parent / name)
    result.save(tmp_path)
    assert vision.load(tmp_path) == result
    stored, saved = (
        json.loads(path.read_bytes()) for path in (STORED.parent / name, tmp_path / "result.json")
    )
    for old, new in zip(stored["images"], saved["images"], strict=True):
        assert old | {"boxes": None} == {key: new[key] for key in old} | {"boxes": None}
        assert all(a.items() <= b.items() for a, b in zip(old["boxes"], new["boxes"], strict=True))
    assert (result.names, result.labelled_by, result.suggested) == (
        ["red", "blue"],
        "detect",
        (2, 0, 1),
    )
    assert (result.settings["cuts"], len(result.settings["rounds"])) == ([0.45, 0.45], 1)
    assert result.editor.saved_edits == ("1767000000000.abc123",)
    assert (result[0].done_for, result[1].boxes[0].author) == ((0, 1), "person")
    assert saved["classes"] == stored.get(
        "classes", [{"id": 0, "name": "red"}, {"id": 1, "name": "blue"}]
    )


@pytest.mark.parametrize("folder", ["format-1", "format-2"])
@pytest.mark.slow
def test_the_detector_detects_as_it_did(folder):
    detector = vision.load_detector(STORED.with_name(folder) / "detector.npz")
    [image] = detector.detect(photo(red=4, blue=0, green=2)).images
    assert {detector.names[box.object]: box.xyxy for box in image.boxes if box.present} == {
        "red": pytest.approx((63.8, 72.4, 94.8, 103.2), abs=0.5),
        "blue": pytest.approx((9.0, 17.2, 39.4, 48.0), abs=0.5),
    }


def test_the_classifiers_predict_as_they_did():
    table = pd.DataFrame({"size": [1.0, np.nan, 9.0], "kind": ["a", "007", "b"]})
    model = svm.load(STORED / "table-model.npz")
    assert model.predict(table).tolist() == EXPECTED["table labels"]
    assert model.predict_proba(table) == pytest.approx(np.array(EXPECTED["table probabilities"]))
    scores = svm.load(STORED / "sparse-model.npz").decision_function(sparse.eye_array(4).tocsr())
    assert scores == pytest.approx(np.array(EXPECTED["sparse scores"]))


def test_format_2_models_predict_as_they_did():
    stored = STORED.with_name("format-2")
    expected = json.loads((stored / "outputs.json").read_text("utf-8"))
    table = pd.DataFrame({"size": [1.0, np.nan, 900.0], "kind": ["a", "b", "b"]})
    prices = svm.load(stored / "table-regressor.npz").predict(table)
    assert prices == pytest.approx(expected["prices"])
    scores = svm.load(stored / "scaled-outlier-model.npz").decision_function([[0, 0], [5, 5]])
    assert scores == pytest.approx(expected["outlier scores"])


@pytest.mark.slow
def test_the_embedding_embeds_as_it_did():
    embedding = load_embedding(str(STORED / "embedding.npz"), "cpu")
    [row] = embedding.embed_boxes(photo(red=0), np.array([[0, 0, 0.5, 0.5]]))
    assert row.tolist() == pytest.approx(EXPECTED["embedding"], abs=0.01)


def test_a_format_3_model_predicts_as_it_did():
    stored = STORED.with_name("format-3")
    expected = json.loads((stored / "outputs.json").read_text("utf-8"))
    table = pd.DataFrame({"day": ["2024-03-02", "2025-01-06"], "size": [1.0, np.nan], "kind": "a"})
    sales = svm.load(stored / "dated-learnt-regressor.npz").predict(table)
    assert sales == pytest.approx(expected["sales"])
