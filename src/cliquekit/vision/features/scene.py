"""A recipe, and what it makes of one image."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cliquekit.vision.boxes import Floats
from cliquekit.vision.features.parts import Embedder, Proposer, unit_rows
from cliquekit.vision.features.stages import Outputs, Stage


@dataclass(frozen=True)
class Recipe:
    name: str
    proposers: tuple[Proposer, ...]
    embedders: tuple[tuple[Embedder, float], ...]  # each with its share of the cosine
    solver: str = "auto"
    # Gives "patches". Without it, nothing but cosines and the proposers' trust picks a box.
    patch_stage: Stage | None = None
    text_stage: Stage | None = None  # gives regions that words can be matched against

    @property
    def stages(self) -> list[Stage]:
        """In running order: a stage may read the outputs of those before it."""
        proposing = (proposer.stage for proposer in self.proposers)
        embedding = (embedder.stage for embedder, _ in self.embedders)
        stages = [self.patch_stage, *proposing, *embedding, self.text_stage]
        return list(dict.fromkeys(stage for stage in stages if stage))


class Scene:
    """One image's candidate boxes, which are the nodes of the graph."""

    def __init__(self, recipe: Recipe, outputs: Outputs) -> None:
        self.outputs = outputs
        self._recipe = recipe
        self.xyxy = proposals(recipe.proposers, outputs)
        supports = [proposer.support(outputs, self.xyxy) for proposer in recipe.proposers]
        self.objectness: Floats = np.sum(supports, axis=0)
        self.features = self.embed(self.xyxy)

    def embed(self, xyxy: Floats) -> Floats:
        blocks = [
            share**0.5 * unit_rows(embedder.embed(self.outputs, xyxy))
            for embedder, share in self._recipe.embedders
        ]
        # The trace keeps a blank image, whose features may all be 0, from having no direction.
        return unit_rows(np.hstack(blocks) + 1e-9)

    @cached_property
    def patches(self) -> Floats | None:
        """(rows, columns, channels), each patch of unit length."""
        stage = self._recipe.patch_stage
        return None if stage is None else self.outputs[stage]["patches"].astype(np.float32)


def proposals(proposers: tuple[Proposer, ...], outputs: Outputs) -> Floats:
    return np.concatenate([proposer.propose(outputs) for proposer in proposers])
