"""A person's masks and tracks outlast whatever a model or a viewer does."""

from dataclasses import replace

import numpy as np
import pytest

from cliquekit import vision
from cliquekit.vision import masks
from cliquekit.vision.labels.records import Box, LabelledImage
from cliquekit.vision.labels.resizing import transform_boxes
from cliquekit.vision.learning.preparing.sources import list_result_sources
from cliquekit.vision.tracking import add_tracks

from scenes import SLOTS


def make_mask(left, top, right, bottom, size=(160, 120)):
    pixels = np.zeros(size[::-1], bool)
    pixels[top:bottom, left:right] = True
    return masks.encode_mask(pixels)


@pytest.fixture
def found(discover, photos):
    """The first box has a person's mask, and the first three are a person's track."""
    found = discover(photos, name="tile")
    for image in found[:3]:
        image.boxes = [replace(image.boxes[0], checked=True, track=1, track_checked=True)]
    found[0].boxes[0].mask, found[0].boxes[0].mask_checked = make_mask(8, 16, 20, 30), True
    found[1].boxes[0].author = "interpolation"
    return found


def test_learn_and_its_undo_keep_them_and_make_no_others(found, open_editor, tmp_path):
    found.save(tmp_path / "out")
    undo = (editor := open_editor(tmp_path / "out")).learn()
    labels = editor.store.labels
    assert [image.boxes for image in labels.images[:3]] == [image.boxes for image in found[:3]]
    assert not any(box.mask or box.track for image in labels.images[3:] for box in image.boxes)
    mask = make_mask(8, 16, 30, 30)
    editor.edit(0, lambda image, _: image["boxes"][0].update(mask=mask))
    undo()
    assert vision.load(tmp_path / "out")[0].boxes[0].mask == mask


def test_a_save_sets_aside_a_result_that_differs_only_in_a_mask(found, tmp_path):
    found.save(tmp_path / "out")
    found[0].boxes[0].mask = make_mask(8, 16, 30, 30)
    with pytest.warns(UserWarning, match="kept as result-edited-1.json"):
        found.save(tmp_path / "out")


@pytest.mark.filterwarnings("ignore:few boxes")
def test_tracking_numbers_around_a_persons_track(found):
    add_tracks(found, seed=0)
    tracks = [image.boxes[0].track for image in found]
    assert (tracks[:3], 1 in tracks[3:]) == ([1, 1, 1], False)


def test_a_filled_box_teaches_only_once_its_frame_is_done(found):
    def is_used():
        return any(each.image.path == "1.png" for each in list_result_sources(found))

    assert not is_used()
    found[1].done, found[1].done_for = True, (0,)
    assert is_used()


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_persons_mask_turns_with_its_photo(orientation):
    box = Box(0, SLOTS[0], mask=make_mask(*SLOTS[0]), mask_checked=True)
    size = (240, 320) if orientation > 4 else (320, 240)
    [moved] = transform_boxes(
        LabelledImage("a.png", None, 160, 120, [box]), size, orientation
    ).boxes
    assert moved.mask == make_mask(*map(round, moved.xyxy), size)
