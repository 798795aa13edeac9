"""The swappable parts of discovery. A recipe is a choice of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Floats = NDArray[np.float32]


class Proposals(NamedTuple):
    xyxy: Floats  # (k, 4) pixels, k >= 1
    objectness: Floats  # (k,) from 0 to 1


class Proposer(Protocol):
    def propose(self, image: Image.Image) -> Proposals:
        """Suggest boxes that may hold an object, in an upright RGB image."""


class Embedder(Protocol):
    def embed(self, image: Image.Image, xyxy: Floats) -> Floats:
        """Describe each box by a row, such that similar objects have a high cosine."""


class Candidates(NamedTuple):
    """One image's nodes in the graph."""

    xyxy: Floats
    objectness: Floats
    features: Floats  # (k, d) unit rows


@dataclass(frozen=True)
class Centred:
    """An embedder less its mean on unrelated photos, without which all boxes look alike.

    The collection's own mean would not do: it erases an object that fills most of each image.
    """

    embedder: Embedder
    mean: Floats  # of unit rows

    def embed(self, image: Image.Image, xyxy: Floats) -> Floats:
        return unit_rows(self.embedder.embed(image, xyxy)) - self.mean


@dataclass(frozen=True)
class Recipe:
    name: str
    proposer: Proposer
    embedders: Sequence[Embedder]  # each counts equally in the cosine
    objectness_weight: float  # of a box's objectness, against its mean cosine to the other boxes

    def candidates(self, image: Image.Image) -> Candidates:
        xyxy, objectness = self.proposer.propose(image)
        blocks = [unit_rows(embedder.embed(image, xyxy)) for embedder in self.embedders]
        return Candidates(xyxy, objectness, unit_rows(np.hstack(blocks)))


def unit_rows(rows: Floats) -> Floats:
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return np.asarray(rows / np.maximum(lengths, 1e-12), np.float32)
