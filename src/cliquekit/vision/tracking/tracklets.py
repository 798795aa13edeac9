"""Short runs of boxes that are beyond doubt."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cliquekit.vision import boxes
from cliquekit.vision.arrays import Floats, Indices
from cliquekit.vision.detections import Detections
from cliquekit.vision.tracking.params import TrackingParams


class SequenceBoxes(NamedTuple):
    """A sequence's boxes of one class, in the order of time. A tracklet is some of its rows."""

    boxes: Detections  # in pixels, with their colours as features
    times: Indices
    frame_area: float


def centres_of(xyxy: Floats) -> Floats:
    return (xyxy[:, :2] + xyxy[:, 2:]) / 2


def motion_at_end(seen: SequenceBoxes, rows: Sequence[int]) -> tuple[Floats, Floats, float]:
    """Of a line through the boxes: the last centre, its velocity, and the times' spread."""
    times, centres = (
        seen.times[[*rows]] - seen.times[rows[-1]],
        centres_of(seen.boxes.xyxy[[*rows]]),
    )
    offsets = times - times.mean()
    velocity = offsets @ centres / max(offsets @ offsets, 1e-9)
    return centres.mean(axis=0) - velocity * times.mean(), velocity, float(offsets @ offsets)


def tracklets_of(seen: SequenceBoxes, params: TrackingParams) -> list[list[int]]:
    tracklets: list[list[int]] = []
    latest: list[list[int]] = []
    for rows in np.split(np.arange(len(seen.times)), np.flatnonzero(np.diff(seen.times)) + 1):
        live = [each for each in latest if seen.times[each[-1]] == seen.times[rows[0]] - 1]
        expected = [_expected(seen, each[-params.n_for_velocity :]) for each in live]
        ious = boxes.iou(np.reshape(expected, (-1, 4)), seen.boxes.xyxy[rows])
        is_close = (
            ious
            > np.maximum(ious.max(axis=1, initial=0)[:, None], ious.max(axis=0, initial=0))
            - params.iou_margin
        )
        earlier = {
            column: live[n]
            for n, column in np.argwhere(is_close & (ious > params.min_iou)).tolist()
            if is_close[n].sum() == is_close[:, column].sum() == 1
        }
        latest = [earlier.get(column, []) for column in range(len(rows))]
        tracklets += [each for each in latest if not each]
        for tracklet, row in zip(latest, rows.tolist(), strict=True):
            tracklet.append(row)
    return tracklets


def _expected(seen: SequenceBoxes, rows: Sequence[int]) -> Floats:
    return np.asarray(seen.boxes.xyxy[rows[-1]] + np.tile(motion_at_end(seen, rows)[1], 2))
