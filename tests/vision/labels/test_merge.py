"""A model's boxes beside a person's, through `--keep` and the editor."""

from dataclasses import replace

import numpy as np
import pytest

from cliquekit import vision
from cliquekit.vision import masks, runs
from cliquekit.vision.datasets.scoring.evaluation import score_result
from cliquekit.vision.labels.records import Box

from scenes import SLOTS, photo, slots

pytestmark = pytest.mark.usefixtures("stand_ins")


@pytest.fixture
def photos(tmp_path):
    """Photo n has red in slot n, and blue in the next slot."""
    (folder := tmp_path / "photos").mkdir()
    for n in range(6):
        photo(red=n, blue=n + 1).save(folder / f"{n}.png")
    return folder


@pytest.fixture
def reds(discover, photos):
    return discover(photos, examples=[vision.Example(photo(red=0), SLOTS[0], name="red")])


@pytest.fixture
def blue_detector(discover):
    return vision.learn(discover([photo(blue=n) for n in range(6)], name="blue"))


def test_classes_that_the_detector_lacks_keep_their_boxes(reds, blue_detector, photos):
    result = blue_detector.detect(photos, keep=reds)
    assert result.names == ["red", "blue"]
    assert [image.boxes_of(0) for image in result] == [image.boxes for image in reds]
    assert [slots(image, 1) for image in result] == [[(n + 1) % 6] for n in range(6)]


def test_learn_spares_a_class_that_it_cannot_learn_and_can_be_undone(reds, open_editor, tmp_path):
    reds.names.append("blue")
    reds[0].boxes.append(Box(1, SLOTS[1], checked=True))
    for box in (box for image in reds for box in image.boxes_of(0)):
        box.author = "own detector"
    reds.save(tmp_path / "out")
    editor = open_editor(tmp_path / "out")
    before = editor.store.labels
    with pytest.warns(UserWarning, match="'red'|too rarely"):
        undo = editor.learn()
    learnt = vision.load(tmp_path / "out")
    assert [(slots(image, 0), slots(image, 1)) for image in learnt] == [
        ([n], [(n + 1) % 6]) for n in range(6)
    ]
    editor.edit(2, lambda image, _: image["boxes"][1].update(checked=True))
    undo()
    undone = vision.load(tmp_path / "out")
    assert [slots(image, 1) for image in undone] == [[1], [], [3], [], [], []]
    assert [i.boxes_of(0) for i in undone] == [i.boxes_of(0) for i in before.images]


def test_learn_keeps_masks_and_tracks(discover, open_editor, tmp_path, monkeypatch):
    def add_masks(labels, *_):
        for box in (box for image in labels.images for box in image.boxes):
            box.mask = box.mask or {"size": [120, 160], "counts": counts}

    counts = masks.encode_mask(np.ones((120, 160), bool))["counts"]
    monkeypatch.setattr(runs, "add_masks", add_masks)
    (folder := tmp_path / "frames").mkdir()
    for n in range(6):
        photo(red=0).rotate(0, translate=(3 * n, 0), fillcolor="grey").save(folder / f"{n}.png")
    example = vision.Example(folder / "0.png", SLOTS[0])
    discover(folder, examples=[example], masks=True, track=True).save(tmp_path / "out")
    open_editor(tmp_path / "out").learn()
    result = vision.load(tmp_path / "out")
    assert result.labelled_by == "detect"
    assert [(box.track, bool(box.mask)) for i in result for box in i.boxes] == [(1, True)] * 6


def test_a_done_image_opens_again_only_for_a_newer_class_that_shows(reds, blue_detector, photos):
    for image in reds[:2]:
        image.done = True
    reds[1].boxes = [Box(0, SLOTS[2], checked=True)]  # on the blue square
    opened, unchanged = blue_detector.detect(photos, keep=reds)[:2]
    assert (opened.done, opened.done_for, slots(opened, 1)) == (False, (0,), [1])
    assert opened.boxes[0].checked
    assert (unchanged.done, unchanged.boxes) == (True, reds[1].boxes)


def test_a_box_that_was_rejected_for_its_name_may_get_another(reds, blue_detector, photos):
    reds[0].boxes.append(Box(0, SLOTS[1], present=False, checked=True))
    assert slots(blue_detector.detect(photos, keep=reds)[0], 1) == [1]


@pytest.mark.filterwarnings("ignore:the detector was learnt from all")
def test_after_discover_and_learn_a_result_is_scored_as_a_detectors(reds, open_editor, tmp_path):
    truth = vision.Discovery(None, ["red"], {}, [replace(image, done=True) for image in reds])
    reds.save(tmp_path / "out")
    editor = open_editor(tmp_path / "out")
    editor.discover("other")
    with pytest.warns(UserWarning, match="not scored"):
        assert len(score_result(vision.load(tmp_path / "out"), truth, None)) == 1
    editor.learn()
    scores = score_result(vision.load(tmp_path / "out"), truth, None)
    assert [score.true_class for score in scores] == ["red", "other"]
