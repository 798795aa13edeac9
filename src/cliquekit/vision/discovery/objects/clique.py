"""Build the similarity graph of the images' proposals, and find its heaviest clique."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cliquekit.graph import Graph
from cliquekit.solvers import Interrupted, solve
from cliquekit.vision import boxes
from cliquekit.vision.arrays import Floats, Indices
from cliquekit.vision.detections import Detections
from cliquekit.vision.discovery.collection import ImageFeatures
from cliquekit.vision.discovery.objects.prototype import Exemplar
from cliquekit.vision.discovery.params import CliqueParams, DiscoveryParams, EmbeddingParams
from cliquekit.vision.discovery.proposing.embedders import subtract_surround

Clique = list[int]
"""For each image, the row of its chosen proposal."""


def score_saliency(image: ImageFeatures, params: DiscoveryParams) -> Floats:
    """Score how much each proposal looks like an object, without regard to other images.

    The score is objectness plus contrast with the surround, less penalties for area and for
    touching the border. Without it the best clique is the soil, the sky or the whole frame, which
    vary least.
    """
    xyxy, objectness, terms = image.proposals.xyxy, image.objectness, params.clique
    if image.patches is None:
        return objectness
    n_borders = (np.abs(xyxy - [0, 0, 1, 1]) < terms.border_width).sum(axis=1)
    penalty = terms.border_penalty * n_borders + terms.area_penalty * boxes.measure_areas(xyxy)
    bonus = terms.contrast_weight * measure_surround_contrast(image, xyxy, params.embedding)
    return np.asarray(objectness + bonus - penalty)


def measure_surround_contrast(
    image: ImageFeatures, xyxy: Floats, params: EmbeddingParams
) -> Floats:
    """Return the distance between each box's mean patch features and those of its surround."""
    if image.patches is None:
        return np.zeros(len(xyxy), np.float32)
    inside = boxes.average_in_boxes(image.patches, xyxy)
    return np.asarray(
        np.linalg.norm(subtract_surround(image.patches, xyxy, inside, params), axis=1)
    )


@dataclass(frozen=True)
class SimilarityGraph:
    """A graph of proposals, in which those of different images are joined by their cosine."""

    images: Sequence[ImageFeatures]
    params: CliqueParams
    method: str
    seed: int

    def find_heaviest_clique(self, node_weights: Sequence[Floats]) -> Clique:
        """Pick one proposal in each image, to maximise the sum of node weights and similarities."""
        pairs = zip(self.images, node_weights, strict=True)
        all_proposals = [image.proposals.replace(scores=weights) for image, weights in pairs]
        shortlists = [
            proposals.argsort()[: self.params.nodes_per_image] for proposals in all_proposals
        ]
        groups = [
            self._scale_weights(proposals[rows])
            for proposals, rows in zip(all_proposals, shortlists, strict=True)
        ]
        nodes = Detections.concatenate(groups)
        image_of = np.repeat(np.arange(len(groups)), [*map(len, groups)])
        members = self._solve(Graph.from_features(nodes.features, image_of, nodes.scores))
        clique = []
        for image, (group, rows) in enumerate(zip(groups, shortlists, strict=True)):
            # Take the proposal that best fits the other members. That is the solver's own choice,
            # if it made one, and it also covers an image that the solver left out.
            others = nodes.features[members[image_of[members] != image]].sum(axis=0)
            clique.append(int(rows[np.argmax(group.features @ others + group.scores)]))
        return clique

    def list_exemplars(self, clique: Clique) -> list[Exemplar]:
        """Return each member of the clique as an exemplar: its image and its box."""
        pairs = zip(self.images, clique, strict=True)
        return [Exemplar(image, image.proposals[row]) for image, row in pairs]

    def _scale_weights(self, nodes: Detections) -> Detections:
        """Shift one image's node weights to start at 0, and scale them by the number of edges."""
        # A node has an edge to every other image, so its own weight must grow in step. Only
        # differences within an image count, and a negative weight would leave the image out.
        n_edges = max(len(self.images) - 1, 1)
        return nodes.replace(scores=n_edges * (nodes.scores - nodes.scores.min()))

    def _solve(self, graph: Graph) -> Indices:
        """Search for the heaviest clique within a step limit, and return its nodes."""
        # A step limit, unlike a time limit, gives the same boxes on every machine.
        steps = self.params.steps_per_image * len(self.images)
        # A step of coordinate ascent weighs all nodes of an image; other methods move one node.
        steps *= 1 if self.method == "auto" else self.params.nodes_per_image
        try:
            result = solve(
                graph, method=self.method, time_limit=None, max_steps=steps, seed=self.seed
            )
        except Interrupted as interruption:
            # Its partial clique is of no use to the caller of `discover`.
            raise KeyboardInterrupt from interruption
        return np.array(result.nodes, np.int64)
