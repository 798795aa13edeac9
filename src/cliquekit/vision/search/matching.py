"""The graph of a collection's candidates, and its heaviest clique."""

from collections.abc import Sequence

import numpy as np

from cliquekit.graph import Graph
from cliquekit.solvers import Interrupted, solve
from cliquekit.vision.boxes import Floats, Indices
from cliquekit.vision.features.scene import Scene
from cliquekit.vision.search.prototype import Exemplar

Rows = list[int]
"""A clique: the chosen candidate of each scene."""

_SHORTLIST = 60
# A step of coordinate ascent weighs a whole shortlist; a step of the other methods moves one box.
_ASCENT_STEPS_PER_IMAGE = 120


class Matcher:
    def __init__(self, scenes: Sequence[Scene], solver: str, seed: int) -> None:
        self.scenes = scenes
        self._solver, self._seed = solver, seed

    def clique(self, priors: Sequence[Floats]) -> Rows:
        """Pick a row of each scene, for the best sum of priors and mean cosines."""
        shortlists = [np.argsort(-prior, kind="stable")[:_SHORTLIST] for prior in priors]
        blocks = [s.features[rows] for s, rows in zip(self.scenes, shortlists, strict=True)]
        # A box has an edge to every other image, so its own weight must grow in step. Only
        # differences within an image count, and a negative weight would leave the image out.
        scale = max(len(priors) - 1, 1)
        listed = (prior[rows] for prior, rows in zip(priors, shortlists, strict=True))
        weights = [scale * (prior - prior.min()) for prior in listed]
        features = np.concatenate(blocks)
        image_of = np.repeat(np.arange(len(blocks)), [len(block) for block in blocks])
        members = self._solve(Graph.from_features(features, image_of, np.concatenate(weights)))
        rows = []
        for image, (block, weight) in enumerate(zip(blocks, weights, strict=True)):
            # This repeats the clique's own choice, and serves an image that it left out.
            others = features[members[image_of[members] != image]].sum(axis=0)
            rows.append(int(shortlists[image][np.argmax(block @ others + weight)]))
        return rows

    def exemplars(self, rows: Rows) -> list[Exemplar]:
        return [Exemplar.candidate(s, row) for s, row in zip(self.scenes, rows, strict=True)]

    def _solve(self, graph: Graph) -> Indices:
        # A step limit, unlike a time limit, gives the same boxes on every machine.
        steps = _ASCENT_STEPS_PER_IMAGE * len(self.scenes)
        steps *= 1 if self._solver == "auto" else _SHORTLIST
        try:
            result = solve(
                graph, method=self._solver, time_limit=None, max_steps=steps, seed=self._seed
            )
        except Interrupted as interruption:
            raise KeyboardInterrupt from interruption  # its result is rows, of no use to the caller
        return np.array(result.nodes, np.int64)
