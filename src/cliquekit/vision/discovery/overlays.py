"""Logos, watermarks and captions: what keeps its place while the rest of the images changes."""

from collections.abc import Sequence

import numpy as np

from cliquekit.vision import boxes
from cliquekit.vision.arrays import Bools, Floats, ramp
from cliquekit.vision.detections import Detections
from cliquekit.vision.discovery.collection import ImageFeatures
from cliquekit.vision.discovery.params import OverlayParams


class Overlays:
    def __init__(self, images: Sequence[ImageFeatures], params: OverlayParams) -> None:
        self._params = params
        sketches = np.array([image.sketch for image in images], np.float32)
        spread = np.quantile(np.abs(sketches - np.median(sketches, axis=0)), 0.75, axis=0)
        most_changes = len(images) >= params.min_images and np.median(spread) > params.changing_grey
        self._constant = np.asarray((spread < params.constant_grey) & most_changes, np.float32)
        # Pixels do not give away what is translucent, or text that changes.
        self._recurring = self._recurring_in(images[: params.max_images] if most_changes else [])

    def share_in_proposals(self, image: ImageFeatures) -> Floats:
        """For each proposal, from 0 to 1, how surely it is one."""
        proposals, params = image.proposals, self._params
        share = boxes.box_means(self._constant, proposals.xyxy)
        if len(self._recurring):
            own = proposals[np.flatnonzero(self._match(proposals, self._recurring).any(axis=1))]
            share = np.maximum(share, boxes.share_inside(proposals.xyxy, own.xyxy))
        return ramp(share, params.partly_overlay, params.all_overlay)

    def _recurring_in(self, images: Sequence[ImageFeatures]) -> Detections:
        recurring = []
        for image in images:
            own = image.proposals[self._are_suspect(image.proposals.xyxy)]
            found = [self._recur_in(own, other) for other in images if other is not image]
            recurring.append(own[np.mean(found, axis=0) >= self._params.min_share_of_images])
        return Detections.concatenate(recurring)

    def _recur_in(self, suspects: Detections, image: ImageFeatures) -> Bools:
        """In their place, and nowhere else: one of many cells has a like in every place."""
        others = image.proposals
        cosines = suspects.features @ others.features.T
        in_place = cosines.max(axis=1, initial=-1, where=self._match(suspects, others))
        elsewhere = cosines.max(axis=1, initial=-1, where=suspects.iou(others) == 0)
        return np.asarray(in_place > elsewhere + self._params.lead)

    def _are_suspect(self, xyxy: Floats) -> Bools:
        """A photographer keeps the object in place too, but in the middle."""
        from_middle = np.abs(xyxy[:, :2] + xyxy[:, 2:] - 1).max(axis=1) / 2
        is_small = boxes.areas(xyxy) < self._params.max_area
        return np.asarray(is_small & (from_middle > self._params.off_centre))

    def _match(self, these: Detections, those: Detections) -> Bools:
        """Which pairs look alike, and lie in one place. Lines of text need only be aligned."""
        params = self._params
        a, b = these.xyxy[:, None], those.xyxy[None]
        left, top, right, bottom = np.abs(a - b).transpose(2, 0, 1)
        middle = np.abs((a - b)[..., ::2].mean(axis=2))
        slip = np.maximum.reduce([top, bottom, np.minimum.reduce([left, middle, right])])
        is_line = self._are_lines(these.xyxy)[:, None] & self._are_lines(those.xyxy)
        is_in_place = (these.iou(those) > boxes.SAME_IOU) | (is_line & (slip < params.slip))
        return np.asarray(is_in_place & (these.features @ those.features.T > params.min_similarity))

    def _are_lines(self, xyxy: Floats) -> Bools:
        width, height = boxes.sides(xyxy).T
        return np.asarray(width > self._params.line_aspect * height)
