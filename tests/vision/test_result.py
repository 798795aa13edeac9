import json

import pytest

from cliquekit import InputError, vision

from scenes import SLOTS


def test_result_file(discover, photos, tmp_path):
    found = discover(photos, name="tile")
    found.save(tmp_path / "out")
    stored = json.loads((tmp_path / "out/result.json").read_text("utf-8"))
    assert (stored["format"], stored["root"], stored["names"]) == (2, "../photos", ["tile"])
    for number, image in enumerate(stored["images"]):
        assert (image["path"], image["frame"]) == (f"{number}.png", None)
        assert (image["width"], image["height"]) == (160, 120)
        [box] = image["boxes"]
        assert (box["object"], box["xyxy"], box["present"]) == (0, list(SLOTS[number]), True)
    assert vision.load(tmp_path / "out") == found


def test_edits_made_in_python_and_other_reports_are_set_aside(discover, photos, tmp_path):
    edited = discover(photos)
    edited.images[0].boxes[0].present = False
    edited.save(tmp_path)
    (tmp_path / "report.html").write_text("mine")
    with pytest.warns(UserWarning, match="is kept as"):
        discover(photos).save(tmp_path)
    assert vision.load(tmp_path / "result-edited-1.json") == edited
    assert (tmp_path / "report-edited-1.html").read_text("utf-8") == "mine"


def test_an_edited_result_is_never_overwritten(discover, photos, tmp_path):
    found, file = discover(photos), tmp_path / "out/result.json"
    found.save(file.parent)
    found.save(file.parent)
    edited = file.read_text("utf-8").replace('"present": true', '"present": false', 1)
    file.write_text(edited)
    with pytest.warns(UserWarning, match="result-edited-1.json"):
        found.save(file.parent)
    assert [each.read_text("utf-8") for each in file.parent.glob("result-edited*")] == [edited]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 2', '"format": 3', "newer cliquekit"),
        ('"images"', '"pictures"', "key 'images' is missing"),
        ('"object": 0', '"object": 3', "0.png: object 3"),
        ('"present": true', '"present": "no"', "true or false"),
        ("40.0", "2.0", "no box in a 160 x 120 image"),
        ("]", "", "line"),
    ],
)
def test_damaged_results(discover, photos, tmp_path, old, new, message):
    discover(photos).save(tmp_path)
    file = tmp_path / "result.json"
    file.write_text(file.read_text("utf-8").replace(old, new, 1))
    with pytest.raises(InputError, match=f"result.json: .*{message}"):
        vision.load(file)
