"""Embedders: features for any boxes, such that similar objects have a high cosine."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from cliquekit.vision import boxes
from cliquekit.vision.arrays import Floats, unit_rows
from cliquekit.vision.detections import Detections
from cliquekit.vision.discovery.params import EmbeddingParams
from cliquekit.vision.features.stages import Outputs, Stage


class Embedder(Protocol):
    @property
    def stage(self) -> Stage: ...

    def features(self, outputs: Outputs, xyxy: Floats) -> Floats:
        """A row for each box, of any length."""


def embed(
    embedders: Sequence[tuple[Embedder, float]], outputs: Outputs, detections: Detections
) -> Detections:
    """Give the boxes features, in which each embedder has its share of the cosine."""
    blocks = [
        share**0.5 * unit_rows(embedder.features(outputs, detections.xyxy))
        for embedder, share in embedders
    ]
    # The trace keeps a blank image, whose features may all be 0, from having no direction.
    return detections.replace(features=unit_rows(np.hstack(blocks) + 1e-9))


@dataclass(frozen=True)
class PatchMean:
    """The mean of a stage's "patches" inside the box."""

    stage: Stage

    def features(self, outputs: Outputs, xyxy: Floats) -> Floats:
        return boxes.box_means(outputs[self.stage]["patches"].astype(np.float32), xyxy)


@dataclass(frozen=True)
class PatchContrast:
    """How the box differs from its surround, which drops what the whole image shares with it."""

    stage: Stage
    params: EmbeddingParams

    def features(self, outputs: Outputs, xyxy: Floats) -> Floats:
        patches = outputs[self.stage]["patches"].astype(np.float32)
        inside = boxes.box_means(patches, xyxy)
        # A box that fills the frame has no surround; a trace of its own mean stands in.
        return contrast(patches, xyxy, inside, self.params) + 0.02 * inside


@dataclass(frozen=True)
class NearestRegion:
    """The "embedding" that a stage gave to the nearest of its own boxes."""

    stage: Stage

    def features(self, outputs: Outputs, xyxy: Floats) -> Floats:
        regions = outputs[self.stage]
        # The distance decides only for a box that overlaps none.
        distance = np.abs(xyxy[:, None] - regions["xyxy"]).sum(axis=2)
        nearest = np.argmax(boxes.iou(xyxy, regions["xyxy"]) - 0.001 * distance, axis=1)
        return np.asarray(regions["embedding"][nearest], np.float32)


@dataclass(frozen=True)
class Centred:
    """An embedder less its mean on unrelated photos, without which all boxes look alike.

    The collection's own mean would not do: it erases an object that fills most of each image.
    """

    embedder: Embedder
    mean: Floats = field(compare=False)  # of unit rows

    @property
    def stage(self) -> Stage:
        return self.embedder.stage

    def features(self, outputs: Outputs, xyxy: Floats) -> Floats:
        return unit_rows(self.embedder.features(outputs, xyxy)) - self.mean


def contrast(patches: Floats, xyxy: Floats, inside: Floats, params: EmbeddingParams) -> Floats:
    """`inside`, the mean patch of each box, less the mean of the box's surround."""
    outer = boxes.grown(xyxy, params.surround_share, params.min_surround)
    area, outer_area = boxes.areas(xyxy)[:, None], boxes.areas(outer)[:, None]
    surround_area = outer_area - 0.99 * area  # never 0, so the contrast fades with the surround
    return np.asarray((inside - boxes.box_means(patches, outer)) * outer_area / surround_area)
