"""Recognise logos, watermarks and captions, which stay in place while the images change."""

from collections.abc import Sequence

import numpy as np

from cliquekit.vision import boxes
from cliquekit.vision.arrays import Bools, Floats, ramp
from cliquekit.vision.detections import Detections
from cliquekit.vision.discovery.collection import ImageFeatures
from cliquekit.vision.discovery.params import OverlayParams


class Overlays:
    """The pixels and boxes that stay the same across a sample of otherwise different images."""

    def __init__(self, images: Sequence[ImageFeatures], params: OverlayParams) -> None:
        self._params = params
        sketches = np.array([image.sketch for image in images], np.float32)
        spread = np.quantile(np.abs(sketches - np.median(sketches, axis=0)), 0.75, axis=0)
        most_changes = len(images) >= params.min_images and np.median(spread) > params.changing_grey
        self._constant_pixels = np.asarray(
            (spread < params.constant_grey) & most_changes, np.float32
        )
        # Constant pixels miss translucent logos and changing text, so also look for boxes that
        # recur.
        self._recurring_boxes = self._find_recurring(
            images[: params.max_images] if most_changes else []
        )

    def score_proposals(self, image: ImageFeatures) -> Floats:
        """Return, for each proposal, how surely it is an overlay, from 0 to 1."""
        proposals, params = image.proposals, self._params
        share = boxes.average_in_boxes(self._constant_pixels, proposals.xyxy)
        if len(self._recurring_boxes):
            overlay_boxes = proposals[
                np.flatnonzero(self._match_in_place(proposals, self._recurring_boxes).any(axis=1))
            ]
            share = np.maximum(
                share, boxes.measure_share_inside(proposals.xyxy, overlay_boxes.xyxy)
            )
        return ramp(share, params.partly_overlay, params.all_overlay)

    def _find_recurring(self, images: Sequence[ImageFeatures]) -> Detections:
        """Return the small, off-centre proposals that recur at the same place in most images."""
        recurring_boxes = []
        for image in images:
            suspects = image.proposals[self._are_suspect(image.proposals.xyxy)]
            recurs_in_other = [
                self._do_recur_in(suspects, other) for other in images if other is not image
            ]
            recurring_boxes.append(
                suspects[np.mean(recurs_in_other, axis=0) >= self._params.min_share_of_images]
            )
        return Detections.concatenate(recurring_boxes)

    def _do_recur_in(self, suspects: Detections, image: ImageFeatures) -> Bools:
        """Return whether each suspect has a match at its place in `image`, and none elsewhere.

        A match at its place is not enough: one of many similar cells has a match in every place.
        """
        others = image.proposals
        cosines = suspects.features @ others.features.T
        in_place = cosines.max(axis=1, initial=-1, where=self._match_in_place(suspects, others))
        elsewhere = cosines.max(axis=1, initial=-1, where=suspects.iou(others) == 0)
        return np.asarray(in_place > elsewhere + self._params.lead)

    def _are_suspect(self, xyxy: Floats) -> Bools:
        """Return which boxes are small and off centre, as overlays are.

        A photographer keeps the object in one place too, but in the middle.
        """
        from_middle = np.abs(xyxy[:, :2] + xyxy[:, 2:] - 1).max(axis=1) / 2
        is_small = boxes.measure_areas(xyxy) < self._params.max_area
        return np.asarray(is_small & (from_middle > self._params.off_centre))

    def _match_in_place(self, these: Detections, those: Detections) -> Bools:
        """Return which pairs of boxes look alike and lie in the same place.

        Lines of text need only be aligned, since their lengths vary.
        """
        params = self._params
        a, b = these.xyxy[:, None], those.xyxy[None]
        left, top, right, bottom = np.abs(a - b).transpose(2, 0, 1)
        middle = np.abs((a - b)[..., ::2].mean(axis=2))
        slip = np.maximum.reduce([top, bottom, np.minimum.reduce([left, middle, right])])
        is_line = self._are_lines(these.xyxy)[:, None] & self._are_lines(those.xyxy)
        is_in_place = (these.iou(those) > boxes.SAME_IOU) | (is_line & (slip < params.slip))
        return np.asarray(is_in_place & (these.features @ those.features.T > params.min_similarity))

    def _are_lines(self, xyxy: Floats) -> Bools:
        """Return which boxes are wide and flat, like a line of text."""
        width, height = boxes.measure_sides(xyxy).T
        return np.asarray(width > self._params.line_aspect * height)
