"""The default settings on real photos: squares would pass with a broken head."""

import hashlib
import json

import pytest

from cliquekit import vision

from helpers import cliquekit

pytestmark = pytest.mark.slow

LEAST_F1 = 65


def test_f1_on_blood_cells_through_the_commands(data, tmp_path):
    folder = data / "images/labelled/blood-cells"
    truth = json.loads((folder / "truth.json").read_bytes())
    # The first 20 are the benchmark's test split.
    files = sorted(truth, key=lambda name: hashlib.sha1(name.encode()).hexdigest())[20:]

    def write(name, files):
        annotations = [
            {"image_id": file, "category_id": kind, "bbox": [x1, y1, x2 - x1, y2 - y1]}
            for file in files
            for x1, y1, x2, y2, kind in truth[file]
        ]
        stored = {
            "images": [{"id": file, "file_name": file} for file in files],
            "categories": [{"id": e["category_id"], "name": e["category_id"]} for e in annotations],
        }
        (tmp_path / name).write_text(json.dumps(stored | {"annotations": annotations}))
        return tmp_path / name

    model, labels = tmp_path / "model.npz", write("labels.json", files[5:10])
    finished = cliquekit("learn", labels, "-o", model, "--images", folder / "images")
    assert "precision" in finished.stdout, finished.stderr
    found = vision.load_detector(model).detect([folder / "images" / file for file in files[10:]])
    found.save(tmp_path)
    printed = cliquekit("evaluate", tmp_path, "--truth", write("truth.json", files[10:]), "--json")
    assert json.loads(printed.stdout)["f1"] >= LEAST_F1
