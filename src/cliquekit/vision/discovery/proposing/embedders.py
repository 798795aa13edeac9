"""Compute features for any boxes, such that similar objects have a high cosine."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from cliquekit.vision import boxes
from cliquekit.vision.arrays import Floats, normalise_rows
from cliquekit.vision.detections import Detections
from cliquekit.vision.discovery.params import EmbeddingParams
from cliquekit.vision.features.stages import Outputs, Stage


class Embedder(Protocol):
    """Computes features for boxes from the output of one stage."""

    @property
    def stage(self) -> Stage: ...

    def compute_features(self, outputs: Outputs, xyxy: Floats) -> Floats:
        """Return a feature vector for each box. It need not have unit length."""


def embed_boxes(
    embedders: Sequence[tuple[Embedder, float]], outputs: Outputs, detections: Detections
) -> Detections:
    """Return the boxes with unit features, joined from all the embedders.

    Each embedder comes with the share that it contributes to the cosine of two boxes.
    """
    blocks = [
        share**0.5 * normalise_rows(embedder.compute_features(outputs, detections.xyxy))
        for embedder, share in embedders
    ]
    # The tiny constant gives a direction to a blank image, whose features may all be 0.
    return detections.replace(features=normalise_rows(np.hstack(blocks) + 1e-9))


@dataclass(frozen=True)
class PatchMean:
    """Embeds a box as the mean of the patch features inside it."""

    stage: Stage

    def compute_features(self, outputs: Outputs, xyxy: Floats) -> Floats:
        return boxes.average_in_boxes(outputs[self.stage]["patches"].astype(np.float32), xyxy)


@dataclass(frozen=True)
class PatchContrast:
    """Embeds a box by how it differs from its surround, which cancels what the two share."""

    stage: Stage
    params: EmbeddingParams

    def compute_features(self, outputs: Outputs, xyxy: Floats) -> Floats:
        patches = outputs[self.stage]["patches"].astype(np.float32)
        inside = boxes.average_in_boxes(patches, xyxy)
        # A box that fills the frame has no surround, so a little of its own mean stands in.
        return subtract_surround(patches, xyxy, inside, self.params) + 0.02 * inside


@dataclass(frozen=True)
class NearestRegion:
    """Embeds a box with the "embedding" of the stage's own box that overlaps it most."""

    stage: Stage

    def compute_features(self, outputs: Outputs, xyxy: Floats) -> Floats:
        regions = outputs[self.stage]
        # The distance decides only for a box that overlaps none.
        distance = np.abs(xyxy[:, None] - regions["xyxy"]).sum(axis=2)
        nearest = np.argmax(boxes.iou(xyxy, regions["xyxy"]) - 0.001 * distance, axis=1)
        return np.asarray(regions["embedding"][nearest], np.float32)


@dataclass(frozen=True)
class Centred:
    """Subtracts from an embedder its mean on unrelated photos.

    Without that, all boxes look alike. The collection's own mean would not do: it erases an object
    that fills most of each image.
    """

    embedder: Embedder
    mean: Floats = field(compare=False)  # of the embedder's normalised features

    @property
    def stage(self) -> Stage:
        return self.embedder.stage

    def compute_features(self, outputs: Outputs, xyxy: Floats) -> Floats:
        return normalise_rows(self.embedder.compute_features(outputs, xyxy)) - self.mean


def subtract_surround(
    patches: Floats, xyxy: Floats, inside: Floats, params: EmbeddingParams
) -> Floats:
    """Return each box's mean patch features, `inside`, minus the mean of a band around the box."""
    outer = boxes.grow(xyxy, params.surround_share, params.min_surround)
    area, outer_area = boxes.measure_areas(xyxy)[:, None], boxes.measure_areas(outer)[:, None]
    surround_area = outer_area - 0.99 * area  # never 0, so the contrast fades with the surround
    return np.asarray(
        (inside - boxes.average_in_boxes(patches, outer)) * outer_area / surround_area
    )
