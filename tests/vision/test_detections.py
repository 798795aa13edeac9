import numpy as np
import pytest

from cliquekit.vision.detections import Detections
from cliquekit.vision.labels.records import Box, LabelledImage, to_boxes, to_detections

LEFT, NEARLY_LEFT, RIGHT = (0, 0, 0.5, 1), (0, 0, 0.4, 1), (0.5, 0, 1, 1)
THREE = Detections([LEFT, NEARLY_LEFT, RIGHT], [0.5, 0.9, 0.5], [0, 1, 2], np.eye(3), [1, 0, 1])


def columns(detections):
    return {name: column.tolist() for name, column in vars(detections).items()}


@pytest.mark.parametrize(
    ("index", "rows"),
    [
        (-1, [2]),
        (np.int64(1), [1]),
        (slice(1, None), [1, 2]),
        ([2, 0], [2, 0]),
        (THREE.present, [0, 2]),
        ([], []),
    ],
)
def test_indexing_keeps_the_columns_in_step(index, rows):
    expected = {name: [column[row] for row in rows] for name, column in columns(THREE).items()}
    assert columns(THREE[index]) == expected
    assert len(THREE[index]) == len(rows)


def test_concatenating_undoes_slicing():
    parts = [THREE[:1], Detections([]), THREE[1:]]
    assert columns(Detections.concatenate(parts)) == columns(THREE)
    assert len(Detections.concatenate([])) == 0


def test_one_value_stands_for_a_column_and_the_original_stays():
    assert THREE.replace(classes=7).classes.tolist() == [7, 7, 7]
    assert THREE.classes.tolist() == [0, 1, 2]


def test_columns_of_another_length_are_refused():
    with pytest.raises(ValueError, match="broadcast"):
        THREE.replace(scores=[1, 2])
    with pytest.raises(ValueError, match="reshape"):
        Detections(np.zeros((4, 5)))
    with pytest.raises(ValueError, match="3 boxes"):
        THREE.replace(features=np.eye(2))


def test_overlaps_and_nms():
    assert THREE[0].iou(THREE)[0] == pytest.approx([1, 0.8, 0])
    assert THREE[0].ios(THREE)[0] == pytest.approx([1, 1, 0])
    assert THREE.nms(0.5, limit=3).classes.tolist() == [1, 2]
    assert THREE.nms(0.9, limit=2).classes.tolist() == [1, 0]


def test_boxes_in_pixels_and_back():
    image, boxes = (
        LabelledImage(None, None, 200, 100, []),
        [Box(1, (20, 10, 50.5, 99), 0.25, False)],
    )
    detections = to_detections(boxes, image)
    assert detections.xyxy[0] == pytest.approx([0.1, 0.1, 0.2525, 0.99])
    assert to_boxes(detections, image) == boxes
