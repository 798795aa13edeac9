"""The swappable parts of a recipe: proposers pick boxes, and embedders describe them."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from cliquekit.vision import boxes
from cliquekit.vision.boxes import Floats
from cliquekit.vision.features.stages import Outputs, Stage


@dataclass(frozen=True)
class Proposer:
    """Picks from a stage that gives "xyxy", "objectness" (0 to 1) and perhaps "entropy"."""

    stage: Stage
    n_boxes: int = 20
    nms_iou: float = 0.5
    ranking: str = "objectness"
    min_side: float = 0.0  # as a share of the frame
    trust: float = 0.0  # the weight of its objectness, against a mean cosine

    def propose(self, outputs: Outputs) -> Floats:
        found = outputs[self.stage]
        xyxy = found["xyxy"]
        rank = -found["entropy"] if self.ranking == "entropy" else found["objectness"]
        is_large = boxes.sides(xyxy).min(axis=1) >= self.min_side
        if is_large.any():
            xyxy, rank = xyxy[is_large], rank[is_large]
        clashes = boxes.iou(xyxy, xyxy) > self.nms_iou
        return np.asarray(xyxy[boxes.best_apart(rank, clashes, self.n_boxes)])

    def support(self, outputs: Outputs, xyxy: Floats) -> Floats:
        """This proposer's say on any boxes, whoever proposed them."""
        found = outputs[self.stage]
        return self.trust * lend(found["objectness"], found["xyxy"], xyxy)


class Embedder(Protocol):
    @property
    def stage(self) -> Stage: ...

    def embed(self, outputs: Outputs, xyxy: Floats) -> Floats:
        """Describe each box by a row, such that similar objects have a high cosine."""


@dataclass(frozen=True)
class PatchMean:
    """The mean of a stage's "patches" inside the box."""

    stage: Stage

    def embed(self, outputs: Outputs, xyxy: Floats) -> Floats:
        return boxes.box_means(outputs[self.stage]["patches"].astype(np.float32), xyxy)


@dataclass(frozen=True)
class PatchContrast:
    """How the box differs from the band around it, which drops what the scene shares with it."""

    stage: Stage

    def embed(self, outputs: Outputs, xyxy: Floats) -> Floats:
        patches = outputs[self.stage]["patches"].astype(np.float32)
        inside = boxes.box_means(patches, xyxy)
        # A box that fills the frame has no band; a trace of its own mean stands in.
        return contrast(patches, xyxy, inside) + 0.02 * inside


@dataclass(frozen=True)
class NearestRegion:
    """The "embedding" that a stage gave to the most similar of its own boxes."""

    stage: Stage

    def embed(self, outputs: Outputs, xyxy: Floats) -> Floats:
        found = outputs[self.stage]
        return np.asarray(found["embedding"][nearest(xyxy, found["xyxy"])], np.float32)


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

    def embed(self, outputs: Outputs, xyxy: Floats) -> Floats:
        return unit_rows(self.embedder.embed(outputs, xyxy)) - self.mean


def lend(ratings: Floats, rated: Floats, xyxy: Floats) -> Floats:
    """Pass the ratings of some boxes on to others, as far as they overlap."""
    match = np.clip((boxes.iou(xyxy, rated) - 0.3) / 0.6, 0, 1)
    return np.asarray((match * ratings).max(axis=1))


def nearest(xyxy: Floats, among: Floats) -> boxes.Indices:
    # The distance decides only for a box that overlaps none.
    distance = np.abs(xyxy[:, None] - among).sum(axis=2)
    return np.asarray(np.argmax(boxes.iou(xyxy, among) - 0.001 * distance, axis=1))


def contrast(patches: Floats, xyxy: Floats, inside: Floats) -> Floats:
    """`inside`, the mean patch of each box, less the mean of the band around the box."""
    outer = boxes.grown(xyxy, share=0.25, at_least=0.06)
    area, outer_area = boxes.areas(xyxy)[:, None], boxes.areas(outer)[:, None]
    band_area = outer_area - 0.99 * area  # never 0, so the contrast fades as the band vanishes
    return np.asarray((inside - boxes.box_means(patches, outer)) * outer_area / band_area)


def unit_rows(rows: Floats) -> Floats:
    lengths = np.linalg.norm(rows, axis=-1, keepdims=True)
    return np.asarray(rows / np.maximum(lengths, 1e-12), np.float32)
