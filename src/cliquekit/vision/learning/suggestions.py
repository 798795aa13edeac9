"""The images worth labelling next: a heaviest clique of uncertain ones, unlike each other."""

import heapq
from collections.abc import Hashable

import numpy as np

from cliquekit._io.archive import Arrays
from cliquekit.graph import Graph
from cliquekit.solvers import solve
from cliquekit.vision.arrays import Floats, unit_rows

N_SUGGESTED = 10
_SHORTLIST = 300
_DIVERSITY = 1.0  # a pair's distance, beside an image's uncertainty; both have a mean of 1
_STEPS = 20_000


class Shortlist:
    """The most uncertain images so far. Its memory does not grow with the collection."""

    def __init__(self) -> None:
        self._heap: list[tuple[float, int, Floats]] = []
        self._seen: set[Hashable] = set()

    def offer(self, place: int, identity: Hashable, found: Arrays) -> None:
        """A label settles the boxes' variance. Its root counts, as crowded boxes teach alike."""
        if identity not in self._seen:
            self._seen.add(identity)
            uncertainty = float(np.sqrt(found["scores"] @ (1 - found["scores"])))
            heapq.heappush(self._heap, (uncertainty, -place, found["unsure_features"]))
            if len(self._heap) > _SHORTLIST:
                heapq.heappop(self._heap)

    def choose(self, seed: int) -> tuple[int, ...]:
        """Return the images' places, the most uncertain first."""
        ranked = sorted(self._heap, key=lambda entry: entry[:2], reverse=True)
        places = [-entry[1] for entry in ranked]
        if len(ranked) <= N_SUGGESTED:
            return tuple(places)
        uncertainties = np.array([entry[0] for entry in ranked]) + 1e-6
        unsure_features = unit_rows(np.array([entry[2] for entry in ranked], np.float32))
        unsure_features = unit_rows(unsure_features - unsure_features.mean(axis=0))
        # Only near pairs are to be avoided: opposites teach no more than strangers.
        distances = (1 - (unsure_features @ unsure_features.T).astype(float)).clip(1e-6, 1)
        distances = np.triu(distances / distances.mean(), 1)
        # A member has an edge to each other one, so its own weight must grow in step.
        weights = uncertainties / uncertainties.mean() * (N_SUGGESTED - 1) / 2
        graph = Graph.from_adjacency(_DIVERSITY * distances, weights, edge_weight=True)
        clique = solve(
            graph, method="tabu", max_size=N_SUGGESTED, time_limit=None, max_steps=_STEPS, seed=seed
        )
        return tuple(places[node] for node in np.sort(np.array(clique.nodes)))
