"""Choose the zoom at which a detector sees an image: the network's pixels to one of the image's.

An image with more pixels than those in training may show the same scene sharper, or more ground.
Without a georeference, only running the detector tells which. The best zoom is the one at which it
finds sure boxes of the size that it has learnt, in a scene like those in training.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cliquekit._io.archive import Arrays
from cliquekit.vision import boxes
from cliquekit.vision.learning.model import Model
from cliquekit.vision.learning.params import ZoomParams
from cliquekit.vision.learning.windows import Window, lay_windows
from cliquekit.vision.media.parts import Part

Size = tuple[int, int]
Probe = tuple[Part, Arrays]
"""A window, and what the network found in it."""


class Evidence(NamedTuple):
    """A summary of what the network found at one zoom, by which zooms are compared."""

    score: float  # the score of the best box
    n_sure: float  # the expected number of right boxes in a view, among the likely ones
    log_ratio: float  # the log of the boxes' size over the learnt size
    scene_distance: float  # the distance to the scenes that were learnt from, or 1 if unknown


class Zoomer:
    """Chooses an image's zoom for one model, and lays out the windows for that zoom."""

    def __init__(self, model: Model, params: ZoomParams) -> None:
        self._long_side, self._scale = model.header.long_side, model.header.scale
        self._params, self._scenes = params, model.scenes
        self._least_cut = min(model.header.cuts)
        self._usual_zoom = self._scale.zooms[1] if self._scale.zooms else 1.0

    def match_ground(self, size: Size, metres: float) -> float | None:
        """Return the zoom that gives a georeferenced image the ground resolution of the training.

        `metres` is the side of one of its pixels on the ground. Return None if the whole image,
        seen at once, has about that resolution.
        """
        min_metres, median_metres, max_metres = self._scale.metres
        if self._is_within(metres / self._compute_whole_zoom(size), min_metres, max_metres):
            return None
        return min(metres / median_metres, self._params.max_ground_zoom * self._scale.zooms[1])

    def list_other_zooms(self, size: Size, whole_output: Arrays) -> list[float]:
        """List the zooms that are worth probing, given the network's output for the whole image."""
        whole_zoom, params = self._compute_whole_zoom(size), self._params
        if self.has_other_size(size):
            ratio = self._usual_zoom / whole_zoom
            n_steps = math.ceil(abs(math.log(ratio)) / math.log(params.max_step))
            return [whole_zoom * ratio ** (n / n_steps) for n in range(1, n_steps + 1)]
        # An image of the usual size may still show its objects from further away.
        evidence = self._gather_whole_evidence(size, whole_output)
        if not (
            self._is_unsure_or_small(evidence) and self._scale.zooms and "scene" in whole_output
        ):
            return []
        zooms = [whole_zoom * params.closer_look**n for n in ((1,) if evidence.n_sure else (1, 2))]
        object_size = math.exp(self._scale.log_size)
        return [zoom for zoom in zooms if object_size / zoom >= params.least_object_pixels]

    def choose_zoom(
        self, size: Size, whole_output: Arrays, probes: Mapping[float, Sequence[Probe]]
    ) -> float | None:
        """Return the zoom that the probe windows favour, or None if the whole image is as good."""
        params, whole_evidence = self._params, self._gather_whole_evidence(size, whole_output)
        evidence_by_zoom = {
            zoom: self._gather_evidence([(part.size, output) for part, output in probes[zoom]])
            for zoom in probes
        }
        costs = {zoom: self._measure_cost(evidence) for zoom, evidence in evidence_by_zoom.items()}
        # The learnt pixel size is likelier than any between it and the whole image's.
        usual_zoom = next(
            (zoom for zoom in evidence_by_zoom if math.isclose(zoom, self._usual_zoom)), None
        )
        best_zoom = min(costs, key=lambda zoom: costs[zoom] - params.margin * (zoom == usual_zoom))
        margin = params.margin
        best_evidence = evidence_by_zoom[best_zoom]
        # A few sure boxes may be large objects that the windows have cut apart.
        if best_evidence.n_sure < params.least_sure_boxes:
            margin += params.cut_margin * self._scale.large_side / self._long_side
        if self._scale.in_windows and usual_zoom and usual_zoom > self._compute_whole_zoom(size):
            margin = -margin
        is_likelier = costs[best_zoom] + margin < self._measure_cost(whole_evidence)
        # If the image's size gives no reason to zoom, only sure boxes can.
        if not (self._scale.zooms and self.has_other_size(size)):
            is_likelier &= best_evidence.n_sure >= params.least_sure_boxes
        # A window may hold more sure boxes than the whole image, which settles it.
        finds_more = best_evidence.n_sure >= max(params.least_sure_boxes, whole_evidence.n_sure)
        # If the whole image has sure boxes too, those of the window may be parts of its objects.
        if whole_evidence.n_sure >= params.least_sure_boxes:
            finds_more &= (
                costs[best_zoom] < self._measure_cost(whole_evidence) + params.parts_margin
            )
        if not (
            is_likelier
            or (finds_more and self._scale.zooms and best_zoom > self._compute_whole_zoom(size))
        ):
            return None
        if best_zoom == usual_zoom and self._scale.zooms:
            return best_zoom
        return best_zoom * math.exp(
            np.clip(params.aimed_ratio - best_evidence.log_ratio, -0.6, 0.3)
        )

    def looks_shrunk(self, size: Size, whole_output: Arrays) -> bool:
        """Return whether a whole image's boxes are unsure or small, as if it were too shrunk."""
        return self._is_unsure_or_small(self._gather_whole_evidence(size, whole_output))

    def is_larger(self, size: Size) -> bool:
        """Return whether an image is clearly larger than all the training images."""
        return self.has_other_size(size) and self._compute_whole_zoom(size) < self._usual_zoom

    def is_doubtful(self, size: Size, whole_output: Arrays) -> bool:
        """Return whether an image is far larger than those in training, and shows no object."""
        is_larger = self._usual_zoom / self._compute_whole_zoom(size) > self._params.doubtful_ratio
        return (
            is_larger
            and "scene" in whole_output
            and whole_output["scores"].max(initial=0) < self._least_cut
        )

    def place_probes(self, size: Size, zoom: float, whole_output: Arrays) -> list[Part]:
        """Choose a few windows at this zoom to probe: those where the whole image scored most."""
        windows = self.lay_windows(size, zoom)
        xyxy = boxes.to_image(whole_output["xyxy"], (0, 0, *size))
        hints = [whole_output["scores"][window.holds(xyxy)].sum() for window in windows]
        # Among windows with equal scores, those near the middle come first, since a map's corners
        # are often empty.
        offsets = [
            np.abs(np.add(window.xyxy[:2], window.xyxy[2:]) / size - 1).sum() for window in windows
        ]
        n_probes = self._params.n_probes if self.has_other_size(size) else 1
        best_windows = np.lexsort((offsets, np.negative(hints)))[:n_probes]
        return [windows[n].to_part(zoom) for n in sorted(best_windows)]

    def lay_windows(self, size: Size, zoom: float) -> list[Window]:
        """Cover an image with windows for this zoom, overlapping enough for large objects."""
        overlap = min(
            self._params.overlap * self._scale.large_side,
            self._params.max_overlap * self._long_side,
        )
        return lay_windows((0, 0, *size), self._long_side / zoom, overlap / zoom)

    def _gather_evidence(self, views: Sequence[tuple[Sequence[float], Arrays]]) -> Evidence:
        """Summarise the network's outputs at one zoom.

        Each comes with the size that it was run at.
        """
        scores = np.concatenate([output["scores"] for _, output in views])
        sides = np.vstack([boxes.measure_sides(output["xyxy"]) * size for size, output in views])
        weights = scores**2 + 1e-9
        log_ratios = np.log(sides).mean(axis=1) - self._scale.log_size
        log_ratio = np.average(log_ratios, weights=weights) if len(scores) else 0
        scenes = [output["scene"].astype(float) for _, output in views if "scene" in output]
        scene_distance = 1.0
        if scenes:
            scene_distance = np.linalg.norm(self._scenes - np.mean(scenes, axis=0), axis=1).min()
        n_sure = scores[scores > 0.5].sum() / len(views)
        return Evidence(*map(float, (scores.max(initial=0), n_sure, log_ratio, scene_distance)))

    def _gather_whole_evidence(self, size: Size, whole_output: Arrays) -> Evidence:
        """Summarise the network's output for a whole image of this size."""
        return self._gather_evidence(
            [([side * self._compute_whole_zoom(size) for side in size], whole_output)]
        )

    def _is_unsure_or_small(self, evidence: Evidence) -> bool:
        params = self._params
        return evidence.score < params.sure_score or evidence.log_ratio < params.small_ratio

    def _measure_cost(self, evidence: Evidence) -> float:
        """Return how badly a zoom suits the image; lower is better.

        The cost rises with an unfamiliar scene, boxes of an unusual size, and a low best score.
        """
        params = self._params
        # A few objects may all be small by chance, so the size counts less when there are few.
        variance = max(self._scale.spread, 0.25) ** 2 + 0.15 / max(evidence.n_sure, 0.3)
        return (
            math.log(evidence.scene_distance + 0.01)
            + params.size_weight * evidence.log_ratio**2 / variance
            - params.score_weight * math.log(max(evidence.score, 0.5))
        )

    def has_other_size(self, size: Size) -> bool:
        """Return whether an image is clearly larger or smaller than all the training images."""
        whole_zoom = self._compute_whole_zoom(size)
        if not self._scale.zooms:  # nothing is known of the labelled images' size
            return whole_zoom < 1 / self._params.tolerance
        return not self._is_within(whole_zoom, self._scale.zooms[0], self._scale.zooms[2])

    def _is_within(self, value: float, least: float, most: float) -> bool:
        """Return whether a value lies between two bounds, widened by the tolerance factor."""
        return least / self._params.tolerance <= value <= most * self._params.tolerance

    def _compute_whole_zoom(self, size: Size) -> float:
        """Return the zoom at which an image of this size fits the network whole."""
        return self._long_side / max(size)
