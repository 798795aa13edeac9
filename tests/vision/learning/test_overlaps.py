"""Objects of different classes that lie on each other, as a rider on a horse."""

import numpy as np
import pytest
import torch
from PIL import Image

from cliquekit import vision
from cliquekit.vision.detections import Detections
from cliquekit.vision.labels.records import Box, LabelledImage
from cliquekit.vision.models.compact.network import Cells, CompactNetwork
from cliquekit.vision.models.suppression import suppress_boxes

from scenes import SIZE

pytestmark = pytest.mark.slow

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


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    folder, images = tmp_path_factory.mktemp("riders"), []
    for number in (0, 1, 2, 3, 4, 6):
        pixels, boxes = draw_scene(number)
        pixels.save(folder / f"{number}.png")
        images.append(LabelledImage(f"{number}.png", None, *SIZE, boxes, done=True))
    return vision.Discovery(folder, ["horse", "rider"], images=images)


@pytest.fixture(scope="module")
def detector(quickly, labels):
    return vision.learn(labels)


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


@pytest.mark.filterwarnings("ignore::UserWarning")  # so short a training may confuse the classes
def test_a_compact_detector_and_its_onnx_file_keep_both(labels, tmp_path, monkeypatch):
    detector = vision.learn(labels, compact=True, time_limit=100)
    pixels, boxes = draw_scene(5)

    def see_the_scene(network, images, **_):
        """Stand in for a well-trained network, which sees the boxes in any image but a dark one."""
        xyxy = torch.tensor([[box.xyxy for box in boxes]]).float()
        logits = 20 * torch.eye(2)[[box.object for box in boxes]] - 10 + torch.arange(3)[:, None]
        features = logits[None] - 30 * (images.mean() < 50)
        return Cells(
            None,
            None,
            xyxy * torch.tensor([1, 128 / 120] * 2),
            features,
            scenes[:1] + images.mean(),
        )

    scenes = torch.tensor(detector._model.scenes)
    monkeypatch.setattr(CompactNetwork, "forward", see_the_scene)
    monkeypatch.setattr(torch.nn.Linear, "forward", lambda _, features: features)
    for name in ("model.npz", "model.onnx"):
        detector.save(tmp_path / name)
        stored = vision.load_detector(tmp_path / name)
        xyxy, _, classes = stored.predict(pixels, min_score=0)
        assert_finds(boxes, xyxy, classes)
        assert len(stored.predict(Image.new("RGB", SIZE, (9, 9, 9)), min_score=0).scores) == 0
        assert stored._model.overlaps == pytest.approx(np.array([[0, 0.8], [0.8, 0]]), abs=0.01)


def test_other_classes_and_near_copies_still_compete():
    heights, classes = [10, 7, 7.1, 9.5, 6.9], [0, 1, 1, 1, 2]
    xyxy = torch.tensor([[0, 0, 10, height] for height in heights])
    scores, class_scores = torch.tensor([0.9, 0.5, 0.6, 0.8, 0.7]), torch.eye(3)[classes]
    overlaps = torch.tensor([[0, 0.8, 0], [0.8, 0, 0], [0, 0, 0]])
    assert suppress_boxes(xyxy, scores, class_scores, 0.5, overlaps).tolist() == [0, 2]
    assert suppress_boxes(xyxy, scores, class_scores, 0.5, None).tolist() == [0]
