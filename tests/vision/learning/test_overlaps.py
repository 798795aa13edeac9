"""Objects of different classes that lie on each other, as a rider on a horse."""

import numpy as np
import pytest
import torch
from PIL import Image

from cliquekit import vision
from cliquekit.vision.detections import Detections
from cliquekit.vision.labels.records import Box, LabelledImage
from cliquekit.vision.models.suppression import suppress_boxes

from scenes import SIZE, SteppingClock

SHAPES = [(0, 10, 52, 50), (6, 0, 46, 50)]  # a horse and its rider, whose IoU is 0.65


def draw_scene(number):
    """Return a photo with a rider on a horse and one of the two alone, and its boxes."""
    x, lone_x = (6 + 2 * number, 100) if number % 2 else (100, 6 + 2 * number)
    y = 6 + 9 * number
    image, boxes = Image.new("RGB", SIZE, "grey"), []
    for kind, corner in ((0, (x, y)), (1, (x, y)), (number // 2 % 2, (lone_x, 66 - y))):
        boxes.append(Box(kind, tuple(np.add(SHAPES[kind], corner * 2).tolist())))
        image.paste(("red", "blue")[kind], boxes[-1].xyxy)
    return image, boxes


@pytest.fixture(scope="module", params=["frozen", "compact"])
def detector(request, quickly, tmp_path_factory):
    folder, images = tmp_path_factory.mktemp("riders"), []
    for number in (0, 1, 2, 3, 4, 6):
        pixels, boxes = draw_scene(number)
        pixels.save(folder / f"{number}.png")
        images.append(LabelledImage(f"{number}.png", None, *SIZE, boxes, done=True))
    options = {"compact": True, "time_limit": 100} if request.param == "compact" else {}
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(SteppingClock, "N_STEPS", 160)
        return vision.learn(vision.Discovery(folder, ["horse", "rider"], images=images), **options)


def assert_finds(boxes, xyxy, classes):
    assert sorted(classes) == sorted(box.object for box in boxes)
    ious = Detections([box.xyxy for box in boxes]).iou(Detections(xyxy))
    assert np.array(classes)[ious.argmax(axis=1)].tolist() == [box.object for box in boxes]


def test_classes_that_overlap_in_the_labels_are_both_found(detector, tmp_path):
    pixels, boxes = draw_scene(5)
    detector.save(tmp_path / "model.npz")
    xyxy, _, classes = vision.load_detector(tmp_path / "model.npz").predict(pixels)
    assert_finds(boxes, xyxy, classes)


def test_a_checked_horse_does_not_hide_its_rider(detector):
    pixels, boxes = draw_scene(5)
    earlier = detector.detect(pixels)
    earlier.images[0].boxes = [Box(0, boxes[0].xyxy, checked=True)]
    found = [box for box in detector.detect(pixels, keep=earlier)[0].boxes if box.present]
    assert_finds(boxes, [box.xyxy for box in found], [box.object for box in found])


@pytest.mark.parametrize("detector", ["compact"], indirect=True)
def test_the_onnx_file_keeps_both_too(detector, tmp_path):
    detector.save(tmp_path / "model.onnx")
    exported, pixels = vision.load_detector(tmp_path / "model.onnx"), draw_scene(5)[0]
    for frame in (pixels, np.tile(pixels, (3, 3, 1)), Image.linear_gradient("L").resize(SIZE)):
        pairs = zip(detector.predict(frame), exported.predict(frame), strict=True)
        assert all(own == pytest.approx(other, abs=0.01) for own, other in pairs)


def test_other_classes_and_near_copies_still_compete():
    heights, classes = [10, 7, 7.1, 9.5, 6.9], [0, 1, 1, 1, 2]
    xyxy = torch.tensor([[0, 0, 10, height] for height in heights])
    scores, class_scores = torch.tensor([0.9, 0.5, 0.6, 0.8, 0.7]), torch.eye(3)[classes]
    overlaps = torch.tensor([[0, 0.8, 0], [0.8, 0, 0], [0, 0, 0]])
    assert suppress_boxes(xyxy, scores, class_scores, 0.5, overlaps).tolist() == [0, 2]
    assert suppress_boxes(xyxy, scores, class_scores, 0.5, None).tolist() == [0]
