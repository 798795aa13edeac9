import json

import pytest

from cliquekit import vision

from scenes import SLOTS, learn_quickly, photo

# Red and blue are classes, and green is background.
SCENES = [{"red": [n], "blue": [n + 1, n + 3], "green": [n + 2]} for n in range(5)]


@pytest.fixture(scope="package", autouse=True)
def quickly():
    with pytest.MonkeyPatch.context() as monkeypatch:
        learn_quickly(monkeypatch)
        yield


@pytest.fixture(scope="package")
def write_coco():
    def write(folder, change=lambda stored: None):
        (folder / "images").mkdir(parents=True)
        stored = {"images": [], "annotations": []}
        stored["categories"] = [{"id": name, "name": name} for name in ("red", "blue")]
        for number, scene in enumerate(SCENES):
            photo(**scene).save(folder / f"images/{number}.png")
            stored["images"].append({"id": number, "file_name": f"{number}.png"})
            stored["annotations"] += [
                {"image_id": number, "category_id": name, "bbox": [*SLOTS[slot % 6][:2], 32, 32]}
                for name in ("red", "blue")
                for slot in scene[name]
            ]
        change(stored)
        (folder / "labels.json").write_text(json.dumps(stored))
        return folder / "labels.json"

    return write


@pytest.fixture(scope="package")
def detector(quickly, write_coco, tmp_path_factory):
    return vision.learn(write_coco(tmp_path_factory.mktemp("labels")))
