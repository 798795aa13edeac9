"""Build tracklets: runs of boxes in consecutive frames that are clearly the same instance."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cliquekit.vision import boxes
from cliquekit.vision.arrays import Floats, Indices
from cliquekit.vision.detections import Detections
from cliquekit.vision.tracking.params import TrackingParams


class SequenceBoxes(NamedTuple):
    """A sequence's boxes of one class, in order of time. A tracklet is a list of its rows."""

    boxes: Detections  # in pixels, with their colours as features
    times: Indices
    frame_area: float


def compute_centres(xyxy: Floats) -> Floats:
    return (xyxy[:, :2] + xyxy[:, 2:]) / 2


def fit_motion(sequence: SequenceBoxes, rows: Sequence[int]) -> tuple[Floats, Floats, float]:
    """Fit a constant velocity to the centres of the boxes in `rows`.

    Return the fitted centre at the last row, the velocity, and the sum of squared deviations of the
    times, which says how precise the velocity is.
    """
    times, centres = (
        sequence.times[[*rows]] - sequence.times[rows[-1]],
        compute_centres(sequence.boxes.xyxy[[*rows]]),
    )
    offsets = times - times.mean()
    velocity = offsets @ centres / max(offsets @ offsets, 1e-9)
    return centres.mean(axis=0) - velocity * times.mean(), velocity, float(offsets @ offsets)


def build_tracklets(sequence: SequenceBoxes, params: TrackingParams) -> list[list[int]]:
    """Chain boxes from frame to frame wherever the match is unambiguous.

    Return each tracklet as a list of rows. Every box is in exactly one.
    """
    tracklets: list[list[int]] = []
    latest: list[list[int]] = []
    for rows in np.split(
        np.arange(len(sequence.times)), np.flatnonzero(np.diff(sequence.times)) + 1
    ):
        live = [run for run in latest if sequence.times[run[-1]] == sequence.times[rows[0]] - 1]
        predicted_boxes = [
            _predict_next_box(sequence, run[-params.n_for_velocity :]) for run in live
        ]
        ious = boxes.iou(np.reshape(predicted_boxes, (-1, 4)), sequence.boxes.xyxy[rows])
        is_close = (
            ious
            > np.maximum(ious.max(axis=1, initial=0)[:, None], ious.max(axis=0, initial=0))
            - params.iou_margin
        )
        continued_by_column = {
            column: live[n]
            for n, column in np.argwhere(is_close & (ious > params.min_iou)).tolist()
            if is_close[n].sum() == is_close[:, column].sum() == 1
        }
        latest = [continued_by_column.get(column, []) for column in range(len(rows))]
        tracklets += [run for run in latest if not run]
        for tracklet, row in zip(latest, rows.tolist(), strict=True):
            tracklet.append(row)
    return tracklets


def _predict_next_box(sequence: SequenceBoxes, rows: Sequence[int]) -> Floats:
    """Predict a tracklet's box in the next frame, by moving its last box at its velocity."""
    return np.asarray(sequence.boxes.xyxy[rows[-1]] + np.tile(fit_motion(sequence, rows)[1], 2))
