"""Define `Detections`, the record of boxes that the steps of the pipeline pass on."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cliquekit.vision import boxes
from cliquekit.vision.arrays import Bools, Floats, Indices


class Detections:
    """Boxes with their scores, classes, features and presence, as parallel arrays.

    A single score, class or `present` value is applied to all boxes. Index it as you would an
    array; a number gives `Detections` of one box. To change a column, use `replace`.
    """

    xyxy: Floats  # (k, 4) corners, from 0 to 1; in tracking, pixels
    scores: Floats  # higher is better; each function that returns them says what they measure
    classes: Indices  # indices into a result's `names`
    features: Floats  # (k, d) unit rows; d is 0 until the boxes are embedded
    present: Bools  # whether the box is taken to show its object

    def __init__(
        self,
        xyxy: ArrayLike,
        scores: ArrayLike = 1.0,
        classes: ArrayLike = 0,
        features: Floats | None = None,
        present: ArrayLike = True,
    ) -> None:
        corners = np.asarray(xyxy)
        n_boxes = len(corners)
        self.xyxy = corners.reshape(n_boxes, 4)
        self.scores = np.broadcast_to(scores, n_boxes)
        self.classes = np.broadcast_to(np.asarray(classes, np.int64), n_boxes)
        self.present = np.broadcast_to(np.asarray(present, bool), n_boxes)
        self.features = np.zeros((n_boxes, 0), np.float32) if features is None else features
        if len(self.features) != n_boxes:
            raise ValueError(f"{n_boxes} boxes cannot have {len(self.features)} rows of features")

    @classmethod
    def concatenate(cls, parts: Iterable["Detections"]) -> "Detections":
        non_empty = [vars(part) for part in parts if len(part)]
        if not non_empty:
            return cls([])
        return cls(
            **{name: np.concatenate([part[name] for part in non_empty]) for name in non_empty[0]}
        )

    def __len__(self) -> int:
        return len(self.xyxy)

    def __getitem__(self, index: int | slice | list[int] | Indices | Bools) -> "Detections":
        rows = [index] if isinstance(index, int | np.integer) else index
        return Detections(**{name: column[rows] for name, column in vars(self).items()})

    def replace(self, **columns: Any) -> "Detections":
        """Return a copy in which the named columns have new values."""
        return Detections(**vars(self) | columns)

    def argsort(self) -> Indices:
        """Return the rows by falling score. Ties keep their order, so all machines agree."""
        return np.argsort(-self.scores, kind="stable")

    def iou(self, others: "Detections") -> Floats:
        return boxes.iou(self.xyxy, others.xyxy)

    def ios(self, others: "Detections") -> Floats:
        return boxes.ios(self.xyxy, others.xyxy)

    def nms(self, max_iou: float, limit: int) -> "Detections":
        """Return up to `limit` boxes, best first, without those that overlap a better one.

        A box is dropped if its IoU with a better box that stays is over `max_iou`.
        """
        return self[boxes.nms(self.scores, self.iou(self) > max_iou, limit)]
