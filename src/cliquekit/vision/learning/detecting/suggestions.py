"""Suggest the images to label next: uncertain ones that are unlike each other.

They are a heaviest clique in a graph whose nodes weigh uncertainty, and whose edges weigh distance.
"""

import heapq
from collections.abc import Hashable

import numpy as np

from cliquekit._io.archive import Arrays
from cliquekit.graph import Graph
from cliquekit.solvers import solve
from cliquekit.vision.arrays import Floats, normalise_rows

N_SUGGESTED = 10
_SHORTLIST_SIZE = 300
_DIVERSITY = 1.0  # the weight of distances against uncertainties; both have a mean of 1
_MAX_SEARCH_STEPS = 20_000


class Shortlist:
    """The most uncertain images so far. It holds the features of a limited number of them."""

    def __init__(self) -> None:
        self._heap: list[tuple[float, int, Floats]] = []
        self._seen: set[Hashable] = set()

    def add_candidate(self, place: int, identity: Hashable, output: Arrays) -> None:
        """Rank an image by the summed variance of its scores, and keep it if it is among the top.

        The square root keeps crowded images from always winning. A second image with the same
        identity is skipped.
        """
        if identity not in self._seen:
            self._seen.add(identity)
            uncertainty = float(np.sqrt(output["scores"] @ (1 - output["scores"])))
            heapq.heappush(self._heap, (uncertainty, -place, output["unsure_features"]))
            if len(self._heap) > _SHORTLIST_SIZE:
                heapq.heappop(self._heap)

    def choose(self, seed: int) -> tuple[int, ...]:
        """Choose up to ten uncertain images that are unlike each other, and return their places.

        The most uncertain comes first.
        """
        entries = sorted(self._heap, key=lambda entry: entry[:2], reverse=True)
        places = [-entry[1] for entry in entries]
        if len(entries) <= N_SUGGESTED:
            return tuple(places)
        uncertainties = np.array([entry[0] for entry in entries]) + 1e-6
        unsure_features = normalise_rows(np.array([entry[2] for entry in entries], np.float32))
        unsure_features = normalise_rows(unsure_features - unsure_features.mean(axis=0))
        # Cap the distance at 1: only similar pairs are to be avoided, and opposite images teach no
        # more than unrelated ones.
        distances = (1 - (unsure_features @ unsure_features.T).astype(float)).clip(1e-6, 1)
        distances = np.triu(distances / distances.mean(), 1)
        # A node has an edge to each other member of the clique, so its weight must grow with their
        # number to stay in balance.
        weights = uncertainties / uncertainties.mean() * (N_SUGGESTED - 1) / 2
        graph = Graph.from_adjacency(_DIVERSITY * distances, weights, edge_weight=True)
        clique = solve(
            graph,
            method="tabu",
            max_size=N_SUGGESTED,
            time_limit=None,
            max_steps=_MAX_SEARCH_STEPS,
            seed=seed,
        )
        return tuple(places[node] for node in np.sort(np.array(clique.nodes)))
