"""Choosing the zoom at which a detector sees an image: the network's pixels to one of the image's.

An image with more pixels than those in training may show the same scene sharper, or more ground.
Without a georeference, only a look tells which: the zoom wins at which the detector finds sure
boxes of the size that it has learnt, in a scene that looks familiar.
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
    """What some views of an image say for their zoom."""

    score: float  # of the best box
    n_sure: float  # the expected number of right boxes in a view, among the likely ones
    log_ratio: float  # of those boxes' size to the learnt one
    strangeness: float  # the distance to the scenes that were learnt from, or 1 if unknown


class Zoomer:
    def __init__(self, model: Model, params: ZoomParams) -> None:
        self._long_side, self._scale = model.header.long_side, model.header.scale
        self._params, self._scenes = params, model.scenes
        self._least_cut = min(model.header.cuts)
        self._usual_zoom = self._scale.zooms[1] if self._scale.zooms else 1.0

    def match_ground(self, size: Size, metres: float) -> float | None:
        """Return the zoom that gives a georeferenced image the learnt ground resolution.

        Like the other methods, it returns None for the zoom of the whole image.
        """
        least, usual, most = self._scale.metres
        if self._is_within(metres / self._zoom_whole(size), least, most):
            return None
        return min(metres / usual, self._params.max_ground_zoom * self._scale.zooms[1])

    def list_other_zooms(self, size: Size, whole: Arrays) -> list[float]:
        """List the zooms that are worth a probe, given what the whole image has shown."""
        own, params = self._zoom_whole(size), self._params
        if self.has_other_size(size):
            ratio = self._usual_zoom / own
            n_steps = math.ceil(abs(math.log(ratio)) / math.log(params.max_step))
            return [own * ratio ** (n / n_steps) for n in range(1, n_steps + 1)]
        # An image of the usual size may still show its objects from further away.
        evidence = self._weigh_whole(size, whole)
        is_suspect = evidence.score < params.sure_score or evidence.log_ratio < params.small_ratio
        if not (is_suspect and self._scale.zooms and "scene" in whole):
            return []
        zooms = [own * params.closer_look**n for n in ((1,) if evidence.n_sure else (1, 2))]
        object_size = math.exp(self._scale.log_size)
        return [zoom for zoom in zooms if object_size / zoom >= params.least_object_pixels]

    def choose_zoom(
        self, size: Size, whole: Arrays, probes: Mapping[float, Sequence[Probe]]
    ) -> float | None:
        """Return the zoom that the probes favour, or None if the whole image's is as good."""
        params, own = self._params, self._weigh_whole(size, whole)
        seen = {
            zoom: self._weigh([(p.size, found) for p, found in probes[zoom]]) for zoom in probes
        }
        costs = {zoom: self._measure_cost(evidence) for zoom, evidence in seen.items()}
        # The learnt pixel size is likelier than any between it and the whole image's.
        usual = next((zoom for zoom in seen if math.isclose(zoom, self._usual_zoom)), None)
        best = min(costs, key=lambda zoom: costs[zoom] - params.margin * (zoom == usual))
        margin = params.margin
        if seen[best].n_sure < params.least_sure_boxes:  # windows may cut a few large objects apart
            margin += params.cut_margin * self._scale.large_side / self._long_side
        if self._scale.in_windows and usual and usual > self._zoom_whole(size):
            margin = -margin
        is_likelier = costs[best] + margin < self._measure_cost(own)
        if not (self._scale.zooms and self.has_other_size(size)):  # then only boxes can convince
            is_likelier &= seen[best].n_sure >= params.least_sure_boxes
        # A window may hold more sure boxes than the whole image, which settles it.
        finds_more = seen[best].n_sure >= max(params.least_sure_boxes, own.n_sure)
        if own.n_sure >= params.least_sure_boxes:  # then those may be parts of its objects
            finds_more &= costs[best] < self._measure_cost(own) + params.parts_margin
        if not (
            is_likelier or (finds_more and self._scale.zooms and best > self._zoom_whole(size))
        ):
            return None
        if best == usual and self._scale.zooms:
            return best
        return best * math.exp(np.clip(params.aimed_ratio - seen[best].log_ratio, -0.6, 0.3))

    def is_larger(self, size: Size) -> bool:
        """Whether an image is larger than all those that were learnt from."""
        return self.has_other_size(size) and self._zoom_whole(size) < self._usual_zoom

    def is_doubtful(self, size: Size, whole: Arrays) -> bool:
        """Whether an image is far larger than those in training, and shows nothing at its zoom."""
        is_larger = self._usual_zoom / self._zoom_whole(size) > self._params.doubtful_ratio
        return is_larger and "scene" in whole and whole["scores"].max(initial=0) < self._least_cut

    def place_probes(self, size: Size, zoom: float, whole: Arrays) -> list[Part]:
        """Choose the windows that hold the most of what the whole image hints at."""
        windows = self.lay_windows(size, zoom)
        xyxy = boxes.to_image(whole["xyxy"], (0, 0, *size))
        hints = [whole["scores"][window.holds(xyxy)].sum() for window in windows]
        # Where nothing hints, those near the middle come first, as a map's corners are often empty.
        offsets = [np.abs(np.add(w.xyxy[:2], w.xyxy[2:]) / size - 1).sum() for w in windows]
        n_probes = self._params.n_probes if self.has_other_size(size) else 1
        best = np.lexsort((offsets, np.negative(hints)))[:n_probes]
        return [windows[n].to_part(zoom) for n in sorted(best)]

    def lay_windows(self, size: Size, zoom: float) -> list[Window]:
        overlap = min(
            self._params.overlap * self._scale.large_side,
            self._params.max_overlap * self._long_side,
        )
        return lay_windows((0, 0, *size), self._long_side / zoom, overlap / zoom)

    def _weigh(self, views: Sequence[tuple[Sequence[float], Arrays]]) -> Evidence:
        """Sum up views, each given as its size for the network and what that found."""
        scores = np.concatenate([found["scores"] for _, found in views])
        sides = np.vstack([boxes.sides(found["xyxy"]) * size for size, found in views])
        weights = scores**2 + 1e-9
        log_ratios = np.log(sides).mean(axis=1) - self._scale.log_size
        log_ratio = np.average(log_ratios, weights=weights) if len(scores) else 0
        scenes = [found["scene"].astype(float) for _, found in views if "scene" in found]
        strangeness = 1.0
        if scenes:
            strangeness = np.linalg.norm(self._scenes - np.mean(scenes, axis=0), axis=1).min()
        n_sure = scores[scores > 0.5].sum() / len(views)
        return Evidence(*map(float, (scores.max(initial=0), n_sure, log_ratio, strangeness)))

    def _weigh_whole(self, size: Size, whole: Arrays) -> Evidence:
        return self._weigh([([side * self._zoom_whole(size) for side in size], whole)])

    def _measure_cost(self, evidence: Evidence) -> float:
        """Return how badly a zoom suits the image, on the scale of the log of the strangeness."""
        params = self._params
        # A few objects may all be small by chance, and many may not.
        variance = max(self._scale.spread, 0.25) ** 2 + 0.15 / max(evidence.n_sure, 0.3)
        return (
            math.log(evidence.strangeness + 0.01)
            + params.size_weight * evidence.log_ratio**2 / variance
            - params.score_weight * math.log(max(evidence.score, 0.5))
        )

    def has_other_size(self, size: Size) -> bool:
        """Whether an image is larger or smaller than all those that were learnt from."""
        own = self._zoom_whole(size)
        if not self._scale.zooms:  # nothing is known of the labelled images' size
            return own < 1 / self._params.tolerance
        return not self._is_within(own, self._scale.zooms[0], self._scale.zooms[2])

    def _is_within(self, value: float, least: float, most: float) -> bool:
        return least / self._params.tolerance <= value <= most * self._params.tolerance

    def _zoom_whole(self, size: Size) -> float:
        return self._long_side / max(size)
